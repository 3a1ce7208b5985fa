//! `checkjail runs --prune`.

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use checkjail_model::{OsText, RelPath};
use checkjail_tree::{Edits, Hash, Keeper, Node, Tree, files};
use serde::Serialize;

use crate::context::Context;
use crate::error::Result;
use crate::git::Blobs;
use crate::history::{self, Step};
use crate::originals::Originals;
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
    for run in &removed {
        let folder: PathBuf = journals.folder(run);
        if !prune.discards {
            keep_files(services, &history::steps(&folder)?, &is_only_copy, &kept.join(run)).await?;
        }
        if folder.join("receipt.json").exists() {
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
        for run in journals.list()? {
            let paths = history::steps(&journals.folder(&run))?.into_iter().flat_map(|it| it.paths);
            wanted.extend(paths.flat_map(|(_, sides)| sides).filter_map(|node| node?.hash()));
        }
        Originals::retain(services, &wanted)?;
    }
    let (kept_files, kept_bytes) = measure(&kept)?;
    Ok(Pruned { removed, kept_in: kept.into(), kept_files, kept_bytes })
}

/// Writes into `folder` each file that a run replaced, as the run found it.
async fn keep_files(
    services: &Services<'_>,
    steps: &[Step],
    is_only_copy: &dyn Fn(Hash) -> bool,
    folder: &Path,
) -> Result<()> {
    let mut found: BTreeMap<&RelPath, &Option<Node>> = BTreeMap::new();
    for (path, [old, _]) in steps.iter().rev().flat_map(|step| &step.paths) {
        found.insert(path, old);
    }
    let hash = |node: &Option<Node>| node.as_ref()?.hash().filter(|hash| is_only_copy(*hash));
    let originals = Originals::with(services, found.values().filter_map(|node| hash(node))).await?;
    let mut edits = Edits::default();
    for (path, node) in found {
        if let Some(node) =
            node.as_ref().filter(|_| hash(node).is_some_and(|it| originals.0.has(it)))
        {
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
