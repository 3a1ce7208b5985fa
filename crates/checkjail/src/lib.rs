//! The `checkjail` command: flags in, text, JSON and HTML out. The rules live in the other crates.
//!
//! This is a library only so that tests can hold the manual against the real parser. Its API may
//! change in any release.

mod args;
mod audit;
mod compare;
mod demo;
mod dispatch;
mod examine;
mod generate;
mod hook;
mod improve;
mod init;
mod json;
mod live;
mod misuse;
mod pull_request;
mod show;
mod status_line;
mod trial;
mod usage;

use std::io::{self, Write};
use std::process::ExitCode;

use checkjail_model::text;
use checkjail_supervisor::Error;
use clap::{CommandFactory, Parser};

use crate::args::{Cli, Command};
use crate::show::style;

/// The definition of the command line.
pub fn command_line() -> clap::Command {
    let mut command = Cli::command();
    command.build();
    command
}

/// The whole program.
pub fn main() -> ExitCode {
    checkjail_sandbox::jail::use_built_in_name_services();
    checkjail_sandbox::jail::become_warden_if_asked();
    checkjail_compare::die_with_parent_if_asked();
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return usage::answer(error),
    };
    if cli.global.verbose > 1 {
        let level =
            if cli.global.verbose > 2 { tracing::Level::TRACE } else { tracing::Level::DEBUG };
        // Told of a write that failed, it would say so on stderr, and panic.
        let log = tracing_subscriber::fmt().log_internal_errors(false);
        log.with_max_level(level).with_writer(io::stderr).init();
    }
    let result = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(Error::from)
        .and_then(|runtime| {
            let result = runtime.block_on(dispatch::dispatch(&cli.global, &cli.command));
            runtime.shutdown_background();
            result
        });
    ExitCode::from(result.unwrap_or_else(|error| {
        let is_exec = matches!(cli.command, Command::Exec { .. });
        let status = if is_exec { error.exec_status() } else { error.status() } as u8;
        complain(&error);
        if cli.global.json && !is_exec {
            let _ = json::print(&json::error(&error, status));
        }
        status
    }))
}

/// Says on stderr what went wrong.
fn complain(error: &Error) {
    let _ = writeln!(
        anstream::stderr(),
        "{} {}",
        style::bad("checkjail:"),
        text::block(&error.to_string())
    );
}
