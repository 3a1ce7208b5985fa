//! The closed set of output formats.
//!
//! Agents add events and fields in every release, so these readers look up what they need and
//! pass over the rest.

mod aider;
mod claude;
mod codex;
mod copilot;
mod gemini;
mod goose;
mod opencode;

use std::fmt::Debug;

use serde::Deserialize;
use serde_json::Value;

use crate::Trouble;
use crate::notes::Notes;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Format {
    #[default]
    Text,
    Aider,
    Claude,
    Codex,
    Copilot,
    Gemini,
    Goose,
    Opencode,
}

impl Format {
    pub(crate) fn reader(self) -> Box<dyn Reader> {
        match self {
            Self::Text => Box::new(Text),
            Self::Aider => Box::new(aider::Aider::default()),
            Self::Claude => Box::new(claude::Claude::default()),
            Self::Codex => Box::new(codex::Codex),
            Self::Copilot => Box::new(copilot::Copilot::default()),
            Self::Gemini => Box::new(gemini::Gemini),
            Self::Goose => Box::new(goose::Goose),
            Self::Opencode => Box::new(opencode::Opencode),
        }
    }
}

pub(crate) trait Reader: Debug + Send {
    fn read(&mut self, line: &str, notes: &mut Notes);

    /// A line was too long to read.
    fn miss_line(&mut self) {}

    /// What an exit status means, for an agent that documents its own.
    fn trouble_of_exit(&self, _exit_code: i32, _message: &str) -> Option<Trouble> {
        None
    }
}

/// Everything on stdout is the answer.
#[derive(Debug)]
struct Text;

impl Reader for Text {
    fn read(&mut self, line: &str, notes: &mut Notes) {
        notes.say_more(line);
        notes.say_more("\n");
    }
}

/// The event on this line. Any other line is only shown.
fn event(line: &str, notes: &mut Notes) -> Option<Value> {
    let event = serde_json::from_str(line).ok().filter(Value::is_object);
    if event.is_none() {
        notes.show(line);
    }
    event
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// Notes an error that comes with no more than its message.
fn fail(message: &str, notes: &mut Notes) {
    notes.fail(message, Trouble::from_error(None, message));
}
