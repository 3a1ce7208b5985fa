//! After-tool hooks: how a working agent is told something, with no change to its settings files.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;

/// What makes an agent run `checkjail hook after-tool NAME` after each tool, for one process.
/// `{folder}` stands for the folder that holds `files`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AfterTool {
    /// Options to add.
    #[serde(default)]
    pub args: Vec<String>,
    /// Variables to set.
    #[serde(default)]
    pub set_env: BTreeMap<String, String>,
    /// Files to write, by their paths in the folder.
    #[serde(default)]
    pub files: BTreeMap<String, String>,
    /// The event's name, where the agent wants the answer under `hookSpecificOutput`.
    event: Option<String>,
}

impl AfterTool {
    /// All of the hook's stdout, which adds `text` to what the agent reads of the tool's result.
    pub fn answer(&self, text: Option<&str>) -> String {
        match (text, &self.event) {
            (None, _) => json!({}),
            (Some(text), None) => json!({ "additionalContext": text }),
            (Some(text), Some(event)) => {
                json!({ "hookSpecificOutput": { "hookEventName": event, "additionalContext": text } })
            }
        }
        .to_string()
    }
}
