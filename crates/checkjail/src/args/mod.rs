//! The command line.

mod examples;
mod flags;
mod options;

use std::ffi::OsString;
use std::path::PathBuf;

use checkjail_model::{Role, Tier};
use clap::{ArgAction, Args, Parser, Subcommand, ValueHint};

pub(crate) use options::{AgentFlags, AuditQuery, Init, Rules, TaskFlags};
use options::{AuditFlags, Run, one_of};

/// Runs a coding agent where it can't touch the tests, and alone decides when its work is done.
#[derive(Parser)]
#[command(name = "checkjail", version, after_help = examples::TOP)]
pub(crate) struct Cli {
    #[command(flatten)]
    pub(crate) global: Global,
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub(crate) struct Global {
    /// Start in DIR
    #[arg(short = 'C', global = true, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub(crate) directory: Option<PathBuf>,
    /// Read FILE in place of checkjail.toml
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// Insist on a tier, rather than take the strongest that works
    #[arg(long, global = true, value_parser = one_of(Tier::ALL, Tier::word))]
    pub(crate) tier: Option<Tier>,
    /// Print no progress
    #[arg(short, long, global = true, conflicts_with = "verbose")]
    pub(crate) quiet: bool,
    /// Also show what makers and gates print; twice, what checkjail does
    #[arg(short, long, global = true, action = ArgAction::Count)]
    pub(crate) verbose: u8,
}

// Only the subcommand that is given has its arguments built.
#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Run a real loop on a sample project, with a scripted maker
    #[command(after_help = examples::DEMO)]
    Demo,
    /// Look at the project, write a checkjail.toml and try its gates
    #[command(after_help = examples::INIT)]
    Init(Init),
    /// Run the maker and check its work, lap after lap, until the gates pass
    #[command(after_help = examples::RUN)]
    Run(Run),
    /// Show what a run changed, with the maker's drafts of tests apart
    #[command(after_help = examples::DIFF)]
    Diff {
        /// An id from `checkjail runs` [default: the latest that changed anything]
        run: Option<String>,
    },
    /// Apply a run's drafts, then seal, check and sign
    #[command(after_help = examples::ACCEPT)]
    Accept {
        /// An id from `checkjail runs` [default: the latest that changed anything]
        run: Option<String>,
        /// Add a gate to those of the run
        #[arg(long = "gate", value_name = "CMD")]
        gates: Vec<String>,
        /// Sign the receipt with this Ed25519 key (PEM)
        #[arg(long, value_name = "FILE")]
        key: Option<PathBuf>,
    },
    /// Apply one attempt of a race, in place of the winner or of none
    #[command(after_help = examples::PICK)]
    Pick {
        /// An id from `checkjail runs`, or an attempt's number in the latest race
        run: String,
        /// Also replace what you have edited since
        #[arg(long)]
        force: bool,
    },
    /// Put the workspace back as a command found it. What that replaces is kept
    #[command(after_help = examples::UNDO)]
    Undo {
        /// An id from `checkjail runs` [default: the latest that changed anything]
        run: Option<String>,
        /// Go back only to the end of lap N
        #[arg(long, value_name = "N")]
        lap: Option<u32>,
        /// Also replace what you have edited since
        #[arg(long)]
        force: bool,
    },
    /// Verify the seal, and run the targets and guards once
    #[command(after_help = examples::CHECK)]
    Check {
        /// Judge this branch by the configuration and tests of its merge base with REF
        #[arg(long, value_name = "REF", conflicts_with = "key")]
        base: Option<String>,
        /// With --base, fail unless some target fails without the branch's code
        #[arg(long, requires = "base")]
        require_red: bool,
        /// Write what the probes found to FILE, as SARIF
        #[arg(long, value_name = "FILE")]
        sarif: Option<PathBuf>,
        /// Append a summary for a pull request to FILE
        #[arg(long, value_name = "FILE")]
        markdown: Option<PathBuf>,
        #[command(flatten)]
        rules: Rules,
        #[command(flatten)]
        audit: AuditFlags,
        /// Sign the receipt with this Ed25519 key (PEM)
        #[arg(long, value_name = "FILE")]
        key: Option<PathBuf>,
    },
    /// Run one command in one role's jail
    #[command(after_help = examples::EXEC)]
    Exec {
        /// The role whose jail it is
        #[arg(long = "as", value_parser = one_of(&[Role::Maker, Role::Checker, Role::Judge], Role::word))]
        role: Role,
        #[command(flatten)]
        agent: AgentFlags,
        #[command(flatten)]
        rules: Rules,
        #[command(flatten)]
        audit: AuditFlags,
        /// The command. After --agent it may be left out, or be further options for the agent
        #[arg(value_name = "CMD", trailing_var_arg = true, value_hint = ValueHint::CommandWithArguments)]
        command: Vec<OsString>,
    },
    /// Accept the protected paths as they are now
    #[command(after_help = examples::SEAL)]
    Seal {
        /// Put the sealed paths back instead. What that replaces is kept
        #[arg(long, conflicts_with = "protect")]
        restore: bool,
        /// Protect PATH, in place of what earlier flags protected
        #[arg(long, value_name = "PATH")]
        protect: Vec<String>,
    },
    /// List past runs, with those of the repository's other checkouts
    #[command(after_help = examples::RUNS)]
    Runs {
        /// Remove old runs. The seal, receipts, the only copies of files and a run that can be resumed stay
        #[arg(long)]
        prune: bool,
        /// How many of the newest runs --prune leaves
        #[arg(long, value_name = "N", default_value_t = 0, requires = "prune")]
        keep: usize,
        /// With --prune, also remove the only copies of files
        #[arg(long, requires = "prune")]
        discard: bool,
    },
    /// Show one run in full
    #[command(after_help = examples::REPORT)]
    Report {
        /// An id from `checkjail runs` [default: the latest]
        run: Option<String>,
        /// Write one self-contained page to FILE
        #[arg(long, value_name = "FILE")]
        html: Option<PathBuf>,
    },
    /// Show which process touched which path
    #[command(after_help = examples::AUDIT)]
    Audit(AuditQuery),
    /// Show what each role may do to a path, and the line of policy that says so
    #[command(after_help = examples::EXPLAIN)]
    Explain {
        /// A file or folder, which need not exist
        path: PathBuf,
        #[command(flatten)]
        rules: Rules,
    },
    /// Say whether a receipt is authentic and describes this tree
    #[command(after_help = examples::VERIFY)]
    Verify {
        /// The file that a pass wrote [default: the latest]
        receipt: Option<PathBuf>,
        /// The signer's Ed25519 key, public or private (PEM) [default: your own]
        #[arg(long, value_name = "FILE")]
        key: Option<PathBuf>,
    },
    /// Answer an agent's hook, or install its stop hook. Alone, the same as `hook after-tool`
    #[command(
        args_conflicts_with_subcommands = true,
        after_help = examples::HOOK
    )]
    Hook {
        #[command(subcommand)]
        action: Option<Hook>,
        /// The agent whose stop hook asks for the verdict
        agent: Option<String>,
        #[command(flatten)]
        rules: Rules,
    },
    /// Have the examiner write checks for the task, for you to review and adopt as gates
    Examine(crate::examine::Args),
    /// Score the project against a rubric, and apply the proposals that a person approves
    #[command(after_help = examples::IMPROVE)]
    Improve {
        /// Apply the proposals that were shown, commit, and score again
        #[arg(long)]
        ack: bool,
        /// With --ack, only these
        #[arg(long, value_name = "N,…", value_delimiter = ',', requires = "ack")]
        only: Option<Vec<usize>>,
    },
    /// Run or analyse an experiment between set-ups
    Compare(crate::compare::Args),
    /// Show what this machine enforces, what it doesn't, and the fix
    #[command(after_help = examples::DOCTOR)]
    Doctor {
        /// Print the AppArmor profile that Ubuntu needs for tier full
        #[arg(long)]
        apparmor: bool,
        #[command(flatten)]
        agent: AgentFlags,
    },
    /// Write man pages, shell completions or the JSON Schema of checkjail.toml
    #[command(after_help = examples::GENERATE)]
    Generate(crate::generate::Args),
}

#[derive(Subcommand)]
pub(crate) enum Hook {
    /// In a maker's jail, after a write: exit 2 with the examiner's failures on stderr, once they are due
    #[command(after_help = examples::AFTER_TOOL)]
    AfterTool {
        /// Answer in this agent's protocol instead
        agent: Option<String>,
    },
    /// Merge the stop hook into the agent's settings for this project, and seal
    #[command(after_help = examples::INSTALL)]
    Install {
        /// claude, codex, copilot or gemini
        agent: String,
        #[command(flatten)]
        rules: Rules,
    },
}
