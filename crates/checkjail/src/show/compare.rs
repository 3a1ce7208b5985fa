//! The result of `compare`.

use checkjail_compare::{Decision, Report};
use checkjail_model::text;

use super::{style, table};

pub(crate) fn comparison(report: &Report) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    // The tasks come first, since a long list of them would push the rest off the screen.
    for shown in [report.tasks_by_arm()].into_iter().chain(report.tables()) {
        let headings = shown.headings.iter().map(|it| style::dim(text::line(it))).collect();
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
