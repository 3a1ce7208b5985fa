//! Which accesses a view shows.

use std::path::{Path, PathBuf};

use checkjail_model::{Audited, Decision, Role, text};
use globset::{GlobBuilder, GlobMatcher};

/// An access is shown if it meets every condition that is given.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// A glob or plain path for `path` or `to`, or for a folder above either. As in
    /// `checkjail.toml`, a glob with no slash matches at any depth.
    pub path: Option<String>,
    /// Whose jail.
    pub role: Option<Role>,
    /// What the policy said.
    pub decision: Option<Decision>,
}

/// The `path` of a [`Filter`] is no glob.
#[derive(Debug, thiserror::Error)]
#[error("`{}` isn't a valid glob: {why}", text::line(.glob))]
pub struct BadGlob {
    glob: String,
    why: globset::ErrorKind,
}

/// A filter, ready to use.
#[derive(Default)]
pub(crate) struct Sieve {
    paths: Option<Paths>,
    role: Option<Role>,
    decision: Option<Decision>,
}

impl Sieve {
    pub(crate) fn new(Filter { path, role, decision }: Filter) -> Result<Self, BadGlob> {
        Ok(Self { paths: path.as_deref().map(Paths::new).transpose()?, role, decision })
    }

    pub(crate) fn admits(&self, Audited { role, access, .. }: &Audited) -> bool {
        let mut touched = std::iter::once(&access.path).chain(&access.to);
        self.role.is_none_or(|wanted| wanted == *role)
            && self.decision.is_none_or(|wanted| wanted == access.decision)
            && self.paths.as_ref().is_none_or(|paths| touched.any(|path| paths.cover(path)))
    }
}

struct Paths {
    /// A pasted name such as `app/[id]` finds itself, though it reads as a glob.
    literal: PathBuf,
    glob: GlobMatcher,
}

impl Paths {
    fn new(given: &str) -> Result<Self, BadGlob> {
        let literal: PathBuf =
            Path::new(given).strip_prefix(".").unwrap_or(given.as_ref()).components().collect();
        let pattern = literal.to_string_lossy();
        let floats = !pattern.contains('/') && pattern.contains(['*', '?', '[', '{']);
        let pattern = if floats { format!("**/{pattern}").into() } else { pattern };
        let glob = GlobBuilder::new(&pattern)
            .literal_separator(true)
            .build()
            .map_err(|error| BadGlob { glob: given.into(), why: error.kind().clone() })?;
        Ok(Self { glob: glob.compile_matcher(), literal })
    }

    fn cover(&self, path: &Path) -> bool {
        path.ancestors().any(|above| above == self.literal || self.glob.is_match(above))
    }
}
