//! How a command can end other than with its result, and the exit statuses.

use std::io;

use checkjail_model::{OsText, Outcome, Tamper, Verdict, text};

/// The exit statuses. Scripts depend on these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// A pass.
    Pass = 0,
    /// A failed check, a limit, or work that nothing verified.
    Fail = 1,
    /// Bad usage or configuration, gates that prove nothing, or a workspace in use.
    Refused = 2,
    /// The seal is broken.
    Tampered = 3,
    /// A person is needed.
    Person = 4,
    /// checkjail itself failed.
    Error = 5,
    /// The command of an `exec` timed out.
    TimedOut = 124,
    /// The jail can't be built; for `exec`, any error of checkjail's.
    NoJail = 125,
    /// The command of an `exec` can't be run.
    CannotRun = 126,
    /// The command of an `exec` wasn't found.
    NotFound = 127,
    /// A signal stopped checkjail.
    Interrupted = 130,
}

impl From<Outcome> for Status {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Passed | Outcome::Converged | Outcome::DryRun => Self::Pass,
            Outcome::Halted | Outcome::Unverified => Self::Fail,
            Outcome::Refused => Self::Refused,
            Outcome::Tampered => Self::Tampered,
            Outcome::Escalated | Outcome::Blocked | Outcome::AwaitingAck => Self::Person,
            Outcome::Error => Self::Error,
            Outcome::Interrupted => Self::Interrupted,
        }
    }
}

impl From<Verdict> for Status {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Pass => Self::Pass,
            Verdict::Fail => Self::Fail,
            Verdict::Tampered => Self::Tampered,
            Verdict::Review => Self::Person,
        }
    }
}

/// Why a command stopped short.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// What was asked for can't be done.
    #[error("{0}")]
    Refused(String),
    /// The seal is broken.
    #[error(
        "the seal is broken: {}\n\
         If a person made these edits, accept them with `checkjail seal`. Otherwise undo them with `checkjail seal --restore`.",
        text::some_of(.0, 10)
    )]
    Tampered(Vec<Tamper>),
    /// A jail can't be built, or broke down.
    #[error(transparent)]
    Jail(#[from] checkjail_sandbox::jail::Error),
    /// A program couldn't be run in its jail.
    #[error("can't run `{program}`: {cause}{}", remedy(program, cause))]
    NotStarted {
        /// As it was given.
        program: OsText,
        /// What `exec` said.
        cause: io::Error,
    },
    /// checkjail couldn't read or write something.
    #[error("{}", describe(.0))]
    Io(#[from] io::Error),
    /// A signal asked checkjail to stop.
    #[error("interrupted")]
    Interrupted,
}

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

fn describe(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
            format!(
                "{error}\nThe disk is full. Free some space; `checkjail run --resume` goes on with a run."
            )
        }
        _ => error.to_string(),
    }
}

impl From<checkjail_policy::Error> for Error {
    fn from(error: checkjail_policy::Error) -> Self {
        Self::Refused(error.to_string())
    }
}

impl From<checkjail_model::BadPattern> for Error {
    fn from(error: checkjail_model::BadPattern) -> Self {
        Self::Refused(error.to_string())
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Io(error.into())
    }
}

impl From<rustix::io::Errno> for Error {
    fn from(errno: rustix::io::Errno) -> Self {
        Self::Io(errno.into())
    }
}

impl Error {
    /// The outcome of a run that this ends.
    pub fn outcome(&self) -> Outcome {
        match self {
            Self::Refused(_) | Self::NotStarted { .. } => Outcome::Refused,
            Self::Io(error) if error.kind() == io::ErrorKind::InvalidInput => Outcome::Refused,
            Self::Tampered(_) => Outcome::Tampered,
            Self::Jail(_) | Self::Io(_) => Outcome::Error,
            Self::Interrupted => Outcome::Interrupted,
        }
    }

    /// The exit status of any command but `exec`.
    pub fn status(&self) -> Status {
        if matches!(self, Self::Jail(_)) { Status::NoJail } else { self.outcome().into() }
    }

    /// The exit status of `exec`, which leaves the low numbers to its command.
    pub fn exec_status(&self) -> Status {
        match self {
            Self::NotStarted { cause, .. } if cause.kind() == io::ErrorKind::NotFound => {
                Status::NotFound
            }
            Self::NotStarted { .. } => Status::CannotRun,
            Self::Tampered(_) | Self::Interrupted => self.status(),
            _ => Status::NoJail,
        }
    }
}
