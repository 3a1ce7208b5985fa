//! How a run ended and what that rests on, in a reviewer's words.

use crate::journal::{Integrity, Summary};
use checkjail_model::{Ending, Evidence, Exit, Holdout, Outcome, Verdict};

pub(crate) struct Headline {
    pub(crate) title: String,
    /// `pass`, `fail` or `open`, as the stylesheet has them.
    pub(crate) tone: &'static str,
    pub(crate) grounds: Vec<String>,
}

impl Headline {
    pub(crate) fn of(summary: &Summary, integrity: &Integrity) -> Self {
        let because = |title: &str, tone, ground: String| Self {
            title: title.into(),
            tone,
            grounds: vec![ground],
        };
        match (integrity, &summary.ending) {
            (Integrity::Broken(why), _) => {
                because("Not to be trusted", "fail", format!("The journal is broken: {why}."))
            }
            (_, Some(ending)) => Self::ended(summary, ending),
            (Integrity::Live(_), None) => {
                because("Still running", "open", "This page shows the journal so far.".into())
            }
            (_, None) => {
                because("Cut off", "open", "checkjail was killed before it had an outcome.".into())
            }
        }
    }

    fn ended(summary: &Summary, ending: &Ending) -> Self {
        let exit = summary.turn.as_ref().and_then(|turn| turn.exit);
        let (title, tone) = match (ending.outcome, &summary.check, exit) {
            (Some(outcome), ..) => (outcome.word().replace('_', " "), outcome_tone(outcome)),
            (None, Some(check), _) => (format!("Check: {}", check.verdict), tone(&check.verdict)),
            (None, None, Some(Exit::Code(0))) => ("The command exited 0".into(), "open"),
            (None, None, Some(exit)) => (format!("The command {exit}"), "fail"),
            (None, None, None) => (format!("Ended with status {}", ending.status), "open"),
        };
        let evidence = ending.evidence.map(|evidence| match evidence {
            Evidence::OwnTests => "Tests that the maker wrote fail on the old code and pass now.",
            Evidence::RedToGreen => {
                "A target failed before the maker ran and passes now, with the seal intact."
            }
            Evidence::JudgeOnly => "No gate ran, so this pass rests on the judges' word alone.",
Evidence::GuardsOnly => {
                "No gate was seen to fail, so this shows that nothing broke, not that the task was done."
            }
        });
        let holdout = ending.holdout.map(|holdout| match holdout {
            Holdout::Confirmed => "The holdout gates, which the maker never saw, confirm it.",
            Holdout::Unconfirmed => "A holdout gate failed: the pass is unconfirmed.",
        });
        let is_weak = ending.evidence.is_some_and(|evidence| evidence != Evidence::RedToGreen)
            || ending.holdout == Some(Holdout::Unconfirmed);
        let grounds = [ending.detail.as_deref(), evidence, holdout].into_iter().flatten();
        Self {
            title,
            tone: if is_weak { "open" } else { tone },
            grounds: grounds.map(String::from).collect(),
        }
    }
}

fn outcome_tone(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Passed | Outcome::Converged => "pass",
        Outcome::Halted | Outcome::Tampered | Outcome::Refused | Outcome::Error => "fail",
        Outcome::Unverified
        | Outcome::Escalated
        | Outcome::Review
        | Outcome::Blocked
        | Outcome::Interrupted
        | Outcome::AwaitingAck
        | Outcome::DryRun => "open",
    }
}

pub(crate) fn tone(verdict: &Verdict) -> &'static str {
    match verdict {
        Verdict::Pass => "pass",
        Verdict::Fail | Verdict::Tampered => "fail",
        Verdict::Review => "open",
    }
}
