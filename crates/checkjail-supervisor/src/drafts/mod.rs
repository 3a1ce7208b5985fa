//! Drafts: edits to sealed files, which stay apart until a pass or a person applies them.

mod describe;
mod set;
mod split;

pub(crate) use self::describe::describe;
pub(crate) use self::set::Drafts;
pub(crate) use self::split::Split;
