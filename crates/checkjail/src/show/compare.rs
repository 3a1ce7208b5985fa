//! The result of `compare`.

use checkjail_compare::{Decision, Report};
use checkjail_model::text;

use super::{style, table};

pub(crate) fn comparison(report: &Report) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for shown in report.tables() {
        let headings = shown.headings.iter().map(style::dim).collect();
        let rows =
            shown.rows.iter().map(|row| row.iter().map(|it| text::line(it).into()).collect());
        lines.extend(table(&std::iter::once(headings).chain(rows).collect::<Vec<Vec<String>>>()));
        lines.push(String::new());
    }
    lines.extend(report.notes().iter().map(|note| text::line(note).into()));
    lines.extend(report.warnings().iter().map(|warning| style::warn(text::line(warning))));
    let decision = match report.decision {
        Decision::Continue => style::good(report.decision),
        Decision::Close => style::bad(report.decision),
        Decision::Inconclusive => style::bold(report.decision),
    };
    lines.extend([String::new(), format!("{decision}: {}", report.reason)]);
    lines
}
