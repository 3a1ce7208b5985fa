//! The commands that checkjail trusts: a judge, the examiner, a proposer, a scorer, `on_end`.

use std::path::{Path, PathBuf};

use checkjail_model::OsText;

use crate::Result;
use crate::source::Source;
use crate::spanned::Spanned;

pub(crate) const DEFAULT_TIMEOUT_MS: u64 = 10 * 60 * 1000;

pub(crate) type Words = Spanned<Vec<String>>;

pub(crate) fn command(words: &Words, source: &Source) -> Result<Vec<OsText>> {
    if words.get_ref().is_empty() {
        Err(source.error(words.span(), "the command is empty"))
    } else {
        Ok(words.get_ref().iter().map(OsText::from).collect())
    }
}

/// The files that a command runs: its program and, behind an interpreter, its script.
pub fn programs(command: &[OsText], workspace: &Path) -> Vec<PathBuf> {
    let quoted: Vec<String> = command
        .iter()
        .map(|word| format!("'{}'", word.to_string_lossy().replace('\'', r"'\''")))
        .collect();
    checkjail_runners::scripts_of(&quoted.join(" "))
        .iter()
        .map(|script| workspace.join(script))
        .collect()
}
