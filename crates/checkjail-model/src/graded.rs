//! Judges' votes, the results of tasks, and the scores of `improve`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Denial, Kept, OsText, Outcome, RelPath};

words! {
    /// What came of asking a judge.
    Choice {
        /// It has no objection.
        Pass = "pass",
        /// It vetoes.
        Fail = "fail",
        /// It gave no vote that can be trusted, twice.
        Error = "error",
    }
}

/// One judge's vote on one tree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Vote {
    /// The judge's name.
    pub name: String,
    /// The vote.
    pub verdict: Choice,
    /// Its reason, or what was wrong with its answer.
    pub reason: String,
    /// From 0 to 10, by criterion, if it gave any.
    pub scores: BTreeMap<String, f64>,
    /// How long it took, a second try included.
    pub duration_ms: u64,
    /// What its jail refused it.
    pub denials: Vec<Denial>,
}

/// How one of several tasks ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskResult {
    /// Its name.
    pub name: String,
    /// How it ended.
    pub outcome: Outcome,
    /// Why, if it didn't pass.
    pub detail: Option<String>,
    /// How many laps it had.
    pub laps: u32,
    /// What `--keep-going` took out of the tree.
    pub kept: Vec<Kept>,
}

/// What a scorer said of one scenario.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scored {
    /// The scenario.
    pub scenario: RelPath,
    /// From 0 to 10, by criterion.
    pub scores: BTreeMap<String, f64>,
    /// What the scorer's jail refused it. A low score is often a missing permission.
    pub denials: Vec<Denial>,
}

/// One scored state of the work. The baseline is number 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Iteration {
    /// Its number.
    pub n: u32,
    /// Its commit.
    pub commit: String,
    /// Ten times the mean of all scores.
    pub score: f64,
    /// Each primary scenario.
    pub scenarios: Vec<Scored>,
    /// Whether it scored below the best, twice, and was reverted.
    pub reverted: bool,
    /// The criteria that fell although the score rose.
    pub fell: Vec<String>,
}

impl Iteration {
    /// The mean of each criterion over the scenarios.
    pub fn means(&self) -> BTreeMap<&str, f64> {
        let mut sums: BTreeMap<&str, f64> = BTreeMap::new();
        for (criterion, score) in self.scenarios.iter().flat_map(|scored| &scored.scores) {
            *sums.entry(criterion).or_default() += score;
        }
        sums.values_mut().for_each(|sum| *sum /= self.scenarios.len() as f64);
        sums
    }
}

/// A new text for one file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proposal {
    /// The criterion that it is to raise.
    pub criterion: String,
    /// The file.
    pub path: RelPath,
    /// Its whole new text.
    pub content: String,
    /// The proposer's reason.
    pub why: String,
    /// Against the file as it is.
    pub diff: String,
}

/// A proposal that can't be applied.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Refusal {
    /// The path as the proposer spelled it.
    pub path: OsText,
    /// Why not.
    pub reason: String,
}

/// Where `improve` stands.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Improvement {
    /// Every iteration so far.
    pub iterations: Vec<Iteration>,
    /// Those that await a person.
    pub proposals: Vec<Proposal>,
    /// Those of the latest set that can't be applied.
    pub refused: Vec<Refusal>,
    /// The holdout scenarios, once the loop has ended.
    pub holdouts: Vec<Scored>,
}

impl Improvement {
    /// The iteration that the tree stands at, which is the best so far.
    pub fn best(&self) -> Option<&Iteration> {
        self.iterations.iter().rfind(|iteration| !iteration.reverted)
    }

    /// Each criterion's mean, by iteration.
    pub fn by_criterion(&self) -> BTreeMap<&str, Vec<f64>> {
        let mut rows: BTreeMap<&str, Vec<f64>> = BTreeMap::new();
        self.iterations
            .iter()
            .flat_map(Iteration::means)
            .for_each(|(criterion, mean)| rows.entry(criterion).or_default().push(mean));
        rows
    }
}
