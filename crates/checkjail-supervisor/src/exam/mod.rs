//! The examiner: it writes checks before the maker starts, and their failures reach the maker once.

mod paper;
mod sit;
mod write;

pub(crate) use self::paper::{FOLDER, folder};
pub(crate) use self::sit::{awaiting, sit, sit_and_record, sit_at_end};
pub(crate) use self::write::have_written;
