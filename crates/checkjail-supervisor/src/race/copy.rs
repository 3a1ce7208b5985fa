//! An attempt's copy of the workspace: making it, and being done with it.

use checkjail_model::{Class, RelPath};
use checkjail_policy::Policy;
use checkjail_tree::{GitStandIn, Node, Seal, SealedTree, files};

use crate::baseline::Learnt;
use crate::error::Result;
use crate::history::KilledTurn;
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

/// Brings the record of an attempt up to date with its copy, if its maker was killed.
pub(crate) async fn settle(workspace: &Services<'_>, attempt: &str) -> Result<()> {
    let state: State = workspace.state.of_attempt(attempt);
    if KilledTurn::is_left_in(&state) {
        let policy = Policy::bare(&workspace.policy.workspace, workspace.policy.host.clone())?;
        let services = workspace.for_copy(policy, state, workspace.recorder.observer).await?;
        Sealer(&services).load()?;
    }
    Ok(())
}

/// Keeps the tests that an attempt's checks have shown, for whoever takes its work.
pub(super) fn keep_known_tests(attempt: &Services<'_>, seal: &Seal) -> Result<()> {
    Ok(Learnt::load(&attempt.state, seal)?.save(&attempt.recorder.file("")?)?)
}

/// Removes an attempt's copy. Its work stays among the originals, for `pick`.
pub(crate) async fn discard(workspace: &Services<'_>, attempt: &str) -> Result<()> {
    settle(workspace, attempt).await?;
    Ok(files::remove_all(&workspace.state.of_attempt(attempt))?)
}
