//! Waiting for a model that is busy.

use std::time::{Duration, Instant};

use checkjail_model::{Call, text};

use crate::services::Services;

const FIRST_WAIT_MS: u64 = 5_000;
const LONGEST_WAIT_MS: u64 = 10 * 60 * 1000;
/// With no time limit, one question waits this long in all: past the five-hour windows of subscriptions.
const PATIENCE_MS: u64 = 6 * 60 * 60 * 1000;

/// The waits between the calls that put one prompt to a model.
pub(crate) struct Patience<'a> {
    services: &'a Services<'a>,
    started: Instant,
    next_wait_ms: u64,
}

impl<'a> Patience<'a> {
    pub(crate) fn new(services: &'a Services<'a>) -> Self {
        Self { services, started: Instant::now(), next_wait_ms: FIRST_WAIT_MS }
    }

    pub(crate) fn elapsed_ms(&self) -> u64 {
        self.started.elapsed().as_millis() as u64
    }

    /// What is left of the run's time limit, if it has one.
    pub(crate) fn time_left_ms(&self) -> Option<u64> {
        let spent_ms: u64 = self.services.recorder.progress().spent_ms + self.elapsed_ms();
        self.services.policy.limits.time_ms.map(|limit| limit.saturating_sub(spent_ms))
    }

    /// Notes in a call that isn't yet recorded why the model was busy, and how long to wait.
    /// Fails, with the reason, if the limits leave no room for another call.
    pub(crate) fn plan_wait(
        &mut self,
        call: &mut Call,
        why: String,
        retry_after: Option<Duration>,
    ) -> Result<(), String> {
        let Services { policy, recorder, .. } = self.services;
        let spent_usd: f64 = recorder.progress().spent_usd + call.costs().flatten().sum::<f64>();
        let why: &String = call.busy.insert(why);
        let wait_ms: u64 =
            retry_after.map_or(self.next_wait_ms, |after| (after.as_millis() as u64).max(1000));
        self.next_wait_ms = (self.next_wait_ms * 2).min(LONGEST_WAIT_MS);
        if policy.limits.cost_usd.is_some_and(|limit| spent_usd >= limit) {
            return Err(format!("the model is busy, and the cost limit is reached: {why}"));
        }
        if wait_ms >= self.time_left_ms().unwrap_or(PATIENCE_MS.saturating_sub(self.elapsed_ms())) {
            let wait = text::millis(wait_ms);
            return Err(format!(
                "the model is busy, and waiting {wait} would pass the time limit: {why}"
            ));
        }
        call.wait_ms = wait_ms;
        Ok(())
    }

    /// Waits as planned for this call. Returns false if checkjail is asked to stop meanwhile.
    pub(crate) async fn wait(&self, call: &Call) -> bool {
        tokio::select! {
            () = tokio::time::sleep(Duration::from_millis(call.wait_ms)) => true,
            () = self.services.sandbox.stop().asked() => false,
        }
    }
}
