//! The attempts of a race, how they did on each other's tests, and which was taken.

use checkjail_model::{Attempt, CrossCheck, Ending, Outcome, text};
use checkjail_record::journal::Summary;

use super::check::{evidence, grounds};
use super::{style, table, work};

/// As it starts or ends.
pub(super) fn progress(attempt: &Attempt) -> String {
    let Attempt { n, maker, laps, .. } = attempt;
    let state: String = match attempt.outcome {
        None => text::line(maker).into(),
        Some(_) => format!("{} after {}", result(attempt), text::count(*laps as usize, "lap")),
    };
    style::bold(format_args!("attempt {n}: {state}"))
}

fn result(attempt: &Attempt) -> String {
    match attempt.outcome {
        None => "cut off".into(),
        Some(Outcome::Passed) if !attempt.is_clean_pass() => "passed, unconfirmed".into(),
        Some(outcome) => outcome.to_string(),
    }
}

/// The last lines of a race, or of a `pick`.
pub(super) fn conclusion(summary: &Summary, ending: &Ending) -> Vec<String> {
    let mut lines: Vec<String> = [attempts(&summary.attempts), cross(summary)].concat();
    let picked: Option<&str> = summary.picked.as_ref().and_then(|run| run.rsplit('.').next());
    let applied = picked.map(|n| format!("attempt {n} is applied"));
    let result: String = match (ending.outcome, ending.evidence, &ending.detail) {
        (None, ..) => format!("{}, but it never passed", applied.unwrap_or_default()),
        (Some(outcome), Some(found), _) => {
            let n: &str = picked.unwrap_or_default();
            format!("{} with attempt {n}: {}", style::outcome(outcome), evidence(found))
        }
        (Some(outcome), None, detail) => {
            // An error has been shown already.
            let is_error = matches!(
                outcome,
                Outcome::Refused | Outcome::Tampered | Outcome::Error | Outcome::Interrupted
            );
            let why = detail.as_deref().filter(|_| !is_error).map(text::quote);
            let parts: Vec<String> = applied.into_iter().chain(why).collect();
            let colon: &str = if parts.is_empty() { "" } else { ": " };
            format!("{}{colon}{}", style::outcome(outcome), parts.join("; "))
        }
    };
    let cost = summary.cost().usd.map(|_| format!("cost {}, ", summary.cost())).unwrap_or_default();
    let figures = style::dim(format_args!("({cost}tier {})", summary.tier));
    lines.push(format!("{result} {figures}"));
    if picked.is_some() {
        lines.extend(summary.latest_check.as_ref().and_then(work::own_tests));
        lines.extend(work::drafts(summary));
    } else if !summary.attempts.is_empty() {
        lines.push(
            "The workspace is untouched. `checkjail diff N` shows an attempt, `checkjail pick N` takes it, and `checkjail run --resume` goes on."
                .into(),
        );
    }
    lines.extend(grounds(ending));
    lines
}

fn attempts(attempts: &[Attempt]) -> Vec<String> {
    let row = |attempt: &Attempt| {
        let Attempt { n, maker, laps, cost, diff, detail, .. } = attempt;
        let why: &str = detail.as_deref().and_then(|it| it.lines().next()).unwrap_or_default();
        vec![
            n.to_string(),
            format!("{:.30}", text::line(maker)),
            result(attempt),
            laps.to_string(),
            cost.to_string(),
            diff.to_string(),
            format!("{:.60}", text::line(why)),
        ]
    };
    let heading = ["attempt", "maker", "result", "laps", "cost", "diff"].map(style::bold).into();
    let rows: Vec<Vec<String>> = [heading].into_iter().chain(attempts.iter().map(row)).collect();
    if attempts.is_empty() { Vec::new() } else { table(&rows) }
}

/// A row for each attempt's code, and a column for each one's added tests.
fn cross(Summary { cross_checks, attempts, .. }: &Summary) -> Vec<String> {
    let authors: Vec<u32> = attempts
        .iter()
        .map(|it| it.n)
        .filter(|n| cross_checks.iter().any(|it| it.tests == *n))
        .collect();
    let heading = authors.iter().map(|n| style::bold(format_args!("tests of {n}")));
    let mut rows: Vec<Vec<String>> = vec![[String::new()].into_iter().chain(heading).collect()];
    for Attempt { n, .. } in attempts {
        let cells = cross_checks.iter().filter(|it| it.code == *n).map(|it| match it.failed[..] {
            [] => style::good(it.score()),
            _ => style::bad(it.score()),
        });
        let row: Vec<String> = [format!("code of {n}")].into_iter().chain(cells).collect();
        rows.extend((row.len() > 1).then_some(row));
    }
    let disagreement = |CrossCheck { code, tests, failed, .. }: &CrossCheck| {
        let names: String = text::some_of(failed.iter().map(|name| text::line(name)), 3);
        format!("  the code of {code} fails the tests of {tests}: {names}")
    };
    let others = cross_checks.iter().filter(|it| it.code != it.tests && !it.failed.is_empty());
    let mut lines: Vec<String> = others.map(disagreement).collect();
    if !lines.is_empty() {
        lines.push(
            "The attempts disagree, so one may have misread the task. That changes no verdict."
                .into(),
        );
    }
    if authors.is_empty() { Vec::new() } else { [table(&rows), lines].concat() }
}
