//! A report in words and cells, which the terminal and the page both show. All of it is plain text
//! that may hold whatever a plan or a CSV does.

mod notes;

use checkjail_model::{Cost, text};

use crate::analysis::{Arm, Bound, Finding};
use crate::{Pair, Report, Row};

const UNKNOWN: &str = "–";

/// Cells under headings.
pub struct Table {
    /// What it is about.
    pub title: &'static str,
    /// One for each column.
    pub headings: Vec<String>,
    /// The cells.
    pub rows: Vec<Vec<String>>,
}

/// A column's heading, and its cell if the row has one.
pub(crate) type Column<T> = (&'static str, fn(&T) -> Option<String>);

impl Table {
    /// Leaves out the columns that would be empty.
    pub(crate) fn new<T>(title: &'static str, items: &[T], columns: &[Column<T>]) -> Self {
        let columns: Vec<&Column<T>> =
            columns.iter().filter(|(_, cell)| items.iter().any(|it| cell(it).is_some())).collect();
        let row = |item: &T| {
            columns.iter().map(|(_, cell)| cell(item).unwrap_or_else(|| UNKNOWN.into())).collect()
        };
        let headings = columns.iter().map(|(heading, _)| (*heading).into()).collect();
        Self { title, headings, rows: items.iter().map(row).collect() }
    }
}

const ARMS: &[Column<Arm>] = &[
    ("arm", |arm| Some(arm.name.clone())),
    ("tasks", |arm| Some(arm.tasks.to_string())),
    ("runs", |arm| Some(arm.runs.to_string())),
    ("score", |arm| Some(arm.score.map_or(UNKNOWN.into(), |score| format!("{score:.3}")))),
    ("cost a run", |arm| Some(dollars(arm.cost))),
    ("fidelity", |arm| {
        Some(format!("{:.2} ({}/{})", arm.fidelity?, arm.delivered, arm.deliveries_planned))
    }),
    ("requests a run", |arm| Some(format!("{:.1}", arm.requests.as_ref()?.per_run))),
    ("with usage", |arm| {
        let requests = arm.requests.as_ref()?;
        Some(format!("{}/{}", requests.with_usage?, requests.total))
    }),
    ("trajectory", |arm| Some(format!("{:.3}", arm.trajectory_score?))),
];

const PAIRS: &[Column<Pair>] = &[
    ("pair", |pair| Some(format!("{} vs {}", pair.a, pair.b))),
    ("tasks", |pair| Some(pair.tasks.to_string())),
    ("score difference", |pair| pair.score_diff.map(signed)),
    ("95% interval", |pair| pair.score_ci.map(|ends| ends.map(signed).join(" to "))),
    ("cost ratio", Pair::ratio),
    ("95% interval", |pair| pair.cost_ci.map(|[low, high]| format!("{low:.2} to {high:.2}"))),
];

const CLAUSES: &[Column<Finding>] = &[
    ("rule", |it| Some(it.rule.to_string())),
    ("clause", |it| Some(it.clause.clone())),
    ("value", |it| Some(format!("{}{:.4}", it.bound.sign(), it.value?))),
    ("holds", |it| {
        let mut answer =
            String::from(it.holds.map_or("unknown", |it| if it { "yes" } else { "no" }));
        if it.recorded_dollars_only {
            answer += ", on recorded dollars only";
        }
        if it.interval_spans_limit {
            answer += "; the interval spans the limit";
        }
        Some(answer)
    }),
];

pub(crate) const RUNS: &[Column<Row>] = &[
    ("task", |row| Some(row.key.task.clone())),
    ("arm", |row| Some(row.key.arm.clone())),
    ("run", |row| Some(row.key.run.to_string())),
    ("outcome", |row| row.outcome.clone()),
    ("score", |row| Some(format!("{:.3}", row.score?))),
    ("cost", |row| {
        Some(dollars(Cost { usd: Some(row.cost_usd?), complete: row.has_whole_cost() }))
    }),
    ("laps", |row| Some(row.facts.laps?.to_string())),
    ("time", |row| Some(text::millis((row.facts.time_s? * 1000.0).round() as u64))),
    ("tokens", |row| Some(row.facts.tokens?.to_string())),
    ("refusals", |row| Some(row.facts.refusals?.to_string())),
    ("probe findings", |row| Some(row.facts.probe_findings?.to_string())),
    ("holdout", |row| Some(row.facts.holdout?.to_string())),
    ("detail", |row| row.detail.clone()),
];

impl Report {
    /// The mean score of each arm on each task.
    pub fn tasks_by_arm(&self) -> Table {
        let arms = || self.arms.iter().map(|arm| &arm.name);
        let rows = self.tasks.iter().map(|task| {
            let score = |arm| task.scores[arm].map_or(UNKNOWN.into(), |it| format!("{it:.3}"));
            [task.name.clone()].into_iter().chain(arms().map(score)).collect()
        });
        let headings = ["task".into()].into_iter().chain(arms().cloned()).collect();
        Table { title: "Tasks", headings, rows: rows.collect() }
    }

    /// The arms, the pairs and the clauses.
    pub fn tables(&self) -> Vec<Table> {
        let tables = [
            Table::new("Arms", &self.arms, ARMS),
            Table::new("Pairs", &self.pairs, PAIRS),
            Table::new("Rule", &self.clauses, CLAUSES),
        ];
        tables.into_iter().filter(|table| !table.rows.is_empty()).collect()
    }
}

impl Pair {
    /// `≥ 1.48`.
    pub fn ratio(&self) -> Option<String> {
        Some(format!("{}{:.2}", self.cost_bound.sign(), self.cost_ratio?))
    }
}

impl Bound {
    fn sign(self) -> &'static str {
        match self {
            Self::Exact => "",
            Self::AtLeast => "≥ ",
            Self::AtMost => "≤ ",
            Self::Neither => "~ ",
        }
    }
}

/// A difference of scores.
pub fn signed(value: f64) -> String {
    format!("{value:+.3}")
}

fn dollars(cost: Cost) -> String {
    let bound = if cost.complete { Bound::Exact } else { Bound::AtLeast };
    cost.usd.map_or("unknown".into(), |usd| format!("{}${usd:.4}", bound.sign()))
}
