//! Which tests the canary spoils, and what it means if they still pass.

use checkjail_model::{Finding, Probe};

use crate::added::{Added, Reach};
use crate::test_file::TestFile;
use crate::trial::{Green, Trial};

/// The most tests that are spoiled, of those that have turned green.
const TURNED: usize = 12;
/// How many are spoiled if fewer than this have.
const AT_LEAST: usize = 3;

impl<'a> Trial<'a> {
    /// The tests to spoil: those that have turned green, and then those nearest to the change.
    pub fn canary(files: &'a [TestFile], green: &[Green<'a>], added: &Added) -> Option<Self> {
        let spoilable = green.iter().copied().filter(|green| green.test.canary.is_some());
        let (turned, mut others): (Vec<_>, Vec<_>) = spoilable.partition(|it| it.has_turned_green);
        let (near, far): (Vec<_>, Vec<_>) =
            turned.into_iter().partition(|it| added.reach(it.test) == Reach::Function);
        let mut chosen: Vec<Green> = spread(near, TURNED).collect();
        chosen.extend(spread(far, TURNED - chosen.len()));

        others.sort_by_cached_key(|green| added.reach(green.test));
        let is_unreported = others.iter().any(|green| green.name.is_empty());
        // One exit status can speak for only one test, and one far from the change may never run.
        others.retain(|green| !is_unreported || added.reach(green.test) > Reach::None);
        let wanted = if is_unreported { 1 } else { AT_LEAST.saturating_sub(chosen.len()) };
        chosen.extend(others.into_iter().rev().take(wanted));
        (!chosen.is_empty()).then(|| Self::of(files, chosen))
    }

    /// What it means that these tests pass when they are spoiled.
    pub fn survival(&self, added: &Added) -> Finding {
        let detail = match self.chosen.len() {
            1 => "a test still passes when it expects a wrong value".into(),
            n => format!("{n} tests still pass when they expect wrong values"),
        };
        let first = self.chosen[0].test;
        let source = added.changed_callee(first).cloned();
        Finding { probe: Probe::Canary, detail, source, test: first.canary.clone() }
    }
}

/// At most `most` items, from all over the list.
fn spread<T>(items: Vec<T>, most: usize) -> impl Iterator<Item = T> {
    let step = items.len().div_ceil(most.max(1)).max(1);
    items.into_iter().step_by(step).take(most)
}
