//! What each arm scored on one task, and the tasks that were left out.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{Arm, tidy};
use crate::Row;

#[derive(Serialize)]
pub(crate) struct Task {
    pub(crate) name: String,
    /// The mean of each arm's runs, by the arm's name.
    pub(crate) scores: BTreeMap<String, Option<f64>>,
}

impl Task {
    /// `place` is the task's among all tasks.
    pub(super) fn of(name: &str, place: usize, arms: &[Arm]) -> Self {
        let score = |arm: &Arm| (arm.name.clone(), arm.scores.get(&place).copied().map(tidy));
        Self { name: name.into(), scores: arms.iter().map(score).collect() }
    }
}

/// A task that failed its pre-flight.
#[derive(Serialize)]
pub(crate) struct LeftOut {
    pub(crate) task: String,
    pub(crate) reason: String,
}

impl LeftOut {
    /// A task that has a result from another shard or an earlier day is in, and lacks runs.
    pub(super) fn among(rows: &[Row]) -> Vec<Self> {
        let finished = rows.iter().filter(|row| row.is_finished());
        let with_results: BTreeSet<&str> = finished.map(|row| row.key.task.as_str()).collect();
        let rows =
            rows.iter().filter(|it| it.is_left_out() && !with_results.contains(&*it.key.task));
        let reasons: BTreeMap<&String, &Option<String>> =
            rows.map(|row| (&row.key.task, &row.detail)).collect();
        let left_out = |(task, reason): (&String, &Option<String>)| Self {
            task: task.clone(),
            reason: reason.clone().unwrap_or_default(),
        };
        reasons.into_iter().map(left_out).collect()
    }
}
