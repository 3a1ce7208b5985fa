use checkjail_model::{Broken, ChangeKind, Draft, Drafted, GateStatus, Reason, Verdict};

use super::{green, objection, path, run_of};
use crate::{Findings, broken_by_change, decide};

/// Both suites pass, and the one draft only adds tests.
fn additive() -> Findings {
    let draft = Draft { path: path("tests/a.py"), change: ChangeKind::Modified, objection: None };
    let drafts = Drafted {
        tree: "drafted".into(),
        files: vec![draft],
        gates: green().sealed,
        ..Drafted::default()
    };
    Findings { drafts: Some(drafts), ..green() }
}

fn with(change: impl FnOnce(&mut Findings, &mut Drafted)) -> Findings {
    let mut findings = additive();
    let mut drafts = findings.drafts.take().unwrap();
    change(&mut findings, &mut drafts);
    Findings { drafts: Some(drafts), ..findings }
}

fn broken(tests: &[&str]) -> Broken {
    Broken { gate: "tests".into(), tests: tests.iter().map(|it| it.to_string()).collect() }
}

#[track_caller]
fn review(findings: Findings) -> String {
    let (check, pass) = decide(findings);
    assert!(pass.is_none() && check.verdict == Verdict::Review, "{check:?}");
    check.detail.unwrap()
}

#[test]
fn drafts_that_only_add_tests_pass_as_the_drafted_tree() {
    assert_eq!(decide(additive()).1.unwrap().tree(), "drafted");
}

#[test]
fn any_other_draft_goes_to_a_person() {
    let changed = with(|_, drafts| drafts.files[0].objection = Some("changes test_a".into()));
    assert!(review(changed).contains("tests/a.py (changes test_a)"));
    let lost = with(|it, _| it.lost_tests = Some("1 known test vanished: a".into()));
    assert!(review(lost).contains("vanished: a"));
    let breaking = with(|it, drafts| {
        it.sealed[0].status = GateStatus::Fail;
        drafts.broken.push(broken(&["a", "b"]));
    });
    assert!(review(breaking).contains("breaks 2 sealed tests: a, b"));
}

#[test]
fn drafts_make_up_for_no_other_failure() {
    let fails = |findings| assert_eq!(objection(findings), Some(Reason::Gate));
    fails(with(|it, _| it.sealed[0].status = GateStatus::Fail));
    fails(with(|_, drafts| drafts.gates[0].status = GateStatus::Fail));
    fails(with(|_, drafts| drafts.gates.clear()));
    fails(with(|it, drafts| {
        (it.sealed[0].status, drafts.gates[0].status) = (GateStatus::Fail, GateStatus::Fail);
        drafts.broken.push(broken(&[]));
    }));
}

#[test]
fn a_change_may_break_what_was_green_and_never_move_a_target() {
    let after = |before, now| broken_by_change(&run_of(now), Some(&run_of(before)), &[]);
    assert_eq!(after("+a@0 -b@0", "-a@0 +b@0"), Some(broken(&["a"])));
    for now in ["+a@0 -b@0", "-a@0 -b@0", "-a@0 ~b@0", "-a@0", ""] {
        assert_eq!(after("+a@0 -b@0", now), None, "{now}");
    }
    assert_eq!(after("+a@0", ""), Some(broken(&[])), "it can't build, after a green baseline");
    assert_eq!(after("", "-a@0"), None);
}

#[test]
fn what_an_earlier_task_broke_is_no_target_of_the_next() {
    let after =
        |excused| broken_by_change(&run_of("-a@0 +b@0"), Some(&run_of("-a@0 -b@0")), &[excused]);
    assert_eq!(after(broken(&["a"])), Some(broken(&["a"])));
    assert_eq!(after(broken(&["other"])), None);
}
