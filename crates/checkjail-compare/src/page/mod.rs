//! The page of a `compare`.

mod plot;
mod runs;

use std::io;

use askama::Template;
use checkjail_record::html::{frame, show};

use self::plot::Plot;
use self::runs::Runs;
use crate::{Decision, Report, Table};

#[derive(Template)]
#[template(path = "comparison.html")]
struct Page<'a> {
    name: &'a str,
    report: &'a Report,
    tone: &'static str,
    plots: Vec<Plot>,
    tables: Vec<Table>,
    runs: Runs,
}

/// Writes the page of the experiment whose plan is called `name`.
pub fn write_page(name: &str, report: &Report, out: &mut dyn io::Write) -> io::Result<()> {
    let tone = match report.decision {
        Decision::Continue => "pass",
        Decision::Close => "fail",
        Decision::Inconclusive => "open",
    };
    let mut plots = vec![Plot::of_scores(&report.pairs), Plot::of_costs(&report.pairs)];
    plots.retain(|plot| !plot.lines.is_empty());
    let mut tables: Vec<Table> = report.tables();
    tables.push(report.tasks_by_arm());
    Page { name, report, tone, plots, tables, runs: Runs::of(&report.rows) }.write_into(out)
}
