//! Laps, checks and receipts: the part of checkjail that alone decides when work is done.
//!
//! Internal to checkjail; its API may change in any release. It prints nothing: all that it has to
//! say goes to the journal and to an [`Observer`]. It runs nothing outside a jail, not even `git`.

mod agent_home;
mod authorship;
mod baseline;
mod budget;
mod cache;
mod check;
mod checkouts;
pub mod command;
mod consult;
mod context;
mod dotenv;
mod drafts;
mod error;
mod exam;
mod git;
mod history;
mod log;
mod maker;
mod originals;
mod pass;
mod patience;
mod protocol;
mod race;
mod receipt;
mod recorder;
mod refusal;
mod run;
mod sealing;
mod services;
mod setup;
mod state;
mod state_folder;
mod trajectory;
mod usage;
mod watch;
mod way_back;
mod work;

pub use context::Context;
pub use error::{Error, Status};
pub use recorder::Observer;
