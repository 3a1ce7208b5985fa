//! What a report says about where a test lives.

use std::sync::Arc;

/// No longer name is taken for the path of a source file.
pub(super) const PATH_LIMIT: usize = 1024;

/// Where a report places a test. [`Report::locate`](super::Report::locate) turns it into a file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    pub(super) place: Place,
    pub(super) extent: Extent,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Extent {
    #[default]
    Test,
    File,
    /// An example in a comment.
    Documentation,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Place {
    #[default]
    Unknown,
    /// Absolute, or relative to some folder of the workspace.
    Path(Arc<str>),
    /// A dotted module or class, as in Python or Java.
    Class(String),
    /// A module path, such as `words::tests`, within a cargo target.
    Rust {
        target: Arc<RustTarget>,
        module: String,
    },
    Go {
        package: String,
        function: String,
    },
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct RustTarget {
    /// The paths that its root file may have, within its package.
    pub(super) roots: Vec<String>,
    /// A name that the package's manifest declares.
    pub(super) declared: Option<String>,
}

impl Origin {
    pub(super) fn path(path: &str) -> Self {
        Place::Path(path.into()).into()
    }

    /// The place of a test that Rust's harness calls `name`.
    pub(super) fn rust(target: Arc<RustTarget>, name: &str) -> Self {
        let module = name.rsplit_once("::").map_or("", |(module, _)| module).to_owned();
        Place::Rust { target, module }.into()
    }

    pub(super) fn in_documentation(self) -> Self {
        Self { extent: Extent::Documentation, ..self }
    }

    pub(super) fn whole_file(self) -> Self {
        Self { extent: Extent::File, ..self }
    }
}

impl From<Place> for Origin {
    fn from(place: Place) -> Self {
        Self { place, extent: Extent::Test }
    }
}
