//! Groups of options, which several commands share or one has many of.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use checkjail_model::{EditMode, Role};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};

#[derive(Args)]
pub(crate) struct AgentFlags {
    /// Use an agent's preset: aider, claude, codex, copilot, cursor, gemini, goose, mini-swe-agent,
    /// opencode, qwen, or your own
    #[arg(long, value_name = "NAME")]
    pub(crate) agent: Option<String>,
    /// Have that agent use this model
    #[arg(long, value_name = "MODEL")]
    pub(crate) model: Option<String>,
}

#[derive(Args)]
pub(crate) struct MakerFlags {
    /// Use an agent's preset: aider, claude, codex, copilot, cursor, gemini, goose, mini-swe-agent,
    /// opencode, qwen, or your own. Several make a race
    #[arg(long = "agent", value_name = "NAME")]
    pub(super) agents: Vec<String>,
    /// Have the agent use this model. Give one for all agents, or one for each
    #[arg(long = "model", value_name = "MODEL")]
    pub(super) models: Vec<String>,
    /// Run N makers side by side, each in its own copy, and apply the first pass
    #[arg(long, value_name = "N", value_parser = count)]
    pub(super) race: Option<u32>,
    /// In a race, let every attempt finish
    #[arg(long)]
    pub(super) race_all: bool,
    /// In a race, run at most N attempts at one time [default: all]
    #[arg(long, value_name = "N", value_parser = count)]
    pub(super) jobs: Option<u32>,
}

#[derive(Args)]
pub(crate) struct Init {
    /// Only write the file: run neither its setup nor its gates
    #[arg(long)]
    pub(crate) no_check: bool,
}

#[derive(Args)]
pub(crate) struct TaskFlags {
    /// What the maker is to do
    #[arg(long, value_name = "TEXT", conflicts_with = "task_file", allow_hyphen_values = true)]
    pub(super) task: Option<String>,
    /// Read the task from FILE
    #[arg(long, value_name = "FILE")]
    pub(super) task_file: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct Run {
    #[command(flatten)]
    pub(super) task: TaskFlags,
    #[command(flatten)]
    pub(super) rules: Rules,
    #[command(flatten)]
    pub(super) makers: MakerFlags,
    /// Halt after N laps [default: 10]
    #[arg(long, value_name = "N", value_parser = count)]
    pub(super) laps: Option<u32>,
    /// Escalate after N failed laps in a row that get no further [default: 3]
    #[arg(long, value_name = "N", value_parser = count)]
    pub(super) escalate_after: Option<u32>,
    /// Halt after this long, such as 2h
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    pub(super) time: Option<Duration>,
    /// Halt once this many dollars are known to be spent
    #[arg(long, value_name = "USD", value_parser = dollars)]
    pub(super) cost: Option<f64>,
    /// With [[tasks]], undo a stuck one, keep its work aside, and take the next
    #[arg(long)]
    pub(super) keep_going: bool,
    /// Make a commit of each lap
    #[arg(long)]
    pub(super) commit: bool,
    /// Work in a new git worktree and branch, and leave this checkout alone
    #[arg(long, conflicts_with = "resume")]
    pub(crate) worktree: bool,
    /// Start even if no target fails
    #[arg(long)]
    pub(super) allow_green: bool,
    /// Exit 1 unless the holdout gates confirm the pass
    #[arg(long)]
    pub(super) require_holdout: bool,
    /// Save a copy of the workspace in the new folder DIR, taken when the examiner's checks reach the maker or else when it first stops
    #[arg(long, value_name = "DIR")]
    pub(super) trajectory: Option<PathBuf>,
    /// Stop after the baseline, and show the prompt
    #[arg(long)]
    pub(crate) dry_run: bool,
    /// Go on with the latest run, with its seal, laps and budgets
    #[arg(long, conflicts_with_all = ["dry_run"])]
    pub(crate) resume: bool,
    /// With --resume, tell the maker this
    #[arg(long, value_name = "TEXT", requires = "resume", allow_hyphen_values = true)]
    pub(crate) note: Option<String>,
    /// Sign the receipt with this Ed25519 key (PEM)
    #[arg(long, value_name = "FILE")]
    pub(super) key: Option<PathBuf>,
    #[command(flatten)]
    pub(super) audit: AuditFlags,
    /// The maker's command, which gets the prompt on stdin and in place of {prompt} or
    /// {prompt_file}. After --agent, further options for the agent
    #[arg(value_name = "MAKER", last = true)]
    pub(super) command: Vec<OsString>,
}

// Flags that add to checkjail.toml, or stand in for it. A doc comment would open each command's help.
#[derive(Args, Default)]
pub(crate) struct Rules {
    /// Protect PATH, a gitignore pattern from the workspace's root
    #[arg(long, value_name = "PATH")]
    pub(super) protect: Vec<String>,
    /// Refuse the maker's edits to protected files, or keep them apart as drafts
    #[arg(long, value_name = "MODE", value_parser = one_of(EditMode::ALL, EditMode::word))]
    pub(super) edits: Option<EditMode>,
    /// Add a target: a shell command that fails until the task is done
    #[arg(long = "gate", value_name = "CMD")]
    pub(super) gates: Vec<String>,
    /// Add a guard: a shell command that must keep passing
    #[arg(long = "guard", value_name = "CMD")]
    pub(super) guards: Vec<String>,
}

#[derive(Args)]
pub(crate) struct AuditFlags {
    /// Record reads as well
    #[arg(long, conflicts_with = "no_audit")]
    pub(super) audit_reads: bool,
    /// Record no accesses
    #[arg(long)]
    pub(super) no_audit: bool,
}

#[derive(Args)]
pub(crate) struct AuditQuery {
    /// An id from `checkjail runs` [default: the latest]
    pub(crate) run: Option<String>,
    /// Only paths that match GLOB, or lie below it
    #[arg(long, value_name = "GLOB")]
    pub(crate) path: Option<String>,
    /// Only this role
    #[arg(long, value_parser = one_of(Role::ALL, Role::word))]
    pub(crate) role: Option<Role>,
    /// Only what the policy denies
    #[arg(long)]
    pub(crate) denied: bool,
    /// Show a process tree
    #[arg(long)]
    pub(crate) tree: bool,
    /// Keep printing until the run ends
    #[arg(long, short)]
    pub(crate) follow: bool,
    /// Check that no record was edited, dropped or cut
    #[arg(long, conflicts_with_all = ["path", "role", "denied", "tree", "follow"])]
    pub(crate) verify: bool,
}

fn count(given: &str) -> Result<u32, &'static str> {
    given.parse().ok().filter(|count| *count > 0).ok_or("give a whole number, 1 or more")
}

fn dollars(given: &str) -> Result<f64, &'static str> {
    given
        .trim_start_matches('$')
        .parse()
        .ok()
        .filter(|usd: &f64| usd.is_finite() && *usd >= 0.0)
        .ok_or("give an amount of dollars, such as 2.50")
}

pub(super) fn one_of<T: Copy + Send + Sync + 'static>(
    all: &'static [T],
    word: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    let find = move |given: String| {
        all.iter().copied().find(|value| word(*value) == given).ok_or("no such value")
    };
    PossibleValuesParser::new(all.iter().map(|value| word(*value))).try_map(find)
}
