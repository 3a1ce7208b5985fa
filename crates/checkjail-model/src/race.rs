//! A race: several makers on one task, each in a copy of the workspace.

use serde::{Deserialize, Serialize};

use crate::{Cost, DiffSize, Evidence, Holdout, Outcome};

/// The id of the run that is this attempt of a race.
pub fn attempt_id(race: &str, n: u32) -> String {
    format!("{race}.{n}")
}

/// The race that a run belongs to, if it is an attempt.
pub fn race_of(run: &str) -> Option<&str> {
    Some(run.rsplit_once('.')?.0)
}

/// Where one attempt stands.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    /// Counts from 1.
    pub n: u32,
    /// The id of its own journal.
    pub run: String,
    /// Its agent and model, or its program.
    pub maker: String,
    /// Absent until it has ended.
    pub outcome: Option<Outcome>,
    /// Why, in a sentence.
    pub detail: Option<String>,
    /// What its pass rests on.
    pub evidence: Option<Evidence>,
    /// What the holdout gates said.
    pub holdout: Option<Holdout>,
    /// How many laps it had.
    pub laps: u32,
    /// What it cost.
    pub cost: Cost,
    /// How much it changed.
    pub diff: DiffSize,
    /// How long the race had run when this was recorded.
    pub after_ms: u64,
}

impl Attempt {
    /// Whether it passed, and no holdout gate disagreed.
    pub fn is_clean_pass(&self) -> bool {
        self.outcome == Some(Outcome::Passed) && self.holdout != Some(Holdout::Unconfirmed)
    }
}

/// How one attempt's code did on the tests that one attempt added.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CrossCheck {
    /// The attempt whose code ran.
    pub code: u32,
    /// The attempt whose tests ran.
    pub tests: u32,
    /// How many tests that one added. 0 if the gates' reports don't say.
    pub added: usize,
    /// Those of them that didn't pass or, where `added` is 0, the gates that didn't.
    pub failed: Vec<String>,
}

impl CrossCheck {
    /// Such as `2/3`, or a word where the tests can't be counted.
    pub fn score(&self) -> String {
        match self.added {
            0 if self.failed.is_empty() => "pass".into(),
            0 => "fail".into(),
            added => format!("{}/{added}", added.saturating_sub(self.failed.len())),
        }
    }
}
