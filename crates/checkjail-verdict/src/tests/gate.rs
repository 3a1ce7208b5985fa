use checkjail_model::{
    Counts, Denial, Exit, Gate, GateKind, GateReason, GateResult, Op, ReportFormat, Resource,
};
use checkjail_runners::output::Failure;

use super::known::observed;
use super::{gate, path};
use crate::{Attempt, Known, Vocabulary, judge_attempt, judge_repeat};

fn ending(exit: Exit) -> Attempt {
    Attempt {
        exit,
        duration_ms: 7,
        failure: Some(Failure { line: "FAIL: a".into(), excerpt: "around it".into() }),
        wrote: Vec::new(),
        denials: vec![Denial { op: Op::Write, path: "a".into(), to: None, exe: "sh".into() }],
        report: None,
    }
}

fn judged(report: Option<ReportFormat>, attempt: Attempt) -> GateResult {
    let gate = Gate { report, ..gate("tests", GateKind::Target) };
    judge_attempt(&gate, attempt, &Known::default(), &Vocabulary::default).result
}

fn writing() -> Attempt {
    Attempt { wrote: vec![path("answer")], ..ending(Exit::Code(0)) }
}

#[test]
fn only_status_0_passes() {
    let passed = judged(None, ending(Exit::Code(0)));
    assert!(passed.passed() && passed.denials.is_empty() && passed.excerpt.is_none());
    for (exit, reason) in [
        (Exit::Code(1), GateReason::Exit),
        (Exit::Signal(9), GateReason::Exit),
        (Exit::TimedOut, GateReason::Timeout),
        (Exit::OutOf(Resource::Memory), GateReason::Memory),
        (Exit::OutOf(Resource::Processes), GateReason::Processes),
    ] {
        let result = judged(None, ending(exit));
        assert!(result.failed() && result.first_failing_line.is_some(), "{exit}");
        assert_eq!((result.reason, result.exit_code), (Some(reason), exit.code()));
        assert_eq!((result.excerpt.as_deref(), result.denials.len()), (Some("around it"), 1));
    }
}

#[test]
fn a_gate_that_writes_fails_though_it_exits_0() {
    let result = judged(None, writing());
    assert!(result.failed());
    assert_eq!((result.reason, result.wrote), (Some(GateReason::CheckerWrote), writing().wrote));
}

#[test]
fn a_report_must_be_read_and_agree_with_the_status() {
    let with =
        |report| judged(Some(ReportFormat::Tap), Attempt { report, ..ending(Exit::Code(0)) });
    assert!(with(Some(Ok(observed("+a@0")))).passed());
    for report in [None, Some(Err("it is empty".into())), Some(Ok(observed("+a@0 -b@0")))] {
        let result = with(report);
        assert!(result.failed() && result.reason == Some(GateReason::Report));
    }
    let result = with(Some(Ok(observed("+a@0 +b@0 +new@9 -c@0 ~d@0 ~e@0"))));
    assert_eq!(result.tests, Some(Counts { passed: 3, failed: 1, skipped: 2 }));
    assert_eq!(result.sealed_passed, Some(2));
    assert_eq!(result.failing_tests, ["c"]);
    assert_eq!(result.unvouched_skips, ["d", "e"]);
}

#[test]
fn a_repeat_that_fails_fails_the_gate() {
    let again = |attempt| judge_repeat(&judged(None, ending(Exit::Code(0))), judged(None, attempt));
    let flaky = again(ending(Exit::Code(1)));
    assert!(flaky.failed());
    assert_eq!((flaky.reason, flaky.duration_ms), (Some(GateReason::Flaky), 14));
    assert_eq!(again(writing()).reason, Some(GateReason::CheckerWrote));
    assert!(again(ending(Exit::Code(0))).passed());
}
