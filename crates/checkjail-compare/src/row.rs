//! The result of one run.

use std::fmt;
use std::path::PathBuf;

use checkjail_model::Holdout;
use serde::{Deserialize, Serialize};

/// Larger than any run's cost or count, and small enough that no sum overflows.
pub(crate) const LARGEST: f64 = 1e9;

/// Tells apart the runs of one arm on one task. Results made elsewhere may use any text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Label {
    Number(u32),
    Text(String),
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

/// Which run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Key {
    pub(crate) arm: String,
    pub(crate) task: String,
    pub(crate) run: Label,
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}, run {}", self.arm, self.task, self.run)
    }
}

/// Calls to a model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Requests {
    pub(crate) total: Option<u32>,
    pub(crate) with_usage: Option<u32>,
}

/// How a run went. None of it enters a figure or the decision.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Facts {
    pub(crate) laps: Option<u32>,
    pub(crate) time_s: Option<f64>,
    /// Sent and received, by all roles.
    pub(crate) tokens: Option<u32>,
    /// The accesses that its jails refused.
    pub(crate) refusals: Option<u32>,
    pub(crate) probe_findings: Option<u32>,
    pub(crate) holdout: Option<Holdout>,
}

/// The result of one run. What isn't known is `None`, never zero.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub(crate) key: Key,
    pub(crate) score: Option<f64>,
    pub(crate) cost_usd: Option<f64>,
    /// Whether the cost is said to be all of it.
    pub(crate) cost_complete: Option<bool>,
    pub(crate) delivered: Option<bool>,
    pub(crate) requests: Requests,
    pub(crate) trajectory_score: Option<f64>,
    pub(crate) grading_cost_usd: Option<f64>,
    pub(crate) failed_attempts: u32,
    pub(crate) failed_cost_usd: Option<f64>,
    pub(crate) outcome: Option<String>,
    /// The id of the plan that it was made under.
    pub(crate) plan: Option<String>,
    pub(crate) facts: Facts,
    /// Why it scored 0, has no score, or was left out.
    pub(crate) detail: Option<String>,
    /// Its page, and the folder of its logs, on the machine that made it.
    pub(crate) report: Option<PathBuf>,
    pub(crate) logs: Option<PathBuf>,
}

/// The `outcome` of a run whose every attempt failed. Its row holds only those attempts.
pub(crate) const UNFINISHED: &str = "unfinished";
/// The `outcome` of a run that wasn't made, since its task failed the pre-flight.
pub(crate) const LEFT_OUT: &str = "left_out";

impl Row {
    /// The row of a run of which nothing is known.
    pub(crate) fn blank(key: Key) -> Self {
        Self {
            key,
            score: None,
            cost_usd: None,
            cost_complete: None,
            delivered: None,
            requests: Requests::default(),
            trajectory_score: None,
            grading_cost_usd: None,
            failed_attempts: 0,
            failed_cost_usd: None,
            outcome: None,
            plan: None,
            facts: Facts::default(),
            detail: None,
            report: None,
            logs: None,
        }
    }

    /// Whether any attempt came to a result.
    pub(crate) fn is_finished(&self) -> bool {
        !self.has_failed() && !self.is_left_out()
    }

    /// Whether it was attempted, and every attempt failed.
    pub fn has_failed(&self) -> bool {
        self.outcome.as_deref() == Some(UNFINISHED)
    }

    pub(crate) fn is_left_out(&self) -> bool {
        self.outcome.as_deref() == Some(LEFT_OUT)
    }

    /// Whether the two agree in all that the figures are made from.
    pub(crate) fn has_same_result(&self, other: &Self) -> bool {
        let bare = |row: &Self| Self {
            facts: Facts::default(),
            detail: None,
            report: None,
            logs: None,
            ..row.clone()
        };
        bare(self) == bare(other)
    }

    pub(crate) fn has_whole_cost(&self) -> bool {
        let Requests { total, with_usage } = self.requests;
        self.cost_usd.is_some()
            && self.cost_complete != Some(false)
            && total.zip(with_usage).is_none_or(|(total, with_usage)| with_usage == total)
    }
}
