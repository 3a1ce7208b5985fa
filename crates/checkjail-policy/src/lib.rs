//! Reads `checkjail.toml`, flags and `policies/`, and resolves a role to a plan.
//!
//! Internal to checkjail; its API may change in any release. It calls none of the kernel's
//! sandbox interfaces.

mod agent;
mod base;
mod command;
mod environment;
mod examiner;
mod file;
mod flags;
mod gates;
mod grants;
mod host;
mod improve;
mod judges;
mod patterns;
mod plan;
mod policy;
mod repository;
mod respondent;
mod role;
mod schema;
mod source;
mod spanned;
mod survey;
mod tasks;
mod typos;

pub use agent::{Chosen, load_agent};
pub use command::programs;
pub use environment::Environment;
pub use examiner::Examiner;
pub use file::GitMode;
pub use flags::Flags;
pub use gates::GateSpec;
pub use host::Host;
pub use improve::Improve;
pub use judges::{Judge, Sight};
pub use plan::{Blueprint, Home, Site, Workspace};
pub use policy::{Policy, Setup, find_workspace};
pub use repository::Repository;
pub use respondent::{Respondent, Voice};
pub use role::RolePolicy;
pub use schema::schema;
pub use source::parse_toml;
pub use survey::Survey;
pub use tasks::Task;

/// The name of the configuration file.
pub const CONFIG_FILE: &str = "checkjail.toml";

/// A configuration that can't be used, with the place and the cause.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

type Result<T> = std::result::Result<T, Error>;
