use checkjail_model::{Choice, Evidence, GateStatus, Reason, Vote};

use super::{green, objection};
use crate::{Fault, Findings, decide};

const JUDGES: [&str; 2] = ["first", "second"];

fn voted(findings: Findings, choices: &[Choice]) -> Findings {
    let vote = |(name, choice): (&&str, &Choice)| Vote {
        name: (*name).into(),
        verdict: *choice,
        reason: String::new(),
        scores: Default::default(),
        duration_ms: 0,
        denials: Vec::new(),
    };
    let votes = JUDGES.iter().zip(choices).map(vote).collect();
    Findings { judges: JUDGES.map(Into::into).into(), votes, ..findings }
}

#[test]
fn every_judge_must_vote_pass() {
    let with = |choices: &[Choice]| objection(voted(green(), choices));
    assert_eq!(with(&[Choice::Pass; 2]), None);
    assert_eq!(with(&[Choice::Pass, Choice::Fail]), Some(Reason::Judge));
    assert_eq!(with(&[Choice::Error, Choice::Fail]), Some(Reason::Judge));
    assert_eq!(with(&[Choice::Error, Choice::Pass]), Some(Reason::JudgeError));
    assert_eq!(with(&[Choice::Pass]), Some(Reason::JudgeError));
    let (vetoed, _) = decide(voted(green(), &[Choice::Pass, Choice::Fail]));
    assert!(vetoed.detail.unwrap().contains("`second`") && vetoed.judges.len() == 2);

    let mut with_a_stranger = voted(green(), &[Choice::Pass; 2]);
    with_a_stranger.judges[1] = "third".into();
    assert_eq!(objection(with_a_stranger), Some(Reason::JudgeError));
}

#[test]
fn judges_overrule_nothing_and_decide_alone_only_where_there_is_no_gate() {
    let approved = || voted(green(), &[Choice::Pass; 2]);
    let mut red = approved();
    red.sealed[0].status = GateStatus::Fail;
    assert!(!red.awaits_votes() && green().awaits_votes());
    assert_eq!(objection(red), Some(Reason::Gate));
    let moved = Findings { fault: Some(Fault::TreeChanged(Vec::new())), ..approved() };
    assert_eq!(objection(moved), Some(Reason::TreeChanged));

    let (alone, pass) = decide(voted(Findings::new([], "t".into()), &[Choice::Pass; 2]));
    assert!(pass.is_some() && alone.evidence == Some(Evidence::JudgeOnly));
}
