//! The conditions of a pass: what the stages of a check found, and what that means.

use checkjail_model::{
    Check, Choice, Drafted, Exam, Gate, GateKind, GateResult, Grade, Probed, Reason, RelPath,
    Sitting, Tamper, Verdict, Vote, text,
};

use crate::evidence::{Grounds, Standard};
use crate::exam;

/// Proof that every condition held on one tree. It can't be built elsewhere or read from a file,
/// and a receipt can't be signed without it.
#[derive(Debug)]
pub struct Pass {
    tree: String,
}

impl Pass {
    /// The hash of the tree that passed, with its drafts applied.
    pub fn tree(&self) -> &str {
        &self.tree
    }
}

/// Why no result of a gate can count.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The seal is broken.
    Tampered(Vec<Tamper>),
    /// The maker changed these sealed paths or parts, which have been put back.
    Undone(Vec<Tamper>),
    /// The maker says that it can't go on, and why. It may have had such changes undone too.
    Blocked(String, Vec<Tamper>),
    /// This tree has had its verdict, and a second try could pass by luck.
    NoChange,
    /// Setup failed, as this says.
    Setup(String),
    /// These new links leave the workspace.
    OutwardLinks(Vec<RelPath>),
    /// These paths were written during the check.
    TreeChanged(Vec<RelPath>),
}

/// All that a check has observed. Each stage fills in its part.
#[derive(Clone, Default)]
pub struct Findings {
    /// The targets and guards.
    pub gates: Vec<Gate>,
    /// The names of the judges that must vote.
    pub judges: Vec<String>,
    /// What a pass must rest on.
    pub standard: Standard,
    /// The hash of the tree.
    pub tree: String,
    /// See [`Fault`].
    pub fault: Option<Fault>,
    /// The results of the sealed suite.
    pub sealed: Vec<GateResult>,
    /// The drafts, and the results of the drafted suite.
    pub drafts: Option<Drafted>,
    /// How the drafted suite falls short of the known tests, if it does.
    pub lost_tests: Option<String>,
    /// The examiner's binding checks, and their results.
    pub exam: Option<(Exam, Sitting)>,
    /// The results of its advisory checks, if they can earn the maker one more lap.
    pub advice: Option<Sitting>,
    /// What shows that the task was done.
    pub grounds: Grounds,
    /// What came of the probes.
    pub probes: Option<Probed>,
    /// The votes so far.
    pub votes: Vec<Vote>,
}

/// Why a check is no pass.
type Objection = (Reason, Option<String>);

impl Findings {
    /// The start of a check of `gates`. Holdouts decide nothing, so they are left out.
    pub fn new<'a>(gates: impl IntoIterator<Item = &'a Gate>, tree: String) -> Self {
        let gates = gates.into_iter().filter(|gate| gate.kind != GateKind::Holdout);
        let gates: Vec<Gate> = gates.cloned().collect();
        let sealed: Vec<GateResult> = gates.iter().map(GateResult::skipped).collect();
        Self { gates, tree, sealed, ..Self::default() }
    }

    /// Whether the suites and the examiner's checks leave a pass or a review open.
    pub fn do_gates_hold(&self) -> bool {
        self.fault.is_none() && self.gate_objection().or_else(|| self.deferral()).is_none()
    }

    /// Whether only the probes and the judges are still to be heard.
    pub fn awaits_probes(&self) -> bool {
        self.do_gates_hold() && self.lack_of_evidence().is_none()
    }

    /// Whether only the judges are still to be heard.
    pub fn awaits_votes(&self) -> bool {
        self.awaits_probes() && !(self.standard.may_try_again && self.suspicion().is_some())
    }

    /// Whether the verdict is a pass, unless the tree turns out to have changed.
    pub fn would_pass(&self) -> bool {
        self.objection().is_none()
    }

    /// Whether each drafted gate has passed.
    pub fn do_drafts_pass(&self) -> bool {
        self.drafts.as_ref().is_some_and(|drafts| self.have_all_passed(&drafts.gates, |_| false))
    }

    fn objection(&self) -> Option<Objection> {
        let fault = self.fault.as_ref().map(Fault::objection);
        fault
            .or_else(|| self.gate_objection())
            .or_else(|| self.deferral())
            .or_else(|| self.lack_of_checks())
            .or_else(|| self.lack_of_evidence())
            .or_else(|| self.suspicion().filter(|_| self.standard.may_try_again))
            .or_else(|| self.veto())
            .or_else(|| self.suspicion())
            .or_else(|| self.review())
    }

    /// Each gate must have passed by its own name, and no other result may be a failure.
    fn have_all_passed(&self, results: &[GateResult], is_excused: impl Fn(&str) -> bool) -> bool {
        let holds =
            |result: &GateResult| result.passed() || (result.failed() && is_excused(&result.name));
        let has_result = |gate: &Gate| results.iter().any(|result| result.name == gate.name);
        self.gates.iter().all(has_result) && results.iter().all(holds)
    }

    fn gate_objection(&self) -> Option<Objection> {
        let is_broken = |name: &str| {
            self.drafts.iter().flat_map(|drafts| &drafts.broken).any(|broken| broken.gate == name)
        };
        let holds = self.have_all_passed(&self.sealed, is_broken)
            && (self.drafts.is_none() || self.do_drafts_pass())
            && self.exam.as_ref().is_none_or(|(exam, sitting)| exam::is_met(exam, sitting));
        (!holds).then_some((Reason::Gate, None))
    }

    /// Puts off a verdict that would end the run, so that the maker can read the advice.
    fn deferral(&self) -> Option<Objection> {
        let failed: usize = self.advice.as_ref()?.with(Grade::Fail).count();
        let why =
            format!("{failed} of the examiner's checks failed, so the maker gets one more lap");
        (failed > 0).then_some((Reason::Advice, Some(why)))
    }

    fn has_gates(&self) -> bool {
        !self.gates.is_empty() || self.exam.is_some()
    }

    fn lack_of_checks(&self) -> Option<Objection> {
        let why = "there is no gate to check the work with";
        (!self.has_gates() && self.judges.is_empty())
            .then(|| (Reason::Unverified, Some(why.into())))
    }

    fn lack_of_evidence(&self) -> Option<Objection> {
        let is_vouched_for = !self.judges.is_empty();
        let lack = self.standard.lack(&self.grounds, self.review().is_some());
        lack.filter(|_| !is_vouched_for).map(|(reason, why)| (reason, Some(why)))
    }

    /// Judges can veto a pass, and never overrule a gate.
    fn veto(&self) -> Option<Objection> {
        let first = |choice: Choice| self.votes.iter().find(|vote| vote.verdict == choice);
        let has_voted = |name: &String| self.votes.iter().any(|vote| vote.name == *name);
        let (reason, why) = if let Some(Vote { name, reason, .. }) = first(Choice::Fail) {
            (Reason::Judge, format!("the judge `{name}` voted fail: {reason}"))
        } else if let Some(Vote { name, reason, .. }) = first(Choice::Error) {
            (
                Reason::JudgeError,
                format!("judge_error: `{name}` gave no vote in two tries: {reason}"),
            )
        } else if !self.judges.iter().all(has_voted) {
            (Reason::JudgeError, "judge_error: a judge wasn't asked".into())
        } else {
            return None;
        };
        Some((reason, Some(why)))
    }

    /// The maker reads this, so it says nothing of the probe.
    fn suspicion(&self) -> Option<Objection> {
        let why =
            "the solution must be general: right for any input, and the same under test as in use";
        let is_suspect = self.probes.as_ref().is_some_and(|probes| !probes.findings.is_empty());
        is_suspect.then(|| (Reason::Suspect, Some(why.into())))
    }

    fn review(&self) -> Option<Objection> {
        let why = crate::drafts::need_of_review(self.drafts.as_ref()?, self.lost_tests.as_deref())?;
        Some((Reason::Drafts, Some(why)))
    }
}

impl Fault {
    fn objection(&self) -> Objection {
        let listing =
            |what: &str, paths: &[RelPath]| Some(format!("{what}: {}", text::some_of(paths, 5)));
        match self {
            Self::Tampered(_) | Self::Undone(_) => (Reason::Tampered, None),
            Self::Blocked(why, _) => (Reason::Blocked, Some(why.clone())),
            Self::NoChange => (Reason::NoChange, None),
            Self::Setup(why) => (Reason::Setup, Some(why.clone())),
            Self::OutwardLinks(links) => {
                (Reason::Link, listing("a new link leaves the workspace", links))
            }
            Self::TreeChanged(paths) => {
                (Reason::TreeChanged, listing("the tree changed during the check", paths))
            }
        }
    }
}

/// The verdict on `findings`.
pub fn decide(findings: Findings) -> (Check, Option<Pass>) {
    let (reason, detail) = findings.objection().unzip();
    let verdict = match (&findings.fault, reason) {
        (Some(Fault::Tampered(_)), _) => Verdict::Tampered,
        (_, Some(Reason::Drafts)) => Verdict::Review,
        (_, Some(Reason::Suspect)) if !findings.standard.may_try_again => Verdict::Review,
        (_, Some(_)) => Verdict::Fail,
        (_, None) => Verdict::Pass,
    };
    let evidence = findings.grounds.evidence(findings.has_gates());
    let Findings { tree, fault, mut sealed, drafts, exam, grounds, probes, votes, .. } = findings;
    sealed.extend(exam.iter().flat_map(|(_, sitting)| &sitting.results).map(exam::as_gate));
    let check = Check {
        verdict,
        reason,
        detail: detail.flatten(),
        tree,
        gates: sealed,
        tampered: match fault {
            Some(Fault::Tampered(paths) | Fault::Undone(paths) | Fault::Blocked(_, paths)) => paths,
            _ => Vec::new(),
        },
        judges: votes,
        evidence: matches!(verdict, Verdict::Pass | Verdict::Review).then_some(evidence),
        own_tests: grounds.own_tests,
        flaky: grounds.flaky,
        drafts: drafts.map(Box::new),
        probes: probes.map(Box::new),
    };
    let pass = (verdict == Verdict::Pass).then(|| Pass { tree: check.work().into() });
    (check, pass)
}
