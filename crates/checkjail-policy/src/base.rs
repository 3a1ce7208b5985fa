//! `policies/base.toml`.

use serde::Deserialize;

use crate::source::Source;
use crate::spanned::Spanned;
use crate::{Host, Named, Result};

type Lines = Vec<Spanned<String>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Base {
    pub(crate) private: Lines,
    pub(crate) devices: Lines,
    pub(crate) secrets: Lines,
    pub(crate) resolved: Lines,
    pub(crate) env: Vec<String>,
    pub(crate) network_env: Vec<String>,
    pub(crate) base_url_keys: Vec<String>,
    pub(crate) address_keys: Vec<String>,
    pub(crate) always: Lines,
    pub(crate) protect: Lines,
    pub(crate) scratch: Lines,
    #[serde(skip)]
    pub(crate) source: Source,
}

impl Base {
    pub(crate) fn load() -> Result<Self> {
        let source = Source::new("policies/base.toml", include_str!("../base.toml").into());
        let base: Self = source.parse()?;
        Ok(Self { source, ..base })
    }
}

/// The paths on this machine that every jail treats specially.
pub struct HostPaths {
    /// Each jail finds these empty and writable.
    pub private: Vec<Named>,
    /// The devices that may be opened.
    pub devices: Vec<Named>,
    /// No role can read these, unless its table names them.
    pub secrets: Vec<Named>,
    /// These must resolve even if they are links into a private folder.
    pub resolved: Vec<Named>,
}

impl Base {
    /// Leaves out the paths whose variable isn't set.
    pub(crate) fn host_paths(&self, host: &Host) -> HostPaths {
        let named = |line: &Spanned<String>| {
            Some(Named { path: host.expand(line.get_ref())?, origin: self.source.origin(line) })
        };
        let [private, devices, secrets, resolved] =
            [&self.private, &self.devices, &self.secrets, &self.resolved]
                .map(|lines| lines.iter().filter_map(named).collect());
        HostPaths { private, devices, secrets, resolved }
    }
}
