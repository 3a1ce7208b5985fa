//! The course of a run: its one task, or `[[tasks]]` in order.

use checkjail_model::{Ending, Event, Outcome, TaskResult, Verdict};
use checkjail_policy::Task;

use super::lap::Passed;
use super::resume::Past;
use super::run::ending;
use crate::Result;
use crate::sealing::Standing;
use crate::session::Session;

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
}

/// Whether a check goes on to the judges.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Voting {
    Held,
    Skipped,
}
