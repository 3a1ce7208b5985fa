//! The command line.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use checkjail_model::{Audit, OsText, Role, Tier};
use checkjail_policy::Flags;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgAction, Args, Parser, Subcommand, value_parser};

const EXAMPLES: &str = "\
Examples:
  checkjail demo
  checkjail run --protect tests --gate 'pytest -q' --task 'Fix the parser' --agent claude

  while checkjail check; [ $? -eq 1 ]; do checkjail exec --as maker -- ./my-agent; done
  checkjail audit --denied

Exit status:
  0 pass   1 fail, or a limit was reached   2 bad usage or configuration   3 the seal is broken
  4 a person is needed   5 checkjail failed   125 the jail can't be built   130 interrupted";

/// Runs a coding agent where it can't touch the tests, and alone decides when its work is done.
#[derive(Parser)]
#[command(name = "checkjail", version, after_help = EXAMPLES)]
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
    #[arg(short = 'C', global = true, value_name = "DIR")]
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

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run a real loop on a sample project, with a scripted maker
    Demo,
    /// Look at the project and write a checkjail.toml
    Init,
    /// Run the maker and check its work, lap after lap, until the gates pass
    #[command(
        after_help = "Examples:\n  checkjail run --task 'Fix the parser' -- ./my-agent --prompt-file '{prompt_file}'\n  checkjail run --resume --laps 20 --note 'The test is right; look at the lexer.'"
    )]
    Run(Run),
    /// Run one command in one role's jail
    #[command(
        after_help = "Examples:\n  checkjail exec --as maker --protect tests -- ./my-agent\n  checkjail exec --as checker -- bash"
    )]
    Exec {
        /// Whose jail
        #[arg(long = "as", value_parser = one_of(&[Role::Maker, Role::Checker, Role::Judge], Role::word))]
        role: Role,
        #[command(flatten)]
        agent: AgentFlags,
        #[command(flatten)]
        rules: Rules,
        #[command(flatten)]
        audit: AuditFlags,
        /// The command. After --agent it may be left out, or be further options for the agent
        #[arg(value_name = "CMD", trailing_var_arg = true)]
        command: Vec<OsString>,
    },
    /// Verify the seal, and run the targets and guards once
    #[command(
        after_help = "Examples:\n  checkjail check --protect tests --gate 'cargo test'\n  checkjail check --base origin/main"
    )]
    Check {
        /// Judge this branch by the configuration and tests of its merge base with REF
        #[arg(long, value_name = "REF", conflicts_with = "key")]
        base: Option<String>,
        /// With --base, also want a target that fails without the branch's code
        #[arg(long, requires = "base")]
        require_red: bool,
        #[command(flatten)]
        rules: Rules,
        #[command(flatten)]
        audit: AuditFlags,
        /// Sign the receipt with this Ed25519 key (PEM)
        #[arg(long, value_name = "FILE")]
        key: Option<PathBuf>,
    },
    /// Score the project against a rubric, and apply the proposals that a person approves
    #[command(after_help = "Examples:\n  checkjail improve\n  checkjail improve --ack --only 1,3")]
    Improve {
        /// Apply the proposals that were shown, commit, and score again
        #[arg(long)]
        ack: bool,
        /// With --ack, only these
        #[arg(long, value_name = "N,…", value_delimiter = ',', requires = "ack")]
        only: Option<Vec<usize>>,
    },
    /// Have the examiner write checks for the task, for you to review and adopt as gates
    Examine(crate::examine::Args),
    /// Run or analyse an experiment between set-ups
    Compare(crate::compare::Args),
    /// Accept the protected paths as they are now
    Seal {
        /// Put the sealed paths back instead. What that replaces is kept
        #[arg(long, conflicts_with = "protect")]
        restore: bool,
        /// Protect PATH, in place of what earlier flags protected
        #[arg(long, value_name = "PATH")]
        protect: Vec<String>,
    },
    /// Show which process touched which path
    #[command(
        after_help = "Examples:\n  checkjail audit --path src/parser.py\n  checkjail audit --denied --role checker\n  checkjail audit --follow"
    )]
    Audit(AuditQuery),
    /// Show what each role may do to a path, and the line of policy that says so
    Explain {
        /// It need not exist
        path: PathBuf,
        #[command(flatten)]
        rules: Rules,
    },
    /// List past runs
    Runs {
        /// Remove old runs. The seal, receipts, kept files and a run that can be resumed stay
        #[arg(long)]
        prune: bool,
        /// How many of the newest runs --prune leaves
        #[arg(long, value_name = "N", default_value_t = 0, requires = "prune")]
        keep: usize,
    },
    /// Show one run in full
    Report {
        /// An id from `checkjail runs` [default: the latest]
        run: Option<String>,
        /// Write one self-contained page to FILE
        #[arg(long, value_name = "FILE")]
        html: Option<PathBuf>,
    },
    /// Say whether a receipt is authentic and describes this tree
    Verify {
        /// The file that a pass wrote
        receipt: PathBuf,
        /// The signer's Ed25519 key, public or private (PEM) [default: your own]
        #[arg(long, value_name = "FILE")]
        key: Option<PathBuf>,
    },
    /// Answer an agent's hook, or install its stop hook. Alone, the same as `hook after-tool`
    #[command(
        args_conflicts_with_subcommands = true,
        after_help = "Examples:\n  checkjail hook install claude"
    )]
    Hook {
        #[command(subcommand)]
        action: Option<Hook>,
        /// The agent whose stop hook asks for the verdict
        agent: Option<String>,
        #[command(flatten)]
        rules: Rules,
    },
    /// Write man pages, shell completions or the JSON Schema of checkjail.toml
    Generate(crate::generate::Args),
    /// Show what this machine enforces, what it doesn't, and the fix
    Doctor {
        /// Print the AppArmor profile that Ubuntu needs for tier full
        #[arg(long)]
        apparmor: bool,
        #[command(flatten)]
        agent: AgentFlags,
    },
}

#[derive(Subcommand)]
pub(crate) enum Hook {
    /// In a maker's jail, after a write: exit 2 with the examiner's failures on stderr, once they are due
    AfterTool {
        /// Answer in this agent's protocol instead
        agent: Option<String>,
    },
    /// Merge the stop hook into the agent's settings for this project, and seal
    Install {
        /// claude, codex, copilot or gemini
        agent: String,
        #[command(flatten)]
        rules: Rules,
    },
}

#[derive(Args)]
pub(crate) struct AgentFlags {
    /// Use an agent's preset: aider, claude, codex, copilot, gemini, goose, opencode, or your own
    #[arg(long, value_name = "NAME")]
    pub(crate) agent: Option<String>,
    /// Have that agent use this model
    #[arg(long, value_name = "MODEL")]
    pub(crate) model: Option<String>,
}

impl AgentFlags {
    pub(crate) fn add_to(&self, flags: Flags) -> Flags {
        Flags { agent: self.agent.clone(), model: self.model.clone(), ..flags }
    }
}

#[derive(Args)]
pub(crate) struct TaskFlags {
    /// What the maker is to do
    #[arg(long, value_name = "TEXT", conflicts_with = "task_file", allow_hyphen_values = true)]
    task: Option<String>,
    /// Read the task from FILE
    #[arg(long, value_name = "FILE")]
    task_file: Option<PathBuf>,
}

impl TaskFlags {
    pub(crate) fn add_to(&self, global: &Global, flags: Flags) -> Flags {
        Flags { task: self.task.clone(), task_file: global.stored_path(&self.task_file), ..flags }
    }
}

#[derive(Args)]
pub(crate) struct Run {
    #[command(flatten)]
    task: TaskFlags,
    #[command(flatten)]
    rules: Rules,
    #[command(flatten)]
    agent: AgentFlags,
    /// Halt after N laps [default: 10]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    laps: Option<u32>,
    /// Escalate after N failed laps in a row that get no further [default: 3]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    escalate_after: Option<u32>,
    /// Halt after this long, such as 2h
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    time: Option<Duration>,
    /// Halt once this many dollars are known to be spent
    #[arg(long, value_name = "USD", value_parser = dollars)]
    cost: Option<f64>,
    /// With [[tasks]], undo a stuck one, keep its work aside, and take the next
    #[arg(long)]
    keep_going: bool,
    /// Make a commit of each lap
    #[arg(long)]
    commit: bool,
    /// Work in a new git worktree and branch, and leave this checkout alone
    #[arg(long, conflicts_with = "resume")]
    pub(crate) worktree: bool,
    /// Start even if no target fails
    #[arg(long)]
    allow_green: bool,
    /// Exit 1 unless the holdout gates confirm the pass
    #[arg(long)]
    require_holdout: bool,
    /// Copy the tree to the new folder DIR as it stood when the examiner's checks were delivered, or else when the maker first stopped
    #[arg(long, value_name = "DIR")]
    trajectory: Option<PathBuf>,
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
    key: Option<PathBuf>,
    #[command(flatten)]
    audit: AuditFlags,
    /// The maker's command, which gets the prompt on stdin and in place of {prompt} or
    /// {prompt_file}. After --agent, further options for the agent
    #[arg(value_name = "MAKER", last = true)]
    command: Vec<OsString>,
}

/// Flags that add to checkjail.toml, or stand in for it.
#[derive(Args, Default)]
pub(crate) struct Rules {
    /// Protect PATH, a gitignore pattern from the workspace's root
    #[arg(long, value_name = "PATH")]
    protect: Vec<String>,
    /// Add a target: a shell command that fails until the task is done
    #[arg(long = "gate", value_name = "CMD")]
    gates: Vec<String>,
    /// Add a guard: a shell command that must keep passing
    #[arg(long = "guard", value_name = "CMD")]
    guards: Vec<String>,
}

#[derive(Args)]
pub(crate) struct AuditFlags {
    /// Record reads as well
    #[arg(long, conflicts_with = "no_audit")]
    audit_reads: bool,
    /// Record no accesses
    #[arg(long)]
    no_audit: bool,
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

fn dollars(given: &str) -> Result<f64, &'static str> {
    given
        .trim_start_matches('$')
        .parse()
        .ok()
        .filter(|usd: &f64| usd.is_finite() && *usd >= 0.0)
        .ok_or("it is no amount of dollars")
}

fn one_of<T: Copy + Send + Sync + 'static>(
    all: &'static [T],
    word: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    let find = move |given: String| {
        all.iter().copied().find(|value| word(*value) == given).ok_or("no such value")
    };
    PossibleValuesParser::new(all.iter().map(|value| word(*value))).try_map(find)
}

impl Global {
    pub(crate) fn start(&self) -> &Path {
        self.directory.as_deref().unwrap_or(Path::new("."))
    }

    /// A path from the command line. As with git, it is relative to `-C`.
    pub(crate) fn path(&self, given: &Path) -> PathBuf {
        let path = self.start().join(given);
        std::path::absolute(&path).unwrap_or(path)
    }

    fn stored_path(&self, given: &Option<PathBuf>) -> Option<OsText> {
        given.as_deref().map(|given| self.path(given).into())
    }

    pub(crate) fn flags(&self, rules: &Rules) -> Flags {
        let Rules { protect, gates, guards } = rules;
        Flags {
            config: self.stored_path(&self.config),
            protect: protect.clone(),
            gates: gates.clone(),
            guards: guards.clone(),
            ..Flags::default()
        }
    }

    pub(crate) fn jail_flags(
        &self,
        rules: &Rules,
        audit: &AuditFlags,
        key: &Option<PathBuf>,
        command: &[OsString],
    ) -> Flags {
        Flags {
            audit: audit
                .no_audit
                .then_some(Audit::Off)
                .or(audit.audit_reads.then_some(Audit::Reads)),
            key: self.stored_path(key),
            command: command.iter().map(OsText::from).collect(),
            ..self.flags(rules)
        }
    }

    pub(crate) fn run_flags(&self, run: &Run) -> Flags {
        let flags = self.jail_flags(&run.rules, &run.audit, &run.key, &run.command);
        Flags {
            trajectory: self.stored_path(&run.trajectory),
            laps: run.laps,
            escalate_after: run.escalate_after,
            time_ms: run.time.map(|time| u64::try_from(time.as_millis()).unwrap_or(u64::MAX)),
            cost_usd: run.cost,
            commit: run.commit,
            keep_going: run.keep_going,
            allow_green: run.allow_green,
            require_holdout: run.require_holdout,
            ..run.agent.add_to(run.task.add_to(self, flags))
        }
    }
}
