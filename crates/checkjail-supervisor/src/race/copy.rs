//! An attempt's copy of the workspace, and the seal that goes with it.

use std::path::PathBuf;

use checkjail_model::{Class, RelPath};
use checkjail_tree::{GitStandIn, Node, Seal, SealedTree, files};

use crate::baseline::Learnt;
use crate::error::Result;
use crate::refusal::Refusal;
use crate::sealing::{self, Sealer};
use crate::services::Services;
use crate::state::State;
use crate::{baseline, setup};

/// Fills an attempt's empty copy and state from the workspace, as `original` has it.
pub(super) fn fill(attempt: &Services<'_>, original: &SealedTree) -> Result<SealedTree> {
    let SealedTree { files, snapshot, classifier, seal, .. } = original;
    let state: &State = &attempt.state;
    attempt.files.mirror(files, snapshot, classifier, GitStandIn::Empty, |_| true)?;
    fs_err::set_permissions(attempt.files.path(), files.path().metadata()?.permissions())?;
    seal.save(&sealing::seal_file(state))?;
    for name in baseline::FILES.into_iter().chain([setup::FILE]) {
        files::if_present(fs_err::copy(state.shared().join(name), state.join(name)))?;
    }
    let tree: SealedTree = Sealer(attempt).load()?.ok_or(Refusal::SealGone)?;
    let is_copied = |path: &RelPath| {
        snapshot.get(path).is_none_or(|entry| {
            entry.class() != Class::Git
                && !matches!(entry.node, Node::Unreadable { .. } | Node::Special { .. })
        })
    };
    match snapshot.changes(&tree.snapshot).into_iter().find(|(path, _)| is_copied(path)) {
        Some((path, _)) => Err(Refusal::ChangedWhileCopying(path.to_string()).into()),
        None => Ok(tree),
    }
}

/// Keeps an attempt's seal and known tests with its journal, for whoever takes its work.
pub(super) fn keep_seal(Services { state, recorder, .. }: &Services<'_>) -> Result<()> {
    let seal: Seal = Seal::load(&sealing::seal_file(state))?.ok_or(Refusal::SealGone)?;
    let folder: PathBuf = recorder.file("")?;
    Learnt::load(state, &seal)?.save(&folder)?;
    Ok(seal.save(&sealing::seal_file(&folder))?)
}
