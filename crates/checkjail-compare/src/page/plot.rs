//! Estimates and their intervals on one axis. Places are percentages of its width.

use crate::{Pair, signed};

pub(crate) struct Plot {
    pub(crate) title: &'static str,
    /// Where two arms would be level.
    pub(crate) level: String,
    pub(crate) ticks: Vec<(String, String)>,
    pub(crate) lines: Vec<Line>,
}

pub(crate) struct Line {
    pub(crate) label: String,
    pub(crate) figure: String,
    pub(crate) point: String,
    pub(crate) ends: Option<[String; 2]>,
}

struct Estimate {
    label: String,
    figure: String,
    value: f64,
    interval: Option<[f64; 2]>,
}

impl Plot {
    pub(crate) fn of_scores(pairs: &[Pair]) -> Self {
        let estimate = |pair: &Pair| {
            let (value, label) = (pair.score_diff?, format!("{} − {}", pair.a, pair.b));
            Some(Estimate { label, figure: signed(value), value, interval: pair.score_ci })
        };
        Self::new("Score difference", 0.0, pairs.iter().filter_map(estimate).collect())
    }

    pub(crate) fn of_costs(pairs: &[Pair]) -> Self {
        let estimate = |pair: &Pair| {
            let (value, label) = (pair.cost_ratio?, format!("{} ÷ {}", pair.a, pair.b));
            Some(Estimate { label, figure: pair.ratio()?, value, interval: pair.cost_ci })
        };
        Self::new("Cost ratio", 1.0, pairs.iter().filter_map(estimate).collect())
    }

    fn new(title: &'static str, level: f64, estimates: Vec<Estimate>) -> Self {
        let values =
            estimates.iter().flat_map(|it| it.interval.into_iter().flatten().chain([it.value]));
        let (low, high) = values.fold((level - 0.005, level + 0.005), |(low, high), value| {
            (value.min(low), value.max(high))
        });
        let step = round_step((high - low) / 5.0);
        let (first, last) = ((low / step).floor(), (high / step).ceil());
        let place =
            |value: f64| format!("{:.2}%", 5.0 + 90.0 * (value / step - first) / (last - first));
        let decimals = (-step.log10().floor()).max(0.0) as usize;
        let tick = |index: u8| {
            let value = (first + f64::from(index)) * step;
            (place(value), format!("{value:.decimals$}"))
        };
        let line = |Estimate { label, figure, value, interval }| Line {
            label,
            figure,
            point: place(value),
            ends: interval.map(|ends| ends.map(place)),
        };
        Self {
            title,
            level: place(level),
            ticks: (0..=(last - first) as u8).map(tick).collect(),
            lines: estimates.into_iter().map(line).collect(),
        }
    }
}

/// The next 1, 2 or 5 times a power of ten.
fn round_step(least: f64) -> f64 {
    let power = 10_f64.powf(least.log10().floor());
    [1.0, 2.0, 5.0]
        .map(|n| n * power)
        .into_iter()
        .find(|step| *step >= least)
        .unwrap_or(10.0 * power)
}
