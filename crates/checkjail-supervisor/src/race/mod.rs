//! A race: several makers on one task, each in a copy of the workspace that its jails find at the
//! workspace's own path.
//!
//! The race has a journal, which holds the one baseline and what became of the winner. Each attempt
//! is an ordinary run with a journal of its own.

mod apply;
mod attempt;
mod copy;
mod course;
mod cross;
mod inherit;
mod net;

pub(crate) use self::apply::Application;
pub use self::apply::Conflicts;
pub(crate) use self::attempt::{discard, settle};
pub(crate) use self::course::Race;
pub(crate) use self::inherit::inherit;
pub(crate) use self::net::NetChange;
