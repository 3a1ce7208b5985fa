//! Once every process of a maker has ended: taking its drafts, and undoing whatever else it did
//! to protected paths.

use std::collections::HashSet;
use std::rc::Rc;

use checkjail_model::{Change, ChangeKind, Class, RelPath, Role, Tamper, Turn};
use checkjail_tree::{Hash, Keeper, SealedTree, Snapshot};

use crate::authorship::Authorship;
use crate::drafts::{self, Store};
use crate::error::Result;
use crate::git::Blobs;
use crate::originals::Originals;
use crate::services::Services;

/// Undoing one thing can uncover another, as when a link stood in a folder's place.
const MOST_ROUNDS: usize = 4;

/// Returns the differences from the seal that came from outside, which are left alone.
pub(super) fn settle(
    services: &Services<'_>,
    tree: &mut SealedTree,
    before: &Rc<Snapshot>,
    makers: &Authorship,
    turn: &mut Turn,
) -> Result<Vec<Tamper>> {
    tracing::debug!("settling the maker's turn");
    services.files.rewind(before);
    let mut keeper = Keeper::new(&services.files, services.state.kept());
    drafts::take_back(services, tree, makers)?;
    let mut rounds = 0;
    let outside: Vec<Tamper> = loop {
        let mut found: Vec<Tamper> = tree.verify()?;
        let is_makers = |it: &Tamper| {
            if rounds == 0 { makers.includes(tree, it) } else { tree.seal.is_within_reach(it) }
        };
        if rounds == MOST_ROUNDS || !found.iter().all(is_makers) {
            break found;
        }
        // A repository's configuration runs code as soon as anyone's git looks at it.
        let new_repositories =
            tree.snapshot.roots(Class::Git).filter(|it| before.get(&it.path).is_none());
        found.extend(new_repositories.map(|entry| Tamper {
            path: entry.path.clone(),
            change: ChangeKind::Added,
            parts: Vec::new(),
        }));
        if found.is_empty() {
            services.state.mark_closed()?;
            break found;
        }
        keeper.apply(&tree.reversal(&found)?)?;
        tree.refresh()?;
        turn.undone.extend(found);
        rounds += 1;
    };
    turn.kept = keeper.finish();
    Ok(outside)
}

/// Fills in what a settled turn has changed since `before`.
pub(super) async fn describe(
    services: &Services<'_>,
    tree: &SealedTree,
    before: &Snapshot,
    turn: &mut Turn,
) -> Result<()> {
    turn.drafts = Store::read(&services.state)?.files();
    let changes =
        before.changes(&tree.snapshot).into_iter().filter(|(path, _)| !tree.seal.holds(path));
    turn.changes =
        changes.map(|(path, change)| Change { path, change, role: Role::Maker }).collect();
    if turn.changes.is_empty() {
        return Ok(());
    }
    let originals = Originals::between(services, before, &tree.snapshot).await?;
    if services.recorder.progress().lap > 0 {
        turn.diff = originals.diff(turn.changes.iter().map(|it| &it.path), before, tree)?;
    }
    let ignored = tree.seal.git.ignored();
    let is_loss = |it: &&Change| it.change == ChangeKind::Deleted || ignored.file(&it.path);
    let content = |it: &Change| Some((it.path.clone(), before.get(&it.path)?.node.hash()?));
    let mut lost: Vec<(RelPath, Hash)> =
        turn.changes.iter().filter(is_loss).filter_map(content).collect();
    if !lost.is_empty() {
        let present = tree.snapshot.entries().iter().filter_map(|entry| entry.node.hash());
        let (present, blobs): (HashSet<Hash>, Blobs) = (present.collect(), Blobs::load(services));
        lost.retain(|(_, hash)| !blobs.has(*hash) && !present.contains(hash));
    }
    turn.lost = lost.into_iter().map(|(path, _)| path).collect();
    Ok(())
}
