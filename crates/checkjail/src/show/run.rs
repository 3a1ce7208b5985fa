//! Runs: how one ended, one in full, and the list.

use checkjail_model::{Event, Kind, Lap, Outcome, TaskResult, Usage, race_of, text};
use checkjail_record::journal::{Integrity, Journals, LedgerRow, Summary};

use super::check::{evidence, grounds};
use super::runs::{command_line, state};
use super::{events, race, style, table, work};

pub(crate) fn prompt(prompt: &str) -> Vec<String> {
    text::block(prompt).lines().map(Into::into).collect()
}

/// The last lines of a run.
pub(crate) fn conclusion(summary: &Summary) -> Vec<String> {
    let is_of_race = !summary.attempts.is_empty() || summary.start.kind == Kind::Pick;
    if let Some(ending) = summary.ending.as_ref().filter(|_| is_of_race) {
        return race::conclusion(summary, ending);
    }
    let Some((ending, outcome)) =
        summary.ending.as_ref().and_then(|ending| Some((ending, ending.outcome?)))
    else {
        return Vec::new();
    };
    if let Some(improvement) = &summary.improvement {
        return super::improve::improvement(improvement, ending);
    }
    if summary.start.kind == Kind::Improve {
        return Vec::new();
    }
    let word = style::outcome(outcome);
    let why = match (outcome, ending.evidence, &ending.detail) {
        (_, Some(found), _) => format!(": {}", evidence(found)),
        (
            Outcome::Halted
            | Outcome::Escalated
            | Outcome::Blocked
            | Outcome::Unverified
            | Outcome::Review,
            _,
            Some(why),
        ) => format!(": {}", text::quote(why)),
        _ => String::new(),
    };
    let cost = summary.cost().usd.map(|_| format!(", cost {}", summary.cost())).unwrap_or_default();
    let figures = style::dim(format_args!(
        "({}{cost}, tier {})",
        text::millis(summary.time_ms.total()),
        summary.tier
    ));
    let laps = summary.laps.iter().filter(|record| record.lap.is_some()).count();
    let mut lines = ledger(summary);
    let task = |task: &TaskResult| {
        format!(
            "task {}: {} after {}",
            text::line(&task.name),
            task.outcome,
            text::count(task.laps as usize, "lap")
        )
    };
    lines.extend(summary.tasks.iter().map(task));
    lines.extend(summary.examination.iter().map(super::exam::outcome));
    lines.push(format!("{word} after {}{why} {figures}", text::count(laps, "lap")));
    lines.extend(summary.latest_check.as_ref().and_then(work::own_tests));
    if let Some(check) = summary.latest_check.as_ref().filter(|it| it.evidence.is_some()) {
        lines.extend([super::probes::findings(check), super::probes::coverage(check)].concat());
    }
    lines.extend(summary.bottleneck());
    if matches!(outcome, Outcome::Halted | Outcome::Escalated) {
        let tried = summary
            .laps
            .iter()
            .filter(|record| record.task == summary.task)
            .filter_map(|record| record.lap.as_ref())
            .rev()
            .take(5);
        let describe = |lap: &Lap| {
            format!(
                "  lap {} {}; {}",
                lap.n,
                events::changes(&lap.changes, 3),
                events::verdict(&lap.check)
            )
        };
        lines.extend(tried.map(describe).collect::<Vec<String>>().into_iter().rev());
        let checks = summary
            .baseline
            .iter()
            .chain(summary.laps.iter().filter_map(|record| Some(&record.lap.as_ref()?.check)));
        let last = checks
            .rev()
            .find(|check| check.gates.iter().any(|gate| gate.exit_code.is_some() || gate.failed()));
        lines.extend(
            last.iter()
                .flat_map(|check| &check.gates)
                .filter(|gate| gate.failed())
                .flat_map(events::gate),
        );
    }
    if let Some(patch) = summary.laps.last().and_then(|record| record.turn.as_ref()?.patch.as_ref())
    {
        lines.push(format!("The maker proposes a patch. Read it, and to accept it run `git apply {patch}` and `checkjail seal`."));
    }
    if race_of(&summary.start.run).is_some() {
        let run: &str = &summary.start.run;
        lines
            .push(format!("This attempt worked in a copy. `checkjail pick {run}` takes its work."));
        return lines;
    }
    if matches!(
        outcome,
        Outcome::Halted | Outcome::Escalated | Outcome::Blocked | Outcome::Interrupted
    ) {
        let more = if outcome == Outcome::Halted {
            "--laps, --time or --cost raises a limit"
        } else {
            "--note tells the maker something"
        };
        lines.push(format!("The work is on disk. `checkjail run --resume` goes on; {more}."));
    }
    lines.extend(ending.best_lap.map(|n| match summary.laps.last() {
        Some(last) if last.n == n => format!("Lap {n}, the last, got furthest."),
        _ => format!("Lap {n} got furthest; `checkjail undo --lap {n}` goes back to it."),
    }));
    lines.extend(work::drafts(summary));
    if outcome == Outcome::Review && summary.work.as_ref().is_some_and(|it| it.waiting.is_empty()) {
        lines.push(work::NEXT.into());
    }
    lines.extend(grounds(ending));
    lines
}

/// What each call used, if any call said.
fn ledger(summary: &Summary) -> Vec<String> {
    let rows = summary.ledger();
    if rows.iter().all(|row| row.usage == Usage::default()) {
        return Vec::new();
    }
    let heading = LedgerRow::HEADINGS.map(style::bold).into();
    table(
        &[heading]
            .into_iter()
            .chain(rows.iter().map(|row| row.cells().into()))
            .collect::<Vec<Vec<String>>>(),
    )
}

/// The whole journal but for the accesses. It is read as it is shown, a lap at a time.
pub(crate) fn report(summary: &Summary, journals: &Journals) -> impl Iterator<Item = String> {
    let start = &summary.start;
    let mut lines = vec![
        style::bold(format_args!("{} {}", start.kind, start.run))
            + &format!(", tier {}, in {}", summary.tier, start.workspace),
    ];
    lines.extend(start.task.iter().map(|task| format!("task: {}", text::block(task.trim()))));
    lines
        .extend((!start.command.is_empty()).then(|| format!("command: {}", command_line(summary))));
    lines.extend((start.kind == Kind::Run).then(|| style::bold("baseline")));
    let records = journals.skim(&start.run).into_iter().flatten().flatten().skip(1);
    let story = records.flat_map(|record| told(&record.event));
    let end = std::iter::once_with(|| end_of_report(summary, journals)).flatten();
    lines.into_iter().chain(story).chain(end)
}

fn told(event: &Event) -> Vec<String> {
    let mut lines: Vec<String> = events::progress(event);
    match event {
        Event::Turn(turn) => {
            if let Some(message) = &turn.message {
                lines.push("  its last message, in its own words:".into());
                lines.extend(text::block(message).lines().map(|line| format!("  │ {line}")));
            }
            let diff = text::block(&turn.diff);
            lines.extend(diff.lines().map(|line| format!("    {}", style::diff(line))));
        }
        Event::Checked(check) => lines.push(events::verdict(check)),
        _ => {}
    }
    lines
}

fn end_of_report(summary @ Summary { start, .. }: &Summary, journals: &Journals) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    // With one lap and no drafts, the net change is the diff above.
    if summary.work.as_ref().is_some_and(|it| summary.laps.len() != 1 || !it.drafts_diff.is_empty())
    {
        lines.push(style::bold("the change in all"));
        lines.extend(work::work(summary).into_iter().map(|line| format!("    {line}")));
    }
    lines.push(String::new());
    match &summary.ending {
        None => lines.push(style::warn(state(summary, journals))),
        Some(ending) if matches!(start.kind, Kind::Exec | Kind::Check | Kind::Undo) => {
            lines.extend(grounds(ending))
        }
        Some(_) => lines.extend(conclusion(summary)),
    }
    let cut_short = summary.ending.iter().filter(|ending| {
        matches!(ending.outcome, Some(Outcome::Refused | Outcome::Tampered | Outcome::Error))
    });
    lines.extend(cut_short.filter_map(|ending| ending.detail.as_deref()).map(text::quote));
    let total = summary.time_ms.total();
    let spent = summary.time_ms.parts().into_iter().filter(|(_, ms)| *ms > 0);
    let spent: Vec<String> = spent
        .map(|(who, ms)| format!("{who} {} ({}%)", text::millis(ms), ms * 100 / total))
        .collect();
    lines.extend((!spent.is_empty()).then(|| format!("time: {}", spent.join(", "))));
    lines.push(format!("audit: {} recorded, {} denied", summary.accesses, summary.denied));
    lines.push(format!("logs: {}", journals.folder(&start.run).display()));
    lines
}

pub(crate) fn integrity(run: &str, integrity: &Integrity) -> String {
    match integrity {
        Integrity::Intact(records) => format!(
            "{}: run {run} has all its {records} records, as written",
            style::good("intact")
        ),
        Integrity::Live(records) => format!(
            "{}: run {run} is going on, and its {records} records so far are as written",
            style::good("intact")
        ),
        Integrity::Crashed(records) => format!(
            "{}: run {run} was killed, and the {records} records that it wrote are as written",
            style::warn("crashed")
        ),
        Integrity::Broken(why) => {
            format!("{}: in the journal of run {run}, {}", style::bad("broken"), text::line(why))
        }
    }
}
