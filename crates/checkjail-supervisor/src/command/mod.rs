//! One module for each command that needs a jail or the seal.

mod base;
mod check;
mod doctor;
mod examine;
mod exec;
mod explain;
mod hook;
mod improve;
mod lap;
mod resume;
mod run;
mod runs;
mod seal;
mod task_tree;
mod tasks;
mod worktree;

use checkjail_model::Ending;
pub use checkjail_verdict::describe_failure;

pub use self::base::{Base, check_against};
pub use self::check::{Checked, Sealing, check, check_from_inside};
pub use self::doctor::{Diagnosis, Protection, Strength, doctor};
pub use self::examine::examine;
pub use self::exec::exec;
pub use self::explain::{Explanation, RoleRights, explain};
pub use self::hook::{Installation, agent, install_hook};
pub use self::improve::{Ack, improve};
pub use self::resume::resume;
pub use self::run::{Pace, run};
pub use self::runs::prune;
pub use self::seal::{Sealed, restore, seal};
pub use self::worktree::new_worktree;
pub use crate::exam::ask_after_tool;
pub use crate::receipt::{Claim, Verified, verify};
pub use crate::turn::{ask_for_advice, is_in_makers_jail};

/// A `run` that has a journal, however it ended.
pub struct Finished {
    /// Its id.
    pub run: String,
    /// Its last record, or what cut it short.
    pub ending: crate::Result<Ending>,
    /// After `--dry-run`, what the maker would be told.
    pub prompt: Option<String>,
}
