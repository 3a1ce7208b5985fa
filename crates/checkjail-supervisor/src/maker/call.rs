//! Calling the maker until its model answers, and keeping account of each call.

use std::time::{Duration, Instant};

use checkjail_agents::Trouble;
use checkjail_model::{Call, Event, Exit, Figures, Role, Turn, Usage, text};

use super::advice::Adviser;
use super::jail::Maker;
use super::process::{self, Answer};
use crate::error::Result;
use crate::services::Services;

const FIRST_WAIT_MS: u64 = 5_000;
const LONGEST_WAIT_MS: u64 = 10 * 60 * 1000;
/// With no time limit, a lap waits this long in all: past the five-hour windows of subscriptions.
const PATIENCE_MS: u64 = 6 * 60 * 60 * 1000;

/// Why a maker couldn't work, through no fault of its own.
pub(crate) enum Stuck {
    /// Its model stayed busy for as long as the limits allow.
    Busy(String),
    /// Its key or login is wrong.
    BadKey(String),
}

/// Runs the maker of the current lap. The turn has yet to be settled.
pub(crate) async fn take_turn(
    maker: &Maker<'_>,
    adviser: &Adviser<'_>,
    prompt: &str,
) -> Result<(Turn, Option<Stuck>)> {
    let Services { policy, recorder, sandbox, .. } = maker.services;
    let (started, limits) = (Instant::now(), policy.limits);
    let elapsed_ms = || started.elapsed().as_millis() as u64;
    let time_left = || {
        limits
            .time_ms
            .map(|limit| limit.saturating_sub(recorder.progress().spent_ms + elapsed_ms()))
    };
    let mut used: Vec<Usage> = Vec::new();
    let mut next_wait_ms = FIRST_WAIT_MS;
    loop {
        let timeout_ms = policy.lap_timeout_ms().min(time_left().unwrap_or(u64::MAX));
        let Answer { mut turn, usage, figures, first_output_ms, trouble } =
            process::run(maker, adviser, prompt, timeout_ms).await?;
        let is_cut_off = turn.exit.and_then(Exit::code).is_none();
        let mut call = Call {
            role: Role::Maker,
            usage,
            figures,
            // A gateway goes on counting to the end.
            is_cut_off: is_cut_off && figures != Figures::Metered,
            duration_ms: turn.duration_ms,
            first_output_ms,
            busy: None,
            wait_ms: 0,
        };
        let spent_usd = recorder.progress().spent_usd + call.costs().flatten().sum::<f64>();
        let stuck = match trouble.filter(|_| !is_cut_off) {
            None => None,
            Some(Trouble::BadKey(why)) => Some(Stuck::BadKey(why)),
            Some(Trouble::Busy { why, retry_after }) => {
                let why = call.busy.insert(why);
                let wait_ms =
                    retry_after.map_or(next_wait_ms, |after| (after.as_millis() as u64).max(1000));
                next_wait_ms = (next_wait_ms * 2).min(LONGEST_WAIT_MS);
                if limits.cost_usd.is_some_and(|limit| spent_usd >= limit) {
                    Some(Stuck::Busy(format!(
                        "the model is busy, and the cost limit is reached: {why}"
                    )))
                } else if wait_ms >= time_left().unwrap_or(PATIENCE_MS.saturating_sub(elapsed_ms()))
                {
                    Some(Stuck::Busy(format!(
                        "the model is busy, and waiting {} would pass the time limit: {why}",
                        text::millis(wait_ms)
                    )))
                } else {
                    call.wait_ms = wait_ms;
                    None
                }
            }
        };
        recorder.record(&Event::Call(call.clone()))?;
        if limits.cost_usd.is_some()
            && call.busy.is_none()
            && call.costs().any(|cost| cost.is_none())
        {
            recorder.notice("the cost limit can't be enforced: the maker didn't say what it cost. For tokens, give [prices]")?;
        }
        used.extend(call.usage);
        if call.wait_ms > 0 {
            tokio::select! {
                () = tokio::time::sleep(Duration::from_millis(call.wait_ms)) => continue,
                () = sandbox.stop().asked() => turn.exit = None,
            }
        }
        // With no exit, `--resume` runs this lap again.
        let exit = turn.exit.filter(|_| stuck.is_none());
        return Ok((
            Turn { exit, usage: Usage::sum(used.iter()), duration_ms: elapsed_ms(), ..turn },
            stuck,
        ));
    }
}
