use checkjail_model::{
    Delivery, Exam, ExamCheck, GateReason, GateStatus, Grade, Graded, Occasion, Reason, Sitting,
};

use super::{green, objection, path};
use crate::{Findings, advice, decide};

fn sitting(name: &str, status: Grade) -> Sitting {
    let (name, message) = (name.into(), "\nit is wrong".into());
    let result =
        Graded { name, status, exit_code: Some(1), message, wrote: vec![], duration_ms: 7 };
    Sitting { occasion: Occasion::Gate, lap: 1, tree: "t".into(), results: vec![result] }
}

/// Its one check is called `only`.
pub(super) fn exam() -> Exam {
    Exam {
        delivery: Delivery::Stop,
        binding: true,
        seal: String::new(),
        checks: vec![ExamCheck { name: "only".into(), needs: Vec::new() }],
        error: None,
        duration_ms: 5,
    }
}

fn bound(sitting: &Sitting) -> Findings {
    Findings { exam: Some((exam(), sitting.clone())), ..green() }
}

#[test]
fn passing_gates_fail_unless_each_binding_check_passes_by_its_own_name() {
    let passed = sitting("only", Grade::Pass);
    assert_eq!(objection(bound(&passed)), None);
    let mut wrote = passed.clone();
    wrote.results[0].wrote.push(path("left"));
    let (failed, erred) = (sitting("only", Grade::Fail), sitting("only", Grade::Error));
    for sitting in [failed, erred, wrote, sitting("other", Grade::Pass)] {
        assert_eq!(objection(bound(&sitting)), Some(Reason::Gate));
    }
    let empty = Some((Exam { checks: Vec::new(), ..exam() }, passed));
    assert_eq!(objection(Findings { exam: empty, ..green() }), Some(Reason::Gate));
}

#[test]
fn binding_checks_need_no_gate_and_overrule_none() {
    let mut findings = bound(&sitting("only", Grade::Pass));
    let alone = Findings { exam: findings.exam.clone(), ..Findings::new([], "t".into()) };
    assert_eq!(objection(alone), None);
    findings.sealed[0].status = GateStatus::Fail;
    assert_eq!(objection(findings), Some(Reason::Gate));
}

#[test]
fn a_binding_check_is_reported_like_a_gate() {
    let mut failed = sitting("only", Grade::Fail);
    failed.results[0].wrote.push(path("left"));
    let gate = decide(bound(&failed)).0.gates.remove(1);
    assert!(gate.examiner && gate.wrote == [path("left")]);
    assert_eq!(
        (gate.reason, gate.exit_code, gate.duration_ms),
        (Some(GateReason::Exit), Some(1), 7)
    );
    assert_eq!(gate.first_failing_line.as_deref(), Some("it is wrong"));
}

#[test]
fn the_maker_reads_failures_and_never_an_errors_output() {
    for (grade, is_told) in [(Grade::Pass, false), (Grade::Fail, true), (Grade::Error, false)] {
        let sitting = sitting("only", grade);
        let gates = format!("{:?}", decide(bound(&sitting)).0.gates);
        assert_eq!(gates.contains("it is wrong"), is_told);
        assert_eq!(advice(&sitting).is_some_and(|it| it.contains("it is wrong")), is_told);
    }
}

#[test]
fn advice_puts_off_only_a_verdict_that_would_end_the_run() {
    let advised = |grade| Findings { advice: Some(sitting("only", grade)), ..green() };
    assert_eq!(objection(advised(Grade::Fail)), Some(Reason::Advice));
    assert!(decide(advised(Grade::Fail)).0.detail.unwrap().contains("one more lap"));
    assert_eq!(objection(advised(Grade::Error)), None);
    let mut red = advised(Grade::Fail);
    red.sealed[0].status = GateStatus::Fail;
    assert_eq!(objection(red), Some(Reason::Gate));
}
