use checkjail_model::GateKind::{Guard, Holdout, Target};
use checkjail_model::GateStatus::{Fail, Pass, Skipped};
use checkjail_model::{ChangeKind, Gate, Reason, Tamper, Verdict};

use super::{gate, path, result};
use crate::{Fault, Findings, decide};

fn gates() -> [Gate; 3] {
    [gate("tests", Target), gate("lint", Guard), gate("secret", Holdout)]
}

fn all_is_well() -> Findings {
    let sealed = gates()[..2].iter().map(|gate| result(gate, Pass)).collect();
    Findings { sealed, ..Findings::new(&gates(), "tree".into()) }
}

fn spoilt(spoil: impl FnOnce(&mut Findings)) -> (Verdict, Reason) {
    let mut findings = all_is_well();
    spoil(&mut findings);
    let (check, pass) = decide(findings);
    assert!(pass.is_none());
    (check.verdict, check.reason.unwrap())
}

#[test]
fn a_pass_names_its_tree_and_needs_no_holdout() {
    let (check, pass) = decide(all_is_well());
    assert_eq!((check.verdict, check.reason), (Verdict::Pass, None));
    assert_eq!(pass.unwrap().tree(), "tree");
}

#[test]
fn passing_gates_make_up_for_nothing_else() {
    let tamper = Tamper { path: path("tests/a"), change: ChangeKind::Deleted, parts: Vec::new() };
    for (fault, verdict, reason) in [
        (Fault::Tampered(vec![tamper.clone()]), Verdict::Tampered, Reason::Tampered),
        (Fault::Undone(vec![tamper]), Verdict::Fail, Reason::Tampered),
        (Fault::Blocked("why".into(), Vec::new()), Verdict::Fail, Reason::Blocked),
        (Fault::NoChange, Verdict::Fail, Reason::NoChange),
        (Fault::Setup("why".into()), Verdict::Fail, Reason::Setup),
        (Fault::OutwardLinks(vec![path("out")]), Verdict::Fail, Reason::Link),
        (Fault::TreeChanged(vec![path("a")]), Verdict::Fail, Reason::TreeChanged),
    ] {
        assert_eq!(spoilt(|it| it.fault = Some(fault)), (verdict, reason));
    }
}

#[test]
fn each_target_and_guard_must_have_passed_by_its_own_name() {
    let failed = (Verdict::Fail, Reason::Gate);
    assert_eq!(spoilt(|it| it.sealed[0].status = Fail), failed);
    assert_eq!(spoilt(|it| it.sealed[1].status = Skipped), failed);
    assert_eq!(spoilt(|it| it.sealed.truncate(1)), failed);
    assert_eq!(spoilt(|it| it.sealed[1].name = "tests".into()), failed);
    assert_eq!(spoilt(|it| it.sealed[1].name = "other".into()), failed);
    assert_eq!(spoilt(|it| it.sealed.push(result(&gates()[0], Fail))), failed);
}

#[test]
fn with_no_gate_there_is_no_pass() {
    let (check, pass) = decide(Findings::new(&gates()[2..], "tree".into()));
    assert!(pass.is_none());
    assert_eq!((check.verdict, check.reason), (Verdict::Fail, Some(Reason::Unverified)));
}

#[test]
fn an_unchecked_tree_fails_and_names_no_holdout() {
    let (check, _) = decide(Findings::new(&gates(), "tree".into()));
    assert_eq!(check.verdict, Verdict::Fail);
    assert_eq!(check.gates, gates()[..2].iter().map(|it| result(it, Skipped)).collect::<Vec<_>>());
}
