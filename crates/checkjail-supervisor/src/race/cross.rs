//! Running each attempt's code on the tests that the others added. It advises, and decides nothing.

use std::collections::BTreeSet;

use checkjail_model::{Attempt, Class, CrossCheck, Event, Outcome, RelPath};
use checkjail_runners::output::Status;
use checkjail_tree::{Edits, Entry, Node, Objects, SealedTree};
use checkjail_verdict::GateRun;

use super::net::NetChange;
use crate::baseline::Learnt;
use crate::check::run_gates;
use crate::error::Result;
use crate::originals::Originals;
use crate::services::Services;

/// One attempt's work, as views of the workspace.
struct Work {
    n: u32,
    /// Its code, with the sealed tests.
    code: SealedTree,
    /// Its code, with its own tests.
    whole: SealedTree,
    /// The paths in which it has changed tests.
    tests: Vec<RelPath>,
}

/// Records the table, if two attempts have finished and one of them has added tests. `tree` has no
/// attempt's work in it.
pub(super) async fn check(
    services: &Services<'_>,
    tree: &SealedTree,
    attempts: &[Attempt],
) -> Result<()> {
    let has_finished = |it: &&Attempt| {
        it.diff.files > 0 && it.outcome.is_some_and(|outcome| outcome != Outcome::Interrupted)
    };
    let finished: Vec<&Attempt> = attempts.iter().filter(has_finished).collect();
    if finished.len() < 2 || !services.policy.has_gates() {
        return Ok(());
    }
    let mut works: Vec<Work> = Vec::new();
    for attempt in finished {
        works.push(Work::of(services, tree, attempt).await?);
    }
    let learnt = Learnt::load(&services.state, &tree.seal)?;
    let mut table: Vec<CrossCheck> = Vec::new();
    for author in works.iter().filter(|work| !work.tests.is_empty()) {
        let own: Vec<GateRun> = run_gates(services, &author.whole.clone().as_if_sealed()?).await?;
        let mut added: BTreeSet<&str> = with(&own, Status::Passed);
        added.extend(with(&own, Status::Failed));
        added.retain(|name| learnt.known.values().all(|known| !known.has(name)));
        for work in &works {
            let other: Option<Vec<GateRun>> = match work.n == author.n {
                true => None,
                false => Some(run_gates(services, &work.with_tests_of(author)?).await?),
            };
            let failed: Vec<String> = failures(other.as_ref().unwrap_or(&own), &added);
            table.push(CrossCheck { code: work.n, tests: author.n, added: added.len(), failed });
        }
    }
    if table.is_empty() {
        Ok(())
    } else {
        Ok(services.recorder.record(&Event::CrossChecked(table))?)
    }
}

fn with(runs: &[GateRun], status: Status) -> BTreeSet<&str> {
    runs.iter().flat_map(|run| run.tests(status)).collect()
}

/// Those of `added` that didn't pass or, if no report has named any, the gates that didn't.
fn failures(runs: &[GateRun], added: &BTreeSet<&str>) -> Vec<String> {
    if added.is_empty() {
        let failed = runs.iter().filter(|run| run.result.failed());
        return failed.map(|run| run.result.name.clone()).collect();
    }
    added.difference(&with(runs, Status::Passed)).map(ToString::to_string).collect()
}

impl Work {
    async fn of(services: &Services<'_>, tree: &SealedTree, attempt: &Attempt) -> Result<Self> {
        let net = NetChange::of(&services.state.journals(), &attempt.run)?;
        let paths = net.with_drafts();
        let originals = Originals::with(services, paths.values().filter_map(|it| (*it)?.hash()));
        let (originals, mut edits) = (originals.await?, Edits::default());
        for (path, node) in &paths {
            set(&mut edits, path, *node, &originals.0)?;
        }
        let whole: SealedTree = tree.with(&edits)?;
        let mut tests: Vec<RelPath> = Vec::new();
        for path in paths.into_keys() {
            let Some(entry) = whole.snapshot.get(path).or(tree.snapshot.get(path)) else {
                continue;
            };
            if entry.class() == Class::Protected {
                edits.forget(path);
                tests.push(path.clone());
            } else if has_changed_parts(entry, tree, &whole) {
                tests.push(path.clone());
            }
        }
        Ok(Self { n: attempt.n, code: tree.with(&edits)?, whole, tests })
    }

    /// This code with another attempt's tests, also those that share a file with code.
    fn with_tests_of(&self, author: &Self) -> Result<SealedTree> {
        let (SealedTree { seal, classifier, objects, .. }, mut edits) =
            (&self.code, Edits::default());
        for path in &author.tests {
            let entry: Option<&Entry> = author.whole.snapshot.get(path);
            let Some(entry @ Entry { node: Node::File { mode, .. }, .. }) = entry else {
                set(&mut edits, path, entry.map(|entry| &entry.node), objects)?;
                continue;
            };
            let theirs: Vec<u8> = author.whole.read(path)?;
            let text: Option<Vec<u8>> = match entry.class() {
                Class::Protected => Some(theirs),
                _ => seal.parts_of(entry, classifier).zip(self.code.read(path).ok()).and_then(
                    |(parts, own)| parts.put_back(path, Some(&theirs), Some(&own)).ok().flatten(),
                ),
            };
            text.map(|text| edits.put_text(path, &text, *mode, objects)).transpose()?;
        }
        Ok(self.code.with(&edits)?.as_if_sealed()?)
    }
}

fn set(edits: &mut Edits, path: &RelPath, node: Option<&Node>, objects: &Objects) -> Result<()> {
    match node {
        Some(node @ (Node::File { .. } | Node::Link { .. } | Node::Folder { .. })) => {
            edits.put(path, node, objects)?
        }
        _ => edits.remove(path),
    }
    Ok(())
}

/// Whether a file that is sealed only in part has other tests in `after`.
fn has_changed_parts(entry: &Entry, before: &SealedTree, after: &SealedTree) -> bool {
    let Some(parts) = before.seal.parts_of(entry, &before.classifier) else { return false };
    let [old, new] = [before, after].map(|tree| tree.read(&entry.path).ok());
    // With the sides swapped, what was added counts as changed.
    parts.changed(&entry.path, new.as_deref(), old.as_deref()).is_ok_and(|it| !it.is_empty())
}
