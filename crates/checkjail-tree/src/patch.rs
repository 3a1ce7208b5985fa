//! Changes as a unified diff, for people to read.

use std::fmt::Write;

use checkjail_model::RelPath;

use crate::hunks::text_diff;
use crate::{Entry, Ignored, Node, Objects, Snapshot};

/// The diff stops growing here, and says so.
const LIMIT: usize = 1 << 20;

/// Ends the diff of a file whose content is left out.
pub const NOT_SHOWN: &str = "# not shown: binary, large or ignored\n";

/// The diff of `paths`. A file is named but not shown if git ignores it, since that is where
/// people keep secrets, or if `objects` has no copy of it.
pub fn unified_diff<'a>(
    paths: impl ExactSizeIterator<Item = &'a RelPath>,
    before: &Snapshot,
    after: &Snapshot,
    objects: &Objects,
    ignored: &Ignored<'_>,
) -> String {
    let mut diff = String::new();
    let total = paths.len();
    for (shown, path) in paths.enumerate() {
        if diff.len() > LIMIT {
            let _ = writeln!(diff, "# {} more changed paths are not shown", total - shown);
            break;
        }
        let (old, new) = (before.get(path), after.get(path));
        let name = |side: &str, entry: Option<&Entry>| {
            entry.map_or("/dev/null".into(), |_| format!("{side}/{path}"))
        };
        let _ = writeln!(diff, "--- {}\n+++ {}", name("a", old), name("b", new));
        let mode = |entry: &Entry| entry.node.mode();
        if let (Some(old), Some(new)) = (old.and_then(mode), new.and_then(mode))
            && old != new
        {
            let _ = writeln!(diff, "# mode {old:o} → {new:o}");
        }
        match text(old, objects).zip(text(new, objects)).filter(|_| !ignored.file(path)) {
            Some((old, new)) => diff += &text_diff(&old, &new),
            None => diff.push_str(NOT_SHOWN),
        }
    }
    diff
}

/// One NUL, which is git's sign of a binary file, would let a script be hidden from its readers.
fn is_mostly_text(bytes: &[u8]) -> bool {
    let odd = |chunk: std::str::Utf8Chunk<'_>| {
        chunk.invalid().len() + chunk.valid().matches('\0').count()
    };
    bytes.utf8_chunks().map(odd).sum::<usize>() * 4 <= bytes.len()
}

fn text(entry: Option<&Entry>, objects: &Objects) -> Option<String> {
    match entry.map(|entry| (&entry.node, entry.size())) {
        None | Some((Node::Folder { .. }, _)) => Some(String::new()),
        Some((Node::Link { target }, _)) => Some(format!("link to {target}\n")),
        Some((Node::File { hash, .. }, size)) if size <= LIMIT as u64 => {
            let bytes = objects.read(*hash).ok().filter(|bytes| is_mostly_text(bytes))?;
            Some(String::from_utf8_lossy(&bytes).into_owned())
        }
        Some(_) => None,
    }
}
