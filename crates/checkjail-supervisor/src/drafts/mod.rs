//! Drafts: edits to sealed files, which stay apart until a pass or a person applies them.
//!
//! While a maker works they are in its jail's overrides and, for files that are sealed only in part
//! or are new, in the workspace itself. Between turns they are all in the store.

mod describe;
mod set;
mod split;
mod store;
mod turn;

pub(crate) use self::describe::{describe, has_test_word};
pub(crate) use self::set::Drafts;
pub(crate) use self::split::Split;
pub(crate) use self::store::{Store, set_aside};
pub(crate) use self::turn::{current, hand_out, has_open_turn, take_back};
