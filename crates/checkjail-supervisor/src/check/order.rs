//! What the checker is asked, and what it answers.

use std::io;

use checkjail_model::{Check, Ending, Evidence, Finding, Holdout, Tier, Times};
use checkjail_policy::GateSpec;
use checkjail_tree::SealedTree;
use checkjail_verdict::{Fault, Pass, Standard};
use serde::{Deserialize, Serialize};

use crate::baseline::Baseline;
use crate::drafts::Drafts;
use crate::setup::Installed;

/// Why a check is made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// A maker lives. Nothing is installed, saved or signed.
    Advice,
    /// To see how the tree stands before a maker works on it.
    Baseline,
    /// For a verdict.
    Verdict,
    /// Likewise, on a turn that has just ended. The examiner's advice may put the verdict off.
    Lap,
}

/// What the judges are to hold the work to.
#[derive(Clone, Copy)]
pub(crate) struct Question<'a> {
    pub(crate) task: Option<&'a str>,
    pub(crate) criteria: &'a [String],
}

/// What the probes are to know.
#[derive(Clone, Default)]
pub(crate) struct Probing {
    /// What earlier laps were suspected of.
    pub(crate) earlier: Vec<Finding>,
    /// What earlier tasks have left for a person. It counts as found again.
    pub(crate) standing: Vec<Finding>,
}

/// One check, with the stages that it is to have.
pub(crate) struct Order<'a> {
    pub(crate) purpose: Purpose,
    /// The holdouts among these run only if `runs_holdouts`.
    pub(crate) gates: &'a [GateSpec],
    pub(crate) runs_holdouts: bool,
    pub(crate) drafts: Option<&'a Drafts>,
    pub(crate) baseline: Option<&'a Baseline>,
    pub(crate) standard: Standard,
    /// What the tasks before this check rested on.
    pub(crate) earlier: Option<Evidence>,
    /// With none, no probe runs.
    pub(crate) probing: Option<Probing>,
    /// Whether an agent with no jail has been at work, so that the tree can be no baseline.
    pub(crate) follows_agent: bool,
    /// With none, no judge is asked.
    pub(crate) question: Option<Question<'a>>,
    /// A reason to fail that is known already, so that no gate need run.
    pub(crate) fault: Option<Fault>,
}

impl<'a> Order<'a> {
    /// The sealed suite alone.
    pub(crate) fn new(purpose: Purpose, gates: &'a [GateSpec]) -> Self {
        Self {
            purpose,
            gates,
            runs_holdouts: false,
            drafts: None,
            baseline: None,
            standard: Standard::default(),
            earlier: None,
            probing: None,
            follows_agent: false,
            question: None,
            fault: None,
        }
    }

    /// `tree` without the drafts that are in it.
    pub(super) fn as_sealed(&self, tree: &SealedTree) -> io::Result<SealedTree> {
        self.drafts.map_or_else(|| Ok(tree.clone()), |drafts| tree.with(&drafts.reversal))
    }
}

/// The result of a check, on a tree that was the same before and after.
pub(crate) struct Verified {
    pub(crate) check: Check,
    /// Only a check that counts can hold one.
    pub(crate) pass: Option<Pass>,
    pub(crate) holdout: Option<Holdout>,
    pub(crate) installed: Installed,
    /// The time that setup, the gates and the judges took.
    pub(crate) time_ms: Times,
    /// Whether a maker lived meanwhile.
    pub(crate) is_advice: bool,
}

/// The result of `checkjail check`.
#[derive(Serialize, Deserialize)]
pub struct Checked {
    /// The id of its journal.
    pub run: String,
    /// The tier that it ran in.
    pub tier: Tier,
    /// What it found.
    pub check: Check,
    /// The status, and what comes with a pass.
    pub ending: Ending,
    /// Whether a maker lived meanwhile, so that this is no verdict.
    pub is_advice: bool,
    /// Whether it judged a branch against its merge base, which leaves nothing to accept.
    pub is_of_branch: bool,
}
