//! Calling the maker until its model answers, and keeping account of each call.

use checkjail_agents::Trouble;
use checkjail_model::{Call, Event, Exit, Figures, Role, Turn, Usage};

use super::advice::Adviser;
use super::jail::Maker;
use super::process::{self, Answer};
use crate::error::Result;
use crate::patience::Patience;
use crate::services::Services;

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
    let Services { policy, recorder, .. } = maker.services;
    let mut patience = Patience::new(maker.services);
    let mut used: Vec<Usage> = Vec::new();
    loop {
        let timeout_ms = policy.lap_timeout_ms().min(patience.time_left_ms().unwrap_or(u64::MAX));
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
        let stuck = match trouble.filter(|_| !is_cut_off) {
            None => None,
            Some(Trouble::BadKey(why)) => Some(Stuck::BadKey(why)),
            Some(Trouble::Busy { why, retry_after }) => {
                patience.plan_wait(&mut call, why, retry_after).err().map(Stuck::Busy)
            }
        };
        recorder.record(&Event::Call(call.clone()))?;
        if policy.limits.cost_usd.is_some()
            && call.busy.is_none()
            && call.costs().any(|cost| cost.is_none())
        {
            recorder.notice("the cost limit can't be enforced: the maker didn't say what it cost. For tokens, give [prices]")?;
        }
        used.extend(call.usage.iter().cloned());
        if call.wait_ms > 0 {
            if patience.wait(&call).await {
                continue;
            }
            turn.exit = None;
        }
        // With no exit, `--resume` runs this lap again.
        let exit = turn.exit.filter(|_| stuck.is_none());
        return Ok((
            Turn {
                exit,
                usage: Usage::sum(used.iter()),
                duration_ms: patience.elapsed_ms(),
                ..turn
            },
            stuck,
        ));
    }
}
