//! What one arm's runs come to.

use std::collections::BTreeMap;

use checkjail_model::Cost;
use serde::Serialize;

use super::{mean, tidy};
use crate::Row;

#[derive(Serialize)]
pub(crate) struct Arm {
    pub(crate) name: String,
    pub(crate) score: Option<f64>,
    /// Of one run.
    pub(crate) cost: Cost,
    pub(crate) fidelity: Option<f64>,
    pub(crate) delivered: usize,
    /// The runs that say whether they delivered.
    pub(crate) deliveries_planned: usize,
    pub(crate) tasks: usize,
    pub(crate) runs: usize,
    pub(crate) missing_scores: usize,
    pub(crate) requests: Option<Requests>,
    pub(crate) trajectory_score: Option<f64>,
    pub(crate) missing_trajectory_scores: usize,
    /// Of all runs, and in no other figure.
    pub(crate) grading_cost: Cost,
    pub(crate) failed_attempts: u64,
    /// Of all those attempts, and in no other figure.
    pub(crate) failed_cost_usd: Option<f64>,
    #[serde(skip)]
    pub(super) scores: ByTask,
    #[serde(skip)]
    pub(super) costs: ByTask,
}

/// The mean on each task that has one, by the task's place among all tasks.
pub(super) type ByTask = BTreeMap<usize, f64>;

#[derive(Serialize)]
pub(crate) struct Requests {
    pub(crate) per_run: f64,
    pub(crate) total: u64,
    pub(crate) with_usage: Option<u64>,
}

impl Arm {
    /// `rows` and `tasks` are in order, so that every sum is made in one order.
    pub(super) fn of(name: &str, rows: &[Row], tasks: &[&str]) -> Self {
        let own = || rows.iter().filter(|row| row.key.arm == name);
        let runs: Vec<&Row> = own().filter(|row| row.is_finished()).collect();
        let by_task = |value: fn(&Row) -> Option<f64>| -> ByTask {
            let of_task = |runs: &[&Row]| {
                let task = tasks.binary_search(&runs[0].key.task.as_str()).ok()?;
                Some((task, mean(runs.iter().filter_map(|row| value(row)))?))
            };
            runs.chunk_by(|a, b| a.key.task == b.key.task).filter_map(of_task).collect()
        };
        let overall = |means: &ByTask| mean(means.values().copied()).map(tidy);
        let scores = by_task(|row| row.score);
        // A run of unknown cost adds nothing, which is what makes the mean a lower bound.
        let mut costs = by_task(|row| row.cost_usd.or(Some(0.0)));
        let tasks = costs.len();
        if runs.iter().all(|row| row.cost_usd.is_none()) {
            costs.clear();
        }
        let deliveries: Vec<bool> = runs.iter().filter_map(|row| row.delivered).collect();
        let grading: Cost = runs.iter().map(|row| row.grading_cost_usd).collect();
        let requests = Requests::of(&runs);
        let lacks_usage =
            requests.as_ref().is_some_and(|it| it.with_usage.is_some_and(|n| n < it.total));
        let has_trajectories = rows.iter().any(|row| row.trajectory_score.is_some());
        let lacks_trajectory =
            runs.iter().filter(|row| has_trajectories && row.trajectory_score.is_none());
        Self {
            name: name.into(),
            score: overall(&scores),
            cost: Cost {
                usd: overall(&costs),
                complete: !runs.is_empty()
                    && !lacks_usage
                    && runs.iter().all(|row| row.has_whole_cost()),
            },
            fidelity: mean(deliveries.iter().map(|delivered| f64::from(*delivered))).map(tidy),
            delivered: deliveries.iter().filter(|delivered| **delivered).count(),
            deliveries_planned: deliveries.len(),
            tasks,
            runs: runs.len(),
            missing_scores: runs.iter().filter(|row| row.score.is_none()).count(),
            requests,
            missing_trajectory_scores: lacks_trajectory.count(),
            trajectory_score: overall(&by_task(|row| row.trajectory_score)),
            grading_cost: Cost { usd: grading.usd.map(tidy), ..grading },
            failed_attempts: own().map(|row| u64::from(row.failed_attempts)).sum(),
            failed_cost_usd: own().map(|row| row.failed_cost_usd).collect::<Cost>().usd.map(tidy),
            scores,
            costs,
        }
    }
}

impl Requests {
    fn of(runs: &[&Row]) -> Option<Self> {
        let totals = || runs.iter().filter_map(|row| row.requests.total);
        let with_usage =
            runs.iter().filter_map(|row| row.requests.total.and(row.requests.with_usage));
        Some(Self {
            per_run: tidy(mean(totals().map(f64::from))?),
            total: totals().map(u64::from).sum(),
            with_usage: with_usage.map(u64::from).reduce(|sum, count| sum + count),
        })
    }
}
