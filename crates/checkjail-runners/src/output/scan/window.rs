//! The most recent output, as plain text.

use std::ops::Range;

use memchr::{memchr, memmem, memrchr};

use crate::output::go_event::GoEvent;
use crate::output::text::plain;

/// How much text is at hand on each side of a line while it is judged.
const MARGIN: usize = 16 * 1024;

/// Positions count from the start of the text that is still held.
#[derive(Debug, Default)]
pub(super) struct Window {
    text: Vec<u8>,
    dropped: u64,
    searched: usize,
}

impl Window {
    /// Appends raw output. An event of `go test -json` stands for the text that it carries.
    pub(super) fn push(&mut self, output: &[u8]) {
        let output = plain(output);
        if memmem::find(&output, b"\"Action\":").is_none() {
            return self.text.extend_from_slice(&output);
        }
        for line in output.split_inclusive(|&byte| byte == b'\n') {
            match GoEvent::opens(line).then(|| serde_json::from_slice::<GoEvent>(line)) {
                Some(Ok(event)) => self.text.extend(plain(event.output.as_bytes())),
                _ => self.text.extend_from_slice(line),
            }
        }
    }

    pub(super) fn len(&self) -> usize {
        self.text.len()
    }

    /// The end of the text that has a full margin after it, at a line break if one is near.
    pub(super) fn settled(&self) -> usize {
        let end = self.len().saturating_sub(MARGIN);
        let near = end.saturating_sub(MARGIN);
        memrchr(b'\n', &self.text[near..end]).map_or(end, |at| near + at + 1)
    }

    /// The next line that starts before `end` and in which `find` gives a position.
    pub(super) fn next_match(
        &mut self,
        end: usize,
        find: fn(&[u8]) -> Option<usize>,
    ) -> Option<Range<usize>> {
        let from = self.searched;
        let found = find(self.text.get(from..end)?);
        let line = found.map(|at| self.line_at(from + at));
        self.searched = line.as_ref().map_or(end, |line| line.end);
        line
    }

    /// Forgets all but a margin of the text that was searched.
    pub(super) fn slide(&mut self) {
        let old = self.searched.saturating_sub(MARGIN);
        self.text.drain(..old);
        self.searched -= old;
        self.dropped += old as u64;
    }

    /// The line that holds a position, with its line break.
    pub(super) fn line_at(&self, at: usize) -> Range<usize> {
        let start = memrchr(b'\n', &self.text[..at]).map_or(0, |before| before + 1);
        let end = memchr(b'\n', &self.text[at..]).map_or(self.len(), |ahead| at + ahead + 1);
        start..end
    }

    pub(super) fn line(&self, at: &Range<usize>) -> &[u8] {
        &self.text[at.clone()]
    }

    /// The last line that isn't blank.
    pub(super) fn last_line(&self) -> Option<&[u8]> {
        let at = self.text.trim_ascii_end().len().checked_sub(1)?;
        Some(self.line(&self.line_at(at)).trim_ascii())
    }

    /// Where a position lies in the whole output.
    pub(super) fn offset(&self, at: usize) -> u64 {
        self.dropped + at as u64
    }
}
