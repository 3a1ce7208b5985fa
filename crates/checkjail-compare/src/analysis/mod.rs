//! From rows to figures and a decision. The same rows give the same digits in any order.

mod arm;
mod bootstrap;
mod clause;
mod coverage;
mod pair;
mod task;

use serde::Serialize;

pub(crate) use self::arm::Arm;
pub(crate) use self::clause::Finding;
use self::coverage::Coverage;
pub(crate) use self::coverage::MadeUnder;
pub(crate) use self::pair::Bound;
pub use self::pair::Pair;
use self::task::Task;
use crate::rule::{Clause, Decision, decide};
use crate::seal::History;
use crate::{Plan, Result, Row, Store};

/// What an experiment shows. This is also the JSON that users read: add fields, never remove one.
#[derive(Serialize)]
pub struct Report {
    /// What the rule says.
    pub decision: Decision,
    /// Why.
    pub reason: &'static str,
    pub(crate) arms: Vec<Arm>,
    pub(crate) tasks: Vec<Task>,
    /// Each two arms.
    pub pairs: Vec<Pair>,
    pub(crate) clauses: Vec<Finding>,
    #[serde(flatten)]
    pub(crate) coverage: Coverage,
    #[serde(flatten)]
    pub(crate) history: History,
    /// One for each run, in order.
    #[serde(skip)]
    pub rows: Vec<Row>,
}

impl Report {
    /// Analyses rows. If the plan has changed since its seal, that is recorded as an amendment.
    pub fn of(plan: &Plan, store: &Store, mut rows: Vec<Row>) -> Result<Self> {
        let coverage = Coverage::of(plan, &mut rows)?;
        let history =
            store.seal(plan, None, rows.iter().filter(|row| row.is_finished()).count())?;
        let mut tasks: Vec<&str> = rows.iter().map(|row| row.key.task.as_str()).collect();
        tasks.sort_unstable();
        tasks.dedup();
        tasks.retain(|task| !coverage.leaves_out(task));
        let arms: Vec<Arm> =
            plan.arms.iter().map(|arm| Arm::of(&arm.name, &rows, &tasks)).collect();
        let tasks: Vec<Task> =
            tasks.iter().enumerate().map(|(place, name)| Task::of(name, place, &arms)).collect();

        let listed: Vec<[usize; 2]> =
            (0..arms.len()).flat_map(|a| (a + 1..arms.len()).map(move |b| [a, b])).collect();
        // A clause may take two arms the other way round.
        let place = |name: &str| arms.iter().position(|arm| arm.name == name);
        let reversed = plan.rule.clauses().filter_map(|clause| match *clause.measure.arms() {
            [a, b] => Some([place(a)?, place(b)?]).filter(|[a, b]| a > b),
            _ => None,
        });
        let places: Vec<[usize; 2]> = listed.iter().copied().chain(reversed).collect();
        let mut pairs = pair::pairs(&arms, &places, plan.seed);
        let find = |rule: Decision, clauses: &[Clause]| -> Vec<Finding> {
            clauses.iter().map(|clause| Finding::of(rule, clause, &arms, &pairs)).collect()
        };
        let all = find(Decision::Continue, &plan.rule.r#continue);
        let any = find(Decision::Close, &plan.rule.close);
        pairs.truncate(listed.len());

        // To decide on part of an experiment is to stop when the figures happen to please.
        let is_partial = coverage.missing_runs > 0 && rows.iter().any(|row| row.plan.is_some());
        let holds = |findings: &[Finding]| findings.iter().map(|it| it.holds).collect::<Vec<_>>();
        let (decision, reason) = if is_partial {
            (Decision::Inconclusive, "runs are missing, so the rule isn't applied yet")
        } else {
            decide(&holds(&all), &holds(&any))
        };
        let clauses = all.into_iter().chain(any).collect();
        Ok(Self { decision, reason, arms, tasks, pairs, clauses, coverage, history, rows })
    }
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0_u32), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / f64::from(count))
}

/// Rounds off the noise of binary fractions, so that 0.58 − 0.56 is at least 0.02, and 0 isn't −0.
pub(crate) fn tidy(value: f64) -> f64 {
    (value * 1e12).round() / 1e12 + 0.0
}
