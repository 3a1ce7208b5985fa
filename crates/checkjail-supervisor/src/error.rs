//! How a command can end other than with its result, and the exit statuses.

use std::io;

use checkjail_model::{Exit, OsText, Outcome, Tamper, Verdict, text};
use checkjail_sandbox as sandbox;

use crate::refusal::Refusal;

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
            Outcome::Review | Outcome::Escalated | Outcome::Blocked | Outcome::AwaitingAck => {
                Self::Person
            }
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
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The configuration, a preset or the command line can't be used.
    #[error(transparent)]
    Invalid(Box<dyn std::error::Error + Send + Sync>),
    /// Git said no.
    #[error("`git {command}` {exit}: {}", text::quote(complaint))]
    Git {
        /// Its first argument.
        command: OsText,
        /// How it ended.
        exit: Exit,
        /// What it printed on stderr.
        complaint: String,
    },
    /// The seal is broken.
    #[error(
        "the seal is broken: {}\n\
         If a person made these edits, accept them with `checkjail seal`. Otherwise undo them with `checkjail seal --restore`.",
        text::some_of(.0, 10)
    )]
    Tampered(Vec<Tamper>),
    /// A jail can't be opened, or a program can't be run in one.
    #[error(transparent)]
    Sandbox(sandbox::Error),
    /// checkjail couldn't read or write something.
    #[error("{}", describe(.0))]
    Io(#[from] io::Error),
    /// A signal asked checkjail to stop.
    #[error("interrupted")]
    Interrupted,
    /// Another error, whose own message holds a secret.
    #[error("{0}")]
    Masked(String, Box<Error>),
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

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

impl From<sandbox::Error> for Error {
    fn from(error: sandbox::Error) -> Self {
        match error {
            sandbox::Error::Io(error) => Self::Io(error),
            other => Self::Sandbox(other),
        }
    }
}

impl From<checkjail_policy::Error> for Error {
    fn from(error: checkjail_policy::Error) -> Self {
        Self::invalid(error)
    }
}

impl From<checkjail_model::BadPattern> for Error {
    fn from(error: checkjail_model::BadPattern) -> Self {
        Self::invalid(error)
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
    /// For input that another crate has rejected, saying why.
    pub fn invalid(error: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self::Invalid(error.into())
    }

    /// For a program that isn't on its role's `PATH`.
    pub(crate) fn not_found(program: &OsText) -> Self {
        let cause: io::Error = rustix::io::Errno::NOENT.into();
        Self::Sandbox(sandbox::Error::NotStarted { program: program.clone(), cause })
    }

    /// Why a program couldn't be run in its jail, if that is what this is.
    pub(crate) fn start_failure(&self) -> Option<&io::Error> {
        match self.unmasked() {
            Self::Sandbox(sandbox::Error::NotStarted { cause, .. }) => Some(cause),
            _ => None,
        }
    }

    /// Whether git said no, or isn't installed.
    pub(crate) fn is_gits(&self) -> bool {
        matches!(self.unmasked(), Self::Git { .. }) || self.start_failure().is_some()
    }

    fn unmasked(&self) -> &Self {
        if let Self::Masked(_, inner) = self { inner } else { self }
    }

    /// The outcome of a run that this ends.
    pub fn outcome(&self) -> Outcome {
        match self.unmasked() {
            Self::Tampered(_) => Outcome::Tampered,
            Self::Interrupted => Outcome::Interrupted,
            Self::Io(error) if error.kind() == io::ErrorKind::InvalidInput => Outcome::Refused,
            Self::Io(_) | Self::Sandbox(sandbox::Error::Jail(_)) => Outcome::Error,
            _ => Outcome::Refused,
        }
    }

    /// The exit status of any command but `exec`.
    pub fn status(&self) -> Status {
        match self.unmasked() {
            Self::Sandbox(sandbox::Error::Jail(_)) => Status::NoJail,
            _ => self.outcome().into(),
        }
    }

    /// The exit status of `exec`, which leaves the low numbers to its command.
    pub fn exec_status(&self) -> Status {
        match (self.start_failure().map(io::Error::kind), self.outcome()) {
            (Some(io::ErrorKind::NotFound), _) => Status::NotFound,
            (Some(_), _) => Status::CannotRun,
            (None, Outcome::Tampered | Outcome::Interrupted) => self.status(),
            (None, _) => Status::NoJail,
        }
    }
}
