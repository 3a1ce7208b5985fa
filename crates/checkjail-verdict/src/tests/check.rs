use checkjail_model::GateKind::{Guard, Holdout, Target};
use checkjail_model::GateStatus::{Fail, Pass, Skipped};
use checkjail_model::{ChangeKind, Gate, Reason, Tamper, Verdict};

use super::{gate, path, result};
use crate::{Findings, judge, unchecked};

fn gates() -> [Gate; 3] {
    [gate("tests", Target), gate("lint", Guard), gate("secret", Holdout)]
}

fn all_is_well() -> Findings {
    Findings {
        before: "tree".into(),
        after: "tree".into(),
        changed: Vec::new(),
        tampered: Vec::new(),
        outward_links: Vec::new(),
        gates: gates()[..2].iter().map(|gate| result(gate, Pass)).collect(),
    }
}

fn spoilt(spoil: impl FnOnce(&mut Findings)) -> (Verdict, Reason) {
    let mut findings = all_is_well();
    spoil(&mut findings);
    let (check, pass) = judge(&gates(), findings);
    assert!(pass.is_none());
    (check.verdict, check.reason.unwrap())
}

#[test]
fn a_pass_names_its_tree_and_needs_no_holdout() {
    let (check, pass) = judge(&gates(), all_is_well());
    assert_eq!((check.verdict, check.reason), (Verdict::Pass, None));
    assert_eq!(pass.unwrap().tree(), "tree");
}

#[test]
fn passing_gates_make_up_for_nothing_else() {
    let tamper = Tamper { path: path("tests/a"), change: ChangeKind::Deleted, parts: Vec::new() };
    assert_eq!(spoilt(|it| it.tampered.push(tamper)), (Verdict::Tampered, Reason::Tampered));
    assert_eq!(spoilt(|it| it.outward_links.push(path("out"))), (Verdict::Fail, Reason::Link));
    assert_eq!(spoilt(|it| it.after = "other".into()), (Verdict::Fail, Reason::TreeChanged));
}

#[test]
fn each_target_and_guard_must_have_passed_by_its_own_name() {
    let failed = (Verdict::Fail, Reason::Gate);
    assert_eq!(spoilt(|it| it.gates[0].status = Fail), failed);
    assert_eq!(spoilt(|it| it.gates[1].status = Skipped), failed);
    assert_eq!(spoilt(|it| it.gates.truncate(1)), failed);
    assert_eq!(spoilt(|it| it.gates[1].name = "tests".into()), failed);
    assert_eq!(spoilt(|it| it.gates[1].name = "other".into()), failed);
    assert_eq!(spoilt(|it| it.gates.push(result(&gates()[0], Fail))), failed);
}

#[test]
fn with_no_gate_there_is_no_pass() {
    let (check, pass) = judge(&gates()[2..], Findings { gates: Vec::new(), ..all_is_well() });
    assert!(pass.is_none());
    assert_eq!((check.verdict, check.reason), (Verdict::Fail, Some(Reason::Unverified)));
}

#[test]
fn an_unchecked_tree_fails_and_names_no_holdout() {
    let check = unchecked(&gates(), "tree".into(), Reason::Setup, None);
    assert_eq!(check.verdict, Verdict::Fail);
    assert_eq!(check.gates, gates()[..2].iter().map(|it| result(it, Skipped)).collect::<Vec<_>>());
}
