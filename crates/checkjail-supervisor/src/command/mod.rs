//! One module for each command that needs a jail or the seal.

mod accept;
mod base;
mod check;
mod examine;
mod exec;
mod explain;
mod hook;
mod improve;
mod init;
mod pick;
mod run;
mod runs;
mod seal;
mod undo;
mod worktree;

pub use checkjail_sandbox::{Diagnosis, Protection, Strength, doctor};
pub use checkjail_verdict::describe_failure;

pub use self::accept::accept;
pub use self::base::{Base, check_against};
pub use self::check::{Caller, check, check_from_inside};
pub use self::examine::examine;
pub use self::exec::exec;
pub use self::explain::{Explanation, RoleRights, explain};
pub use self::hook::{Installation, agent, install_hook};
pub use self::improve::{Ack, improve};
pub use self::init::{Tried, is_sealed, try_gates};
pub use self::pick::{pick, work_to_show};
pub use self::run::{Finished, Pace, resume, run};
pub use self::runs::{Prune, Pruned, prune};
pub use self::seal::{Sealed, restore, seal};
pub use self::undo::{Undo, Undone, undo};
pub use self::worktree::new_worktree;
pub use crate::check::Checked;
pub use crate::maker::{ask_after_tool, ask_for_advice, is_in_makers_jail};
pub use crate::race::Conflicts;
pub use crate::receipt::{Authenticity, Claim, verify};
