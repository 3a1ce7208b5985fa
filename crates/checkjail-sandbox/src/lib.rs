//! Builds the jail that a role asks for, and runs commands in it.
//!
//! Internal to checkjail; its API may change in any release.

pub mod jail;
pub mod proxy;

pub use jail::Overrides;
