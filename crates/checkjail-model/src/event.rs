//! The records of a journal. Every output is a view of these.
//!
//! Journals of earlier releases must keep opening: give a new field a default, and remove none.

use serde::{Deserialize, Serialize};

use crate::{
    Access, Attempt, Audit, Change, Check, CrossCheck, Denial, Dependency, Evidence, Exam, Exit,
    Gate, GateResult, Holdout, Improvement, Kept, Lap, OsText, Outcome, RelPath, Requests, Role,
    Sitting, Tamper, TaskResult, Tier, Times, Usage, Vote, Work,
};

words! {
    /// The command that a journal belongs to.
    Kind {
        /// `checkjail run`.
        Run = "run",
        /// `checkjail exec`.
        Exec = "exec",
        /// `checkjail check`.
        Check = "check",
        /// `checkjail improve`.
        Improve = "improve",
        /// `checkjail examine`.
        Examine = "examine",
        /// `checkjail undo`.
        Undo = "undo",
        /// `checkjail pick`.
        Pick = "pick",
    }
}

words! {
    /// A later part of a check, which runs gates on another view of the tree.
    Stage {
        /// The maker's code with its drafted tests.
        Drafted = "drafted",
        /// The baseline's code with the sealed tests, to see what the change breaks.
        Baseline = "baseline",
        /// What turned green, once more on each tree.
        Confirm = "confirm",
        /// The baseline's code with the drafted tests.
        Proof = "proof",
        /// The maker's code with some tests spoiled or left out.
        Probes = "probes",
        /// One attempt's code with the tests of another.
        Cross = "cross",
    }
}

/// Something that happened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// The first record.
    Started(Start),
    /// `run --resume` took the run up again.
    Resumed {
        /// A person's words for the maker.
        note: Option<String>,
        /// The limits from here on.
        limits: Limits,
        /// The gates from here on.
        gates: Vec<Gate>,
        /// The tier from here on.
        tier: Tier,
    },
    /// The seal that the checks from here on are held to.
    Sealed {
        /// Its id.
        seal: String,
        /// How many files it covers.
        files: usize,
        /// What it accepts that the seal before it didn't.
        accepted: Vec<Tamper>,
    },
    /// Something that a person should know, and that changes no verdict.
    Notice(String),
    /// The audit is incomplete, and why.
    Gap(String),
    /// A command started in a jail.
    Running {
        /// Whose jail.
        role: Role,
        /// The gate's name, or the program.
        name: String,
    },
    /// A jailed process touched a path.
    Access(Audited),
    /// A check goes on to this stage.
    Stage(Stage),
    /// A gate has its result.
    Gate(GateResult),
    /// A judge has voted.
    Vote(Vote),
    /// One of several tasks begins or, with no name, the last check of them all.
    TaskStarted(Option<String>),
    /// It has passed, or `--keep-going` has given it up.
    TaskEnded(TaskResult),
    /// `improve` has got this far.
    Improved(Improvement),
    /// The examiner has written its checks, and they are sealed.
    Examined(Exam),
    /// Those checks have run.
    Sat(Sitting),
    /// Setup ran.
    Setup {
        /// How it ended.
        exit: Exit,
        /// How long it took.
        duration_ms: u64,
    },
    /// The check before the first lap, or of the tree that a resumed run found.
    Baseline {
        /// Its result.
        check: Check,
        /// Where the time went.
        time_ms: Times,
    },
    /// A maker is about to start.
    LapStarted {
        /// Counts from 1.
        n: u32,
        /// What it is told.
        prompt: String,
    },
    /// A maker process has ended. A lap has several if its model was busy.
    Call(Call),
    /// The maker, or the command of an `exec`, has ended.
    Turn(Turn),
    /// A lap has its verdict.
    Lap(Lap),
    /// `check` has its verdict.
    Checked(Check),
    /// An attempt of this race is ready to run, or has ended.
    Attempt(Attempt),
    /// The attempts have been tried on each other's tests.
    CrossChecked(Vec<CrossCheck>),
    /// The work of the attempt with this id is about to be applied to the workspace.
    Picked(String),
    /// What the command has changed in all.
    Work(Work),
    /// `checkjail accept` applies these drafts. A run that waited for that goes on from here.
    Accepted(Vec<RelPath>),
    /// The last record, unless the run is resumed or accepted.
    Ended(Ending),
}

/// See [`Event::Started`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Start {
    /// The run's id.
    pub run: String,
    /// The command.
    pub kind: Kind,
    /// The release of checkjail.
    pub release: String,
    /// The workspace.
    pub workspace: OsText,
    /// How its jails are enforced.
    pub tier: Tier,
    /// Which accesses are recorded.
    pub audit: Audit,
    /// The task of a `run`.
    pub task: Option<String>,
    /// The maker, or the command of an `exec`.
    pub command: Vec<OsText>,
    /// The gates.
    pub gates: Vec<Gate>,
    /// The limits of a `run`.
    pub limits: Limits,
}

/// When a run gives up.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    /// After this many laps.
    pub laps: u32,
    /// After this many failed laps in a row that got no further.
    pub escalate_after: u32,
    /// After this long.
    pub time_ms: Option<u64>,
    /// Once this many dollars are known to be spent.
    #[serde(default)]
    pub cost_usd: Option<f64>,
}

/// See [`Event::Call`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// Who called.
    pub role: Role,
    /// What it used, for each model. Empty if that isn't known.
    pub usage: Vec<Usage>,
    /// Whose word that is.
    #[serde(default)]
    pub figures: crate::Figures,
    /// Whether it was stopped, and so may have used more than it said.
    pub is_cut_off: bool,
    /// How long it took.
    pub duration_ms: u64,
    /// How long it took to the model's first output.
    pub first_output_ms: Option<u64>,
    /// The model's words, if it was too busy to work.
    pub busy: Option<String>,
    /// How long checkjail then waits before it tries again.
    pub wait_ms: u64,
}

impl Call {
    /// The parts of its cost, of which some may be unknown.
    pub fn costs(&self) -> impl Iterator<Item = Option<f64>> {
        let is_short = self.is_cut_off || self.usage.is_empty();
        self.usage.iter().map(|usage| usage.cost_usd).chain(is_short.then_some(None))
    }

    /// Its requests to a model. Where it gives no count, it made at least one.
    pub fn requests(&self) -> Requests {
        let count = |usage: &Usage| usage.requests.unwrap_or(1);
        let priced = self.usage.iter().filter(|usage| usage.cost_usd.is_some());
        let unheard = u64::from(self.is_cut_off || self.usage.is_empty());
        Requests {
            total: self.usage.iter().map(count).fold(unheard, u64::saturating_add),
            with_usage: priced.map(count).fold(0, u64::saturating_add),
        }
    }
}

/// An [`Access`], and where in the run it was made. Paths in the workspace are relative to it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Audited {
    /// 0 before the first lap.
    pub lap: u32,
    /// Whose jail.
    pub role: Role,
    /// The access.
    pub access: Access,
}

/// See [`Event::Turn`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    /// Whose turn it was.
    pub role: Role,
    /// How the command ended. `None` if the run was cut off before it did.
    pub exit: Option<Exit>,
    /// How long it took.
    pub duration_ms: u64,
    /// What it changed.
    pub changes: Vec<Change>,
    /// The same as a unified diff, in a `run`.
    pub diff: String,
    /// What it did to protected paths and parts. That has been undone.
    pub undone: Vec<Tamper>,
    /// Where those attempts are kept.
    pub kept: Vec<Kept>,
    /// The first of the accesses that it was refused.
    pub denials: Vec<Denial>,
    /// What it says that it used.
    pub usage: Usage,
    /// Why it says that it can't go on.
    pub blocked: Option<String>,
    /// Where the patch that it attached to that is kept.
    pub patch: Option<OsText>,
    /// The paths that it has drafts of, from this turn and earlier ones.
    #[serde(default)]
    pub drafts: Vec<RelPath>,
    /// The files that it deleted, or that git ignores and it overwrote, of which git has no copy.
    #[serde(default)]
    pub lost: Vec<RelPath>,
    /// The last thing that it said, in its own words.
    #[serde(default)]
    pub message: Option<String>,
}

impl Turn {
    /// A turn of which nothing is known yet.
    pub fn blank(role: Role, exit: Option<Exit>, duration_ms: u64) -> Self {
        Self {
            role,
            exit,
            duration_ms,
            changes: Vec::new(),
            diff: String::new(),
            undone: Vec::new(),
            kept: Vec::new(),
            denials: Vec::new(),
            usage: Usage::default(),
            blocked: None,
            patch: None,
            drafts: Vec::new(),
            lost: Vec::new(),
            message: None,
        }
    }
}

/// See [`Event::Ended`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    /// How a `run` ended, or what cut another command short.
    pub outcome: Option<Outcome>,
    /// The exit status of checkjail.
    pub status: u8,
    /// Why, in a sentence.
    pub detail: Option<String>,
    /// What a pass rests on.
    pub evidence: Option<Evidence>,
    /// What the holdout gates said.
    pub holdout: Option<Holdout>,
    /// The signed receipt of a pass.
    pub receipt: Option<OsText>,
    /// The differences from the seal that ended it.
    pub tampered: Vec<Tamper>,
    /// The dependencies that differ from those at the seal.
    pub dependencies: Vec<Dependency>,
    /// The files that git ignores and that have changed since the baseline. A commit lacks them.
    #[serde(default)]
    pub ignored_changes: Vec<RelPath>,
    /// The lap that got furthest, if none passed and one got further than the baseline.
    #[serde(default)]
    pub best_lap: Option<u32>,
}
