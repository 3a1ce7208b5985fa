//! What checkjail knows about test runners. This crate is internal to checkjail.
//!
//! - A [`Catalog`] holds the runners, each of which is one file of data. It gives a [`Preset`] of
//!   what to protect, picks presets and reports for gates, and makes the [`Survey`] of a project
//!   from which `init` drafts its `checkjail.toml`.
//! - [`Reach`] follows gates through the scripts that they run.
//! - [`scripts_of`] and [`programs_of`] read a gate's shell command, and [`shell_argv`] runs it.
//! - [`output`] reads what a runner printed.
//!
//! Nothing here runs a process, follows a link out of the workspace or waits on a FIFO.

mod catalog;
mod choose;
mod detect;
mod folder;
mod glob;
mod learn;
pub mod output;
mod preset;
mod reach;
mod report;
mod settings;
mod shell;
mod source;
mod start;
mod survey;
mod workspace;

pub use catalog::{BadRunner, Catalog};
pub use choose::Chosen;
pub use preset::Preset;
pub use reach::Reach;
pub use report::AutoReport;
pub use shell::{SyntaxError, UnclearStatus, programs_of, scripts_of, shell_argv};
pub use survey::Survey;
