//! The results of `check`, `seal` and `verify`.

use checkjail_model::{Ending, Evidence, Holdout, Verdict, text};
use checkjail_supervisor::command::{Authenticity, Checked, Sealed};

use super::{events, style, work};

/// How many lines of a failing gate's output are shown.
const EXCERPT_LINES: usize = 40;

pub(crate) fn checked(
    Checked { tier, check, ending, is_advice, is_of_branch, .. }: &Checked,
) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for (index, gate) in check.gates.iter().chain(check.drafted_gates()).enumerate() {
        lines.extend((index == check.gates.len()).then(|| style::dim("  with the drafts:")));
        lines.extend(events::gate(gate));
        let obstacle = gate.obstacle.iter().flat_map(|why| why.lines());
        lines.extend(obstacle.map(|line| format!("      {}", style::warn(text::line(line)))));
        let excerpt = gate
            .excerpt
            .iter()
            .filter(|excerpt| excerpt.lines().count() > 1)
            .flat_map(|excerpt| excerpt.lines());
        lines.extend(
            excerpt
                .take(EXCERPT_LINES)
                .map(|line| style::dim(format_args!("      │ {}", text::block(line)))),
        );
    }
    lines.extend([super::probes::findings(check), super::probes::coverage(check)].concat());
    let advice = if *is_advice { "; advice only, since a maker is at work" } else { "" };
    lines.push(format!(
        "{} {}",
        events::verdict(check),
        style::dim(format_args!("(tier {tier}{advice})"))
    ));
    lines.extend(work::own_tests(check));
    let drafts = check.drafts.as_deref().filter(|_| !is_advice);
    match (check.verdict, drafts) {
        // Only `--base` lists a review's edits as differences from the seal.
        (Verdict::Review, Some(drafts)) if !check.tampered.is_empty() => {
            let broken = drafts.broken.iter().flat_map(|broken| &broken.tests);
            lines.extend(broken.map(|test| format!("the branch breaks {}", text::line(test))));
            lines.push(
                "The gates pass, but a person must look at these edits to protected files:".into(),
            );
            lines.extend(work::patch(check.detail.as_deref().unwrap_or_default()));
        }
        (Verdict::Review, _) if !is_of_branch => lines.push(work::NEXT.into()),
        (Verdict::Pass, Some(drafts)) if ending.receipt.is_some() => {
            let names = drafts.files.iter().map(|draft| &draft.path);
            lines.push(format!("drafts applied and sealed: {}", text::some_of(names, 5)));
        }
        _ => {}
    }
    if check.verdict == Verdict::Tampered {
        lines.push("If a person made these edits, accept them with `checkjail seal`. Otherwise undo them with `checkjail seal --restore`.".into());
    }
    lines.extend(grounds(ending));
    lines
}

/// What comes with a pass.
pub(super) fn grounds(ending: &Ending) -> Vec<String> {
    let holdout = ending.holdout.map(|holdout| match holdout {
        Holdout::Confirmed => format!("holdout: {}", style::good(holdout)),
        Holdout::Unconfirmed => format!(
            "holdout: {}: the work may fit only the tests that the maker saw",
            style::warn(holdout)
        ),
    });
    let dependencies = ending
        .dependencies
        .iter()
        .map(|dependency| format!("{} {dependency}", style::warn("dependency:")));
    let ignored = (!ending.ignored_changes.is_empty()).then(|| {
        let paths = text::some_of(&ending.ignored_changes, 10);
        format!(
            "{} {paths}",
            style::warn("changed, but ignored by git, so no commit will hold it:")
        )
    });
    holdout
        .into_iter()
        .chain(dependencies)
        .chain(ignored)
        .chain(ending.receipt.iter().map(|receipt| format!("receipt: {receipt}")))
        .collect()
}

pub(super) fn evidence(evidence: Evidence) -> &'static str {
    match evidence {
        Evidence::RedToGreen => "a target went from red to green",
        Evidence::OwnTests => "tests that the maker wrote fail on the old code and pass now",
        Evidence::JudgeOnly => "judge_only: no gate ran, so this rests on the judges' word alone",
        Evidence::GuardsOnly => "no gate was seen to fail, so this shows only that nothing broke",
    }
}

pub(crate) fn sealed(sealed: &Sealed) -> Vec<String> {
    let accepted = sealed.changes.iter().map(|change| format!("accepted {change}"));
    let hint =
        if sealed.files == 0 { "; give --protect PATH, or run `checkjail init`" } else { "" };
    accepted.chain([format!("sealed {}{hint}", text::count(sealed.files, "file"))]).collect()
}

pub(crate) fn restored(sealed: &Sealed) -> Vec<String> {
    if sealed.changes.is_empty() {
        return vec!["the seal holds, so there is nothing to restore".into()];
    }
    let undone = sealed.changes.iter().map(|change| format!("undone: {change}"));
    undone
        .chain(
            sealed
                .kept
                .iter()
                .map(|kept| format!("the replaced {} is kept in {}", kept.path, kept.at)),
        )
        .collect()
}

pub(crate) fn verified(verified: &Authenticity) -> Vec<String> {
    let (claim, differences) = match verified {
        Authenticity::Forged(why) => {
            return vec![format!("{}: {}", style::bad("not authentic"), text::line(why))];
        }
        Authenticity::Authentic(claim, differences) => (claim, differences),
    };
    let headline = match differences.len() {
        0 => style::good("authentic, and describes this tree"),
        _ if differences.iter().any(|(path, _)| path.is_root()) => format!(
            "{}; only the machine that signed it has the list of files, and can say which differ",
            style::bad("authentic, but for another tree")
        ),
        n => format!(
            "{}: it differs in {}",
            style::bad("authentic, but for another tree"),
            text::count(n, "path")
        ),
    };
    let facts = format!(
        "run {} passed in tier {}: {}",
        text::line(&claim.run),
        claim.tier,
        evidence(claim.evidence)
    );
    let shared = claim.shared.iter().map(|shared| {
        format!("not covered by the pass: maker and checker shared {}", text::line(shared))
    });
    let paths = differences
        .iter()
        .filter(|(path, _)| !path.is_root())
        .take(50)
        .map(|(path, change)| format!("  {change:8} {path}"));
    [headline].into_iter().chain(paths).chain([facts]).chain(shared).collect()
}
