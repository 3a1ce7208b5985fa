//! One line of `go test -json`, as `go doc test2json` describes it.

use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct GoEvent {
    pub(crate) action: String,
    #[serde(default)]
    pub(crate) package: String,
    pub(crate) test: Option<String>,
    #[serde(default)]
    pub(crate) output: String,
}

impl GoEvent {
    /// Whether the line opens the way that Go writes an event.
    pub(crate) fn opens(line: &[u8]) -> bool {
        [&b"{\"Time\":"[..], b"{\"Action\":", b"{\"ImportPath\":"]
            .iter()
            .any(|opening| line.starts_with(opening))
    }
}
