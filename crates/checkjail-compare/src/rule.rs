//! The rule that turns figures into a decision.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What an experiment comes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    /// Every `continue` clause holds, and no `close` clause.
    Continue,
    /// A `close` clause holds.
    Close,
    /// Neither.
    Inconclusive,
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Continue => "continue",
            Self::Close => "close",
            Self::Inconclusive => "inconclusive",
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Rule {
    pub(crate) r#continue: Vec<Clause>,
    pub(crate) close: Vec<Clause>,
}

impl Rule {
    pub(crate) fn clauses(&self) -> impl Iterator<Item = &Clause> {
        self.r#continue.iter().chain(&self.close)
    }
}

/// From whether each clause holds. One that can't be told stands in the way of `continue`.
pub(crate) fn decide(all: &[Option<bool>], any: &[Option<bool>]) -> (Decision, &'static str) {
    if any.contains(&Some(true)) {
        (Decision::Close, "a close clause holds")
    } else if all.is_empty() && any.is_empty() {
        (Decision::Inconclusive, "the plan has no rule")
    } else if all.contains(&Some(false)) {
        (Decision::Inconclusive, "a continue clause fails, and no close clause holds")
    } else if all.contains(&None) || any.contains(&None) {
        (Decision::Inconclusive, "a clause has no value")
    } else if all.is_empty() {
        (Decision::Inconclusive, "no close clause holds, and there is no continue clause")
    } else {
        (Decision::Continue, "every continue clause holds, and no close clause")
    }
}

/// The figure that a clause is about.
pub(crate) enum Measure {
    Score(String),
    ScoreMinus(String, String),
    Cost(String),
    CostOver(String, String),
    Fidelity(String),
}

impl Measure {
    pub(crate) fn arms(&self) -> Vec<&str> {
        match self {
            Self::Score(a) | Self::Cost(a) | Self::Fidelity(a) => vec![a],
            Self::ScoreMinus(a, b) | Self::CostOver(a, b) => vec![a, b],
        }
    }
}

#[derive(Clone, Copy)]
enum Limit {
    AtLeast(f64),
    AtMost(f64),
    Above(f64),
    Below(f64),
}

#[derive(Deserialize)]
#[serde(try_from = "Written")]
pub(crate) struct Clause {
    pub(crate) measure: Measure,
    limits: Vec<Limit>,
}

impl Clause {
    pub(crate) fn holds_at(&self, value: f64) -> bool {
        self.limits.iter().all(|limit| match *limit {
            Limit::AtLeast(limit) => value >= limit,
            Limit::AtMost(limit) => value <= limit,
            Limit::Above(limit) => value > limit,
            Limit::Below(limit) => value < limit,
        })
    }

    /// Whether it gives one answer for every value from `low` to `high`.
    pub(crate) fn is_settled_over(&self, low: f64, high: f64) -> bool {
        let edges = self.limits.iter().flat_map(|limit| {
            let (Limit::AtLeast(at) | Limit::AtMost(at) | Limit::Above(at) | Limit::Below(at)) =
                *limit;
            [at.next_down(), at, at.next_up()]
        });
        edges
            .filter(|edge| (low..=high).contains(edge))
            .all(|edge| self.holds_at(edge) == self.holds_at(low))
    }
}

/// The seal stores these words, so to change them would amend every plan.
impl fmt::Display for Clause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.measure {
            Measure::Score(a) => write!(f, "score {a}"),
            Measure::ScoreMinus(a, b) => write!(f, "score {a} − {b}"),
            Measure::Cost(a) => write!(f, "cost {a}"),
            Measure::CostOver(a, b) => write!(f, "cost {a} ÷ {b}"),
            Measure::Fidelity(a) => write!(f, "fidelity {a}"),
        }?;
        for (index, limit) in self.limits.iter().enumerate() {
            f.write_str(if index == 0 { " " } else { " and " })?;
            match limit {
                Limit::AtLeast(limit) => write!(f, "at least {limit}"),
                Limit::AtMost(limit) => write!(f, "at most {limit}"),
                Limit::Above(limit) => write!(f, "above {limit}"),
                Limit::Below(limit) => write!(f, "below {limit}"),
            }?;
        }
        Ok(())
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    score: Option<String>,
    minus: Option<String>,
    cost: Option<String>,
    over: Option<String>,
    fidelity: Option<String>,
    at_least: Option<f64>,
    at_most: Option<f64>,
    above: Option<f64>,
    below: Option<f64>,
}

impl TryFrom<Written> for Clause {
    type Error = &'static str;

    fn try_from(it: Written) -> Result<Self, Self::Error> {
        let measure = match (it.score, it.minus, it.cost, it.over, it.fidelity) {
            (Some(a), None, None, None, None) => Measure::Score(a),
            (Some(a), Some(b), None, None, None) if a != b => Measure::ScoreMinus(a, b),
            (None, None, Some(a), None, None) => Measure::Cost(a),
            (None, None, Some(a), Some(b), None) if a != b => Measure::CostOver(a, b),
            (None, None, None, None, Some(a)) => Measure::Fidelity(a),
            _ => {
                return Err(
                    "a clause has one of: `score`, alone or `minus` another arm; `cost`, alone or `over` another arm; `fidelity`",
                );
            }
        };
        let numbers: Vec<f64> =
            [it.at_least, it.at_most, it.above, it.below].into_iter().flatten().collect();
        if numbers.is_empty() || numbers.iter().any(|number| !number.is_finite()) {
            return Err("a clause needs a number in `at_least`, `at_most`, `above` or `below`");
        }
        let is_share = !matches!(measure, Measure::Cost(_) | Measure::CostOver(..));
        if is_share && numbers.iter().any(|number| number.abs() > 1.0) {
            return Err("scores and fidelity run from 0 to 1: write 75% as 0.75");
        }
        let limits = [
            it.at_least.map(Limit::AtLeast),
            it.above.map(Limit::Above),
            it.at_most.map(Limit::AtMost),
            it.below.map(Limit::Below),
        ];
        Ok(Self { measure, limits: limits.into_iter().flatten().collect() })
    }
}
