//! When the checks run, and how their failures reach the maker.

use std::io;
use std::os::unix::net::UnixStream;
use std::time::Instant;

use checkjail_model::{
    Check, Delivery, Event, Exam, Examination, Grade, Occasion, Reason, Sitting, Verdict,
};
use checkjail_verdict::Pass;
use tokio::io::AsyncWriteExt;

use crate::Result;
use crate::sealing::Standing;
use crate::session::Session;

/// Names the socket of the after-tool hook, in a maker's jail, while an early delivery is due.
pub(crate) const HOOK_VARIABLE: &str = "CHECKJAIL_HOOK_SOCKET";

/// The after-tool hook: waits for the checks if they are due, and returns what the maker is to read.
pub fn ask_after_tool() -> io::Result<Option<String>> {
    let ask = |socket| io::read_to_string(UnixStream::connect(socket)?);
    let told = std::env::var_os(HOOK_VARIABLE).map(ask).transpose()?;
    Ok(told.filter(|told| !told.is_empty()))
}

/// The tree on which the hook last looked whether the checks are due.
pub(crate) struct Listening(pub(crate) Standing);

impl Session<'_> {
    fn exam_if(&self, is_wanted: impl Fn(&Examination) -> bool) -> Option<Exam> {
        let progress = self.recorder.progress();
        progress
            .examination
            .as_ref()
            .filter(|state| is_wanted(state))
            .map(|state| state.exam.clone())
    }

    pub(crate) fn awaits_early_delivery(&self) -> bool {
        self.exam_if(|state| state.awaits(Delivery::Early)).is_some()
    }

    pub(crate) async fn sit_and_record(
        &self,
        exam: &Exam,
        standing: &Standing,
        occasion: Occasion,
    ) -> Result<Sitting> {
        let sitting = self.sit(exam, standing, occasion).await?;
        self.recorder.record(&Event::Sat(sitting.clone()))?;
        Ok(sitting)
    }

    /// Answers one call of the after-tool hook.
    pub(crate) async fn after_tool(
        &self,
        Listening(standing): &mut Listening,
        mut client: tokio::net::UnixStream,
    ) -> Result<()> {
        let Some(exam) = self.exam_if(|state| state.awaits(Delivery::Early)) else { return Ok(()) };
        let before = standing.snapshot.hash();
        // A tree that can't be read now is the business of the check after the lap.
        if self.refresh(standing).is_err() || standing.snapshot.hash() == before {
            return Ok(());
        }
        let mut needs = exam.checks.iter().flat_map(|check| &check.needs);
        if !needs.all(|path| self.tree.path().join(path).symlink_metadata().is_ok()) {
            return Ok(());
        }
        let copy = self.copy_for_trajectory(standing)?;
        // The tree can change under the checks, and the next call tries again.
        let Ok(sitting) = self.sit(&exam, standing, Occasion::Early).await.inspect_err(|error| {
            let _ = self
                .recorder
                .notice(format!("the examiner's checks couldn't be run early: {error}"));
        }) else {
            return Ok(());
        };
        if sitting.with(Grade::Error).next().is_none() {
            let advice = checkjail_verdict::advice(&sitting).unwrap_or_default();
            // An agent that has given up on its hook was told nothing.
            if client.write_all(advice.as_bytes()).await.is_err() {
                return Ok(());
            }
            self.keep_trajectory(copy)?;
        }
        Ok(self.recorder.record(&Event::Sat(sitting))?)
    }

    /// Adds binding checks to the gates of a check.
    pub(crate) async fn bind_exam(
        &self,
        standing: &mut Standing,
        check: Check,
        pass: Option<Pass>,
    ) -> Result<(Check, Option<Pass>)> {
        let exam = self
            .exam_if(|state| state.exam.binding)
            .filter(|_| checkjail_verdict::awaits_exam(&check));
        let Some(exam) = exam else { return Ok((check, pass)) };
        let occasion = if self.recorder.progress().lap == 0 {
            Occasion::Baseline
        } else if self.exam_if(|state| state.awaits(Delivery::Stop)).is_some() {
            Occasion::Stop
        } else {
            Occasion::Gate
        };
        let sitting = self.sit_and_record(&exam, standing, occasion).await?;
        self.refresh(standing)?;
        Ok(checkjail_verdict::bind(check, &exam, &sitting, &standing.snapshot.hash().to_string()))
    }

    /// `delivery = "stop"`: runs advisory checks when the maker first stops. Returns the verdict
    /// that stands in for `check` if they earn it one more lap, and the time that they took.
    pub(crate) async fn advise_at_stop(
        &self,
        standing: &Standing,
        check: &Check,
        since: Instant,
    ) -> Result<(Option<Check>, u64)> {
        let has_stopped =
            check.verdict != Verdict::Tampered && check.reason != Some(Reason::Blocked);
        let exam = self
            .exam_if(|state| has_stopped && !state.exam.binding && state.awaits(Delivery::Stop));
        let Some(exam) = exam else { return Ok((None, 0)) };
        let sitting = self.sit_and_record(&exam, standing, Occasion::Stop).await?;
        let has_room = self
            .recorder
            .progress()
            .has_room_after_lap(self.policy.limits, since.elapsed().as_millis() as u64);
        Ok((
            checkjail_verdict::defer(check.clone(), &sitting).filter(|_| has_room),
            sitting.duration_ms(),
        ))
    }

    /// Runs the checks on the final tree, if the maker was shown failures, to see what came of them.
    pub(crate) async fn close_exam(&self, standing: &Standing) -> Result<()> {
        let tree = standing.snapshot.hash().to_string();
        let is_stale =
            |state: &Examination| state.latest.as_ref().is_some_and(|latest| latest.tree != tree);
        if let Some(exam) = self.exam_if(|state| state.shown().next().is_some() && is_stale(state))
        {
            self.sit_and_record(&exam, standing, Occasion::End).await?;
        }
        Ok(())
    }
}
