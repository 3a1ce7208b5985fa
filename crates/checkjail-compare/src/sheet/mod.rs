//! Rows as CSV: ours, and whatever a spreadsheet makes of them.

mod number;
mod read;

use std::io;

pub use self::read::read_csv;
use crate::Row;

const COLUMNS: [&str; 15] = [
    "arm",
    "task",
    "run",
    "score",
    "cost_usd",
    "delivered",
    "requests",
    "requests_with_usage",
    "cost_complete",
    "trajectory_score",
    "grading_cost_usd",
    "failed_attempts",
    "failed_cost_usd",
    "outcome",
    "plan",
];

/// These follow. They enter no figure, and files from before they existed lack them.
const FURTHER_COLUMNS: [&str; 9] = [
    "laps",
    "time_s",
    "tokens",
    "refusals",
    "probe_findings",
    "holdout",
    "detail",
    "report",
    "logs",
];

/// A spreadsheet takes a cell that starts with one of these for a formula, or strips it.
const SPECIAL: [char; 8] = ['=', '+', '-', '@', '\t', '\r', ' ', '\''];

/// Whether [`write_csv`] may have written this.
pub fn is_our_csv(bytes: &[u8]) -> bool {
    bytes.starts_with(COLUMNS.join(",").as_bytes())
}

/// Writes rows so that [`read_csv`] gives them back to the last digit.
pub fn write_csv(rows: &[Row], out: impl io::Write) -> io::Result<()> {
    fn cell(value: Option<impl ToString>) -> String {
        value.map(|value| value.to_string()).unwrap_or_default()
    }
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(COLUMNS.iter().chain(&FURTHER_COLUMNS))?;
    for row in rows {
        let cells = [
            row.key.arm.clone(),
            row.key.task.clone(),
            row.key.run.to_string(),
            cell(row.score),
            cell(row.cost_usd),
            cell(row.delivered),
            cell(row.requests.total),
            cell(row.requests.with_usage),
            cell(row.cost_complete),
            cell(row.trajectory_score),
            cell(row.grading_cost_usd),
            row.failed_attempts.to_string(),
            cell(row.failed_cost_usd),
            cell(row.outcome.as_ref()),
            cell(row.plan.as_ref()),
            cell(row.facts.laps),
            cell(row.facts.time_s),
            cell(row.facts.tokens),
            cell(row.facts.refusals),
            cell(row.facts.probe_findings),
            cell(row.facts.holdout),
            cell(row.detail.as_ref()),
            cell(row.report.as_ref().map(|path| path.display())),
            cell(row.logs.as_ref().map(|path| path.display())),
        ];
        writer.write_record(cells.map(shield))?;
    }
    writer.flush()
}

fn shield(text: String) -> String {
    if text.starts_with(SPECIAL) { format!("'{text}") } else { text }
}

fn unshield(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| text.starts_with(SPECIAL)).unwrap_or(cell)
}
