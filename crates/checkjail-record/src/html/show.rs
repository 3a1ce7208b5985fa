//! Text from a journal, made visible and bounded. The templates escape it as HTML.

use std::fmt::Display;

use checkjail_model::{OsText, text};

/// How many items of a list are shown.
pub(crate) const LISTED: usize = 100;

/// One line of it.
pub fn line(value: impl Display) -> String {
    clip(&text::line(&value.to_string()), 400)
}

/// Several lines of it.
pub fn block(value: impl Display) -> String {
    clip(text::block(&value.to_string()).trim_end(), 16_000)
}

/// The last part of a program's path.
pub(crate) fn program(exe: &OsText) -> String {
    line(exe.file_name().map_or_else(|| "?".into(), OsText::from))
}

pub(crate) fn command(words: &[OsText]) -> String {
    line(words.iter().map(OsText::to_string).collect::<Vec<_>>().join(" "))
}

pub(crate) fn clip(text: &str, most: usize) -> String {
    match text.split_at(text.floor_char_boundary(most)) {
        (whole, "") => whole.into(),
        (start, rest) => format!("{start}… ({} more bytes)", rest.len()),
    }
}
