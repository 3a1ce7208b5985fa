//! Gathers a run's page and renders it.

use std::io;

use crate::journal::{Integrity, Journals, LapRecord, Summary};
use askama::Template;
use checkjail_model::{Audit, Decision, Tier, text};

use crate::html::diff::{self, Diff};
use crate::html::headline::{self, Headline};
use crate::html::scan::Scan;
use crate::html::timeline::{self, Segment};
use crate::html::{frame, show};

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    summary: &'a Summary,
    integrity: Integrity,
    headline: Headline,
    by_role: Vec<Segment>,
    laps: Vec<Lap<'a>>,
    /// The net change: of the code, and of the drafts.
    net: Option<(Diff, Diff)>,
    scan: Scan,
}

struct Lap<'a> {
    record: &'a LapRecord,
    time: String,
    bar: Vec<Segment>,
    diff: Diff,
}

/// Writes the page of a `run`, `exec` or `check`, whether it has ended, is live, or was killed.
pub fn report(journals: &Journals, run: &str, out: &mut dyn io::Write) -> io::Result<()> {
    // First, so that a run that ends meanwhile is never taken for a killed one.
    let integrity = journals.verify(run)?;
    let summary = &journals.summary(run)?;
    let laps = summary.laps.iter().zip(timeline::laps(summary)).map(|(record, bar)| {
        let diff = record.turn.as_ref().map_or("", |turn| &turn.diff);
        let diff = Diff::parse(diff, diff::BUDGET / 2 / summary.laps.len());
        Lap { record, time: text::millis(timeline::lap_times(record).total()), bar, diff }
    });
    let page = Page {
        summary,
        headline: Headline::of(summary, &integrity),
        integrity,
        by_role: timeline::by_role(summary),
        laps: laps.collect(),
        net: summary.work.as_ref().map(|work| {
            let parse = |diff: &str| Diff::parse(diff, diff::BUDGET / 4);
            (parse(&work.diff), parse(&work.drafts_diff))
        }),
        scan: Scan::read(journals.read(run)?)?,
    };
    page.write_into(out)
}

impl Page<'_> {
    fn duration(&self) -> String {
        let duration = self.summary.latest.duration_since(self.summary.started);
        text::millis(duration.as_millis().try_into().unwrap_or(0))
    }

    /// Without any, the ledger would be a table of question marks.
    fn has_usage(&self) -> bool {
        let mut usage = self.summary.calls.iter().flat_map(|(_, call)| &call.usage);
        usage.any(|usage| *usage != checkjail_model::Usage::default())
    }

    fn gate_command(&self, name: &str) -> Option<String> {
        let gate = self.summary.start.gates.iter().find(|gate| gate.name == name)?;
        Some(show::line(&gate.run))
    }
}
