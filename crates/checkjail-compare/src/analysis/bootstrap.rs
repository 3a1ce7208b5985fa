//! The percentile bootstrap over tasks.

use rayon::prelude::*;

use crate::random::Random;

const RESAMPLES: u64 = 10_000;
const LANES: usize = 8;

/// The sum of each column, in each resample of the tasks. A column has one value for each task,
/// and all of them get the same draws, which is what pairs the arms.
pub(super) fn resample(columns: &[Vec<f64>], seed: u64) -> Vec<Vec<f64>> {
    let tasks = columns.first().map_or(0, Vec::len);
    let sums = |draws: &mut Vec<i32>, stream: u64| {
        let mut random = Random::new(seed, stream);
        draws.fill(0);
        for _ in 0..tasks {
            draws[random.below(tasks)] += 1;
        }
        columns.iter().map(|column| weighted_sum(column, draws)).collect()
    };
    (0..RESAMPLES).into_par_iter().map_init(|| vec![0; tasks], sums).collect()
}

/// In lanes, which the processor adds side by side. Their number fixes the order of rounding.
fn weighted_sum(values: &[f64], weights: &[i32]) -> f64 {
    let mut lanes = [0.0; LANES];
    let ((values, last_values), (weights, last_weights)) =
        (values.as_chunks::<LANES>(), weights.as_chunks::<LANES>());
    for (values, weights) in values.iter().zip(weights) {
        for lane in 0..LANES {
            lanes[lane] += values[lane] * f64::from(weights[lane]);
        }
    }
    for lane in 0..last_values.len() {
        lanes[lane] += last_values[lane] * f64::from(last_weights[lane]);
    }
    lanes.iter().sum()
}

/// The middle 95%, interpolated as NumPy does. There is none if a resample divided zero by zero,
/// or if an end is infinite.
pub(super) fn interval(mut values: Vec<f64>) -> Option<[f64; 2]> {
    if values.iter().any(|value| value.is_nan()) {
        return None;
    }
    values.sort_unstable_by(f64::total_cmp);
    let quantile = |share: f64| {
        let at = share * (values.len() - 1) as f64;
        let (below, above) = (values[at.floor() as usize], values[at.ceil() as usize]);
        Some(below + (above - below) * at.fract()).filter(|end| end.is_finite())
    };
    Some([quantile(0.025)?, quantile(0.975)?])
}
