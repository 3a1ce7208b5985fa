//! Once every process of a maker has ended: taking its drafts, and undoing whatever else it did
//! to protected paths.

use std::rc::Rc;

use checkjail_model::{Change, ChangeKind, Class, Role, Tamper, Turn};
use checkjail_tree::{Keeper, SealedTree, Snapshot};

use crate::drafts::{self, Store};
use crate::error::Result;
use crate::services::Services;

/// Undoing one thing can uncover another, as when a link stood in a folder's place.
const MOST_ROUNDS: usize = 4;

/// Also fills in what the turn changed since `before`. Returns the differences from the seal that
/// came from outside, which are left alone.
pub(crate) fn settle(
    services: &Services<'_>,
    tree: &mut SealedTree,
    before: &Rc<Snapshot>,
    turn: &mut Turn,
) -> Result<Vec<Tamper>> {
    tracing::debug!("settling the maker's turn");
    services.files.rewind(before);
    let mut keeper = Keeper::new(&services.files, services.state.kept());
    drafts::take_back(services, tree)?;
    let mut rounds = 0;
    let outside: Vec<Tamper> = loop {
        let mut found: Vec<Tamper> = tree.verify()?;
        if rounds == MOST_ROUNDS || !found.iter().all(|tamper| tree.seal.is_within_reach(tamper)) {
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
    turn.drafts = Store::read(&services.state)?.files();
    let changes =
        before.changes(&tree.snapshot).into_iter().filter(|(path, _)| !tree.seal.holds(path));
    turn.changes =
        changes.map(|(path, change)| Change { path, change, role: Role::Maker }).collect();
    Ok(outside)
}
