//! Reads `checkjail.toml`, flags and `policies/` into a [`Policy`], which never changes afterwards.
//!
//! Internal to checkjail; its API may change in any release. It only reads.

mod agent;
mod base;
mod command;
mod environment;
mod examiner;
mod file;
mod flags;
mod gates;
mod home;
mod host;
mod improve;
mod judges;
mod patterns;
mod policy;
mod price;
mod repository;
mod respondent;
mod role;
mod route;
mod runners;
mod schema;
mod source;
mod spanned;
mod tasks;
mod typos;

pub use agent::{Chosen, load_agent};
pub use base::HostPaths;
pub use command::programs;
pub use environment::Environment;
pub use examiner::Examiner;
pub use file::GitMode;
pub use flags::{Contestant, Flags};
pub use gates::GateSpec;
pub use home::HomeRules;
pub use host::Host;
pub use improve::Improve;
pub use judges::{Judge, Sight};
pub use policy::{Policy, Setup, find_workspace};
pub use price::Price;
pub use repository::Repository;
pub use respondent::{Respondent, Voice};
pub use role::{GatewaySpec, Named, RolePolicy};
pub use route::Route;
pub use runners::load_runners;
pub use schema::schema;
pub use source::parse_toml;
pub use tasks::Task;

/// The name of the configuration file.
pub const CONFIG_FILE: &str = "checkjail.toml";

/// A configuration that can't be used, with the place and the cause.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

type Result<T> = std::result::Result<T, Error>;
