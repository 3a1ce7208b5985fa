//! What follows a verdict: the facts that come with it and, for a pass, the receipt.

use checkjail_model::{ChangeKind, Ending, RelPath};
use checkjail_tree::SealedTree;

use crate::baseline::StoredBaseline;
use crate::check::Verified;
use crate::error::Result;
use crate::originals::changes_since;
use crate::receipt;
use crate::services::Services;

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

/// The same, and signs the receipt if `verified` holds a pass.
pub(crate) async fn conclude(
    services: &Services<'_>,
    tree: &SealedTree,
    Verified { check, pass, holdout, .. }: &Verified,
    ending: Ending,
) -> Result<Ending> {
    let mut ending: Ending = describe_work(services, tree, ending)?;
    if let Some(pass) = pass {
        (ending.evidence, ending.holdout) = (check.evidence, *holdout);
        ending.receipt = Some(receipt::sign(services, pass, tree, check, &ending).await?.into());
    }
    Ok(ending)
}
