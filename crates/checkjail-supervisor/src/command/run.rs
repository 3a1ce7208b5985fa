//! `checkjail run`: what must hold before the first lap, and what follows the last.

use checkjail_model::{Ending, Evidence, GateKind, Holdout, Kind, Outcome, Role, text};
use checkjail_policy::{Flags, GitMode, Policy, Task};

use super::Finished;
use super::lap::Passed;
use super::tasks::Voting;
use crate::receipt::Grounds;
use crate::sealing::Standing;
use crate::session::Session;
use crate::{Context, Error, Observer, Result, Status};

/// How far a run goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    /// To its end.
    Whole,
    /// To the first prompt.
    DryRun,
}

/// Starts a new run.
pub async fn run(
    context: &Context,
    flags: Flags,
    pace: Pace,
    observer: &dyn Observer,
) -> Result<Finished> {
    let mut session = Session::for_run(context, flags, pace, observer)?;
    crate::trajectory::check_destination(&session.policy)?;
    let run = session.begin(Kind::Run).await?;
    let mut prompt: Option<String> = None;
    let result = async {
        let mut standing = session.seal_afresh().await?;
        if pace == Pace::DryRun {
            session.baseline(&mut standing, pace).await?;
            let first = session.policy.tasks.first().cloned();
            first.iter().for_each(|task| session.policy.focus(Some(task), &[]));
            prompt = Some(session.prompt(&standing));
            return Ok(ending(Outcome::DryRun, None));
        }
        session.prepare(&mut standing).await?;
        session.work(standing, None).await
    };
    let result = result.await;
    Ok(Finished { run, ending: session.end_run(result).await, prompt })
}

pub(super) fn ending(outcome: Outcome, detail: Option<String>) -> Ending {
    Ending {
        outcome: Some(outcome),
        status: Status::from(outcome) as u8,
        detail,
        ..Ending::default()
    }
}

impl<'a> Session<'a> {
    /// Whatever would end the run later, and can be known now, ends it now.
    pub(super) fn for_run(
        context: &Context,
        flags: Flags,
        pace: Pace,
        observer: &'a dyn Observer,
    ) -> Result<Self> {
        let policy = Policy::load(&context.workspace, context.host.clone(), flags)?;
        match policy.command.first() {
            None if pace == Pace::Whole => {
                return Err(Error::Refused("there is no maker: give --agent NAME or a command after `--`, or set either under [maker]".into()));
            }
            Some(program) if policy.find_program(Role::Maker, program).is_none() => {
                return Err(Error::NotStarted {
                    program: program.clone(),
                    cause: rustix::io::Errno::NOENT.into(),
                });
            }
            _ => {}
        }
        if policy.flags.require_holdout
            && !policy.gates.iter().any(|spec| spec.gate.kind == GateKind::Holdout)
        {
            return Err(Error::Refused(
                "--require-holdout needs a gate with `kind = \"holdout\"`".into(),
            ));
        }
        super::examine::check_examiner(&policy)?;
        let is_bound = policy.examiner.as_ref().is_some_and(|examiner| examiner.binding);
        let has_gate = |task: &Task| !task.targets.is_empty();
        let is_gated = policy.gates.iter().any(|spec| spec.gate.kind != GateKind::Holdout)
            && policy.tasks.iter().all(has_gate);
        if !is_gated && !is_bound && !policy.judges.is_empty() && !policy.flags.allow_green {
            return Err(Error::Refused("with no target, only a judge's word would show that the task was done; give --allow-green to accept that".into()));
        }
        if let Some(task) =
            policy.tasks.iter().find(|task| !has_gate(task) && policy.judges.is_empty())
        {
            return Err(Error::Refused(format!(
                "the task `{}` has no gate and there is no judge, so nothing could pass it",
                text::line(&task.name)
            )));
        }
        if policy.flags.keep_going && policy.tasks.is_empty() {
            return Err(Error::Refused("--keep-going needs [[tasks]]".into()));
        }
        if policy.repository.is_none() && (policy.flags.commit || policy.git == GitMode::Commit) {
            return Err(Error::Refused(
                "commits need a git repository, and the workspace is in none".into(),
            ));
        }
        let network = policy.role(Role::Checker).network;
        let session = Self::open(context, policy, network, observer)?;
        if session.policy.flags.key.is_some() {
            session.signing_key()?;
        }
        session.become_maker("run")?;
        Ok(session)
    }

    /// The baseline and the examiner. Advice is paid for only once the baseline has held.
    pub(super) async fn prepare(&self, standing: &mut Standing) -> Result<()> {
        if self.has_binding_examiner() {
            self.examine(standing).await?;
        }
        self.baseline(standing, Pace::Whole).await?;
        self.examine(standing).await
    }

    /// Rule 2.
    async fn baseline(&self, standing: &mut Standing, pace: Pace) -> Result<()> {
        let (check, _) = self.check_between_laps(standing, Voting::Skipped).await?;
        let is_red = |task: &&Task| {
            check.gates.iter().any(|gate| gate.failed() && task.targets.contains(&gate.name))
        };
        let green = self
            .policy
            .tasks
            .iter()
            .find(|task| !is_red(task))
            .filter(|_| !self.policy.flags.allow_green);
        let green = green.map(|task| format!("no target of the task `{}` fails before the maker has run; add a failing test, or give --allow-green", text::line(&task.name)));
        // A dry run pays no examiner, whose checks may be the only targets.
        let lacks_checks = pace == Pace::DryRun && self.has_binding_examiner();
        let accepted = if self.policy.flags.allow_green || lacks_checks {
            Evidence::GuardsOnly
        } else {
            Evidence::RedToGreen
        };
        checkjail_verdict::refusal(&self.gates(), &check, accepted)
            .or(green)
            .map_or(Ok(()), |why| Err(Error::Refused(why)))
    }

    /// Tells `on_end`, and closes the journal.
    pub(super) async fn end_run(&self, result: Result<Ending>) -> Result<Ending> {
        if let Err(error) = self.hand_over_trajectory() {
            let _ = self.recorder.notice(format!("--trajectory failed: {error}"));
        }
        let told = result.as_ref().map_or_else(
            |error| ending(error.outcome(), Some(self.mask.text(&error.to_string()))),
            Ending::clone,
        );
        // Whoever interrupts a run, or asks for a dry one, is there to see it.
        if !matches!(told.outcome, Some(Outcome::Interrupted | Outcome::DryRun))
            && let Err(error) = self.notify(&told).await
        {
            let _ = self.recorder.notice(format!("on_end failed: {error}"));
        }
        self.end(result, Error::status)
    }

    pub(super) async fn finish(
        &self,
        standing: &Standing,
        (check, pass): Passed,
    ) -> Result<Ending> {
        let holdout = self.run_holdouts(standing).await?;
        let evidence = self.recorder.progress().evidence();
        let dependencies =
            standing.seal.dependency_changes(&self.tree, &standing.snapshot, &self.objects)?;
        let receipt = self
            .sign(
                &pass,
                standing,
                Grounds { check: &check, evidence, holdout, dependencies: &dependencies },
            )
            .await?;
        let is_short = self.policy.flags.require_holdout && holdout != Some(Holdout::Confirmed);
        let status = if is_short { Status::Fail } else { Status::Pass } as u8;
        Ok(Ending {
            status,
            evidence: Some(evidence),
            holdout,
            receipt: Some(receipt.into()),
            ..ending(Outcome::Passed, None)
        })
    }
}
