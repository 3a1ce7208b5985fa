//! A clause of the rule, held against the figures.

use serde::Serialize;

use super::{Arm, Bound, Pair};
use crate::rule::{Clause, Decision, Measure};

#[derive(Serialize)]
pub(crate) struct Finding {
    /// The list that the clause is in.
    pub(crate) rule: Decision,
    pub(crate) clause: String,
    pub(crate) value: Option<f64>,
    pub(crate) bound: Bound,
    pub(crate) holds: Option<bool>,
    /// Whether the dollars that weren't recorded could turn the answer.
    pub(crate) recorded_dollars_only: bool,
    /// Whether a value within the 95% interval would.
    pub(crate) interval_spans_limit: bool,
}

impl Finding {
    pub(super) fn of(rule: Decision, clause: &Clause, arms: &[Arm], pairs: &[Pair]) -> Self {
        let arm = |name: &str| arms.iter().find(|arm| arm.name == name);
        let pair = |a: &str, b: &str| pairs.iter().find(|pair| pair.a == a && pair.b == b);
        let figure = match &clause.measure {
            Measure::Score(a) => arm(a).map(|arm| (arm.score, None, Bound::Exact)),
            Measure::Fidelity(a) => arm(a).map(|arm| (arm.fidelity, None, Bound::Exact)),
            Measure::Cost(a) => arm(a).map(|Arm { cost, .. }| {
                (cost.usd, None, if cost.complete { Bound::Exact } else { Bound::AtLeast })
            }),
            Measure::ScoreMinus(a, b) => {
                pair(a, b).map(|it| (it.score_diff, it.score_ci, Bound::Exact))
            }
            Measure::CostOver(a, b) => {
                pair(a, b).map(|it| (it.cost_ratio, it.cost_ci, it.cost_bound))
            }
        };
        let (value, interval, bound) = figure.unwrap_or((None, None, Bound::Exact));
        let truth_within = |value: f64| match bound {
            Bound::Exact => [value, value],
            Bound::AtLeast => [value, f64::MAX],
            Bound::AtMost => [0.0, value],
            Bound::Neither => [0.0, f64::MAX],
        };
        let could_turn = |[low, high]: [f64; 2]| !clause.is_settled_over(low, high);
        Self {
            rule,
            clause: clause.to_string(),
            value,
            bound,
            holds: value.map(|value| clause.holds_at(value)),
            recorded_dollars_only: value.map(truth_within).is_some_and(could_turn),
            interval_spans_limit: interval.is_some_and(could_turn),
        }
    }
}
