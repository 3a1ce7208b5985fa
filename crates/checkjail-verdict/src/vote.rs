//! Judges can veto a pass, and never overrule a gate.

use checkjail_model::{Check, Choice, Reason, Verdict, Vote};

use crate::Pass;

/// Whether a check has got far enough for the judges to be asked: its gates pass, or it has none.
pub fn awaits_votes(check: &Check) -> bool {
    check.verdict == Verdict::Pass
        || (check.reason == Some(Reason::Unverified) && check.gates.is_empty())
}

/// The verdict once `judges` have been asked. `tree` is the hash of the tree after that.
pub fn count_votes(
    check: Check,
    judges: &[&str],
    votes: Vec<Vote>,
    tree: &str,
) -> (Check, Option<Pass>) {
    let first = |choice: Choice| votes.iter().find(|vote| vote.verdict == choice);
    let has_voted = |name: &&str| votes.iter().any(|vote| vote.name == *name);
    let (reason, detail) = if !awaits_votes(&check) || judges.is_empty() {
        return (Check { verdict: check.verdict.max(Verdict::Fail), ..check }, None);
    } else if tree != check.tree {
        (Reason::TreeChanged, "the tree changed while the judges voted".into())
    } else if let Some(vote) = first(Choice::Fail) {
        (Reason::Judge, format!("the judge `{}` voted fail: {}", vote.name, vote.reason))
    } else if let Some(vote) = first(Choice::Error) {
        (
            Reason::JudgeError,
            format!("judge_error: `{}` gave no vote in two tries: {}", vote.name, vote.reason),
        )
    } else if !judges.iter().all(has_voted) {
        (Reason::JudgeError, "judge_error: a judge wasn't asked".into())
    } else {
        let pass = Pass { tree: check.tree.clone() };
        return (
            Check { verdict: Verdict::Pass, reason: None, detail: None, judges: votes, ..check },
            Some(pass),
        );
    };
    (
        Check {
            verdict: Verdict::Fail,
            reason: Some(reason),
            detail: Some(detail),
            judges: votes,
            ..check
        },
        None,
    )
}
