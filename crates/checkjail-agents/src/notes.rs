//! What has been learnt from an agent's output so far, in words that all formats share.

use std::mem;

use checkjail_model::text;
use serde_json::Value;

use crate::Trouble;
use crate::tally::Tally;

const LONGEST_ANSWER: usize = 1 << 20;
const SHOWN_CHARS: usize = 200;

#[derive(Debug, Default)]
pub(crate) struct Notes {
    pub(crate) tally: Tally,
    /// Cleared when the model is heard from again, since agents retry by themselves.
    pub(crate) trouble: Option<Trouble>,
    pub(crate) answer: Draft,
    heard: bool,
    shown: Vec<String>,
    /// The start of a line that is still being streamed.
    unfinished: String,
}

impl Notes {
    pub(crate) fn has_heard(&self) -> bool {
        self.heard
    }

    pub(crate) fn take_shown(&mut self) -> Vec<String> {
        mem::take(&mut self.shown)
    }

    /// The model produced something.
    pub(crate) fn hear(&mut self) {
        self.heard = true;
        self.trouble = None;
    }

    /// A whole message from the model. It is the answer, unless more follows.
    pub(crate) fn say(&mut self, message: &str) {
        self.answer = Draft::default();
        self.say_more(message);
        self.end_line();
    }

    /// The agent says that the turn has ended well, with this answer.
    pub(crate) fn conclude(&mut self, answer: &str) {
        self.trouble = None;
        self.answer = Draft::default();
        self.answer.push(answer);
    }

    /// The next piece of a streamed message.
    pub(crate) fn say_more(&mut self, piece: &str) {
        self.hear();
        self.answer.push(piece);
        for part in piece.split_inclusive('\n') {
            let room = (SHOWN_CHARS + 1).saturating_sub(self.unfinished.chars().count());
            self.unfinished.extend(part.chars().take(room));
            if part.ends_with('\n') {
                self.end_line();
            }
        }
    }

    /// The model used a tool, so what it said before was not its answer.
    pub(crate) fn act(&mut self, line: &str) {
        self.hear();
        self.answer = Draft::default();
        self.show(line);
    }

    /// Agents name their tools differently, but give them much the same arguments.
    pub(crate) fn use_tool(&mut self, name: &str, input: &Value) {
        let keys = ["command", "file_path", "filePath", "path", "pattern", "url", "description"];
        let subject = keys.iter().find_map(|key| input[key].as_str()).unwrap_or_default();
        let name = name.to_ascii_lowercase();
        let verb = match name.trim_start_matches("developer__").trim_end_matches("toolcall") {
            "bash" | "shell" | "command_execution" | "run_shell_command" => "$",
            "multiedit" | "file_change" | "write" | "write_file" | "replace" | "create" => "edit",
            "read_file" | "view" => "read",
            other => other,
        };
        self.act(&format!("{verb} {subject}"));
    }

    /// The agent itself, not its model or a tool, reported an error.
    pub(crate) fn fail(&mut self, message: &str, trouble: Option<Trouble>) {
        self.answer = Draft::default();
        self.trouble = trouble;
        self.show(&format!("error: {message}"));
    }

    pub(crate) fn show(&mut self, line: &str) {
        self.end_line();
        self.shown.extend(Some(brief(line)).filter(|line| !line.is_empty()));
    }

    pub(crate) fn end_line(&mut self) {
        let line = brief(&mem::take(&mut self.unfinished));
        self.shown.extend(Some(line).filter(|line| !line.is_empty()));
    }
}

/// One short line that is safe to print.
pub(crate) fn brief(text: &str) -> String {
    let text = text.trim_end();
    let first = text.lines().next().unwrap_or_default();
    let kept = first.char_indices().nth(SHOWN_CHARS).map_or(first, |(end, _)| &first[..end]);
    let more = if kept.len() < text.len() { "…" } else { "" };
    format!("{}{more}", text::line(&kept.replace('\t', "    ")))
}

/// An answer being written. One that outgrows the limit is lost whole, because a part of a
/// judge's answer could say the opposite of all of it.
#[derive(Debug)]
pub(crate) enum Draft {
    Text(String),
    Lost,
}

impl Default for Draft {
    fn default() -> Self {
        Self::Text(String::new())
    }
}

impl Draft {
    pub(crate) fn push(&mut self, piece: &str) {
        match self {
            Self::Text(text) if text.len() + piece.len() <= LONGEST_ANSWER => text.push_str(piece),
            _ => *self = Self::Lost,
        }
    }

    pub(crate) fn into_text(self) -> String {
        match self {
            Self::Text(text) => text.trim().into(),
            Self::Lost => String::new(),
        }
    }
}
