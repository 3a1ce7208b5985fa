//! What drafts may stand in for, and which of them a person must look at.

use std::collections::BTreeSet;

use checkjail_model::{Broken, Drafted, text};
use checkjail_runners::output::Status;

use crate::gate::GateRun;

/// What the change breaks in a gate that fails as sealed, if a person may accept that. `before` is
/// that gate on the baseline's code, or `None` if it is known to have passed there. `excused` is
/// what earlier tasks of the run have broken.
///
/// A test that was red at the baseline is a target, and must pass as it was sealed.
pub fn broken_by_change(
    now: &GateRun,
    before: Option<&GateRun>,
    excused: &[Broken],
) -> Option<Broken> {
    let gate: String = now.result.name.clone();
    let excused: Option<&Broken> = excused.iter().find(|broken| broken.gate == gate);
    let failing: BTreeSet<&str> = now.tests(Status::Failed);
    let before = before.filter(|before| before.result.failed());
    if let Some(before) = before.filter(|_| excused.is_none_or(|it| !it.tests.is_empty())) {
        let is_excused =
            |test: &&str| excused.is_some_and(|it| it.tests.iter().any(|own| own == test));
        let (passed_before, passing) = (before.tests(Status::Passed), now.tests(Status::Passed));
        let holds = now.is_whole()
            && !failing.is_empty()
            && failing.iter().all(|test| passed_before.contains(test) || is_excused(test))
            && before
                .tests(Status::Failed)
                .iter()
                .all(|test| passing.contains(test) || is_excused(test));
        if !holds {
            return None;
        }
    }
    let tests = failing.into_iter().filter(|_| now.is_whole()).map(Into::into).collect();
    Some(Broken { gate, tests })
}

/// Why drafts whose suite passes can't be applied without a person.
pub(crate) fn need_of_review(drafts: &Drafted, lost_tests: Option<&str>) -> Option<String> {
    let broken = drafts.broken.iter().map(|Broken { gate, tests }| match &tests[..] {
        [] => format!("the change breaks the sealed gate `{}`", text::line(gate)),
        tests => format!(
            "the change breaks {}: {}",
            text::count(tests.len(), "sealed test"),
            text::line(&text::some_of(tests, 20))
        ),
    });
    let mut edits = drafts.files.iter().filter(|draft| draft.objection.is_some()).peekable();
    let edits = edits
        .peek()
        .is_some()
        .then(|| format!("these drafts do more than add tests: {}", text::some_of(edits, 5)));
    let lost = lost_tests.map(|why| format!("with the drafts, {}", text::line(why)));
    let reasons: Vec<String> = broken.chain(edits).chain(lost).collect();
    (!reasons.is_empty()).then(|| reasons.join("; "))
}
