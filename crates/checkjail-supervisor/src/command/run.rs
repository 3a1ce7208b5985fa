//! `checkjail run`: the baseline, then laps until the rules say stop.

use std::cell::OnceCell;

use std::rc::Rc;
use std::time::Instant;

use checkjail_model::{
    Check, Class, Ending, Event, Evidence, GateKind, Holdout, Kind, Lap, List, Outcome, Reason,
    Role, Tamper, Times, Turn, Verdict, text,
};
use checkjail_policy::{Flags, GitMode, Policy, Task};
use checkjail_tree::{Entry, Objects, Snapshot, unified_diff};
use checkjail_verdict::{Brief, Pass, Step, unchecked};

use super::Finished;
use super::tasks::{TaskEnd, Voting};
use crate::check::Weight;
use crate::receipt::Grounds;
use crate::sealing::Standing;
use crate::session::Session;
use crate::setup::Installed;
use crate::turn::{Desk, Stuck};
use crate::{Context, Error, Observer, Result, Status};

/// The tree as the latest lap found it, in the run's folder.
pub(super) const LAP_TREE: &str = "lap.tree";
/// Larger files are named in a diff but not shown.
const DIFF_FILE_LIMIT: u64 = 1 << 20;

/// How far a run goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    /// To its end.
    Whole,
    /// To the first prompt.
    DryRun,
}

/// A check that passed, with its proof.
pub(super) type Passed = (Check, Pass);

/// Starts a new run.
pub async fn run(
    context: &Context,
    flags: Flags,
    pace: Pace,
    observer: &dyn Observer,
) -> Result<Finished> {
    let mut session = Session::for_run(context, flags, pace, observer)?;
    let run = session.begin(Kind::Run).await?;
    let mut prompt: Option<String> = None;
    let result = async {
        let mut standing = session.seal_afresh().await?;
        session.baseline(&mut standing).await?;
        if pace == Pace::DryRun {
            let first = session.policy.tasks.first().cloned();
            first.iter().for_each(|task| session.policy.focus(Some(task), &[]));
            prompt = Some(session.prompt(&standing));
            return Ok(ending(Outcome::DryRun, None));
        }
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
        let has_gate = |task: &Task| !task.targets.is_empty();
        let is_gated = policy.gates.iter().any(|spec| spec.gate.kind != GateKind::Holdout)
            && policy.tasks.iter().all(has_gate);
        if !is_gated && !policy.judges.is_empty() && !policy.flags.allow_green {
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

    /// Rule 2.
    pub(super) async fn baseline(&self, standing: &mut Standing) -> Result<()> {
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
        let accepted =
            if self.policy.flags.allow_green { Evidence::GuardsOnly } else { Evidence::RedToGreen };
        checkjail_verdict::refusal(&self.gates(), &check, accepted)
            .or(green)
            .map_or(Ok(()), |why| Err(Error::Refused(why)))
    }

    /// Tells `on_end`, and closes the journal.
    pub(super) async fn end_run(&self, result: Result<Ending>) -> Result<Ending> {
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

    /// Checks a tree that no lap has made.
    pub(super) async fn check_between_laps(
        &self,
        standing: &mut Standing,
        voting: Voting,
    ) -> Result<(Check, Option<Pass>)> {
        let started = Instant::now();
        let (check, pass, installed) = self.install_and_check(standing).await?;
        let (check, pass) = if voting == Voting::Held {
            self.ask_judges(standing, check, pass).await?
        } else {
            (check, pass)
        };
        self.recorder.record(&Event::Baseline {
            time_ms: times(&check, &installed, 0, started),
            check: check.clone(),
        })?;
        if check.verdict == Verdict::Tampered {
            Err(Error::Tampered(check.tampered))
        } else {
            Ok((check, pass))
        }
    }

    pub(super) async fn install_and_check(
        &self,
        standing: &mut Standing,
    ) -> Result<(Check, Option<Pass>, Installed)> {
        let installed = self.install(standing).await?;
        let (check, pass) = match &installed.failure {
            Some(failure) => (
                unchecked(
                    &self.gates(),
                    standing.snapshot.hash().to_string(),
                    Reason::Setup,
                    Some(failure.clone()),
                ),
                None,
            ),
            None => self.check(standing, Weight::Verdict).await?,
        };
        self.tree.save_index()?;
        Ok((check, pass, installed))
    }

    /// Runs laps until one passes or a rule ends the run.
    pub(super) async fn laps(
        &self,
        standing: &mut Standing,
        mut passed: Option<Passed>,
    ) -> Result<TaskEnd> {
        let mut desk = Desk { home: Some(OnceCell::new()), git: None };
        loop {
            if let Some(passed) = passed {
                return Ok(Ok(passed));
            }
            self.go_on()?;
            let step = self.recorder.progress().next(self.policy.limits);
            match step {
                Step::Lap(n) => match self.lap(standing, &mut desk, n).await? {
                    Ok(verdict) => passed = verdict,
                    Err(Stuck::Busy(why)) => return Ok(Err((Outcome::Halted, why))),
                    Err(Stuck::BadKey(why)) => return Err(Error::Refused(why)),
                },
                Step::End(Outcome::Tampered, _) => {
                    return Err(Error::Tampered(self.verify(standing)?));
                }
                Step::End(outcome, why) => return Ok(Err((outcome, why))),
            }
        }
    }

    /// A maker that is stuck through no fault of its own spends no lap.
    async fn lap(
        &self,
        standing: &mut Standing,
        desk: &mut Desk,
        n: u32,
    ) -> Result<std::result::Result<Option<Passed>, Stuck>> {
        let started = Instant::now();
        let before = Rc::clone(&standing.snapshot);
        self.keep_for_diff(standing, before.entries().iter())?;
        self.recorder.file(LAP_TREE).map(|file| before.save(&file)).transpose()?;
        let prompt = self.prompt(standing);
        desk.git = self.private_git(standing).await?;
        self.recorder.record(&Event::LapStarted { n, prompt: self.mask.text(&prompt) })?;
        let (turn, stuck) = match self.run_maker(standing, desk, &prompt).await {
            Err(error @ Error::NotStarted { .. }) => {
                return self
                    .state
                    .mark_closed()
                    .map_or_else(|error| Err(error.into()), |()| Err(error));
            }
            other => other?,
        };
        let (turn, outside) = self.record_turn(standing, &before, turn)?;
        self.import_commits(standing, desk.git.take().as_ref()).await?;
        self.go_on()?;
        let has_no_news = outside.is_empty()
            && self.recorder.progress().has_judged(&standing.snapshot.hash().to_string());
        match stuck {
            Some(stuck) if has_no_news || matches!(stuck, Stuck::BadKey(_)) => Ok(Err(stuck)),
            _ => self.judge_lap(standing, turn, outside, started).await.map(Ok),
        }
    }

    /// Settles a turn, and records it with its diff.
    pub(super) fn record_turn(
        &self,
        standing: &mut Standing,
        before: &Rc<Snapshot>,
        mut turn: Turn,
    ) -> Result<(Turn, Vec<Tamper>)> {
        let outside = self.settle(standing, before, &mut turn)?;
        let after = &standing.snapshot;
        self.keep_for_diff(
            standing,
            turn.changes.iter().filter_map(|change| after.get(&change.path)),
        )?;
        turn.diff = self.mask.text(&unified_diff(
            turn.changes.iter().map(|change| &change.path),
            before,
            after,
            &self.texts(),
        ));
        self.recorder.record(&Event::Turn(turn.clone()))?;
        Ok((turn, outside))
    }

    /// Copies of the files that a diff may have to show.
    pub(super) fn texts(&self) -> Objects {
        Objects::at(self.state.path("texts"))
    }

    /// Ignored files are left out, since that is where people keep secrets.
    pub(super) fn keep_for_diff<'e>(
        &self,
        standing: &Standing,
        entries: impl Iterator<Item = &'e Entry>,
    ) -> Result<()> {
        let ignored = standing.seal.git.ignored();
        let is_shown = |entry: &&Entry| {
            let is_makers = entry.class() == Class::Ordinary
                || (entry.class() == Class::Protected && !standing.seal.holds(&entry.path));
            is_makers && entry.size() <= DIFF_FILE_LIMIT && !ignored.file(&entry.path)
        };
        Ok(self.texts().keep(&self.tree, entries.filter(is_shown))?)
    }

    /// Rules 4 to 6: the verdict on a settled turn. `started` is when work on the lap began.
    pub(super) async fn judge_lap(
        &self,
        standing: &mut Standing,
        turn: Turn,
        outside: Vec<Tamper>,
        started: Instant,
    ) -> Result<Option<Passed>> {
        let tree = standing.snapshot.hash().to_string();
        let failed = |reason: Reason, detail: Option<String>| {
            unchecked(&self.gates(), tree.clone(), reason, detail)
        };
        let is_repeat = self.recorder.progress().has_judged(&tree)
            && (self.insist_on_gates().is_ok() || !self.policy.judges.is_empty());
        let without_gates = if !outside.is_empty() {
            Some(Check {
                verdict: Verdict::Tampered,
                tampered: outside,
                ..failed(Reason::Tampered, None)
            })
        } else if turn.blocked.is_some() {
            Some(Check {
                tampered: turn.undone.clone(),
                ..failed(Reason::Blocked, turn.blocked.clone())
            })
        } else if !turn.undone.is_empty() {
            Some(Check { tampered: turn.undone.clone(), ..failed(Reason::Tampered, None) })
        } else {
            is_repeat.then(|| failed(Reason::NoChange, None))
        };
        let (check, pass, installed) = match without_gates {
            Some(check) => (check, None, Installed::default()),
            None => self.install_and_check(standing).await?,
        };
        let (check, pass) = self.ask_judges(standing, check, pass).await?;
        let n = self.recorder.progress().lap;
        let changes = [turn.changes, installed.changes.clone()].concat();
        let cost = self.recorder.progress().lap_costs.iter().copied().collect();
        self.recorder.record(&Event::Lap(Lap {
            n,
            time_ms: times(&check, &installed, turn.duration_ms, started),
            check: check.clone(),
            changes: changes.clone(),
            kept: turn.kept,
            denials: turn.denials,
            cost,
            usage: turn.usage,
        }))?;
        self.recorder.sync()?;
        if self.policy.flags.commit && check.verdict != Verdict::Tampered {
            self.commit_changes(standing, &changes, &format!("lap {n}: {}", check.verdict)).await?;
        }
        Ok(pass.map(|pass| (check, pass)))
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

    fn prompt(&self, Standing { seal, snapshot, .. }: &Standing) -> String {
        let protected = [Class::Protected, Class::Installed]
            .into_iter()
            .flat_map(|class| snapshot.roots(class));
        let allow_new: Vec<&str> = seal
            .rules
            .iter()
            .filter(|pattern| pattern.list == List::AllowNew)
            .map(|pattern| pattern.text.as_str())
            .collect();
        let brief = Brief {
            task: self.policy.task.as_deref(),
            gates: &self.gates(),
            protected: &text::some_of(protected.map(|entry| &entry.path), 20),
            allow_new: &allow_new,
            limits: self.policy.limits,
        };
        checkjail_verdict::prompt(&brief, &self.recorder.progress())
    }
}

fn times(check: &Check, installed: &Installed, maker: u64, started: Instant) -> Times {
    let checker = check.gates.iter().map(|gate| gate.duration_ms).sum();
    let roles = Times {
        maker,
        checker,
        judge: check.judges.iter().map(|vote| vote.duration_ms).sum(),
        setup: installed.duration_ms,
        supervisor: 0,
    };
    Times {
        supervisor: (started.elapsed().as_millis() as u64).saturating_sub(roles.total()),
        ..roles
    }
}
