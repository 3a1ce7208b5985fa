//! Why a jail can't be opened, or a command can't be run in one.

use std::io;

use checkjail_model::{Api, BadPattern, OsText};

use crate::{jail, proxy};

/// A failure to open a jail, or to run a command in it.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The jail can't be built, or broke down.
    #[error(transparent)]
    Jail(#[from] jail::Error),
    /// A program couldn't be run in its jail.
    #[error("can't run `{program}`: {cause}{}", remedy(program, cause))]
    NotStarted {
        /// As it was given.
        program: OsText,
        /// What `exec` said.
        cause: io::Error,
    },
    /// The user's proxy variables can't be used.
    #[error(transparent)]
    Proxy(#[from] proxy::Error),
    /// A gateway can't be had.
    #[error(
        "the {api} gateway can't start: {why}.\nWith `gateway = false` under [maker], the agent gets the key itself."
    )]
    Gateway {
        /// What it was to speak.
        api: Api,
        /// What is wrong.
        why: String,
    },
    /// A pattern can't be read.
    #[error(transparent)]
    Pattern(#[from] BadPattern),
    /// Something couldn't be read or written.
    #[error(transparent)]
    Io(#[from] io::Error),
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// What to do about a program that didn't start, on a line of its own.
fn remedy(program: &OsText, cause: &io::Error) -> &'static str {
    let program = program.to_string();
    match cause.kind() {
        io::ErrorKind::NotFound if program.contains(' ') => {
            "\nNo shell reads this command: give each argument as a word of its own, or use `sh -c`."
        }
        io::ErrorKind::NotFound if program.contains('/') => {
            "\nCheck the path, and its `#!` line. `checkjail explain PATH` says whether a jail hides it."
        }
        io::ErrorKind::NotFound => "\nInstall it, or give its path, as in `./my-agent`.",
        io::ErrorKind::PermissionDenied => "\nIf it is a script, `chmod +x` it.",
        _ => "",
    }
}
