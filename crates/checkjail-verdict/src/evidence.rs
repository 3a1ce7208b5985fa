//! What shows that a task was done, and not only that nothing broke.

use std::collections::BTreeSet;

use checkjail_model::{Denial, EditMode, Evidence, Exit, GateResult, Op, Reason, Turn, text};
use checkjail_runners::output::Status;

use crate::gate::GateRun;
use crate::known::Known;

/// When a check needs such evidence.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Bar {
    /// Never: passing gates are enough.
    #[default]
    None,
    /// To pass. A review goes to a person without it.
    ForPass,
    /// For a review too.
    Always,
}

/// What a check is held to.
#[derive(Clone, Copy, Debug)]
pub struct Standard {
    /// When it needs evidence.
    pub bar: Bar,
    /// Whether drafts can give that, and stand in for sealed tests in a review.
    pub edits: EditMode,
    /// Whether the maker's last turn came to its own end. See [`is_finished`].
    pub is_turn_finished: bool,
    /// Whether suspect code goes back to the maker, rather than to a person.
    pub may_try_again: bool,
}

impl Default for Standard {
    fn default() -> Self {
        Self {
            bar: Bar::None,
            edits: EditMode::Refuse,
            is_turn_finished: true,
            may_try_again: false,
        }
    }
}

/// The evidence that a check has found.
#[derive(Clone, Debug, Default)]
pub struct Grounds {
    /// Whether a target failed before any maker, passes now, and did both again.
    pub has_turned_green: bool,
    /// The tests or gates that both failed and passed on the baseline's code.
    pub flaky: Vec<String>,
    /// The maker's own tests that fail on the baseline's code and pass now.
    pub own_tests: Vec<String>,
    /// Those that seemed to, until comments were added to the code.
    pub unsteady: Vec<String>,
    /// What the tasks before this check rested on.
    pub earlier: Option<Evidence>,
}

impl Grounds {
    pub(crate) fn evidence(&self, has_gates: bool) -> Evidence {
        let rest = if has_gates { Evidence::GuardsOnly } else { Evidence::JudgeOnly };
        match (self.has_turned_green, self.own_tests.is_empty()) {
            (true, _) => Evidence::RedToGreen,
            (false, false) => Evidence::OwnTests,
            (false, true) => self.earlier.unwrap_or(rest).min(rest),
        }
    }
}

impl Standard {
    /// Whether it is worth looking for the maker's own tests.
    pub fn wants_proof(&self, grounds: &Grounds) -> bool {
        let is_needed = match self.bar {
            Bar::Always => true,
            Bar::ForPass => self.edits == EditMode::Draft,
            Bar::None => self.edits == EditMode::Draft && !self.is_turn_finished,
        };
        is_needed && !grounds.has_turned_green
    }

    /// What is missing, if `grounds` don't meet this standard.
    pub(crate) fn lack(&self, grounds: &Grounds, is_review: bool) -> Option<(Reason, String)> {
        if grounds.has_turned_green || !grounds.own_tests.is_empty() {
            return None;
        }
        let named = |names: &[String], what: &str| match names {
            [] => String::new(),
            names => format!(" {}: {what}.", text::line(&text::some_of(names, 5))),
        };
        let flaky =
            named(&grounds.flaky, "flaky, having both failed and passed on the baseline's code");
        let unsteady = named(
            &grounds.unsteady,
            "no proof, since the result changes when comments are added to the code. Test what the code does, not its text",
        );
        let (reason, why) = match (self.bar, self.edits) {
            (Bar::Always, _) => (
                Reason::Unverified,
                "no target fails on the merge base, even with the branch's new tests, so nothing shows that the branch fixes anything.",
            ),
            _ if is_review => return None,
            (Bar::ForPass, EditMode::Draft) => (
                Reason::Unproven,
                "nothing shows that the task was done: add a test that fails on the old code and passes on the new.",
            ),
            (Bar::ForPass, EditMode::Refuse) => (
                Reason::Unverified,
                "no target went from red to green, so a pass would prove nothing.",
            ),
            (Bar::None, _) if self.is_turn_finished => return None,
            (Bar::None, _) => (
                Reason::Unfinished,
                "the maker failed or was refused an edit, and no test shows that the task was done.",
            ),
        };
        Some((reason, format!("{why}{flaky}{unsteady}")))
    }
}

/// Whether a maker exited 0, with no edit of the workspace refused. Git's folder isn't its work.
pub fn is_finished(turn: &Turn) -> bool {
    let is_edit = |denial: &Denial| {
        let mut paths = [Some(&denial.path), denial.to.as_ref()].into_iter().flatten();
        !matches!(denial.op, Op::Read | Op::Exec | Op::Connect)
            && paths.any(|path| path.is_relative() && path.iter().all(|part| part != ".git"))
    };
    turn.exit == Some(Exit::Code(0)) && !turn.denials.iter().any(is_edit)
}

/// Holds a target that failed at the baseline against a second run of it there. Returns whether
/// anything failed both times, and the tests, or else the gate, that flipped.
pub fn still_red(first: &GateResult, again: &GateRun) -> (bool, Vec<String>) {
    let passing: BTreeSet<&str> = again.tests(Status::Passed);
    let flipped = first.failing_tests.iter().filter(|test| passing.contains(test.as_str()));
    let mut flipped: Vec<String> = flipped.cloned().collect();
    let has_steady_failure = flipped.is_empty() || flipped.len() < first.failing_tests.len();
    if again.result.passed() && flipped.is_empty() {
        flipped.push(first.name.clone());
    }
    (again.result.is_red() && has_steady_failure, flipped)
}

/// The search for the maker's own tests in one gate.
pub struct Proof<'a> {
    /// The gate with the drafted tests, on the maker's code.
    pub now: &'a GateRun,
    /// Its tests before the maker.
    pub known: &'a Known,
    /// Whether the file at this path has drafts, or tests among its code that may be new.
    pub is_drafted: &'a dyn Fn(&str) -> bool,
    /// Whether the baseline lacks it.
    pub is_new: &'a dyn Fn(&str) -> bool,
}

impl Proof<'_> {
    /// The drafted tests that pass now and not in `old`, a run of them on the baseline's code. With
    /// no report, the gate stands for them.
    pub fn failing_in(&self, old: &GateRun) -> Vec<String> {
        let Some(observed) = &self.now.observed else {
            return Vec::from_iter(old.result.failed().then(|| old.result.name.clone()));
        };
        let failed: BTreeSet<&str> = old.tests(Status::Failed);
        let others: BTreeSet<&str> = &old.tests(Status::Passed) | &old.tests(Status::Skipped);
        let mut found: Vec<&str> = Vec::new();
        for (test, files) in observed.with_files().filter(|(test, _)| test.status == Status::Passed)
        {
            let name: &str = &test.name;
            let is_own = !self.known.has(name) || files.iter().any(|file| (self.is_drafted)(file));
            // A test is missing if its file doesn't load or build, or is part of the new code.
            let is_missing = !others.contains(name)
                && (old.result.failed() || files.iter().any(|file| (self.is_new)(file)));
            if failed.contains(name) || (is_own && is_missing) {
                found.push(name);
            }
        }
        let unsealed: BTreeSet<&str> = observed.unsealed_tests().map(|it| &*it.0.name).collect();
        found.retain(|name| !unsealed.contains(name));
        // One new test that doesn't build takes the old ones beside it down too.
        if found.iter().any(|name| !self.known.has(name)) {
            found.retain(|name| !self.known.has(name));
        }
        found.into_iter().map(Into::into).collect()
    }

    /// Splits `tests` into those that fail in `old` and pass in `new` once more, and the others.
    pub fn confirm(
        &self,
        tests: Vec<String>,
        old: &GateRun,
        new: &GateRun,
    ) -> (Vec<String>, Vec<String>) {
        let failing: BTreeSet<String> = self.failing_in(old).into_iter().collect();
        let passing: BTreeSet<&str> = new.tests(Status::Passed);
        tests.into_iter().partition(|test| {
            failing.contains(test) && (new.result.passed() || passing.contains(test.as_str()))
        })
    }
}
