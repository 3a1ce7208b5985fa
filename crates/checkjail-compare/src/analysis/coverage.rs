//! Whether the rows are the runs that the plan asks for: each once, and all made under it.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::task::LeftOut;
use crate::row::{Key, Label};
use crate::{Error, Plan, Result, Row};

/// Past this, missing runs are counted but not named.
const MOST_NAMED: usize = 1000;

#[derive(Serialize)]
pub(crate) struct Coverage {
    pub(crate) missing_runs: usize,
    pub(crate) missing: Vec<Missing>,
    /// Beyond the plan's `runs` of their arm and task, and counted all the same.
    pub(crate) surplus_runs: usize,
    /// Given more than once, and counted once.
    pub(crate) doubled: Vec<Key>,
    /// Empty if all runs were made under this plan, or don't say.
    pub(crate) plans: Vec<MadeUnder>,
    /// In the order of their names. Their runs aren't missing.
    pub(crate) left_out: Vec<LeftOut>,
}

#[derive(Serialize)]
pub(crate) struct Missing {
    pub(crate) arm: String,
    pub(crate) task: String,
    /// Unknown where runs aren't numbered from 1.
    pub(crate) run: Option<u32>,
}

#[derive(Serialize)]
pub(crate) struct MadeUnder {
    pub(crate) plan: String,
    pub(crate) runs: usize,
    /// Whether it has the keys that the plan has now. Its tasks or programs may still differ.
    pub(crate) same_keys: bool,
}

impl Coverage {
    /// Also sorts the rows, and leaves one for each run.
    pub(super) fn of(plan: &Plan, rows: &mut Vec<Row>) -> Result<Self> {
        let doubled = keep_one_of_each(rows)?;
        let runs: Vec<&Row> = rows.iter().filter(|row| row.is_finished()).collect();
        let mut coverage = Self {
            missing_runs: 0,
            missing: Vec::new(),
            surplus_runs: 0,
            doubled,
            plans: plans(plan, &runs),
            left_out: LeftOut::among(rows),
        };

        let mut made: BTreeMap<(&str, &str), Vec<&Label>> = BTreeMap::new();
        for Row { key, .. } in runs {
            made.entry((&key.arm, &key.task)).or_default().push(&key.run);
        }
        let mut tasks: BTreeSet<&str> = rows.iter().map(|row| row.key.task.as_str()).collect();
        // The tasks may be on another machine, or results made elsewhere may call them otherwise.
        let planned = plan.find_tasks().unwrap_or_default();
        if tasks.is_empty() || tasks.iter().any(|task| planned.contains_key(*task)) {
            tasks.extend(planned.keys().map(String::as_str));
        }
        tasks.retain(|task| !coverage.leaves_out(task));
        let wanted = plan.runs.or(made.values().map(|it| it.len() as u32).max()).unwrap_or(1);
        for arm in &plan.arms {
            for task in &tasks {
                let labels = made.get(&(&arm.name, task)).map_or(&[][..], Vec::as_slice);
                coverage.note_missing(&arm.name, task, labels, wanted);
            }
        }
        Ok(coverage)
    }

    pub(super) fn leaves_out(&self, task: &str) -> bool {
        self.left_out.binary_search_by(|it| it.task.as_str().cmp(task)).is_ok()
    }

    fn note_missing(&mut self, arm: &str, task: &str, labels: &[&Label], wanted: u32) {
        let count = (wanted as usize).saturating_sub(labels.len());
        self.missing_runs += count;
        self.surplus_runs += labels.len().saturating_sub(wanted as usize);
        let is_numbered = labels
            .iter()
            .all(|label| matches!(label, Label::Number(n) if (1..=wanted).contains(n)));
        let absent = (1..=wanted).filter(|n| labels.binary_search(&&Label::Number(*n)).is_err());
        let named = absent.take(count.min(MOST_NAMED - self.missing.len())).map(|run| Missing {
            arm: arm.into(),
            task: task.into(),
            run: is_numbered.then_some(run),
        });
        self.missing.extend(named);
    }
}

/// To choose between two results of one run would be to choose the outcome, so that is refused.
fn keep_one_of_each(rows: &mut Vec<Row>) -> Result<Vec<Key>> {
    let failures = |row: &Row| (row.failed_attempts, row.failed_cost_usd.map(f64::to_bits));
    let rank = |row: &Row| (row.is_finished(), failures(row));
    rows.sort_by(|a, b| a.key.cmp(&b.key).then_with(|| rank(b).cmp(&rank(a))));
    let (mut doubled, mut differing): (Vec<Key>, Vec<Key>) = Default::default();
    rows.dedup_by(|later, first| {
        if later.key != first.key {
            return false;
        }
        if later.is_finished() {
            if later.has_same_result(first) { &mut doubled } else { &mut differing }
                .push(later.key.clone());
        } else if failures(later) > failures(first) {
            // Not their sum: a run that was resumed from the same state counts these already.
            (first.failed_attempts, first.failed_cost_usd) =
                (later.failed_attempts, later.failed_cost_usd);
        }
        true
    });
    doubled.dedup();
    differing.dedup();
    if differing.is_empty() {
        return Ok(doubled);
    }
    Err(Error::Refused(format!(
        "these runs are doubled, with different results: {}.\n\
         Leave one of each out, or give them different numbers in `run`.",
        checkjail_model::text::some_of(differing.iter().map(|key| format!("({key})")), 10)
    )))
}

fn plans(plan: &Plan, runs: &[&Row]) -> Vec<MadeUnder> {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for id in runs.iter().filter_map(|row| row.plan.as_deref()) {
        *counts.entry(id).or_default() += 1;
    }
    let start = plan.id_start();
    let made_under = |(id, runs): (&str, usize)| MadeUnder {
        plan: id.into(),
        runs,
        same_keys: id.starts_with(&start),
    };
    let plans: Vec<MadeUnder> = counts.into_iter().map(made_under).collect();
    if matches!(*plans, [MadeUnder { same_keys: true, .. }]) { Vec::new() } else { plans }
}
