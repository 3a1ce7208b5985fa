//! Checks, laps and how a run ends. These are also the JSON that users read: add fields, never
//! remove one.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Cost, Denial, Drafted, GateResult, OsText, RelPath, Role, Times, Usage, Vote};

words! {
    /// What a check or lap found.
    Verdict {
        /// Every condition of a pass holds.
        Pass = "pass",
        /// A condition of a pass doesn't hold.
        Fail = "fail",
        /// The seal is broken.
        Tampered = "tampered",
        /// The gates pass, but a person must look at drafts or at what a probe found.
        Review = "review",
    }
}

words! {
    /// Why a check or lap is no pass.
    Reason {
        /// A gate failed.
        Gate = "gate",
        /// The tree is one that has already failed.
        NoChange = "no_change",
        /// A protected path or part was changed.
        Tampered = "tampered",
        /// The tree changed while it was being checked.
        TreeChanged = "tree_changed",
        /// A new link leaves the workspace.
        Link = "link",
        /// A judge vetoed.
        Judge = "judge",
        /// A judge gave no vote that can be trusted.
        JudgeError = "judge_error",
        /// The examiner's advice earned the maker one more lap.
        Advice = "advice",
        /// Setup failed.
        Setup = "setup",
        /// The maker said that it can't go on.
        Blocked = "blocked",
        /// A draft does more than add tests, or the change breaks a sealed test.
        Drafts = "drafts",
        /// A probe found that the code may be fitted to its tests.
        Suspect = "suspect",
        /// No drafted test fails on the baseline's code and passes now.
        Unproven = "unproven",
        /// The maker's turn was cut short, and nothing else shows that the task was done.
        Unfinished = "unfinished",
        /// There is no gate, or no target that was ever red.
        Unverified = "unverified",
    }
}

words! {
    /// How a run ended.
    Outcome {
        /// A lap passed.
        Passed = "passed",
        /// The gates pass, and a person must accept drafts or suspect code.
        Review = "review",
        /// `improve` has every criterion at its bar.
        Converged = "converged",
        /// `improve` has proposals for a person.
        AwaitingAck = "awaiting_ack",
        /// A lap, time or cost limit was reached.
        Halted = "halted",
        /// The maker ran, and there was nothing to check it with.
        Unverified = "unverified",
        /// The seal was broken from outside.
        Tampered = "tampered",
        /// Laps stopped making progress.
        Escalated = "escalated",
        /// The maker asked for a person.
        Blocked = "blocked",
        /// A person or a signal stopped it.
        Interrupted = "interrupted",
        /// The gates prove nothing, or the maker can't start.
        Refused = "refused",
        /// `--dry-run` stopped after the baseline.
        DryRun = "dry_run",
        /// checkjail itself failed.
        Error = "error",
    }
}

words! {
    /// What a pass rests on.
    Evidence {
        /// A target failed before the maker ran, and passes now.
        RedToGreen = "red_to_green",
        /// A test that the maker wrote fails on the baseline's code, and passes now.
        OwnTests = "own_tests",
        /// No gate was seen to fail.
        GuardsOnly = "guards_only",
        /// There is no gate, and every judge voted pass.
        JudgeOnly = "judge_only",
    }
}

words! {
    /// What the holdout gates said of a pass.
    Holdout {
        /// They all passed.
        Confirmed = "confirmed",
        /// One failed.
        Unconfirmed = "unconfirmed",
    }
}

words! {
    /// How a path differs between two trees.
    ChangeKind {
        /// It is new.
        Added = "added",
        /// Its content, type, mode or link target differs.
        Modified = "modified",
        /// It is gone.
        Deleted = "deleted",
    }
}

/// A path that a role changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// The path.
    pub path: RelPath,
    /// What became of it.
    pub change: ChangeKind,
    /// Who did it.
    pub role: Role,
}

/// A difference from the seal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tamper {
    /// The path.
    pub path: RelPath,
    /// What became of it.
    pub change: ChangeKind,
    /// The frozen keys or sealed items that differ, where the rest of the file is free.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<String>,
}

impl fmt::Display for Tamper {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.parts.is_empty() {
            return write!(f, "{} ({})", self.path, self.change);
        }
        let parts = self.parts.iter().map(|part| crate::text::line(part));
        write!(f, "{} ({})", self.path, crate::text::some_of(parts, 5))
    }
}

/// Something that checkjail took out of the workspace or replaced.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Kept {
    /// Where it was.
    pub path: RelPath,
    /// Where it is now.
    pub at: OsText,
}

/// A dependency that differs from the baseline's. It is code that runs in the checker.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dependency {
    /// The manifest that lists it.
    pub manifest: RelPath,
    /// Its name.
    pub name: String,
    /// What was asked for before.
    pub from: Option<String>,
    /// What is asked for now.
    pub to: Option<String>,
}

impl fmt::Display for Dependency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let change = match (&self.from, &self.to) {
            (Some(from), Some(to)) => format!("{} {from} → {to}", self.name),
            (None, Some(to)) => format!("{} {to} added", self.name),
            (_, None) => format!("{} removed", self.name),
        };
        write!(f, "{} in {}", crate::text::line(&change), self.manifest)
    }
}

/// The result of verifying the seal and running the gates once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    /// What it found.
    pub verdict: Verdict,
    /// Why that is no pass.
    pub reason: Option<Reason>,
    /// The same in a sentence, where the gates' results don't say it.
    pub detail: Option<String>,
    /// The hash of the tree that it is about.
    pub tree: String,
    /// Each target and guard, in order.
    pub gates: Vec<GateResult>,
    /// The differences from the seal.
    pub tampered: Vec<Tamper>,
    /// The votes of the judges that were asked.
    #[serde(default)]
    pub judges: Vec<Vote>,
    /// What a pass, or the acceptance of a review, rests on.
    #[serde(default)]
    pub evidence: Option<Evidence>,
    /// The maker's own tests that fail on the baseline's code and pass now.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub own_tests: Vec<String>,
    /// The tests or gates that both failed and passed on the baseline's code.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flaky: Vec<String>,
    /// The drafts, if there are any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub drafts: Option<Box<Drafted>>,
    /// What came of the probes, if the check got that far.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub probes: Option<Box<crate::Probed>>,
}

impl Check {
    /// Stands for all that was checked: the tree with its drafts.
    pub fn work(&self) -> &str {
        self.drafts.as_ref().map_or(&self.tree, |drafts| &drafts.tree)
    }

    /// What the probes found.
    pub fn findings(&self) -> &[crate::Finding] {
        self.probes.as_ref().map_or(&[], |probes| &probes.findings)
    }

    /// The results of the drafted suite.
    pub fn drafted_gates(&self) -> &[GateResult] {
        self.drafts.as_ref().map_or(&[], |drafts| &drafts.gates)
    }
}

/// One turn of the maker, then one check.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lap {
    /// Counts from 1.
    pub n: u32,
    /// The check, or why there was none.
    #[serde(flatten)]
    pub check: Check,
    /// What changed in the tree.
    pub changes: Vec<Change>,
    /// What was moved out or put back.
    pub kept: Vec<Kept>,
    /// The first of the accesses that the maker was refused.
    pub denials: Vec<Denial>,
    /// What the maker says that it used.
    pub usage: Usage,
    /// The dollars in that.
    pub cost: Cost,
    /// Where the time went.
    pub time_ms: Times,
}
