//! `policies/home.toml`, which says what each key means.

use serde::Deserialize;

use crate::source::Source;
use crate::spanned::Spanned;
use crate::{Host, Named, Result};

/// What a role finds of the home folder. `P` is a path as the file spells it, or on this machine.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HomeRules<P = Named> {
    /// The folders that are closed besides the home.
    pub closed: Vec<P>,
    /// Toolchains and package caches.
    pub shown: Vec<P>,
    /// Shown without their credentials.
    pub settings: Vec<P>,
    /// The keys of those that name a further one.
    pub includes: Vec<String>,
    /// The words that mark a line as a credential.
    pub credentials: Vec<String>,
    /// The files for setup alone.
    pub registries: Vec<P>,
    /// The variables for setup alone.
    pub registry_env: Vec<String>,
    /// The folders that are never shown whole unasked.
    pub mixed: Vec<P>,
    /// The names that mark a folder as an installation.
    pub installation: Vec<String>,
    /// The programs whose scripts are shown.
    pub interpreters: Vec<String>,
    /// The names of the files that can name a path dependency. One `*` matches anything.
    pub manifests: Vec<String>,
}

impl HomeRules {
    /// Leaves out the paths whose variable isn't set.
    pub(crate) fn load(host: &Host) -> Result<Self> {
        let source = Source::new("policies/home.toml", include_str!("../home.toml").into());
        let file: HomeRules<Spanned<String>> = source.parse()?;
        let named = |line: Spanned<String>| {
            Some(Named { path: host.expand(line.get_ref())?, origin: source.origin(&line) })
        };
        let paths = |lines: Vec<Spanned<String>>| lines.into_iter().filter_map(named).collect();
        Ok(Self {
            closed: paths(file.closed),
            shown: paths(file.shown),
            settings: paths(file.settings),
            includes: file.includes,
            credentials: file.credentials,
            registries: paths(file.registries),
            registry_env: file.registry_env,
            mixed: paths(file.mixed),
            installation: file.installation,
            interpreters: file.interpreters,
            manifests: file.manifests,
        })
    }
}
