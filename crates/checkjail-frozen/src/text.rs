//! Text apart from how it was saved, and edits to it.

use std::ops::Range;

use crate::error::Syntax;

/// A file's text with LF line ends and no byte-order mark. An absent file is an empty one.
pub(crate) struct Text {
    pub(crate) body: String,
    /// What decoding took off the start.
    mark: String,
    newline: &'static str,
}

impl Text {
    pub(crate) fn decode(bytes: Option<&[u8]>) -> Result<Self, Syntax> {
        // Other bytes would be lost when the text is saved again.
        let saved = str::from_utf8(bytes.unwrap_or_default())?;
        let text = checkjail_model::text::decode(saved.as_bytes());
        let mark = saved[..saved.len() - text.len()].to_owned();
        let first_line = text.split('\n').next().unwrap_or_default();
        let newline = if first_line.ends_with('\r') { "\r\n" } else { "\n" };
        Ok(Self { body: text.replace("\r\n", "\n"), mark, newline })
    }

    /// Saves `body` the way that this text was saved.
    pub(crate) fn encode(&self, body: &str) -> Vec<u8> {
        (self.mark.clone() + &body.replace('\n', self.newline)).into_bytes()
    }
}

/// New text for a range of bytes.
pub(crate) struct Edit {
    pub(crate) range: Range<usize>,
    pub(crate) text: String,
}

impl Edit {
    pub(crate) fn replace(range: Range<usize>, text: impl Into<String>) -> Self {
        Self { range, text: text.into() }
    }

    pub(crate) fn insert(at: usize, text: impl Into<String>) -> Self {
        Self::replace(at..at, text)
    }

    /// Removes `range`, and its lines too if they hold nothing else.
    pub(crate) fn remove(text: &str, range: Range<usize>) -> Self {
        let before = text[..range.start].trim_end_matches([' ', '\t']);
        let starts_line = before.is_empty() || before.ends_with('\n');
        if starts_line && text[range.end..].starts_with('\n') {
            Self::replace(before.len()..range.end + 1, "")
        } else {
            Self::replace(range, "")
        }
    }
}

/// Applies the edits in the order of the text. Of two that overlap, only the first is applied.
pub(crate) fn apply(text: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
    let mut result = String::with_capacity(text.len());
    let mut done = 0;
    for edit in edits {
        if let Some(kept) = text.get(done..edit.range.start) {
            result += kept;
            result += &edit.text;
            done = edit.range.end;
        }
    }
    result + &text[done..]
}
