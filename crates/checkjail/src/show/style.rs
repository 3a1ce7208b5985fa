//! Colours. `anstream` takes them out again for a pipe, or under `NO_COLOR`.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};
use checkjail_model::Outcome;

fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

pub(crate) fn good(text: impl Display) -> String {
    paint(AnsiColor::Green.on_default().bold(), text)
}

pub(crate) fn bad(text: impl Display) -> String {
    paint(AnsiColor::Red.on_default().bold(), text)
}

pub(crate) fn warn(text: impl Display) -> String {
    paint(AnsiColor::Yellow.on_default(), text)
}

pub(crate) fn bold(text: impl Display) -> String {
    paint(Style::new().bold(), text)
}

pub(crate) fn dim(text: impl Display) -> String {
    paint(Style::new().dimmed(), text)
}

/// A line of a diff.
pub(crate) fn diff(line: &str) -> String {
    match line.as_bytes() {
        [b'+', b'+', b'+', ..] | [b'-', b'-', b'-', ..] => bold(line),
        [b'+', ..] => paint(AnsiColor::Green.on_default(), line),
        [b'-', ..] => paint(AnsiColor::Red.on_default(), line),
        [b'@' | b'#', ..] => dim(line),
        _ => line.into(),
    }
}

/// Without any escape sequence.
pub(crate) fn plain(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}

/// In the colour that says whether it is good news.
pub(crate) fn outcome(outcome: Outcome) -> String {
    match outcome {
        Outcome::Passed => good(outcome),
        Outcome::Tampered | Outcome::Refused | Outcome::Error => bad(outcome),
        _ => warn(outcome),
    }
}
