//! What follows a verdict: the facts that come with it and, for a pass, the drafts and the receipt.

use std::rc::Rc;

use checkjail_model::{ChangeKind, EditMode, Ending, RelPath};
use checkjail_tree::SealedTree;
use checkjail_verdict::Pass;

use crate::baseline::StoredBaseline;
use crate::check::Verified;
use crate::drafts::{Drafts, Store};
use crate::error::Result;
use crate::history::Before;
use crate::originals::changes_since;
use crate::refusal::Refusal;
use crate::sealing::seal_file;
use crate::services::Services;
use crate::{git, receipt};

/// Adds what a person should know of the work, however it ended.
pub(crate) fn describe_work(
    services: &Services<'_>,
    tree: &SealedTree,
    ending: Ending,
) -> Result<Ending> {
    let SealedTree { seal, files, snapshot, objects, .. } = tree;
    let mut ignored_changes: Vec<RelPath> = Vec::new();
    if let Some(before) =
        StoredBaseline::load(&services.state, seal)?.tree_unless(&services.state, tree)
    {
        let ignored = seal.git.ignored();
        let changes = changes_since(&before, tree).into_iter();
        let kept =
            changes.filter(|(path, change)| *change != ChangeKind::Deleted && ignored.file(path));
        ignored_changes.extend(kept.map(|(path, _)| path));
    }
    Ok(Ending {
        dependencies: seal.dependency_changes(files, snapshot, objects)?,
        ignored_changes,
        ..ending
    })
}

/// Applies the drafts of a pass and seals them, along with any tests that the maker has added among
/// its code. Nothing is sealed unless the tree is then the very one that passed.
pub(crate) async fn apply_drafts(
    services: &Services<'_>,
    tree: &mut SealedTree,
    drafts: Drafts,
    pass: &Pass,
) -> Result<()> {
    let Services { policy, state, files, .. } = services;
    let has_inline_tests = || {
        policy.edits == EditMode::Draft
            && state.has_had_maker()
            && tree.seal.has_changed_sources(&tree.snapshot)
    };
    if drafts.is_empty() && !has_inline_tests() {
        return Ok(());
    }
    let _lock = state.lock_seal()?;
    let before = Before::change(services, tree).await?;
    drafts.write_into(tree, state.kept())?;
    if tree.hash() != pass.tree() {
        return Err(Refusal::ChangedAfterPass.into());
    }
    let SealedTree { seal, snapshot, classifier, objects, .. } = tree;
    Rc::make_mut(seal).accept_drafts(files, snapshot, classifier, objects)?;
    seal.save(&seal_file(state))?;
    Store::default().write(state)?;
    before.record(services, tree)?;
    git::import_waiting(services, tree).await
}

/// Signs the receipt, if `verified` holds a pass.
pub(crate) async fn conclude(
    services: &Services<'_>,
    tree: &SealedTree,
    Verified { check, pass, holdout, .. }: &Verified,
    mut ending: Ending,
) -> Result<Ending> {
    if let Some(pass) = pass {
        (ending.evidence, ending.holdout) = (check.evidence, *holdout);
        ending.receipt = Some(receipt::sign(services, pass, tree, check, &ending).await?.into());
    }
    Ok(ending)
}
