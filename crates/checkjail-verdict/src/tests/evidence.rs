use checkjail_model::{Denial, EditMode, Evidence, Exit, Op, Reason, Role, Turn};

use super::{green, objection, run_of};
use crate::{
    Age, Bar, Findings, Grounds, Known, Proof, Standard, Vocabulary, decide, is_finished, still_red,
};

fn held_to(bar: Bar, edits: EditMode, grounds: Grounds) -> Findings {
    Findings {
        standard: Standard { may_try_again: true, bar, edits, is_turn_finished: true },
        grounds,
        ..green()
    }
}

#[test]
fn passing_gates_need_evidence_unless_the_user_says_otherwise() {
    let with_none = |bar, edits| objection(held_to(bar, edits, Grounds::default()));
    assert_eq!(with_none(Bar::None, EditMode::Draft), None);
    assert_eq!(with_none(Bar::ForPass, EditMode::Draft), Some(Reason::Unproven));
    assert_eq!(with_none(Bar::ForPass, EditMode::Refuse), Some(Reason::Unverified));
    let evidence = |bar, grounds| decide(held_to(bar, EditMode::Draft, grounds)).0.evidence;
    let turned = Grounds { has_turned_green: true, ..Grounds::default() };
    let own = Grounds { own_tests: vec!["a".into()], ..Grounds::default() };
    assert_eq!(evidence(Bar::ForPass, turned), Some(Evidence::RedToGreen));
    assert_eq!(evidence(Bar::ForPass, own), Some(Evidence::OwnTests));
    assert_eq!(evidence(Bar::None, Grounds::default()), Some(Evidence::GuardsOnly));
}

#[test]
fn an_unfinished_turn_passes_only_on_evidence() {
    let mut findings = green();
    findings.standard.is_turn_finished = false;
    assert_eq!(objection(findings.clone()), Some(Reason::Unfinished));
    findings.grounds.has_turned_green = true;
    assert_eq!(objection(findings), None);
}

#[test]
fn a_turn_is_finished_if_it_exits_0_with_no_edit_refused() {
    let turn = |code| Turn::blank(Role::Maker, Some(Exit::Code(code)), 0);
    let refused = |op, path: &str| {
        let denials = vec![Denial { op, path: path.into(), to: None, exe: "sh".into() }];
        is_finished(&Turn { denials, ..turn(0) })
    };
    assert!(is_finished(&turn(0)) && !is_finished(&turn(1)) && !refused(Op::Write, "tests/a"));
    assert!(refused(Op::Read, "secret") && refused(Op::Write, "/etc/a"));
    assert!(refused(Op::Write, ".git/index.lock"));
}

#[test]
fn a_test_that_flips_on_the_baseline_is_flaky() {
    let again = |report| still_red(&run_of("-a@0 -b@0").result, &run_of(report));
    assert_eq!(again("-a@0 -b@0"), (true, vec![]));
    assert_eq!(again("+a@0 -b@0"), (true, vec!["a".into()]));
    assert_eq!(again("+a@0 +b@0 -c@0"), (false, vec!["a".into(), "b".into()]));
}

#[test]
fn a_test_of_the_makers_is_proof_if_it_fails_or_cannot_load_on_the_old_code() {
    let (mut known, now) = (Known::default(), run_of("+old@0 +new@0"));
    let gate = &green().gates[0];
    known.learn(gate, &run_of("+old@0").observed.unwrap(), Age::BeforeMaker, &Vocabulary::default);
    let proof = Proof { now: &now, known: &known, is_drafted: &|_| true, is_new: &|_| false };
    assert_eq!(proof.failing_in(&run_of("+old@0 -new@0")), ["new"]);
    assert_eq!(proof.failing_in(&run_of("-FILE@0")), ["new"]);
    for old in ["+old@0 +new@0", "+old@0 ~new@0", "+old@0"] {
        assert_eq!(proof.failing_in(&run_of(old)), [""; 0], "{old}");
    }
    let steady = |old, new| proof.confirm(vec!["new".into()], &run_of(old), &run_of(new)).0.len();
    assert_eq!(
        [steady("-new@0", "+new@0"), steady("+new@0", "+new@0"), steady("-new@0", "-new@0")],
        [1, 0, 0]
    );
}
