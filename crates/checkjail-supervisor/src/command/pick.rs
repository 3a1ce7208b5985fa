//! `checkjail pick`: taking the work of one attempt of a race, in place of any other's, and
//! seeing first what that would be.

use checkjail_model::{Kind, Role, race_of};
use checkjail_policy::Flags;
use checkjail_record::journal::Summary;
use checkjail_tree::SealedTree;

use super::run::Finished;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::race::{self, Application, Conflicts};
use crate::recorder::Observer;
use crate::refusal::Refusal;
use crate::run;
use crate::sealing::Sealer;
use crate::services::Services;

/// `name` is an attempt's id, or its number in the latest race.
pub async fn pick(
    context: &Context,
    name: &str,
    conflicts: Conflicts,
    observer: &dyn Observer,
) -> Result<Finished> {
    if name.len() < 3
        && context.journals().list_with_attempts()?.iter().all(|it| race_of(it).is_none())
    {
        return Err(Refusal::NoRace.into());
    }
    let (holder, attempt) = context.find_anywhere(Some(name))?;
    let race: &str = race_of(&attempt).ok_or_else(|| Refusal::NoAttempt(attempt.clone()))?;
    if holder.workspace != context.workspace {
        return Err(Refusal::OtherCheckout(attempt, holder.workspace.into()).into());
    }
    let flags: Flags = run::stored_flags(context, race)?;
    let services = &Services::load(context, flags, Role::Checker, observer)?;
    services.become_maker("pick")?;
    Box::pin(race::settle(context, services, &attempt)).await?;
    let application = Application::new(services, &attempt, conflicts)?;
    let journals = context.journals();
    let run: String =
        services.begin_in(&journals, Kind::Pick, || run::store_flags(services)).await?;
    let result = async {
        let tree: Option<SealedTree> = Sealer(services).load_following_git().await?;
        race::inherit(services, race)?;
        application.carry_out(&mut tree.ok_or(Refusal::NoSeal)?).await
    };
    let ending = services.recorder.end(result.await, Error::status);
    Ok(Finished { run, ending, prompt: None })
}

/// The run whose change `diff` is to show: that of any checkout by this name, or else the latest
/// here that changed anything. An attempt that was killed is settled first, as for `pick`.
pub async fn work_to_show(
    context: &Context,
    name: Option<&str>,
    observer: &dyn Observer,
) -> Result<Summary> {
    let Some(name) = name.filter(|name| *name != "latest") else { return context.find_work(None) };
    let (holder, run) = context.find_anywhere(Some(name))?;
    if race_of(&run).is_some() {
        Box::pin(race::settle(&holder, &Services::bare(&holder, observer)?, &run)).await?;
    }
    Ok(holder.journals().summary(&run)?)
}
