//! `policies/base.toml`.

use serde::Deserialize;

use crate::Result;
use crate::source::Source;
use crate::spanned::Spanned;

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
