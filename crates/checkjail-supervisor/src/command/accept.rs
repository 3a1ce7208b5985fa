//! `checkjail accept`: a person takes a run's drafts. They are applied, sealed, checked and signed.

use std::rc::Rc;

use checkjail_model::{Check, Ending, Event, Holdout, Kind, Outcome, RelPath, Role, Verdict, Work};
use checkjail_policy::Flags;
use checkjail_record::journal::Summary;
use checkjail_tree::{SealedTree, Snapshot};
use checkjail_verdict::{Progress, describe_failure};

use super::check::{close, record};
use crate::check::{Checked, Order, Purpose, Verified, check};
use crate::context::Context;
use crate::drafts::{self, Drafts, Split, Store};
use crate::error::{Result, Status};
use crate::history::Before;
use crate::recorder::Observer;
use crate::refusal::Refusal;
use crate::sealing::{self, Sealer};
use crate::services::Services;
use crate::{git, pass, run};

/// Accepts the run called `name`, or else the latest that waits for it. `given` adds to its flags.
pub async fn accept(
    context: &Context,
    name: Option<&str>,
    given: Flags,
    observer: &dyn Observer,
) -> Result<Checked> {
    let (summary, work) = find(context, name)?;
    let (id, journals) = (&summary.start.run, context.journals());
    let mut flags: Flags = run::stored_flags(context, id)?;
    flags.key = given.key.or(flags.key);
    flags.gates.extend(given.gates);
    let services = Services::load(context, flags, Role::Checker, observer)?;
    services.become_maker("accept")?;
    if !services.policy.has_gates() {
        return Err(Refusal::NoGate.into());
    }
    let tree: SealedTree = Sealer(&services).load()?.ok_or(Refusal::NoSeal)?;
    // An agent with no jail has left its drafts in the workspace itself.
    let is_in_place = tree.hash() == work.tree;
    let drafts: Drafts =
        if is_in_place { Split::of(&tree)?.drafts } else { drafts::current(&services, &tree)? };
    sealing::insist(&tree.with(&drafts.reversal)?)?;
    if drafts.hash_with(&tree)? != work.tree {
        return Err(Refusal::TreeMovedOn(id.clone()).into());
    }

    // A run that waited only for this is taken to its end. Any other can still be resumed.
    let review: Option<&Check> =
        summary.latest_check.as_ref().filter(|it| it.verdict == Verdict::Review);
    let ends_run = outcome(&summary) == Some(Outcome::Review);
    if ends_run {
        services.recorder.attach(journals.reopen(id)?, journals.folder(id), Progress::default());
    } else {
        services.begin(Kind::Check).await?;
    }
    let acceptance = Acceptance { services: &services, work: &work, review, ends_run };
    close(&services, acceptance.carry_out(tree, &drafts).await).await
}

fn outcome(summary: &Summary) -> Option<Outcome> {
    summary.ending.as_ref()?.outcome
}

fn find(context: &Context, name: Option<&str>) -> Result<(Summary, Work)> {
    let waiting = |summary: Summary| {
        let is_due = |work: &Work| {
            !work.waiting.is_empty()
                || summary.latest_check.as_ref().is_some_and(|it| it.verdict == Verdict::Review)
        };
        summary.work.clone().filter(is_due).map(|work| (summary, work))
    };
    let summary: Summary = context
        .find_work(name)
        .map_err(|error| name.map_or(Refusal::NoDrafts.into(), |_| error))?;
    let id: String = Refusal::unless_attempt(summary.start.run.clone())?;
    if !summary.attempts.is_empty() && summary.picked.is_none() {
        return Err(Refusal::NothingPicked(id).into());
    }
    Ok(waiting(summary).ok_or(Refusal::NoDraftsInRun(id))?)
}

struct Acceptance<'a> {
    services: &'a Services<'a>,
    work: &'a Work,
    /// The check that sent the work to a person, if one did.
    review: Option<&'a Check>,
    ends_run: bool,
}

impl Acceptance<'_> {
    async fn carry_out(&self, mut tree: SealedTree, drafts: &Drafts) -> Result<(Verified, Ending)> {
        let services @ Services { policy, state, recorder, .. } = self.services;
        let paths: Vec<RelPath> =
            self.work.waiting.iter().map(|draft| draft.path.clone()).collect();
        recorder.record(&Event::Accepted(paths.clone()))?;
        // These go by the old seal.
        let found: Rc<Snapshot> = Rc::clone(&tree.snapshot);
        let facts: Ending = pass::describe_work(services, &tree, Ending::default())?;
        let mut tree: SealedTree = {
            let _lock = state.lock_seal()?;
            let before = Before::change(services, &tree).await?;
            drafts.write_into(&mut tree, state.kept())?;
            let (rules, from_flags) = (tree.seal.rules.clone(), tree.seal.from_flags.clone());
            let sealed: SealedTree = Sealer(services).make(rules, from_flags, Vec::new()).await?;
            Store::default().write(state)?;
            before.record(services, &sealed).map(|()| sealed)?
        };
        git::import_waiting(services, &tree).await?;

        let order = Order {
            runs_holdouts: self.ends_run,
            earlier: self.review.and_then(|review| review.evidence),
            ..Order::new(Purpose::Verdict, &policy.gates)
        };
        let mut verified: Verified = check(services, &mut tree, &order).await?;
        verified.check.own_tests =
            self.review.map(|review| review.own_tests.clone()).unwrap_or_default();
        verified.check.probes = self.review.and_then(|review| review.probes.clone());
        let Ending { status, tampered, .. } = record(services, &verified.check)?;
        let mut ending = Ending { status, tampered, ..facts };
        if self.ends_run {
            (ending.outcome, ending.detail) = match verified.pass {
                Some(_) => (Some(Outcome::Passed), None),
                None => (
                    Some(Outcome::Escalated),
                    Some(format!(
                        "the check after `accept` failed.\n{}",
                        describe_failure(&verified.check)
                    )),
                ),
            };
        }
        if policy.flags.require_holdout && verified.holdout == Some(Holdout::Unconfirmed) {
            ending.status = Status::Fail as u8;
        }
        if policy.flags.commit {
            let subject = (policy.task.as_deref(), "accepted");
            git::commit_changes(services, &found, &tree, paths.iter(), subject).await?;
        }
        let ending: Ending = pass::conclude(services, &tree, &verified, ending).await?;
        Ok((verified, ending))
    }
}
