//! A journal's events as lines, for a live run and for its report alike.

use checkjail_model::{
    Call, Change, ChangeKind, Check, Choice, Event, Exam, Exit, GateResult, GateStatus, Kept,
    Reason, Skip, Stage, Turn, Verdict, text,
};

use super::{exam, style};

/// The story of a run.
pub(crate) fn progress(event: &Event) -> Vec<String> {
    match event {
        Event::Started(start) => {
            vec![style::dim(format_args!("run {}, tier {}", start.run, start.tier))]
        }
        Event::Resumed { tier, .. } => vec![style::dim(format_args!("resumed, tier {tier}"))],
        Event::Sealed { files, accepted, .. } => {
            let accepted = accepted.iter().map(|change| {
                format!("  {} {change}", style::warn("changed since the last seal:"))
            });
            [style::dim(format_args!("sealed {}", text::count(*files, "file")))]
                .into_iter()
                .chain(accepted.take(20))
                .collect()
        }
        Event::Accepted(paths) => {
            vec![style::bold(format_args!("accepted {}", text::some_of(paths, 5)))]
        }
        Event::Attempt(attempt) => vec![super::race::progress(attempt)],
        Event::Picked(run) => vec![style::bold(format_args!("applying the attempt {run}"))],
        Event::Gate(result) => gate(result),
        Event::Stage(Stage::Drafted) => vec![style::dim("  with the drafts:")],
        Event::Examined(written) => exam::written(written),
        Event::Sat(sitting) => exam::sitting(sitting),
        Event::Vote(vote) => {
            let mark =
                if vote.verdict == Choice::Pass { style::good("✓") } else { style::bad("✗") };
            let figures =
                style::dim(format_args!("({}, {})", vote.verdict, text::millis(vote.duration_ms)));
            vec![
                format!("  {mark} judge {} {figures}", style::bold(text::line(&vote.name))),
                format!("      {}", text::line(&vote.reason)),
            ]
        }
        Event::TaskStarted(Some(name)) => {
            vec![style::bold(format_args!("task {}", text::line(name)))]
        }
        Event::TaskStarted(None) => vec![style::bold("a last check of every passed task")],
        Event::Setup { exit, duration_ms } => {
            vec![format!("  setup {exit} after {}", text::millis(*duration_ms))]
        }
        Event::LapStarted { n, .. } => vec![style::bold(format_args!("lap {n}"))],
        Event::Call(Call { busy: Some(why), wait_ms: wait_ms @ 1.., .. }) => {
            vec![format!(
                "  {} {}; trying again in {}",
                style::warn("the model is busy:"),
                text::line(why),
                text::millis(*wait_ms)
            )]
        }
        Event::Turn(turn) => {
            [vec![turn_summary(turn)], losses(turn), refusals(turn), undone(turn)].concat()
        }
        Event::Baseline { check, .. } if check.reason != Some(Reason::Unverified) => {
            detail(check).into_iter().collect()
        }
        Event::Lap(lap) => {
            [super::probes::findings(&lap.check), vec![format!("  {}", verdict(&lap.check))]]
                .concat()
        }
        Event::Notice(_) | Event::Gap(_) | Event::TaskEnded(_) => warnings(event),
        _ => Vec::new(),
    }
}

/// What a person must hear even when they asked for no progress.
pub(crate) fn warnings(event: &Event) -> Vec<String> {
    match event {
        Event::Notice(notice) | Event::Gap(notice) => {
            vec![format!("{} {}", style::warn("note:"), text::quote(notice))]
        }
        Event::Examined(Exam { error: Some(why), .. }) => {
            vec![format!("{} {}", style::warn("the examiner failed:"), text::line(why))]
        }
        Event::TaskEnded(result) => {
            let back = |kept: &Kept| {
                format!(
                    "  undone; to get it back: cp -aT {} {}",
                    quoted(&kept.at.to_string()),
                    quoted(&kept.path.to_string())
                )
            };
            result
                .detail
                .iter()
                .map(|why| style::warn(text::quote(why)))
                .chain(result.kept.iter().map(back))
                .collect()
        }
        Event::Turn(turn) => {
            let was_stopped = matches!(turn.exit, Some(Exit::TimedOut | Exit::OutOf(_)));
            let refusals =
                if turn.exit == Some(Exit::Code(0)) { Vec::new() } else { refusals(turn) };
            let lines = was_stopped
                .then(|| turn_summary(turn))
                .into_iter()
                .chain(losses(turn))
                .chain(refusals)
                .chain(undone(turn));
            lines.map(|line| format!("checkjail: {}", line.trim_start())).collect()
        }
        _ => Vec::new(),
    }
}

pub(crate) fn gate(result: &GateResult) -> Vec<String> {
    let name = format!("{} {}", result.kind, style::bold(text::line(&result.name)));
    let tests = result.tests.map(|counts| format!("{counts}, ")).unwrap_or_default();
    let figures = style::dim(format_args!("({tests}{})", text::millis(result.duration_ms)));
    let mut lines = vec![match result.status {
        GateStatus::Pass => format!("  {} {name} {figures}", style::good("✓")),
        GateStatus::Fail => format!("  {} {name} {figures}", style::bad("✗")),
        GateStatus::Skipped => format!("  - {name} {}", style::dim("(not run)")),
    }];
    let mut add = |label: &str, items: Vec<String>| {
        lines.extend(
            (!items.is_empty()).then(|| format!("      {label}{}", text::some_of(items, 5))),
        );
    };
    let as_text =
        |names: &[String]| names.iter().map(|name| text::line(name).into_owned()).collect();
    let is_flaky = result.reason == Some(checkjail_model::GateReason::Flaky);
    add(
        if is_flaky { "flaky: it passed, then: " } else { "" },
        as_text(result.first_failing_line.as_slice()),
    );
    add("failing: ", as_text(&result.failing_tests));
    add("the jail refused: ", result.denials.iter().map(ToString::to_string).collect());
    add(
        "skipped, with no baseline to compare: ",
        if result.passed() && result.skips.is_empty() {
            as_text(&result.unvouched_skips)
        } else {
            Vec::new()
        },
    );
    let skip = |Skip { test, reason }: &Skip| {
        let reason =
            reason.as_deref().and_then(|reason| reason.lines().next()).unwrap_or("no reason given");
        format!("      skipped: {} ({})", text::line(test), text::line(reason))
    };
    lines.extend(result.skips.iter().map(skip));
    lines
}

fn quoted(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}

fn turn_summary(turn: &Turn) -> String {
    let exit = turn.exit.map_or("didn't run to its end".into(), |exit| exit.to_string());
    let changed: String = changes(&turn.changes, 4);
    let drafted = match &turn.drafts[..] {
        [] => String::new(),
        drafts => format!("; drafts: {}", text::some_of(drafts, 4)),
    };
    let cost = turn.usage.cost_usd.map(|usd| format!(", ${usd:.2}")).unwrap_or_default();
    format!(
        "  the {} {exit} and {changed}{drafted} {}",
        turn.role,
        style::dim(format_args!("({}{cost})", text::millis(turn.duration_ms)))
    )
}

/// `changed a, b; deleted c`.
pub(super) fn changes(changes: &[Change], most: usize) -> String {
    let (deleted, changed): (Vec<&Change>, Vec<&Change>) =
        changes.iter().partition(|it| it.change == ChangeKind::Deleted);
    let paths = |changes: &[&Change]| text::some_of(changes.iter().map(|it| &it.path), most);
    match (&changed[..], &deleted[..]) {
        ([], []) => "changed nothing".into(),
        (changed, []) => format!("changed {}", paths(changed)),
        ([], deleted) => format!("deleted {}", paths(deleted)),
        (changed, deleted) => format!("changed {}; deleted {}", paths(changed), paths(deleted)),
    }
}

fn losses(turn: &Turn) -> Vec<String> {
    let (label, paths) = (style::warn("git can't give back:"), text::some_of(&turn.lost, 10));
    Vec::from_iter((!paths.is_empty()).then(|| format!("  {label} {paths}; `checkjail undo` can")))
}

fn refusals(turn: &Turn) -> Vec<String> {
    let line =
        format!("  {} {}", style::warn("the jail refused:"), text::some_of(&turn.denials, 3));
    if turn.denials.is_empty() { Vec::new() } else { vec![line] }
}

fn undone(turn: &Turn) -> Vec<String> {
    let undone = turn
        .undone
        .iter()
        .take(20)
        .map(|tamper| format!("  {} {tamper}", style::warn("undone, since it is protected:")));
    undone
        .chain(
            turn.kept
                .iter()
                .take(20)
                .map(|kept| format!("  the maker's {} is kept in {}", kept.path, kept.at)),
        )
        .collect()
}

fn detail(check: &Check) -> Option<String> {
    check.detail.as_ref().map(|detail| format!("  {}", text::quote(detail)))
}

/// `fail: the tree is unchanged, so no gate ran`.
pub(super) fn verdict(check: &Check) -> String {
    let failed = |gates: &[GateResult], how: &str| {
        let names = gates.iter().filter(|gate| gate.failed()).map(|gate| text::line(&gate.name));
        Some(text::some_of(names, 3))
            .filter(|names| !names.is_empty())
            .map(|names| format!("{names} {how}"))
    };
    let why = match check.reason {
        Some(Reason::Gate) => failed(check.drafted_gates(), "failed with the drafts")
            .or_else(|| {
                failed(
                    &check.gates,
                    if check.drafts.is_some() { "failed as sealed" } else { "failed" },
                )
            })
            .unwrap_or_default(),
        Some(Reason::Drafts) if !check.tampered.is_empty() => {
            format!("protected: {}", text::some_of(&check.tampered, 10))
        }
        Some(Reason::Suspect) => "the code may be fitted to its tests".into(),
        Some(Reason::NoChange) => "this tree has already been checked, so no gate ran".into(),
        Some(Reason::Tampered) => format!("protected: {}", text::some_of(&check.tampered, 10)),
        Some(Reason::Blocked) => "the maker says that it is blocked".into(),
        _ => text::quote(check.detail.as_deref().unwrap_or_default()),
    };
    match check.verdict {
        Verdict::Pass if check.flaky.is_empty() => style::good(check.verdict),
        Verdict::Pass => format!(
            "{}; flaky, and so no evidence: {}",
            style::good(check.verdict),
            text::line(&text::some_of(&check.flaky, 5))
        ),
        Verdict::Review => format!("{}: {why}", style::warn(check.verdict)),
        Verdict::Fail | Verdict::Tampered => format!("{}: {why}", style::bad(check.verdict)),
    }
}
