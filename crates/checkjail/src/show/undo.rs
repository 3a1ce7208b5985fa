//! The results of `undo` and `runs --prune`.

use checkjail_model::{ChangeKind, text};
use checkjail_supervisor::command::{Pruned, Undone};

use super::style;

pub(crate) fn undone(Undone { run, of, changes, left, lost, .. }: &Undone) -> Vec<String> {
    let paths = |is_removed: bool| {
        let of_kind =
            changes.iter().filter(move |(_, it)| (**it == ChangeKind::Deleted) == is_removed);
        text::some_of(of_kind.map(|(path, _)| path), 10)
    };
    let mut lines: Vec<String> = [
        ("put back:".into(), paths(false)),
        ("removed:".into(), paths(true)),
        (style::warn("edited since, and so left alone without --force:"), text::some_of(left, 10)),
        (style::bad("no copy is left of:"), text::some_of(lost, 10)),
    ]
    .into_iter()
    .filter(|(_, paths)| !paths.is_empty())
    .map(|(label, paths)| format!("{label} {paths}"))
    .collect();
    lines.push(match changes.len() {
        0 => format!("nothing of run {of} was undone"),
        n => format!(
            "undid {} of run {of}; `checkjail undo {run}` redoes that",
            text::count(n, "change")
        ),
    });
    lines
}

pub(crate) fn pruned(pruned: &Pruned) -> Vec<String> {
    let Pruned { removed, unpicked, kept_in, kept_files, kept_bytes } = pruned;
    let unpicked = (!unpicked.is_empty()).then(|| {
        let fate = if *kept_files > 0 { "kept, in a folder named after each" } else { "discarded" };
        format!(
            "the work of attempts that you never picked is {fate}: {}",
            text::some_of(unpicked, 10)
        )
    });
    let kept = (*kept_files > 0).then(|| {
        format!(
            "kept {} ({:.1} MB) that may be the only copies, in {kept_in}; --discard removes them",
            text::count(*kept_files, "file"),
            *kept_bytes as f64 / 1e6
        )
    });
    let removed = format!("removed {}", text::count(removed.len(), "run"));
    [removed].into_iter().chain(unpicked).chain(kept).collect()
}
