//! Adding up usage by model.

use checkjail_model::Usage;

use crate::notes::brief;

/// Further models share one row with no name.
const MOST_MODELS: usize = 64;

#[derive(Debug, Default)]
pub(crate) struct Tally(Vec<Usage>);

impl Tally {
    pub(crate) fn add(&mut self, mut part: Usage) {
        // A negative cost would buy back the run's budget.
        part.cost_usd = part.cost_usd.filter(|usd| usd.is_finite() && *usd >= 0.0);
        part.model = part.model.as_deref().map(brief);
        if self.0.len() >= MOST_MODELS && self.0.iter().all(|row| row.model != part.model) {
            part.model = None;
        }
        match self.0.iter_mut().find(|row| row.model == part.model) {
            Some(row) => {
                row.cost_usd = [row.cost_usd, part.cost_usd].into_iter().flatten().reduce(add_usd);
                row.input_tokens = sum([row.input_tokens, part.input_tokens]);
                row.output_tokens = sum([row.output_tokens, part.output_tokens]);
                row.requests = sum([row.requests, part.requests]);
            }
            None if part == Usage::default() => {}
            None => self.0.push(part),
        }
    }

    /// Replaces the rows with totals. What those leave out of models and requests is kept.
    pub(crate) fn settle(&mut self, totals: Vec<Usage>) {
        let counted: Vec<Usage> = std::mem::take(&mut self.0);
        for mut total in totals {
            let is_part = |row: &&Usage| total.model.is_none() || row.model == total.model;
            let parts: Vec<&Usage> = counted.iter().filter(is_part).collect();
            total.requests = total.requests.or(sum(parts.iter().map(|row| row.requests)));
            if let [only] = parts[..] {
                total.model.clone_from(&only.model);
            }
            self.add(total);
        }
    }

    pub(crate) fn into_rows(self) -> Vec<Usage> {
        self.0
    }
}

/// Stays finite, since JSON has no way to write infinity.
fn add_usd(a: f64, b: f64) -> f64 {
    (a + b).min(f64::MAX)
}

/// The sum of what is known, if anything is.
pub(crate) fn sum(parts: impl IntoIterator<Item = Option<u64>>) -> Option<u64> {
    parts.into_iter().flatten().reduce(u64::saturating_add)
}
