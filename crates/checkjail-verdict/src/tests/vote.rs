use checkjail_model::GateKind::Target;
use checkjail_model::{Check, Choice, GateStatus, Reason, Verdict, Vote};

use super::{check_of, failure};
use crate::count_votes;

const JUDGES: [&str; 2] = ["first", "second"];

/// Why there is no pass, if there is none.
fn counted(
    check: Check,
    judges: &[&str],
    choices: &[Choice],
    tree: &str,
) -> Option<Option<Reason>> {
    let vote = |(name, choice): (&&str, &Choice)| Vote {
        name: (*name).into(),
        verdict: *choice,
        reason: String::new(),
        scores: Default::default(),
        duration_ms: 0,
        denials: Vec::new(),
    };
    let votes: Vec<Vote> = JUDGES.iter().zip(choices).map(vote).collect();
    let (check, pass) = count_votes(check, judges, votes, tree);
    assert_eq!(check.verdict == Verdict::Pass, pass.is_some());
    assert!(pass.is_none() || (check.reason.is_none() && check.detail.is_none()));
    assert!(pass.is_none() || check.judges.len() == judges.len());
    if check.reason == Some(Reason::Judge) && !check.gates.is_empty() {
        assert!(check.detail.unwrap().contains("`second`") && check.judges.len() == 2);
    }
    pass.is_none().then_some(check.reason)
}

fn green() -> Check {
    check_of("t", &[(Target, GateStatus::Pass)])
}

#[test]
fn every_judge_must_vote_pass_on_the_tree_that_was_checked() {
    let with = |choices: &[Choice], tree| counted(green(), &JUDGES, choices, tree);
    assert_eq!(with(&[Choice::Pass; 2], "t"), None);
    assert_eq!(with(&[Choice::Pass; 2], "other"), Some(Some(Reason::TreeChanged)));
    assert_eq!(with(&[Choice::Pass, Choice::Fail], "t"), Some(Some(Reason::Judge)));
    assert_eq!(with(&[Choice::Error, Choice::Fail], "t"), Some(Some(Reason::Judge)));
    assert_eq!(with(&[Choice::Error, Choice::Pass], "t"), Some(Some(Reason::JudgeError)));
    assert_eq!(with(&[Choice::Pass], "t"), Some(Some(Reason::JudgeError)));
    let with_a_stranger = counted(green(), &["first", "third"], &[Choice::Pass; 2], "t");
    assert_eq!(with_a_stranger, Some(Some(Reason::JudgeError)));
}

#[test]
fn judges_overrule_nothing_and_decide_alone_only_where_there_is_no_gate() {
    let despite = |check| counted(check, &JUDGES, &[Choice::Pass; 2], "t");
    for reason in Reason::ALL.iter().copied() {
        let expected = (reason != Reason::Unverified).then_some(Some(reason));
        assert_eq!(despite(failure("t", reason)), expected);
    }
    assert!(despite(Check { gates: green().gates, ..failure("t", Reason::Unverified) }).is_some());
    assert!(counted(failure("t", Reason::Unverified), &[], &[], "t").is_some());
    assert!(counted(green(), &[], &[], "t").is_some());
}
