//! One attempt of a race: an ordinary run, on a copy, from the race's baseline.

use std::rc::Rc;

use checkjail_model::{Attempt, Ending, Event, Kind, Outcome, attempt_id};
use checkjail_policy::{Flags, Policy};
use checkjail_record::journal::{Journals, Summary};
use checkjail_tree::{SealedTree, files};

use super::copy;
use super::inherit::inherit;
use crate::budget::SharedBudget;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::recorder::{Observer, Unwatched};
use crate::refusal::Refusal;
use crate::run::{Past, Run, stored_flags};
use crate::sealing::Sealer;
use crate::services::Services;

/// An attempt that is ready to run.
pub(super) struct Entrant<'a> {
    pub(super) n: u32,
    services: Services<'a>,
    past: Option<Past>,
}

impl<'a> Entrant<'a> {
    /// Copies the workspace as `tree` has it, in place of whatever a killed race had begun to copy.
    pub(super) async fn start(
        race: &Services<'_>,
        tree: &SealedTree,
        policy: Policy,
        observer: &'a dyn Observer,
    ) -> Result<Self> {
        let (n, journals) = (policy.flags.attempt.unwrap_or_default(), race.state.journals());
        let id: String = attempt_id(&race.recorder.run(), n);
        files::if_present(journals.remove(&id))?;
        files::remove_all(&race.state.of_attempt(&id))?;
        let services = race.for_copy(policy, race.state.of_attempt(&id), observer).await?;
        copy::fill(&services, tree)?;
        services.begin_with(journals.create_as(id)?, &journals, Kind::Run, || Ok(())).await?;
        inherit(&services, &race.recorder.run())?;
        Ok(Self { n, services, past: None })
    }

    /// Takes up an attempt where its journal has it.
    pub(super) async fn resume(
        race: &Services<'_>,
        id: &str,
        policy: Policy,
        note: Option<String>,
        observer: &'a dyn Observer,
    ) -> Result<Self> {
        let n: u32 = policy.flags.attempt.unwrap_or_default();
        if !race.state.of_attempt(id).exists() {
            return Err(Refusal::CopyGone(id.into()).into());
        }
        let services = race.for_copy(policy, race.state.of_attempt(id), observer).await?;
        let past: Past = Past::take_up(&services, id, note).await?;
        Ok(Self { n, services, past: Some(past) })
    }

    /// What it is known to have spent before now, in dollars and in time.
    pub(super) fn spent(&self) -> (f64, u64) {
        let progress = self.services.recorder.progress();
        (progress.spent_usd, progress.spent_ms)
    }

    /// Has it end as soon as it can.
    pub(super) fn stop(&self) {
        self.services.sandbox.stop().ask();
    }

    /// Runs it to its end, which its journal then has. The race has taken `race_ms` so far.
    pub(super) async fn run(&self, budget: &Rc<SharedBudget>, race_ms: u64) -> Result<Ending> {
        let services: &Services<'_> = &self.services;
        services.recorder.share_limits(Rc::clone(budget), race_ms);
        self.end_with(async |run| run.go_on(self.past.as_ref()).await).await
    }

    async fn end_with(&self, act: impl AsyncFnOnce(Run<'_>) -> Result<Ending>) -> Result<Ending> {
        let services: &Services<'_> = &self.services;
        let result = async {
            let tree: SealedTree = Sealer(services).load()?.ok_or(Refusal::SealGone)?;
            let ending: Result<Ending> = Box::pin(act(Run::new(services, tree))).await;
            copy::keep_seal(services).and(ending)
        };
        services.recorder.end(result.await, Error::status)
    }

    /// Where it stands, for the race's journal.
    pub(super) fn standing(&self, after_ms: u64) -> Result<Event> {
        let Services { policy, state, recorder, .. } = &self.services;
        let program = || policy.command.first().map(ToString::to_string).unwrap_or_default();
        let name: String = policy.agent.as_ref().map_or_else(program, |agent| agent.name.clone());
        let maker: String = match &policy.flags.model {
            Some(model) => format!("{name} ({model})"),
            None => name,
        };
        let known: Attempt = describe(&state.journals(), &recorder.run())?;
        Ok(Event::Attempt(Attempt { n: self.n, maker, after_ms, ..known }))
    }
}

/// Ends an attempt that was killed, so that its journal has all of its work and nothing else: what
/// its maker did to sealed files is put back first.
pub(crate) async fn settle(context: &Context, workspace: &Services<'_>, id: &str) -> Result<()> {
    let journals: Journals = context.journals();
    let has_ended = || journals.brief_summary(id).map_or(true, |it| it.ending.is_some());
    let Some((race, n)) = id.rsplit_once('.') else { return Ok(()) };
    if journals.is_live(id) || !workspace.state.of_attempt(id).exists() || has_ended() {
        return Ok(());
    }
    let is_own = |flags: &Flags| flags.attempt == n.parse().ok();
    let flags: Option<Flags> = stored_flags(context, race)?.of_attempts().find(is_own);
    let policy = Policy::load(&context.workspace, context.host.clone(), flags.unwrap_or_default())?;
    let entrant = Entrant::resume(workspace, id, policy, None, &Unwatched).await?;
    let past: &Past = entrant.past.as_ref().ok_or(Refusal::NeverStarted)?;
    entrant.end_with(async |run| run.wind_up(past).await).await.map(drop)
}

/// Removes an attempt's copy. Its work stays among the originals, for `pick`.
pub(crate) async fn discard(context: &Context, workspace: &Services<'_>, id: &str) -> Result<()> {
    Box::pin(settle(context, workspace, id)).await?;
    Ok(files::remove_all(&workspace.state.of_attempt(id))?)
}

/// What an attempt's own journal says of it.
pub(super) fn describe(journals: &Journals, run: &str) -> Result<Attempt> {
    let summary: Summary = journals.summary(run)?;
    let Ending { outcome, detail, evidence, holdout, .. } =
        summary.ending.clone().unwrap_or_default();
    Ok(Attempt {
        run: run.into(),
        outcome,
        detail: detail.filter(|_| outcome != Some(Outcome::Interrupted)),
        evidence,
        holdout,
        laps: summary.laps.iter().filter(|record| record.lap.is_some()).count() as u32,
        cost: summary.cost(),
        diff: summary.net_change().size(),
        ..Attempt::default()
    })
}
