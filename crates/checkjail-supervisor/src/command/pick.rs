//! `checkjail pick`: taking the work of one attempt of a race, in place of any other's.

use checkjail_model::{Kind, Role, race_of};
use checkjail_policy::Flags;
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
    let (holder, attempt) = context.find_anywhere(Some(name))?;
    let race: &str = race_of(&attempt).ok_or_else(|| Refusal::NoAttempt(attempt.clone()))?;
    if holder.workspace != context.workspace {
        return Err(Refusal::OtherCheckout(attempt, holder.workspace.into()).into());
    }
    let flags: Flags = run::stored_flags(context, race)?;
    let services = &Services::load(context, flags, Role::Checker, observer)?;
    services.become_maker("pick")?;
    race::settle(services, &attempt).await?;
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
