//! Two arms, on the tasks that both have.

use std::collections::BTreeMap;

use serde::Serialize;

use super::arm::{Arm, ByTask};
use super::{bootstrap, tidy};

/// Two arms, on the tasks that both have.
#[derive(Serialize)]
pub struct Pair {
    /// The arm that the plan lists first.
    pub a: String,
    /// The other.
    pub b: String,
    /// The score of `a` less that of `b`.
    pub score_diff: Option<f64>,
    /// Its 95% interval.
    pub score_ci: Option<[f64; 2]>,
    /// The cost of `a` over that of `b`.
    pub cost_ratio: Option<f64>,
    /// Its 95% interval.
    pub cost_ci: Option<[f64; 2]>,
    pub(crate) cost_bound: Bound,
    /// How many tasks both have a score for.
    pub(crate) tasks: usize,
}

/// How a figure from recorded dollars stands to the true one.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Bound {
    Exact,
    AtLeast,
    AtMost,
    Neither,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Contrast {
    Score,
    Cost,
}

impl Contrast {
    fn means(self, arm: &Arm) -> &ByTask {
        match self {
            Self::Score => &arm.scores,
            Self::Cost => &arm.costs,
        }
    }

    fn of_sums(self, a: f64, b: f64, tasks: usize) -> f64 {
        match self {
            Self::Score => (a - b) / tasks as f64,
            Self::Cost => a / b,
        }
    }
}

/// The pairs of the arms at these places.
pub(super) fn pairs(arms: &[Arm], places: &[[usize; 2]], seed: u64) -> Vec<Pair> {
    // Drawing tasks takes most of the time, and contrasts over the same tasks can share the draws.
    let mut by_tasks: BTreeMap<Vec<usize>, Vec<(usize, Contrast)>> = BTreeMap::new();
    for (pair, [a, b]) in places.iter().enumerate() {
        for contrast in [Contrast::Score, Contrast::Cost] {
            let (a, b) = (contrast.means(&arms[*a]), contrast.means(&arms[*b]));
            let common = a.keys().copied().filter(|task| b.contains_key(task));
            by_tasks.entry(common.collect()).or_default().push((pair, contrast));
        }
    }
    let mut pairs: Vec<Pair> =
        places.iter().map(|[a, b]| Pair::new(&arms[*a], &arms[*b])).collect();
    for (tasks, contrasts) in by_tasks {
        let sides = |&(pair, contrast): &(usize, Contrast)| places[pair].map(|arm| (arm, contrast));
        let mut needed: Vec<(usize, Contrast)> = contrasts.iter().flat_map(sides).collect();
        needed.sort_unstable();
        needed.dedup();
        let column = |&(arm, contrast): &(usize, Contrast)| -> Vec<f64> {
            tasks.iter().map(|task| contrast.means(&arms[arm])[task]).collect()
        };
        let columns: Vec<Vec<f64>> = needed.iter().map(column).collect();
        let whole: Vec<f64> = columns.iter().map(|column| column.iter().sum()).collect();
        // One task would give an interval of no width, as if nothing were in doubt.
        let resampled = (tasks.len() > 1).then(|| bootstrap::resample(&columns, seed));
        for it @ &(pair, contrast) in &contrasts {
            let [a, b] = sides(it).map(|side| needed.partition_point(|other| *other < side));
            let of = |sums: &Vec<f64>| contrast.of_sums(sums[a], sums[b], tasks.len());
            let value = Some(tidy(of(&whole))).filter(|value| value.is_finite());
            let interval = resampled
                .as_ref()
                .and_then(|resampled| bootstrap::interval(resampled.iter().map(of).collect()))
                .map(|ends| ends.map(tidy));
            let pair = &mut pairs[pair];
            match contrast {
                Contrast::Score => {
                    (pair.score_diff, pair.score_ci, pair.tasks) = (value, interval, tasks.len());
                }
                Contrast::Cost => (pair.cost_ratio, pair.cost_ci) = (value, interval),
            }
        }
    }
    pairs
}

impl Pair {
    fn new(a: &Arm, b: &Arm) -> Self {
        Self {
            a: a.name.clone(),
            b: b.name.clone(),
            score_diff: None,
            score_ci: None,
            cost_ratio: None,
            cost_ci: None,
            cost_bound: match (a.cost.complete, b.cost.complete) {
                (true, true) => Bound::Exact,
                (false, true) => Bound::AtLeast,
                (true, false) => Bound::AtMost,
                (false, false) => Bound::Neither,
            },
            tasks: 0,
        }
    }
}
