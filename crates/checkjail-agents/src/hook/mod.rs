//! Stop hooks: how an agent's own loop asks whether it may stop.

mod splice;

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::Error;

/// An agent stops waiting for a hook after as little as 30 seconds, and then stops working too.
const TIMEOUT_SECONDS: u32 = 3600;

/// An agent's stop hook.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hook {
    file: String,
    dialect: Dialect,
    advice: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Dialect {
    Claude,
    Copilot,
    Gemini,
}

/// Whether an agent may stop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It may.
    Allow {
        /// For the person, where the agent can show one.
        note: Option<String>,
    },
    /// It must go on.
    Block {
        /// Its next prompt.
        reason: String,
    },
}

/// What the hook's process prints and exits with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer {
    /// All of stdout.
    pub stdout: String,
    /// The exit status.
    pub exit_code: u8,
}

impl Hook {
    /// The file that lists the agent's hooks, relative to the workspace.
    pub fn settings_file(&self) -> &str {
        &self.file
    }

    /// What the user must still do before the agent runs an installed hook.
    pub fn advice(&self) -> Option<&str> {
        self.advice.as_deref()
    }

    /// The settings, with the shell command `command` as a stop hook. Every byte of `existing`
    /// is kept, and nothing is added if the command is there already.
    pub fn install(&self, existing: Option<&str>, command: &str) -> Result<String, Error> {
        let dialect = self.dialect;
        let is_blank =
            |text: &str| checkjail_model::text::decode(text.as_bytes()).trim().is_empty();
        let text = existing.filter(|text| !is_blank(text)).unwrap_or(dialect.empty_settings());
        let path = ["hooks", dialect.event()];
        splice::append(text, path, &dialect.entry(command), |entry| runs(entry, command))
            .map_err(|why| Error::Settings { file: self.file.clone(), why })
    }

    /// Says `verdict` in the agent's protocol.
    pub fn answer(&self, verdict: Verdict) -> Answer {
        let answer = match verdict {
            Verdict::Block { reason } => json!({"decision": "block", "reason": reason}),
            Verdict::Allow { note: Some(note) } if self.dialect != Dialect::Copilot => {
                json!({"systemMessage": note})
            }
            Verdict::Allow { .. } => json!({}),
        };
        // Status 2 blocks some agents and only warns others. JSON with status 0 blocks them all.
        Answer { stdout: format!("{answer}\n"), exit_code: 0 }
    }

    /// The folder that the agent is working in, from what it sent on the hook's stdin.
    pub fn workspace(&self, stdin: &str) -> Option<PathBuf> {
        let input: Value = serde_json::from_str(stdin).ok()?;
        Some(PathBuf::from(input["cwd"].as_str()?)).filter(|path| path.is_absolute())
    }
}

impl Dialect {
    fn event(self) -> &'static str {
        match self {
            Self::Claude => "Stop",
            Self::Copilot => "agentStop",
            Self::Gemini => "AfterAgent",
        }
    }

    fn empty_settings(self) -> &'static str {
        match self {
            Self::Claude | Self::Gemini => "{}\n",
            Self::Copilot => "{\n  \"version\": 1\n}\n",
        }
    }

    fn entry(self, command: &str) -> Value {
        let group = |timeout: u32| json!({"hooks": [{"command": command, "timeout": timeout, "type": "command"}]});
        match self {
            Self::Claude => group(TIMEOUT_SECONDS),
            Self::Gemini => group(TIMEOUT_SECONDS * 1000),
            Self::Copilot => {
                json!({"bash": command, "timeoutSec": TIMEOUT_SECONDS, "type": "command"})
            }
        }
    }
}

fn runs(entry: &Value, command: &str) -> bool {
    let mut group = entry["hooks"].as_array().into_iter().flatten();
    entry["command"] == command || entry["bash"] == command || group.any(|it| runs(it, command))
}
