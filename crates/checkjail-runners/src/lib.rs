//! What checkjail knows about test runners. This crate is internal to checkjail.
//!
//! - [`preset`] gives the files and keys through which a runner can be subverted.
//! - [`detect`] and [`report_for`] pick presets and reports for gates that are given by flag.
//! - [`scripts_of`] and [`programs_of`] read a gate's shell command, and [`shell_argv`] runs it.
//! - [`survey`] looks through a project and drafts its `checkjail.toml`.
//!
//! Nothing here runs a process, follows a link out of the workspace or waits on a FIFO.

mod detect;
mod folder;
pub mod output;
mod preset;
mod report;
mod shell;
mod survey;
mod workspace;

pub use detect::detect;
pub use preset::{Line, Preset, names, preset};
pub use report::{AutoReport, report_for};
pub use shell::{SyntaxError, UnclearStatus, programs_of, scripts_of, shell_argv};
pub use survey::{Survey, survey};
