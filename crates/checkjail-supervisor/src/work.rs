//! The net change of a command, which `checkjail diff` shows and `checkjail accept` is held to.

use checkjail_model::{
    Change, ChangeKind, Class, Draft, Drafted, EditMode, Event, RelPath, Role, Work,
};
use checkjail_tree::{SealedTree, Snapshot, unified_diff};

use crate::drafts::{self, Drafts};
use crate::error::Result;
use crate::originals::Originals;
use crate::services::Services;

/// Records how `tree` and `drafts` differ from `before`, if they do or a lap has run.
pub(crate) async fn record(
    services: &Services<'_>,
    before: &Snapshot,
    tree: &SealedTree,
    drafts: &Drafts,
) -> Result<()> {
    let sealed: SealedTree = tree.with(&drafts.reversal)?;
    let is_of = |path: &RelPath, class: Class| {
        [before, &sealed.snapshot]
            .iter()
            .filter_map(|side| side.get(path))
            .any(|it| it.class() == class)
    };
    let mut changes: Vec<(RelPath, ChangeKind)> = before.changes(&sealed.snapshot);
    changes.retain(|(path, _)| !is_of(path, Class::Installed) && !is_of(path, Class::Hidden));
    if changes.is_empty() && drafts.is_empty() && services.recorder.progress().lap == 0 {
        return Ok(());
    }
    // Where there are no drafts, a protected file can only be one that `allow_new` let in.
    let is_applied = |(path, _): &(RelPath, ChangeKind)| {
        is_of(path, Class::Protected)
            && (sealed.seal.holds(path) || sealed.snapshot.get(path).is_none())
    };
    let (applied, code): (Vec<_>, Vec<_>) = changes.into_iter().partition(is_applied);
    let waiting: Drafted = match drafts.view(&sealed)? {
        Some(drafted) => drafts::describe(drafts, &sealed, &drafted, EditMode::Draft)?,
        None => Drafted { tree: sealed.hash(), ..Drafted::default() },
    };
    let (paths, ignored) = (applied.iter().map(|(path, _)| path), sealed.seal.git.ignored());
    let applied_diff: String =
        unified_diff(paths, before, &sealed.snapshot, &sealed.objects, &ignored);
    let work = Work {
        tree: waiting.tree,
        diff: Originals::between(services, before, &sealed.snapshot).await?.diff(
            code.iter().map(|(path, _)| path),
            before,
            &sealed,
        )?,
        changes: code
            .into_iter()
            .map(|(path, change)| Change { path, change, role: Role::Maker })
            .collect(),
        applied: applied
            .into_iter()
            .map(|(path, change)| Draft { path, change, objection: None })
            .collect(),
        waiting: waiting.files,
        drafts_diff: applied_diff + &waiting.diff,
    };
    Ok(services.recorder.record(&Event::Work(work))?)
}
