//! The list of runs.

use std::io;
use std::path::PathBuf;

use checkjail_model::{Kind, OsText, Outcome, race_of, text};
use checkjail_record::journal::{Journals, Summary};
use checkjail_supervisor::Context;
use jiff::tz::TimeZone;

use super::{style, table};

/// One row of `checkjail runs`.
pub(crate) struct Listed {
    pub(crate) run: String,
    /// Absent if the journal can't be read.
    pub(crate) summary: Option<Summary>,
    pub(crate) state: String,
    /// The other checkout of the repository that it belongs to, if it does.
    pub(crate) elsewhere: Option<PathBuf>,
}

/// All that has run in this workspace, and the loops of the repository's other checkouts.
pub(crate) fn list_runs(context: &Context) -> io::Result<Vec<Listed>> {
    let mut all: Vec<Listed> = list(&context.journals(), None)?;
    for other in context.other_checkouts() {
        let runs: Vec<Listed> = list(&other.journals(), Some(other.workspace))?;
        let is_loop =
            |it: &Listed| it.summary.as_ref().is_some_and(|it| it.start.kind == Kind::Run);
        all.extend(runs.into_iter().filter(is_loop));
    }
    all.sort_by_cached_key(|it| race_of(&it.run).unwrap_or(&it.run).to_owned());
    Ok(all)
}

fn list(journals: &Journals, elsewhere: Option<PathBuf>) -> io::Result<Vec<Listed>> {
    let listed = |run: String| {
        let summary = journals.summary(&run).ok();
        let state = summary.as_ref().map_or("damaged".into(), |summary| state(summary, journals));
        Listed { run, summary, state, elsewhere: elsewhere.clone() }
    };
    Ok(journals.list_with_attempts()?.into_iter().map(listed).collect())
}

pub(super) fn state(summary: &Summary, journals: &Journals) -> String {
    match (&summary.ending, &summary.check) {
        (None, _) if journals.is_live(&summary.start.run) => "running".into(),
        (None, _) => "killed".into(),
        (Some(ending), Some(check)) if ending.outcome.is_none() => check.verdict.to_string(),
        (Some(ending), _) => {
            ending.outcome.map_or(format!("exit {}", ending.status), |it: Outcome| it.to_string())
        }
    }
}

pub(super) fn command_line(summary: &Summary) -> String {
    summary.start.command.iter().map(ToString::to_string).collect::<Vec<String>>().join(" ")
}

pub(crate) fn runs(runs: &[Listed]) -> Vec<String> {
    if runs.is_empty() {
        return vec!["nothing has run in this workspace yet".into()];
    }
    let heading = ["run", "started", "command", "result", "laps", "time", "cost", "diff", "what"];
    let heading: Vec<String> = heading.map(style::bold).into();
    table(&[heading].into_iter().chain(runs.iter().map(row)).collect::<Vec<Vec<String>>>())
}

fn row(Listed { run, summary, state, elsewhere }: &Listed) -> Vec<String> {
    let Some(summary @ Summary { start, .. }) = summary else {
        return vec![run.clone(), String::new(), String::new(), state.clone()];
    };
    let command: &str = match start.kind {
        Kind::Run if race_of(run).is_some() => "attempt",
        Kind::Run if !summary.attempts.is_empty() => "race",
        kind => kind.word(),
    };
    let what: String = match (&start.task, start.kind) {
        (Some(task), _) if command != "attempt" => task.clone(),
        (_, Kind::Check) => text::some_of(start.gates.iter().map(|gate| &gate.name), 3),
        _ => command_line(summary),
    };
    let place = elsewhere.as_ref().and_then(|workspace| workspace.file_name());
    let place = place.map(|name| format!(" (in {})", OsText::from(name))).unwrap_or_default();
    let has_laps: bool = start.kind == Kind::Run && summary.attempts.is_empty();
    let (cost, size) = (summary.cost(), summary.net_change().size());
    vec![
        run.clone(),
        summary.started.to_zoned(TimeZone::system()).strftime("%b %d %H:%M").to_string(),
        command.into(),
        state.clone(),
        if has_laps { summary.laps.len().to_string() } else { String::new() },
        text::millis(summary.latest.duration_since(summary.started).as_millis().max(0) as u64),
        if start.kind == Kind::Run || cost.usd.is_some() {
            cost.to_string()
        } else {
            String::new()
        },
        if start.kind == Kind::Run || size.files > 0 { size.to_string() } else { String::new() },
        format!("{:.40}{place}", text::line(what.trim().lines().next().unwrap_or_default())),
    ]
}
