//! The gates of one task in a list: its own targets, and whatever was green before it.

use checkjail_model::{Check, GateKind, GateReason, GateResult, GateStatus, Reason, Verdict};

/// From a check of every gate, just before a task, to the check that its laps are held against.
/// The targets of other tasks become guards as far as they pass, and are left out if nothing does.
/// `passed` are the targets of the tasks that have passed.
pub fn narrow(mut check: Check, own: &[String], passed: &[&String]) -> Check {
    let drafted: Vec<GateResult> = check.drafted_gates().into();
    let passes_as_drafted = |name: &str| drafted.iter().any(|it| it.name == name && it.passed());
    check.gates.retain_mut(|result| {
        if result.kind != GateKind::Target || own.contains(&result.name) {
            return true;
        }
        result.kind = GateKind::Guard;
        if !result.failed() || passed.contains(&&result.name) || passes_as_drafted(&result.name) {
            return true;
        }
        let is_partly_green =
            result.tests.is_some_and(|tests| tests.passed > 0 && tests.failed > 0);
        *result = accepted(result.clone());
        is_partly_green
    });
    if let Some(drafts) = &mut check.drafts {
        drafts.gates.retain(|drafted| check.gates.iter().any(|it| it.name == drafted.name));
    }
    let has_failure = check.gates.iter().chain(check.drafted_gates()).any(GateResult::failed);
    if check.reason == Some(Reason::Gate) && !has_failure {
        (check.verdict, check.reason) = (Verdict::Pass, None);
    }
    check
}

/// A guard that [`narrow`] made of a partly red target may fail in the tests that failed `before`.
pub fn tolerate(now: GateResult, before: &GateResult) -> GateResult {
    let Some((tests, earlier)) = now.tests.zip(before.tests) else { return now };
    let are_all_named = earlier.failed == before.failing_tests.len();
    let is_no_worse = before.passed()
        && now.reason == Some(GateReason::Exit)
        && now.unmet.iter().all(|it| before.unmet.contains(it))
        && (1..=earlier.failed).contains(&tests.failed)
        && tests.passed >= earlier.passed
        && (!are_all_named || now.failing_tests.iter().all(|it| before.failing_tests.contains(it)));
    if is_no_worse { accepted(now) } else { now }
}

fn accepted(result: GateResult) -> GateResult {
    GateResult {
        status: GateStatus::Pass,
        reason: None,
        first_failing_line: None,
        excerpt: None,
        ..result
    }
}
