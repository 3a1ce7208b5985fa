//! `checkjail check`.

use checkjail_model::{Audit, Check, Ending, Event, Kind, Reason, Role};
use checkjail_policy::Flags;
use checkjail_tree::SealedTree;

use crate::baseline::StoredBaseline;
use crate::check::{Checked, Order, Purpose, Verified};
use crate::context::Context;
use crate::error::{Error, Result, Status};
use crate::maker::ask_for_advice;
use crate::pass;
use crate::recorder::Observer;
use crate::refusal::Refusal;
use crate::sealing::Sealer;
use crate::services::Services;

/// Whether a check may make or extend the seal.
#[derive(Clone, Copy)]
pub enum Sealing {
    /// It may.
    AsNeeded,
    /// It runs at an agent's bidding, so it may not.
    Never,
}

/// Verifies the seal and runs the targets and guards once.
pub async fn check(
    context: &Context,
    flags: Flags,
    sealing: Sealing,
    observer: &dyn Observer,
) -> Result<Checked> {
    let services = Services::load(context, flags, Role::Checker, observer)?;
    let found: Option<SealedTree> = Sealer(&services).load()?;
    let is_broken: bool = !found.as_ref().map_or(Ok(Vec::new()), SealedTree::verify)?.is_empty();
    // With the configuration deleted there is no gate either, and that is tampering.
    if !is_broken && !services.policy.has_gates() {
        return Err(Refusal::NoGate.into());
    }
    services.begin(Kind::Check).await?;
    let result = async {
        let mut tree: SealedTree = match (sealing, found) {
            (Sealing::Never, found) => found.ok_or(Refusal::NoSeal)?,
            (Sealing::AsNeeded, Some(broken)) if is_broken => broken,
            (Sealing::AsNeeded, found) => Sealer(&services).hold(found).await?,
        };
        check_once(&services, &mut tree).await
    };
    close(&services, result.await).await
}

async fn check_once(services: &Services<'_>, tree: &mut SealedTree) -> Result<(Verified, Ending)> {
    let Services { policy, state, recorder, .. } = services;
    let stored = StoredBaseline::load(state, &tree.seal)?;
    let baseline = stored.for_gates(state, &services.gates());
    let order = Order { baseline: Some(&baseline), ..Order::new(Purpose::Verdict, &policy.gates) };
    let verified: Verified = crate::check::check(services, tree, &order).await?;
    // A loop calls its agent for as long as the status is 1, and no agent has broken this.
    if let Some(why) = verified.installed.failure.clone().filter(|_| !state.has_had_maker()) {
        return Err(Refusal::SetupFailed(why).into());
    }
    let ending: Ending = record(services, &verified.check)?;
    if verified.is_advice {
        recorder.notice("a maker is at work here, so this check is advice: it gives no receipt")?;
    }
    if verified.is_advice || verified.check.reason == Some(Reason::Tampered) {
        return Ok((verified, ending));
    }
    let ending: Ending = pass::conclude(services, tree, &verified, ending).await?;
    Ok((verified, ending))
}

/// Records the verdict of a command that is one check.
pub(super) fn record(services: &Services<'_>, check: &Check) -> Result<Ending> {
    services.recorder.record(&Event::Checked(check.clone()))?;
    let status = Status::from(check.verdict) as u8;
    Ok(Ending { status, tampered: check.tampered.clone(), ..Ending::default() })
}

/// Closes such a command's journal.
pub(super) async fn close(
    services: &Services<'_>,
    result: Result<(Verified, Ending)>,
) -> Result<Checked> {
    let Services { policy, recorder, sandbox, .. } = services;
    let (verified, ending) = result.map_err(|error| recorder.fail(error, Error::status))?;
    Ok(Checked {
        run: recorder.run(),
        tier: sandbox.tier().await?,
        check: policy.mask.record(&verified.check)?.into_owned(),
        ending: recorder.end(Ok(ending), Error::status)?,
        is_advice: verified.is_advice,
    })
}

/// Inside a maker's jail, the supervisor's check. It has its own rules, so flags that would change
/// them get a note: the maker could take the answer for one about its own gates.
pub fn check_from_inside(flags: &Flags, observer: &dyn Observer) -> Option<Result<Checked>> {
    let advice = ask_for_advice()?;
    let given = [
        ("--gate", !flags.gates.is_empty()),
        ("--guard", !flags.guards.is_empty()),
        ("--protect", !flags.protect.is_empty()),
        ("--config", flags.config.is_some()),
        ("--key", flags.key.is_some()),
        ("--no-audit", flags.audit == Some(Audit::Off)),
        ("--audit-reads", flags.audit == Some(Audit::Reads)),
    ];
    for (flag, _) in given.iter().filter(|(_, is_given)| *is_given) {
        observer.event(&Event::Notice(format!(
            "{flag} is ignored inside a maker's jail, where the supervisor's own gates run"
        )));
    }
    Some(advice)
}
