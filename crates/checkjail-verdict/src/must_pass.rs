//! A gate that lists the tests which decide it, in `must_pass`.

use std::borrow::Cow;
use std::collections::BTreeMap;

use checkjail_model::{GateReason, GateResult, GateStatus, text};
use checkjail_runners::output::Status;

use crate::gate::GateRun;
use crate::observed::Observed;

/// The run, decided by the `listed` tests: each must be reported as passed, and others may fail.
pub fn judge_listed(run: GateRun, listed: &[String]) -> GateRun {
    if listed.is_empty() {
        return run;
    }
    let GateRun { result, observed } = run;
    let index: Index<'_> = observed.as_ref().map(Index::of).unwrap_or_default();
    let unmet: Vec<String> = listed.iter().filter(|it| !index.has_passed(it)).cloned().collect();
    // A status that no failing test explains means that the report isn't the whole story.
    let is_about_tests = match result.reason {
        None | Some(GateReason::Report) => result.exit_code == Some(0),
        Some(GateReason::Exit) => {
            result.exit_code.is_some_and(|code| code < 128)
                && result.tests.is_some_and(|tests| tests.failed > 0)
        }
        Some(_) => false,
    };
    let (reason, first_failing_line) = if !unmet.is_empty() {
        let line = || format!("not reported as passed: {}", text::some_of(&unmet, 5));
        (
            result.reason.or(Some(GateReason::Report)),
            result.first_failing_line.clone().or_else(|| Some(line())),
        )
    } else if !is_about_tests {
        return GateRun { result, observed };
    } else if !result.wrote.is_empty() {
        let line = format!("the gate changed or left {}", text::some_of(&result.wrote, 5));
        (Some(GateReason::CheckerWrote), Some(line))
    } else {
        (None, None)
    };
    let result = GateResult {
        status: if reason.is_none() { GateStatus::Pass } else { GateStatus::Fail },
        excerpt: result.excerpt.filter(|_| reason.is_some()),
        reason,
        first_failing_line,
        unmet,
        ..result
    };
    GateRun { result, observed }
}

/// Whether all the tests that go by a name have passed.
#[derive(Default)]
struct Index<'a> {
    whole: BTreeMap<&'a str, bool>,
    /// The ends of names, after each `::`. Only a sealed test can give one, since a maker could add
    /// a test whose name ends alike.
    ends: BTreeMap<&'a str, bool>,
}

impl<'a> Index<'a> {
    fn of(observed: &'a Observed) -> Self {
        let mut index = Self::default();
        for (test, _) in observed.tests() {
            *index.whole.entry(&test.name).or_insert(true) &= test.status == Status::Passed;
        }
        for (test, _) in observed.sealed_tests() {
            for (at, mark) in without_parameters(&test.name).match_indices("::") {
                let end: &str = &test.name[at + mark.len()..];
                *index.ends.entry(end).or_insert(true) &= test.status == Status::Passed;
            }
        }
        index
    }

    fn has_passed(&self, listed: &str) -> bool {
        let spellings = [Cow::Borrowed(listed), as_reported(listed)];
        let whole = spellings.iter().find_map(|name| find(&self.whole, name));
        whole.or_else(|| find(&self.ends, listed)).unwrap_or(false)
    }
}

/// Lists that were made by splitting pytest's output at spaces hold names like `test_a[two`. Such a
/// name stands for every test that starts so.
fn find(names: &BTreeMap<&str, bool>, name: &str) -> Option<bool> {
    let is_cut = name.matches('[').count() > name.matches(']').count();
    let stands_for = |found: &str| found == name || (is_cut && found.starts_with(name));
    let found = names.range(name..).take_while(|(found, _)| stands_for(found));
    found.map(|(_, has_passed)| *has_passed).reduce(|all, next| all && next)
}

fn without_parameters(name: &str) -> &str {
    name.split('[').next().unwrap_or_default()
}

/// A Python test's name as reports have it, `tests.test_a.Case::test_b`, from pytest's
/// `tests/test_a.py::Case::test_b`, unittest's `test_b (tests.test_a.Case)`, or a dotted name.
fn as_reported(listed: &str) -> Cow<'_, str> {
    let (name, parameters) = listed.split_at(without_parameters(listed).len());
    let split = if let Some((file, inner)) = name.split_once(".py::") {
        let (classes, test) = inner.rsplit_once("::").unwrap_or(("", inner));
        let parts = file.split('/').chain(classes.split_terminator("::"));
        Some((parts.collect::<Vec<&str>>().join("."), test))
    } else if let Some((test, class)) = name.strip_suffix(')').and_then(|it| it.split_once(" (")) {
        // Since Python 3.11, the method follows its class.
        Some((class.strip_suffix(&format!(".{test}")).unwrap_or(class).into(), test))
    } else {
        name.rsplit_once('.').map(|(class, test)| (class.into(), test))
    };
    split.map_or(listed.into(), |(class, test)| format!("{class}::{test}{parameters}").into())
}
