//! What is wrong with a command line that parses.

use checkjail_model::OsText;
use checkjail_supervisor::Error;

/// Options that parse, but that make no sense as given. All of these exit 2.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Misuse {
    #[error("--jobs and --race-all go with a race: give --race N, or --agent several times")]
    NoRace,
    #[error("--trajectory copies one maker's tree, so it can't go with a race")]
    TrajectoryOfRace,
    #[error("{0} models don't go with {1} agents: give one --model for all, or one for each")]
    ModelsForAgents(usize, usize),
    #[error("--race {0} leaves no attempt for some of the {1} makers that you named")]
    FewerAttempts(usize, usize),
    #[error("a race has at most {0} attempts")]
    TooManyAttempts(usize),
    #[error("{0} exists already; move it away to have a new one written")]
    ConfigExists(OsText),
    #[error("{0} exists and is no report of checkjail's; choose another name")]
    NoReport(OsText),
    #[error("{0} has no stop hook that checkjail knows")]
    NoStopHook(String),
    #[error("{0} has no after-tool hook that checkjail knows; leave its name out")]
    NoAfterToolHook(String),
    #[error(
        "name the agent that asks, as in `checkjail hook claude`; alone, `checkjail hook` works only in a maker's jail"
    )]
    BareHook,
    #[error("--tree has no JSON form; each line of --json has `pid` and `ppid`")]
    TreeAsJson,
}

impl From<Misuse> for Error {
    fn from(misuse: Misuse) -> Self {
        Self::invalid(misuse)
    }
}
