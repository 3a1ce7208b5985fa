use checkjail_model::GateKind::Target;
use checkjail_model::{
    Check, Delivery, Exam, ExamCheck, GateReason, GateStatus, Grade, Graded, Occasion, Sitting,
    Verdict,
};

use super::{check_of, path};
use crate::{Pass, bind, defer};

fn green() -> Check {
    check_of("t", &[(Target, GateStatus::Pass)])
}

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

fn bound(sitting: &Sitting) -> (Check, Option<Pass>) {
    bind(green(), &exam(), sitting, "t")
}

#[test]
fn passing_gates_fail_unless_each_binding_check_passes_by_its_own_name() {
    let (check, pass) = bound(&sitting("only", Grade::Pass));
    assert!(pass.is_some() && check.detail.is_none());
    for sitting in [sitting("only", Grade::Fail), sitting("other", Grade::Pass)] {
        let (check, pass) = bound(&sitting);
        assert!(pass.is_none() && check.verdict == Verdict::Fail);
    }
}

#[test]
fn a_binding_check_is_reported_like_a_gate() {
    let mut failed = sitting("only", Grade::Fail);
    failed.results[0].wrote.push(path("left"));
    let gate = bound(&failed).0.gates.remove(1);
    assert!(gate.examiner && gate.wrote == [path("left")]);
    assert_eq!(
        (gate.reason, gate.exit_code, gate.duration_ms),
        (Some(GateReason::Exit), Some(1), 7)
    );
    assert_eq!(gate.first_failing_line.as_deref(), Some("it is wrong"));
}

#[test]
fn a_pass_that_advice_puts_off_is_no_pass() {
    let deferred = defer(green(), &sitting("only", Grade::Fail)).unwrap();
    assert_eq!(deferred.verdict, Verdict::Fail);
    assert!(deferred.detail.unwrap().contains("one more lap"));
}
