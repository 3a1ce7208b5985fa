//! Laps, checks and receipts: the part of checkjail that alone decides when work is done.
//!
//! Internal to checkjail; its API may change in any release. It prints nothing: all that it has to
//! say goes to the journal and to an [`Observer`]. It runs nothing outside a jail, not even `git`.

mod check;
pub mod command;
mod consult;
mod context;
mod error;
mod exam;
mod git;
mod jail;
mod judge;
mod mask;
mod receipt;
mod recorder;
mod sealing;
mod session;
mod setup;
mod state;
mod trajectory;
mod turn;
mod work;

pub use context::Context;
pub use error::{Error, Status};
pub use recorder::Observer;

type Result<T> = std::result::Result<T, Error>;
