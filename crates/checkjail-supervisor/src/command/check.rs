//! `checkjail check`.

use checkjail_model::{Audit, Check, EditMode, Ending, Event, Kind, Reason, Role, Verdict};
use checkjail_policy::Flags;
use checkjail_tree::SealedTree;
use checkjail_verdict::Standard;

use crate::baseline::{Baseline, StoredBaseline};
use crate::check::{Checked, Order, Probing, Purpose, Verified};
use crate::context::Context;
use crate::drafts::{self, Drafts, Split, Store};
use crate::error::{Error, Result, Status};
use crate::maker::ask_for_advice;
use crate::recorder::Observer;
use crate::refusal::Refusal;
use crate::sealing::Sealer;
use crate::services::Services;
use crate::{pass, run, work};

/// Who has asked for a check.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Caller {
    /// A person or a script. The seal is made or extended as needed.
    Person,
    /// The stop hook of an agent with no jail. The seal stays as it is, and where drafts are on,
    /// that agent's edits to sealed files are its drafts.
    Hook,
}

/// Verifies the seal and runs the targets and guards once.
pub async fn check(
    context: &Context,
    mut flags: Flags,
    caller: Caller,
    observer: &dyn Observer,
) -> Result<Checked> {
    // A check that left out what an `exec --edits draft` drafted would pass without its tests.
    let has_drafts =
        drafts::has_open_turn(&context.state) || !Store::read(&context.state)?.is_empty();
    flags.edits = flags.edits.or(has_drafts.then_some(EditMode::Draft));
    let services = Services::load(context, flags, Role::Checker, observer)?;
    let found: Option<SealedTree> = match caller {
        Caller::Person => Sealer(&services).load_following_git().await?,
        Caller::Hook => Sealer(&services).load()?,
    };
    let is_broken: bool = !found.as_ref().map_or(Ok(Vec::new()), SealedTree::verify)?.is_empty();
    // With the configuration deleted there is no gate either, and that is tampering.
    if !is_broken && !services.policy.has_gates() {
        return Err(Refusal::NoGate.into());
    }
    services.begin(Kind::Check).await?;
    let result = async {
        let mut tree: SealedTree = match (caller, found) {
            (Caller::Hook, found) => found.ok_or(Refusal::NoSeal)?,
            (Caller::Person, Some(broken)) if is_broken => broken,
            (Caller::Person, found) => Sealer(&services).hold(found).await?,
        };
        let drafts: Drafts = match (services.policy.edits, caller) {
            (EditMode::Refuse, _) => Drafts::default(),
            (EditMode::Draft, Caller::Hook) if !has_drafts => Split::of(&tree)?.drafts,
            (EditMode::Draft, _) => drafts::current(&services, &tree)?,
        };
        check_once(&services, &mut tree, drafts, caller).await
    };
    close(&services, result.await).await
}

async fn check_once(
    services: &Services<'_>,
    tree: &mut SealedTree,
    drafts: Drafts,
    caller: Caller,
) -> Result<(Verified, Ending)> {
    let Services { policy, state, recorder, .. } = services;
    let baseline: Baseline =
        StoredBaseline::load(state, &tree.seal)?.for_gates(state, &services.gates());
    let follows_agent: bool = caller == Caller::Hook && policy.edits == EditMode::Draft;
    let order = Order {
        probing: (state.has_had_maker() || follows_agent).then(Probing::default),
        follows_agent,
        drafts: Some(&drafts),
        baseline: Some(&baseline),
        standard: Standard { edits: policy.edits, ..Standard::default() },
        ..Order::new(Purpose::Verdict, &policy.gates)
    };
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
    let (as_sealed, has_drafts) = (tree.with(&drafts.reversal)?.snapshot, !drafts.is_empty());
    let waiting: Drafts = match &verified.pass {
        Some(pass) => {
            pass::apply_drafts(services, tree, drafts, pass).await.map(|()| Drafts::default())?
        }
        None => drafts,
    };
    if has_drafts || verified.check.verdict == Verdict::Review {
        run::store_flags(services)?;
        work::record(services, baseline.tree().unwrap_or(&as_sealed), tree, &waiting).await?;
    }
    let ending: Ending = pass::describe_work(services, tree, ending)?;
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
        is_of_branch: false,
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
        ("--edits", flags.edits.is_some()),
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
