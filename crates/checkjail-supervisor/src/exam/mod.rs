//! The examiner: it writes checks before the maker starts, and their failures reach the maker once.

mod deliver;
mod paper;
mod sit;
mod write;

pub use self::deliver::ask_after_tool;
pub(crate) use self::deliver::{HOOK_VARIABLE, Listening};
use crate::session::Session;
use crate::{Error, Result};

/// The sealed checks, in the run's folder, which no jail can read.
const FOLDER: &str = "exam";

impl Session<'_> {
    pub(crate) fn exam_folder(&self) -> Result<std::path::PathBuf> {
        self.recorder
            .file(FOLDER)
            .ok_or_else(|| Error::Refused("only a run has an examiner".into()))
    }

    /// Whether the configuration makes the examiner's checks gates.
    pub(crate) fn has_binding_examiner(&self) -> bool {
        self.policy.examiner.as_ref().is_some_and(|examiner| examiner.binding)
    }
}
