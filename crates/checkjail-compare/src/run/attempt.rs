//! One attempt at one run: `checkjail run` in a fresh copy of the task.

use checkjail_model::{Cost, Outcome};
use jiff::Timestamp;

use super::attempts::{End, Event, Finish, Start};
use super::child::NO_JAIL;
use super::keys::set_variable;
use super::preflight::MakersGate;
use super::printed::Printed;
use super::setup::without_file;
use super::work_folder::WorkFolder;
use super::{Lab, copy, grading, logs};
use crate::row::Key;
use crate::{Error, Result};

impl Lab<'_> {
    pub(super) fn work_folder(&self, start: &Start) -> WorkFolder {
        WorkFolder::at(start.folder.clone(), &self.setup.tasks[&start.key.task].copy_name())
    }

    /// Fails where to try again would be no use.
    pub(super) fn attempt(
        &self,
        key: &Key,
        gate: MakersGate,
        retries_left: u8,
    ) -> Result<(Start, End)> {
        let work = WorkFolder::new(&self.setup.tasks[&key.task].copy_name())?;
        let start = Start {
            attempt: work.id(),
            time: Timestamp::now(),
            key: key.clone(),
            plan: self.plan_id.clone(),
            folder: work.path.clone(),
        };
        self.record(&Event::Started(start.clone()))?;
        let last_words = self.make_run(&start, gate, &work);
        let printed = Printed::read(&self.store.report_of(&start.attempt))?;
        let end =
            self.close(&start, printed.as_ref(), last_words.as_deref().unwrap_or_default())?;
        last_words?;
        let why = |printed: Printed| {
            format!("{key}: {}", without_file(&printed.detail.unwrap_or_default(), &work.config()))
        };
        // A refusal that follows a call to a model may be the model's doing.
        let is_final = |printed: &Printed| printed.requests.total == 0 || retries_left == 0;
        match printed {
            Some(printed) if printed.outcome == Outcome::Refused && is_final(&printed) => {
                Err(Error::Refused(why(printed)))
            }
            Some(printed) if printed.status == NO_JAIL && printed.requests.total == 0 => {
                Err(Error::NoJail(why(printed)))
            }
            _ => Ok((start, end)),
        }
    }

    /// Returns how the child ended, for want of a report.
    fn make_run(&self, start: &Start, gate: MakersGate, work: &WorkFolder) -> Result<String> {
        let key @ Key { arm, task, run } = &start.key;
        let (mut keys, mut flags) = match copy::prepare(self, arm, task, gate, &work.workspace) {
            Err(Error::Refused(why)) => return Err(Error::Refused(format!("{key}: {why}"))),
            other => other?,
        };
        self.setup.check_files(key, &work.workspace)?;
        set_variable(&mut keys, "maker", "CHECKJAIL_COMPARE_RUN", run.to_string());
        let trajectory: String = work.trajectory().to_string_lossy().into();
        if self.setup.plan.trajectory {
            flags.extend(["--trajectory", &trajectory]);
        }
        self.run_child(work, keys, &flags, &self.store.report_of(&start.attempt))
    }

    /// Closes an attempt whose `compare` was killed. Its child may yet have reported.
    pub(super) fn recover(&self, start: &Start) -> Result<End> {
        self.close(start, Printed::read(&self.store.report_of(&start.attempt))?.as_ref(), "")
    }

    /// Whether a run can't be scored because its copy is gone, as after a move to another machine.
    pub(super) fn is_lost(&self, start: &Start) -> bool {
        let needs_copy = match self.setup.tasks[&start.key.task].instance() {
            Some(_) => !grading::has_patch(self, start),
            None => self.setup.scorer.is_some(),
        };
        needs_copy && !self.work_folder(start).is_ours()
    }

    fn close(&self, start: &Start, printed: Option<&Printed>, last_words: &str) -> Result<End> {
        let work = self.work_folder(start);
        logs::keep(&work, &self.store.logs_of(&start.attempt))?;
        let end = match printed.map(Printed::end) {
            Some(End::Finished(Finish { cost, .. })) if self.is_lost(start) => End::lost(cost),
            Some(end) => end,
            None if self.store.report_of(&start.attempt).exists() => End::Failed {
                why: format!("it ended without a report {last_words}").trim_end().into(),
                cost: Cost::default(),
            },
            None => End::Void { why: "it never began".into() },
        };
        if !matches!(end, End::Finished(_)) {
            work.clear()?;
        }
        self.record(&Event::Ended { attempt: start.attempt.clone(), end: end.clone() })?;
        Ok(end)
    }
}
