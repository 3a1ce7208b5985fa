//! How to run agent CLIs, read what they print, and answer their hooks.
//!
//! Internal to checkjail; its API may change in any release. This crate starts no process, and
//! nothing that it reads from an agent is evidence of a pass.

mod after_tool;
mod agent;
mod catalog;
mod delay;
mod error;
mod format;
mod hook;
pub mod judge;
mod lines;
mod notes;
mod sandbox;
mod tally;
mod transcript;
mod trouble;

pub use after_tool::AfterTool;
pub use agent::{Agent, Duty};
pub use catalog::{all_logins, load, name_of, names};
pub use error::Error;
pub use hook::{Answer, Hook, Verdict};
pub use sandbox::own_sandbox_hint;
pub use transcript::{Account, Transcript};
pub use trouble::Trouble;
