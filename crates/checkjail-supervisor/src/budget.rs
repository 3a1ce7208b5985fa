//! The money that the attempts of a race spend together.

use std::cell::Cell;

/// What a race has spent, and how many attempts can still spend.
pub(crate) struct SharedBudget {
    spent_usd: Cell<f64>,
    spenders: Cell<u32>,
}

impl SharedBudget {
    pub(crate) fn new(spent_usd: f64) -> Self {
        Self { spent_usd: spent_usd.into(), spenders: Cell::new(0) }
    }

    /// Returns the new total.
    pub(crate) fn spend(&self, usd: f64) -> f64 {
        self.spent_usd.update(|spent| spent + usd);
        self.spent_usd.get()
    }

    /// Says how many attempts may be spending at one time.
    pub(crate) fn set_spenders(&self, spenders: u32) {
        self.spenders.set(spenders);
    }

    /// What one turn may spend, so that those which run side by side stay within `limit_usd`.
    pub(crate) fn share(&self, limit_usd: f64) -> f64 {
        (limit_usd - self.spent_usd.get()) / f64::from(self.spenders.get().max(1))
    }
}
