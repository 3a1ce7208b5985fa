//! `checkjail runs --prune`.

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use checkjail_model::{OsText, RelPath, race_of};
use checkjail_tree::{Edits, Hash, Keeper, Node, SealedTree, Tree, files};
use serde::Serialize;

use crate::context::Context;
use crate::error::Result;
use crate::git::Blobs;
use crate::history::{self, Step};
use crate::originals::Originals;
use crate::race::{self, NetChange};
use crate::recorder::Observer;
use crate::run::resumable;
use crate::sealing::Sealer;
use crate::services::Services;

/// What `checkjail runs --prune` is to leave.
#[derive(Clone, Copy)]
pub struct Prune {
    /// This many of the newest runs.
    pub keep: usize,
    /// Whether even the only copies of files may go.
    pub discards: bool,
}

/// The result of `checkjail runs --prune`.
#[derive(Default, Serialize)]
pub struct Pruned {
    /// The ids of the runs that are gone.
    pub removed: Vec<String>,
    /// Those of them that are attempts whose work the workspace doesn't hold. It is among the kept
    /// files, unless those were discarded.
    pub unpicked: Vec<String>,
    /// The folder of the files that may be someone's only copy.
    pub kept_in: OsText,
    /// How many there are.
    pub kept_files: usize,
    /// Their size.
    pub kept_bytes: u64,
}

/// Removes old runs. The seal, a run that is live or can be resumed, and every receipt stay.
pub async fn prune(context: &Context, prune: Prune, observer: &dyn Observer) -> Result<Pruned> {
    let journals = context.journals();
    let mut removed: Vec<String> = journals.list()?;
    if removed.is_empty() && !context.state.exists() {
        return Ok(Pruned::default());
    }
    let services @ Services { state, .. } = &Services::bare(context, observer)?;
    let is_alone: bool = services.become_maker("runs --prune").is_ok();
    // A file that the workspace still holds, or git does, needs no other copy.
    let tree = Sealer(services).load().ok().flatten();
    let entries = tree.iter().flat_map(|tree| tree.snapshot.entries());
    let present: HashSet<Hash> = entries.filter_map(|entry| entry.node.hash()).collect();
    let blobs = Blobs::load(services);
    let is_only_copy = |hash: Hash| !present.contains(&hash) && !blobs.has(hash);

    let (resumable, kept) = (resumable(&journals)?.ok(), state.join("kept"));
    removed.truncate(removed.len().saturating_sub(prune.keep));
    removed.retain(|run| !journals.is_live(run) && resumable.as_ref() != Some(run));
    // A race goes with its attempts, and after them.
    let goes = |run: &String| removed.iter().any(|it| it == race_of(run).unwrap_or(run));
    let removed: Vec<String> = journals.list_with_attempts()?.into_iter().filter(goes).collect();
    let mut unpicked: Vec<String> = Vec::new();
    for run in removed.iter().rev() {
        let folder: PathBuf = journals.folder(run);
        let files: BTreeMap<RelPath, Node> = if race_of(run).is_some() {
            race::discard(context, services, run).await?;
            let work = unpicked_work(&NetChange::of(&journals, run)?, tree.as_ref());
            unpicked.splice(..0, (!work.is_empty()).then(|| run.clone()));
            work.into_iter().filter_map(|(path, node)| Some((path, node?))).collect()
        } else {
            let mut replaced = replaced_by(&history::steps(&folder)?);
            replaced.retain(|_, node| node.hash().is_some_and(is_only_copy));
            replaced
        };
        if !prune.discards {
            keep_files(services, &files, &kept.join(run)).await?;
        }
        if folder.join("receipt.json").exists() && race_of(run).is_none() {
            files::make_private_folder(&state.join("receipts"))?;
            fs_err::rename(
                folder.join("receipt.json"),
                state.join(format!("receipts/{run}.json")),
            )?;
        }
        journals.remove(run)?;
    }
    if prune.discards {
        files::remove_all(&kept)?;
    }
    if resumable.is_none() && is_alone {
        let mut wanted: HashSet<Hash> = HashSet::new();
        for run in journals.list_with_attempts()? {
            let paths = history::steps(&journals.folder(&run))?.into_iter().flat_map(|it| it.paths);
            wanted.extend(paths.flat_map(|(_, sides)| sides).filter_map(|node| node?.hash()));
        }
        Originals::retain(services, &wanted)?;
    }
    let (kept_files, kept_bytes) = measure(&kept)?;
    Ok(Pruned { removed, unpicked, kept_in: kept.into(), kept_files, kept_bytes })
}

/// Each file that a run replaced, as the run found it.
fn replaced_by(steps: &[Step]) -> BTreeMap<RelPath, Node> {
    let latest_first = steps.iter().rev().flat_map(|step| &step.paths);
    let found: BTreeMap<&RelPath, &Option<Node>> =
        latest_first.map(|(path, [old, _])| (path, old)).collect();
    found.into_iter().filter_map(|(path, old)| Some((path.clone(), old.clone()?))).collect()
}

/// What an attempt made of each path, with its drafts, where the workspace has something else.
fn unpicked_work(net: &NetChange, tree: Option<&SealedTree>) -> BTreeMap<RelPath, Option<Node>> {
    let now = |path: &RelPath| Some(&tree?.snapshot.get(path)?.node);
    let differing = net.with_drafts().into_iter().filter(|(path, node)| now(path) != *node);
    differing.map(|(path, node)| (path.clone(), node.cloned())).collect()
}

/// Writes into `folder` those of `files` of which there is a copy.
async fn keep_files(
    services: &Services<'_>,
    files: &BTreeMap<RelPath, Node>,
    folder: &Path,
) -> Result<()> {
    let originals = Originals::with(services, files.values().filter_map(Node::hash)).await?;
    let mut edits = Edits::default();
    for (path, node) in files {
        if node.hash().map_or(matches!(node, Node::Link { .. }), |hash| originals.0.has(hash)) {
            edits.put(path, node, &originals.0)?;
        }
    }
    if !edits.is_empty() {
        files::make_private_folder(folder)?;
        Keeper::new(&Tree::open(folder)?, services.state.kept()).apply(&edits)?;
    }
    Ok(())
}

/// How many files are at or below `path`, and their size.
fn measure(path: &Path) -> io::Result<(usize, u64)> {
    let (mut waiting, mut total): (Vec<PathBuf>, (usize, u64)) = (vec![path.into()], (0, 0));
    while let Some(path) = waiting.pop() {
        match files::if_present(path.symlink_metadata())? {
            Some(found) if found.is_dir() => {
                waiting.extend(path.read_dir().into_iter().flatten().flatten().map(|it| it.path()));
            }
            Some(found) => total = (total.0 + 1, total.1 + found.len()),
            None => {}
        }
    }
    Ok(total)
}
