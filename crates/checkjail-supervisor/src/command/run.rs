//! `checkjail run`, and `run --resume`.

use checkjail_model::{Ending, Event, Kind, Outcome, Role};
use checkjail_policy::{Flags, Policy};
use checkjail_sandbox::Workspace;
use checkjail_tree::SealedTree;
use checkjail_tree::files::resolve_existing;

use crate::consult::{self, Speaker};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::race::Race;
use crate::recorder::Observer;
use crate::refusal::Refusal;
use crate::run::{self, Past, Run, ending};
use crate::sealing::Sealer;
use crate::services::Services;
use crate::{receipt, trajectory};

/// How far a run goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    /// To its end.
    Whole,
    /// To the first prompt.
    DryRun,
}

/// A `run` that has a journal, however it ended.
pub struct Finished {
    /// Its id.
    pub run: String,
    /// Its last record, or what cut it short.
    pub ending: Result<Ending>,
    /// After `--dry-run`, what the maker would be told.
    pub prompt: Option<String>,
}

/// Starts a new run.
pub async fn run(
    context: &Context,
    flags: Flags,
    pace: Pace,
    observer: &dyn Observer,
) -> Result<Finished> {
    match flags.trajectory.clone() {
        Some(path) if path.symlink_metadata().is_ok() => Err(Refusal::TrajectoryExists(path))?,
        Some(path) if resolve_existing(&path).starts_with(&context.workspace) => {
            Err(Refusal::TrajectoryInside(path))?
        }
        _ => {}
    }
    let services = open(context, flags, pace, observer)?;
    let run =
        services.begin_in(&context.journals(), Kind::Run, || run::store_flags(&services)).await?;
    let mut prompt: Option<String> = None;
    let result = async {
        let tree: SealedTree = Sealer(&services).afresh().await?;
        if pace == Pace::Whole {
            return finish(context, &services, tree, None, None).await;
        }
        prompt = Some(Run::new(&services, tree).rehearse().await?);
        Ok(ending(Outcome::DryRun, None))
    };
    let result: Result<Ending> = result.await;
    Ok(Finished { run, ending: close(&services, result).await, prompt })
}

/// Goes on with the latest run. `given` can raise its limits, or replace its maker.
pub async fn resume(
    context: &Context,
    given: Flags,
    note: Option<String>,
    observer: &dyn Observer,
) -> Result<Finished> {
    let journals = context.journals();
    let run: String = run::resumable(&journals)??;
    let services =
        open(context, run::flags_to_resume(context, &run, given)?, Pace::Whole, observer)?;
    let past: Past = Past::take_up(&services, &run, note.clone()).await?;
    run::store_flags(&services)?;
    let result = async {
        // A run that was killed before it had sealed has started no maker, and begins as it would have.
        let tree: SealedTree = match &past.seal {
            Some(id) => take_up_seal(&services, id).await?,
            None => Sealer(&services).afresh().await?,
        };
        finish(context, &services, tree, Some(&past), note).await
    };
    Ok(Finished { run, ending: close(&services, result.await).await, prompt: None })
}

/// Takes one maker to the end, or a race of them.
async fn finish<'a>(
    context: &'a Context,
    services: &'a Services<'a>,
    tree: SealedTree,
    past: Option<&Past>,
    note: Option<String>,
) -> Result<Ending> {
    if services.policy.flags.race.is_empty() {
        Run::new(services, tree).finish(past).await
    } else {
        Box::pin(Race::new(context, services).finish(tree, note)).await
    }
}

fn open<'a>(
    context: &Context,
    flags: Flags,
    pace: Pace,
    observer: &'a dyn Observer,
) -> Result<Services<'a>> {
    let policy = || {
        let policy = Policy::load(&context.workspace, context.host.clone(), flags)?;
        if pace == Pace::Whole || !policy.command.is_empty() {
            run::check_maker(&policy)?;
        }
        run::check_run(&policy)?;
        policy.flags.key.as_ref().map(|_| receipt::signing_key(&policy)).transpose()?;
        Ok(policy)
    };
    let services = Services::with(context, policy, Role::Checker, observer)?;
    services.become_maker("run").map(|()| services)
}

/// The run's seal, or one made since that protects no less.
async fn take_up_seal(services: &Services<'_>, id: &str) -> Result<SealedTree> {
    let tree: SealedTree = Sealer(services).load_following_git().await?.ok_or(Refusal::SealGone)?;
    if tree.seal.id == id {
        return Ok(tree);
    }
    if let Some(lost) = Sealer(services).new_rules(&tree.seal).into_iter().next() {
        return Err(Refusal::NarrowerSeal { pattern: lost.text, origin: lost.origin }.into());
    }
    services.recorder.notice("the workspace was sealed anew since this run stopped")?;
    let (seal, files) = (tree.seal.id.clone(), tree.seal.files());
    services.recorder.record(&Event::Sealed { seal, files, accepted: Vec::new() })?;
    Ok(tree)
}

/// Tells `on_end`, and closes the journal.
async fn close(services: &Services<'_>, result: Result<Ending>) -> Result<Ending> {
    let recorder = &services.recorder;
    if let Err(error) = trajectory::hand_over(services) {
        let _ = recorder.notice(format!("--trajectory failed: {error}"));
    }
    let told =
        result.as_ref().map_or_else(|it| ending(it.outcome(), Some(it.to_string())), Ending::clone);
    // Whoever interrupts a run, or asks for a dry one, is there to see it.
    if !matches!(told.outcome, Some(Outcome::Interrupted | Outcome::DryRun))
        && let Some(why) =
            notify(services, &told).await.unwrap_or_else(|error| Some(error.to_string()))
    {
        let _ = recorder.notice(format!("on_end failed: {why}"));
    }
    recorder.end(result, Error::status)
}

/// `on_end`: tells a command of the user's how the run has ended. Returns why that failed, if it did.
async fn notify(services: &Services<'_>, ending: &Ending) -> Result<Option<String>> {
    let Services { policy, recorder, sandbox, .. } = services;
    let Some(command) = &policy.on_end else { return Ok(None) };
    let Some(tree) = Sealer(services).load()? else { return Ok(None) };
    // With the maker's network and variables, and whatever it may write outside.
    let request = consult::request(services, Role::Notifier, Workspace::ReadOnly(&tree), command);
    let mut jail = sandbox.open(&request).await?;
    jail.env.set("CHECKJAIL_OUTCOME", ending.outcome.map_or("", Outcome::word));
    jail.env.set("CHECKJAIL_RUN", recorder.run());
    let speaker = Speaker { name: "on_end", command, agent: None, timeout_ms: 60_000 };
    let told: String = serde_json::to_string(&policy.mask.record(ending)?)?;
    Ok(speaker.ask(services, &mut jail, &told).await?.reply.answer.err())
}
