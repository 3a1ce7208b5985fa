//! The course of a run: its one task, or `[[tasks]]` in order.

use checkjail_model::{
    Change, ChangeKind, Class, Ending, Event, Kept, Outcome, Role, TaskResult, Verdict, text,
};
use checkjail_policy::{GitMode, Task};
use checkjail_tree::{Keeper, NOT_SHOWN, Snapshot, unified_diff};

use super::lap::{DIFF_FILE_LIMIT, Passed};
use super::resume::Past;
use super::run::ending;
use crate::sealing::Standing;
use crate::session::Session;
use crate::{Error, Result};

/// The tree as the current task found it, in the run's folder.
const TASK_TREE: &str = "task.tree";
const JUDGED_DIFF_LIMIT: usize = 8 << 20;

/// How the laps of one task ended.
pub(super) type TaskEnd = std::result::Result<Passed, (Outcome, String)>;

impl Session<'_> {
    /// Takes a run from its baseline, or from where it stopped, to its end.
    pub(super) async fn work(
        &mut self,
        mut standing: Standing,
        past: Option<&Past>,
    ) -> Result<Ending> {
        let mut ending = if self.policy.tasks.is_empty() {
            let passed = match past {
                Some(past) => self.catch_up(&mut standing, past).await?,
                None => self.remember_tree(&standing).map(|()| None)?,
            };
            let end = self.laps(&mut standing, passed).await?;
            self.close_exam(&standing).await?;
            match end {
                Ok(passed) => self.finish(&standing, passed).await?,
                Err((outcome, why)) => ending(outcome, Some(why)),
            }
        } else {
            self.work_through_tasks(&mut standing, past).await?
        };
        ending.dependencies =
            standing.seal.dependency_changes(&self.tree, &standing.snapshot, &self.objects)?;
        Ok(ending)
    }

    async fn work_through_tasks(
        &mut self,
        standing: &mut Standing,
        mut past: Option<&Past>,
    ) -> Result<Ending> {
        // The task that was cut off comes first, whatever its place.
        let open = self.recorder.progress().task.clone();
        let mut tasks: Vec<Task> = self.policy.tasks.clone();
        tasks.sort_by_key(|task| open.as_ref() != Some(&task.name));
        let mut stuck: Option<(Outcome, String)> = None;
        for task in &tasks {
            let passed_tasks = self.recorder.progress().passed_tasks.clone();
            if passed_tasks.contains(&task.name) {
                continue;
            }
            self.policy.focus(Some(task), &passed_tasks);
            let passed = match past
                .take()
                .filter(|_| open.as_ref() == Some(&task.name) && self.recorder.progress().has_lap())
            {
                Some(past) => self.catch_up(standing, past).await?,
                None => self.begin_task(standing, task).await?,
            };
            let laps = self.laps(standing, passed).await?;
            let mut result = TaskResult {
                name: task.name.clone(),
                outcome: Outcome::Passed,
                detail: None,
                laps: self.recorder.progress().laps_of_task(),
                kept: Vec::new(),
            };
            if let Err((outcome, why)) = laps {
                let why = format!("the task `{}` is stuck: {why}", task.name);
                if !self.policy.flags.keep_going
                    || !self.recorder.progress().is_makers_failure()
                    || self.recorder.progress().is_out_of_budget(self.policy.limits)
                {
                    return Ok(ending(outcome, Some(why)));
                }
                result = TaskResult {
                    outcome,
                    detail: Some(why.clone()),
                    kept: self.return_to_task_tree(standing).await?,
                    ..result
                };
                stuck.get_or_insert((outcome, why));
            }
            self.recorder.record(&Event::TaskEnded(result))?;
        }

        let passed_tasks = self.recorder.progress().passed_tasks.clone();
        self.policy.focus(None, &passed_tasks);
        self.recorder.record(&Event::TaskStarted(None))?;
        let (check, pass) = self.check_between_laps(standing, Voting::Skipped).await?;
        // With no gate at all, the judges' pass of the last task stands for this same tree.
        let (check, pass) = if check.gates.is_empty() && stuck.is_none() {
            self.check_between_laps(standing, Voting::Held).await?
        } else {
            (check, pass)
        };
        Ok(match (stuck, pass) {
            (Some((outcome, why)), _) => ending(outcome, Some(why)),
            (None, Some(pass)) => self.finish(standing, (check, pass)).await?,
            (None, None) => ending(
                Outcome::Escalated,
                Some(format!(
                    "every task passed, but the last check failed.\n{}",
                    checkjail_verdict::describe_failure(&check)
                )),
            ),
        })
    }

    /// An earlier task may have done this one's work too.
    async fn begin_task(&self, standing: &mut Standing, task: &Task) -> Result<Option<Passed>> {
        self.insist_on_seal(standing)?;
        self.remember_tree(standing)?;
        self.recorder.record(&Event::TaskStarted(Some(task.name.clone())))?;
        let (check, pass) = self.check_between_laps(standing, Voting::Skipped).await?;
        let is_done = check.verdict == Verdict::Pass
            && !task.targets.is_empty()
            && self.policy.judges.is_empty()
            && !self.policy.flags.allow_green;
        Ok(pass.filter(|_| is_done).map(|pass| (check, pass)))
    }

    fn remember_tree(&self, standing: &Standing) -> Result<()> {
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
    async fn return_to_task_tree(&self, standing: &mut Standing) -> Result<Vec<Kept>> {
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

/// Whether a check goes on to the judges.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Voting {
    Held,
    Skipped,
}
