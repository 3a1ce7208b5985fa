//! Why what was asked for can't be done. Each message says what to do instead.

use checkjail_model::{OsText, Outcome, race_of, text};

/// A request that checkjail turns down, with exit status 2.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    // The workspace and its state.
    #[error("can't enter {0}: {1}")]
    NoWorkspace(OsText, std::io::Error),
    #[error("{0} is not a folder")]
    NoFolder(OsText),
    #[error("root runs as the owner of the workspace, uid {0}, who can't reach {1}: {2}")]
    OwnerShutOut(u32, OsText, std::io::Error),
    #[error("checkjail has no place for its state: set HOME or XDG_STATE_HOME")]
    NoHome,
    #[error(
        "the workspace {workspace} and checkjail's state {state} lie one inside the other.\n\
         Start checkjail in the project's own folder, or set XDG_STATE_HOME to a folder outside it."
    )]
    StateInWorkspace { workspace: OsText, state: OsText },
    #[error(
        "this workspace is in use by {0}.\nWait for it, or give each loop a git worktree of its own."
    )]
    InUse(String),
    #[error("nothing has run in this workspace yet")]
    NoRuns,
    #[error("no run is called `{}`; `checkjail runs` lists them", .0.escape_debug())]
    NoSuchRun(String),
    #[error("{} runs are called `{}`; `checkjail runs` lists them", .1, .0.escape_debug())]
    AmbiguousRun(String, usize),

    // The seal.
    #[error("this workspace has no seal; a person makes one with `checkjail seal`")]
    NoSeal,
    #[error("the workspace changed while its tests were being sealed; try again")]
    ChangedWhileSealing,
    #[error("this workspace has no seal to restore")]
    NothingToRestore,
    #[error(
        "the seal was made on the branch `{}`, and this is `{}`: restoring would bring one branch's tests into another.\n\
         Switch back, or accept this branch's files with `checkjail seal`.",
        sealed.escape_debug(), now.escape_debug()
    )]
    OtherBranch { sealed: String, now: String },

    // Drafts.
    #[error("nothing waits to be accepted: no run has left drafts")]
    NoDrafts,
    #[error("the run {0} has left no drafts that wait to be accepted")]
    NoDraftsInRun(String),
    #[error(
        "the workspace or its drafts have changed since the run {0} ended, so they are not what `checkjail diff` shows.\n\
         `checkjail check` judges them as they are now, and can then be accepted."
    )]
    TreeMovedOn(String),
    #[error(
        "the workspace changed just as it passed, so nothing was sealed or signed; check it again"
    )]
    ChangedAfterPass,
    #[error("no run has changed anything in this workspace yet")]
    NoWork,

    // Races.
    #[error("{0} changed while the workspace was being copied for the attempts; try again")]
    ChangedWhileCopying(String),
    #[error("the copy of the attempt {0} is gone, so the race can't go on; start a new one")]
    CopyGone(String),
    #[error(
        "the workspace was sealed anew since this race began, and its attempts have the old tests; start a new race"
    )]
    SealedSinceRace,
    #[error("no race has run in this workspace; start one with `checkjail run --race N`")]
    NoRace,
    #[error("the run {0} is no attempt of a race; `checkjail runs` lists them")]
    NoAttempt(String),
    #[error("the attempt {0} worked in a copy of the workspace; take it with `checkjail pick {0}`")]
    NotPicked(String),
    #[error("the race {0} had no winner; take one of its attempts with `checkjail pick N`")]
    NothingPicked(String),
    #[error("the attempt {0} belongs to the checkout {1}; pick it there")]
    OtherCheckout(String, OsText),
    #[error(
        "you have edited {paths} since the race began, and so has the attempt {run}, so nothing was applied.\n\
         Read its change with `checkjail diff {run}`. `checkjail pick --force {run}` replaces your edits, and `checkjail undo` brings them back."
    )]
    EditedSince { run: String, paths: String },
    #[error(
        "the attempt {run} changed sealed files that no pass of its accepted, so nothing was applied: {paths}"
    )]
    UnsealedWork { run: String, paths: String },
    #[error("no copy is left of {paths} as the attempt {run} had it, so nothing was applied")]
    WorkLost { run: String, paths: String },

    // Undoing.
    #[error("there is nothing to undo: no command has changed this workspace")]
    NothingToUndo,
    #[error("there is nothing to undo: the run `{}` changed no file, or is from a release with no undo", .0.escape_debug())]
    NothingToUndoIn(String),
    #[error("the run {run} has no lap {lap}: it ran {}", text::count(*laps, "lap"))]
    NoSuchLap { run: String, lap: u32, laps: usize },

    // Gates and setup.
    #[error(
        "there is no gate to check with: give --gate CMD, or let `checkjail init` write a checkjail.toml"
    )]
    NoGate,
    #[error("{0}")]
    Baseline(String),
    #[error("{}\nNo maker has run, so this is for you to fix.", text::quote(.0))]
    SetupFailed(String),
    #[error(
        "the test {} is skipped without ${variable}. You have set it, but the checker's jail drops it: {}\n\
         To pass it on, add `env = [\"{variable}\"]` under [checker]. To keep the skip, add `set_env = {{ {variable} = \"\" }}` there.",
        text::line(test),
        text::line(reason)
    )]
    DroppedVariable { test: String, reason: String, variable: String },

    // Starting a run.
    #[error("give the command after `--`")]
    NoCommand,
    #[error("stdin is a folder")]
    FolderOnStdin,
    #[error(
        "there is no maker: give --agent NAME or a command after `--`, or set either under [maker]"
    )]
    NoMaker,
    #[error("--require-holdout needs a gate with `kind = \"holdout\"`")]
    NoHoldout,
    #[error(
        "with no target, only a judge's word would show that the task was done; give --allow-green to accept that"
    )]
    JudgeAlone,
    #[error("the task `{}` has no gate and there is no judge, so nothing could pass it", text::line(.0))]
    UncheckedTask(String),
    #[error("no target of the task `{}` fails before the maker has run; add a failing test, or give --allow-green", text::line(.0))]
    GreenTask(String),
    #[error("--keep-going needs [[tasks]]")]
    NoTasks,
    #[error("--trajectory takes a new folder outside the workspace, and {0} exists")]
    TrajectoryExists(OsText),
    #[error("--trajectory takes a new folder outside the workspace, and {0} is in the workspace")]
    TrajectoryInside(OsText),
    #[error("the maker can't use its model: {}", text::quote(.0))]
    BadKey(String),

    // Resuming.
    #[error("there is nothing to resume: no run was started in this workspace")]
    NeverStarted,
    #[error("there is nothing to resume: the latest run, {0}, has ended `{1}`")]
    AlreadyEnded(String, Outcome),
    #[error("there is nothing to resume: in the journal of the latest run, {0}, {1}")]
    DamagedJournal(String, std::io::Error),
    #[error(
        "this run's command line held the value of a variable, which isn't stored: set ${0} again"
    )]
    VariableUnset(String),
    #[error("the seal of this run is gone; start a new run")]
    SealGone,
    #[error(
        "the workspace was sealed anew, and no longer protects `{}` ({origin}).\n\
         `checkjail check` with this run's flags extends the seal; then resume.",
        text::line(pattern)
    )]
    NarrowerSeal { pattern: String, origin: String },
    #[error("the tree that this task began with is lost; start a new run")]
    TaskTreeLost,

    // Git.
    #[error("the workspace is in no git repository")]
    NoRepository,
    #[error("commits need a git repository, and the workspace is in none")]
    NowhereToCommit,
    #[error(
        "the checkout went from {} to {} while the maker worked, so its work wasn't checked or committed.\n\
         Switch back and use `checkjail run --resume`, or start a new run here.",
        text::line(from),
        text::line(to)
    )]
    BranchSwitched { from: String, to: String },
    #[error("the repository has no commit yet")]
    NoCommit,
    #[error("--worktree needs a commit to start from")]
    NoCommitForWorktree,
    #[error("there is no merge base with `{}` ({}).\nIn CI, fetch the whole history: `fetch-depth: 0`.", .0.escape_debug(), .1)]
    NoMergeBase(String, String),
    #[error("at the merge base {0:.12}, {1}")]
    AtMergeBase(String, Box<Refusal>),

    // The examiner.
    #[error(
        "there is no examiner: give --agent NAME or a command after `--`, or set either under [examiner]"
    )]
    NoExaminer,
    #[error(
        "the examiner writes its checks from one task: give --task TEXT, or set `task` or `task_file`"
    )]
    NoTask,
    #[error("{0} exists; give --out a new folder")]
    OutExists(OsText),
    #[error("the examiner's checks are to be gates, but it failed: {}", text::quote(.0))]
    ExaminerFailed(String),
    #[error("the examiner's checks in {0} have changed since they were sealed; start a new run")]
    ExamChanged(OsText),

    // Hooks and receipts.
    #[error("{0} has no stop hook that checkjail knows; use `checkjail run --agent {0}`")]
    NoStopHook(String),
    #[error(
        "the hook would have no gate to check with: give --gate CMD, or run `checkjail init` first"
    )]
    NoGateForHook,
    #[error("{0}")]
    FromSupervisor(String),
    #[error("nothing has passed in this workspace yet; give the path of a receipt")]
    NoReceipt,
    #[error("can't use the key {0}: {1}")]
    BadSigningKey(OsText, String),
    #[error("can't read {0}: {1}")]
    Unreadable(OsText, std::io::Error),

    // `improve`.
    #[error(
        "checkjail.toml has no [improve] table; it needs the keys `propose`, `score` and `primary`"
    )]
    NoImproveTable,
    #[error("improve needs a clean git tree; commit or stash {0}")]
    DirtyTree(String),
    #[error("no proposals await an answer; run `checkjail improve` first")]
    NoProposals,
    #[error(
        "the tree or HEAD has changed since these proposals were {0}; `checkjail improve` starts again"
    )]
    StaleProposals(&'static str),
    #[error("--only takes numbers from 1 to {0}")]
    NoSuchProposal(usize),
    #[error(
        "{0} has version {1}, from a later release of checkjail; use that release, or delete the file to start again"
    )]
    LaterImprove(OsText, u32),
    #[error("{}: `{}` matches no scenario", origin, text::line(pattern))]
    NoScenario { origin: String, pattern: String },
    #[error("the proposer failed: {}", text::quote(.0))]
    ProposerFailed(String),
    #[error("the scorer failed on {}: {}", .0, text::quote(.1))]
    ScorerFailed(checkjail_model::RelPath, String),
    #[error("{0}")]
    UnevenScores(String),
}

impl Refusal {
    /// For a command that acts on what a run did to the workspace itself.
    pub(crate) fn unless_attempt(run: String) -> Result<String, Self> {
        if race_of(&run).is_some() { Err(Self::NotPicked(run)) } else { Ok(run) }
    }
}
