//! What the table and the tree have in common on a terminal.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use checkjail_model::text;

pub(crate) const HEADING: Style = Style::new().bold();
pub(crate) const QUIET: Style = Style::new().dimmed();
pub(crate) const DENIED: Style = AnsiColor::Red.on_default().bold();
const GAP: Style = AnsiColor::Yellow.on_default().bold();

pub(crate) fn gap(why: &str, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{GAP}gap in the audit: {}{GAP:#}", text::line(why))
}

/// At most `width` characters, the last an ellipsis if any are cut.
pub(crate) fn clip(mut text: String, width: usize) -> String {
    if text.chars().nth(width).is_some() {
        text = text.chars().take(width - 1).chain(['…']).collect();
    }
    text
}
