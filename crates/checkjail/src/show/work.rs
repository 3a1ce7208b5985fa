//! A run's net change, and its drafts.

use checkjail_model::{ChangeKind, Check, Draft, Evidence, Work, text};
use checkjail_record::journal::Summary;

use super::style;

/// A patch, whose headings are comments.
pub(crate) fn work(summary: &Summary) -> Vec<String> {
    let Work { diff, applied, waiting, drafts_diff, .. } = summary.net_change();
    let heading = |text: &str| style::bold(format_args!("# {text}"));
    let mut lines: Vec<String> = Vec::new();
    if !diff.is_empty() {
        lines.push(heading(if summary.work.is_some() { "Code" } else { "Code, lap by lap" }));
        lines.extend(patch(&diff));
    }
    for (title, drafts) in [("Drafts, applied", &applied), ("Drafts, not applied", &waiting)] {
        lines.extend((!drafts.is_empty()).then(|| heading(title)));
        lines.extend(drafts.iter().map(|draft| format!("#   {draft}")));
    }
    lines.extend(patch(&drafts_diff));
    match lines[..] {
        [] if summary.ending.is_none() => {
            vec![heading("The run has recorded no change. A turn is recorded when it ends.")]
        }
        [] if summary.attempts.is_empty() => vec![heading("The run changed nothing.")],
        [] => vec![heading("No attempt is applied. `checkjail diff N` shows one.")],
        _ => lines,
    }
}

pub(super) fn patch(diff: &str) -> Vec<String> {
    text::block(diff).lines().map(style::diff).collect()
}

/// What became of a run's drafts, and what a person can do with them.
pub(super) fn drafts(summary: &Summary) -> Vec<String> {
    let Some(Work { applied, waiting, .. }) = &summary.work else { return Vec::new() };
    let name = |Draft { path, change, .. }: &Draft| match change {
        ChangeKind::Deleted => format!("{path} (deleted)"),
        _ => path.to_string(),
    };
    let names = |drafts: &[Draft]| text::some_of(drafts.iter().map(name), 5);
    let applied =
        (!applied.is_empty()).then(|| format!("drafts applied and sealed: {}", names(applied)));
    let waiting =
        (!waiting.is_empty()).then(|| format!("drafts not applied: {}\n{NEXT}", names(waiting)));
    applied.into_iter().chain(waiting).collect()
}

pub(super) const NEXT: &str =
    "Read the change with `checkjail diff`. To take it, run `checkjail accept`.";

/// The tests that a pass rests on, if they are the maker's own.
pub(super) fn own_tests(check: &Check) -> Option<String> {
    let names: String = text::some_of(check.own_tests.iter().map(|name| text::line(name)), 10);
    (check.evidence == Some(Evidence::OwnTests) && !names.is_empty())
        .then(|| format!("written by the maker: {names}"))
}
