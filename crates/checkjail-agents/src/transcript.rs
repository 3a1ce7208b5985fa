//! The output of one agent process, read as it arrives.

use checkjail_model::Usage;

use crate::format::{Aider, Events, Format, Reader, Text};
use crate::lines::{Line, Lines};
use crate::notes::{Draft, Notes};
use crate::{Agent, Trouble};

const STDERR_KEPT: usize = 16 * 1024;

/// What an agent says of its own turn. Nothing here is checked.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Account {
    /// The final answer, unescaped. Empty after an error or a tool call, or if it was too long.
    pub text: String,
    /// One row for each model. Input tokens include cached ones.
    pub usage: Vec<Usage>,
    /// Why the turn ended, if that was not the agent's doing.
    pub trouble: Option<Trouble>,
}

/// Reads an agent's output in bounded memory.
#[derive(Debug)]
pub struct Transcript {
    lines: Lines,
    reader: Box<dyn Reader>,
    notes: Notes,
    stderr: Vec<u8>,
    errors_on_stderr: bool,
    bad_key_status: Option<i32>,
}

impl Transcript {
    pub(crate) fn new(agent: &Agent) -> Self {
        let reader: Box<dyn Reader> = match agent.reads_as {
            Format::Text => Box::new(Text),
            Format::Aider => Box::new(Aider::default()),
            Format::Json => Box::new(Events::new(agent.event.clone())),
        };
        Self {
            lines: Lines::default(),
            reader,
            notes: Notes::default(),
            stderr: Vec::new(),
            errors_on_stderr: agent.errors_on_stderr,
            bad_key_status: agent.bad_key_status,
        }
    }

    /// Takes the next bytes of stdout, cut anywhere. Returns short lines that are safe to print.
    pub fn feed(&mut self, stdout: &[u8]) -> Vec<String> {
        self.lines.feed(stdout, |line| read(line, &mut *self.reader, &mut self.notes));
        self.notes.take_shown()
    }

    /// Takes the next bytes of stderr.
    pub fn feed_stderr(&mut self, stderr: &[u8]) {
        self.stderr.extend_from_slice(&stderr[stderr.len().saturating_sub(STDERR_KEPT)..]);
        self.stderr.drain(..self.stderr.len().saturating_sub(STDERR_KEPT));
    }

    /// Whether the model has produced anything yet. An agent's banner and errors don't count.
    pub fn has_model_output(&self) -> bool {
        self.notes.has_heard()
    }

    /// Ends the stream. `exit_code` is `None` if a signal ended the process.
    pub fn finish(mut self, exit_code: Option<i32>) -> Account {
        if let Some(line) = self.lines.finish() {
            read(line, &mut *self.reader, &mut self.notes);
        }
        let trouble = self.notes.trouble.take().or_else(|| self.trouble_on_stderr(exit_code?));
        Account {
            text: self.notes.answer.into_text(),
            usage: self.notes.tally.into_rows(),
            trouble,
        }
    }

    /// Once the model has run a tool, most agents' stderr may hold anything. Until then it is their own.
    fn trouble_on_stderr(&self, exit_code: i32) -> Option<Trouble> {
        if exit_code == 0 || (self.has_model_output() && !self.errors_on_stderr) {
            return None;
        }
        let stderr = String::from_utf8_lossy(&self.stderr);
        let mut last_first = stderr.lines().rev().map(str::trim).filter(|line| !line.is_empty());
        let last = last_first.clone().next().unwrap_or("it can't log in");
        let by_words = last_first.find_map(|line| Trouble::from_error(None, line));
        by_words
            .or_else(|| (self.bad_key_status == Some(exit_code)).then(|| Trouble::bad_key(last)))
    }
}

fn read(line: Line, reader: &mut dyn Reader, notes: &mut Notes) {
    match line {
        Line::Whole(line) => reader.read(&line, notes),
        Line::TooLong => {
            // It may have held the real answer; an earlier message must not stand in for that.
            reader.miss_line();
            notes.answer = Draft::Lost;
            notes.show("(a line too long to read)");
        }
    }
}
