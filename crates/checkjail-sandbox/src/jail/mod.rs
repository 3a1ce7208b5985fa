//! Turns a [`Plan`](checkjail_model::Plan) into a confined process tree and a stream of accesses.
//!
//! It knows nothing of makers or gates.
//!
//! Each jail is kept by a *warden*: this same program, started afresh so that it has one thread
//! and none of the supervisor's secrets. The warden builds the mounts, starts commands, answers
//! their seccomp notifications, and kills them all when its channel to the supervisor closes.

mod cgroup;
mod channel;
mod error;
mod handle;
mod listener;
pub(crate) mod netlink;
mod overrides;
mod protocol;
mod sys;
mod warden;

pub use error::{Error, Obstacle};
pub use handle::{Jail, Launch, Warden};
pub use overrides::Overrides;
pub use protocol::{Command, Kernel, Report, Shape};
pub use sys::use_built_in_name_services;
pub use warden::become_warden_if_asked;
