//! The ways to read an agent's stdout: as plain text, as aider's chat, or as JSON events that the
//! preset describes.

mod aider;
mod events;
mod field;
mod rule;

use std::fmt::Debug;

pub(crate) use self::aider::Aider;
pub(crate) use self::events::Events;
pub(crate) use self::rule::Rule;
use crate::notes::Notes;

/// A preset's `format`, once a built-in agent's name has been replaced by that agent's rules.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Format {
    #[default]
    Text,
    Aider,
    Json,
}

pub(crate) trait Reader: Debug + Send {
    fn read(&mut self, line: &str, notes: &mut Notes);

    /// A line was too long to read.
    fn miss_line(&mut self) {}
}

/// Everything on stdout is the answer.
#[derive(Debug)]
pub(crate) struct Text;

impl Reader for Text {
    fn read(&mut self, line: &str, notes: &mut Notes) {
        notes.say_more(line);
        notes.say_more("\n");
    }
}
