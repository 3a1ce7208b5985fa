//! The tree that a task began with: what has changed since, and going back to it.

use checkjail_model::{Change, ChangeKind, Class, Kept, Role, text};
use checkjail_policy::GitMode;
use checkjail_tree::{Keeper, NOT_SHOWN, Snapshot, unified_diff};

use super::lap::DIFF_FILE_LIMIT;
use crate::sealing::Standing;
use crate::session::Session;
use crate::{Error, Result};

/// The tree as the current task found it, in the run's folder.
const TASK_TREE: &str = "task.tree";
const JUDGED_DIFF_LIMIT: usize = 8 << 20;

impl Session<'_> {
    pub(super) fn remember_tree(&self, standing: &Standing) -> Result<()> {
        if self.policy.flags.keep_going {
            let is_makers = |entry: &&checkjail_tree::Entry| {
                entry.class() == Class::Ordinary || !standing.seal.holds(&entry.path)
            };
            self.texts().keep(&self.tree, standing.snapshot.entries().iter().filter(is_makers))?;
        }
        Ok(self.recorder.file(TASK_TREE).map_or(Ok(()), |file| standing.snapshot.save(&file))?)
    }

    fn task_tree(&self) -> Result<Snapshot> {
        let tree = self.recorder.file(TASK_TREE).and_then(|file| Snapshot::load(&file));
        tree.ok_or_else(|| {
            Error::Refused("the tree that this task began with is lost; start a new run".into())
        })
    }

    /// The paths that makers have changed since the task began.
    fn changes_since(&self, began: &Snapshot, standing: &Standing) -> Vec<Change> {
        let is_makers = |path: &checkjail_model::RelPath| {
            !standing.seal.holds(path)
                && [began, &standing.snapshot]
                    .iter()
                    .filter_map(|side| side.get(path))
                    .all(|entry| entry.class() != Class::Installed)
        };
        began
            .changes(&standing.snapshot)
            .into_iter()
            .filter(|(path, _)| is_makers(path))
            .map(|(path, change)| Change { path, change, role: Role::Maker })
            .collect()
    }

    /// For the judges: all of it, or why that can't be had.
    pub(crate) fn diff_since_task_began(
        &self,
        standing: &Standing,
    ) -> Result<std::result::Result<String, String>> {
        let began = self.task_tree()?;
        let changes = self.changes_since(&began, standing);
        self.keep_for_diff(
            standing,
            changes.iter().filter_map(|change| standing.snapshot.get(&change.path)),
        )?;
        let (mut diff, mut unseen) = (String::new(), Vec::new());
        for change in &changes {
            diff += &unified_diff(
                [&change.path].into_iter(),
                &began,
                &standing.snapshot,
                &self.texts(),
            );
            if diff.ends_with(&format!("\n{NOT_SHOWN}")) {
                let is_large = standing
                    .snapshot
                    .get(&change.path)
                    .is_some_and(|entry| entry.size() > DIFF_FILE_LIMIT);
                if is_large && !standing.seal.git.ignored().file(&change.path) {
                    return Ok(Err(format!("{} is too large to show: over 1 MiB", change.path)));
                }
                unseen.push(&change.path);
            }
            if diff.len() > JUDGED_DIFF_LIMIT {
                return Ok(Err(format!(
                    "the diff of {} is larger than the limit of {} MiB",
                    text::count(changes.len(), "path"),
                    JUDGED_DIFF_LIMIT >> 20
                )));
            }
        }
        if !unseen.is_empty() {
            self.recorder.notice(format!(
                "binary or ignored, and so named to the judges but not shown: {}",
                text::some_of(unseen, 10)
            ))?;
        }
        Ok(Ok(self.mask.text(&diff)))
    }

    /// `--keep-going`: undoes a stuck task's work, and keeps it.
    pub(super) async fn return_to_task_tree(&self, standing: &mut Standing) -> Result<Vec<Kept>> {
        let began = self.task_tree()?;
        let changes = self.changes_since(&began, standing);
        let mut keeper = Keeper::new(&self.tree, self.state.kept());
        let is_new = |path: &checkjail_model::RelPath| began.get(path).is_none();
        let mut added: Vec<_> = changes
            .iter()
            .filter(|change| change.change == ChangeKind::Added)
            .map(|change| {
                change.path.folders().take_while(is_new).last().unwrap_or(change.path.clone())
            })
            .collect();
        added.dedup();
        added.iter().try_for_each(|path| keeper.take(path))?;
        for entry in changes.iter().filter_map(|change| began.get(&change.path)) {
            keeper.put(&entry.path, &entry.node, &self.texts())?;
        }
        self.refresh(standing)?;
        if self.policy.flags.commit || self.policy.git == GitMode::Commit {
            self.commit_changes(standing, &changes, "undone").await?;
        }
        Ok(keeper.finish())
    }
}
