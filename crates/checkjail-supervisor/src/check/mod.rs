//! The checker: one transaction that verifies the tree, runs its stages, and verifies again.

mod evidence;
mod first_look;
mod judges;
mod order;
mod probes;
mod reports;
mod skips;
mod suite;
mod transaction;
mod views;

pub use self::order::Checked;
pub(crate) use self::order::{Order, Probing, Purpose, Question, Verified};
pub(crate) use self::suite::run_gates;
pub(crate) use self::transaction::check;
