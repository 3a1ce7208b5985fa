//! Builds the jail that a role asks for, and runs commands in it.
//!
//! Internal to checkjail; its API may change in any release. A caller fills in a [`Request`], and
//! [`Sandbox::open`] answers with an [`OpenJail`]. Tiers, mounts, layers, copies and retries are
//! private to this crate. The privileged code, the warden and its listener, is all in [`jail`].

mod dependencies;
mod doctor;
mod error;
mod gateways;
mod hints;
mod home;
pub mod jail;
mod machine;
mod open_jail;
mod passages;
mod plan;
mod ports;
pub mod proxy;
mod request;
mod sandbox;
mod stop;
mod streams;
mod temp;
mod terminal;
mod throwaway;

pub use doctor::{Diagnosis, Protection, Strength, doctor};
pub use error::Error;
pub use home::KeptHome;
pub use jail::Overrides;
pub use open_jail::{Job, OpenJail, Ran, Watcher};
pub use passages::Shared;
pub use plan::preview;
pub use request::{Cache, GitView, Request, Sharing, Workspace};
pub use sandbox::Sandbox;
pub use stop::Stop;
pub use streams::{Stream, Streams, input};
pub use temp::TempFolder;
pub use terminal::Terminal;
