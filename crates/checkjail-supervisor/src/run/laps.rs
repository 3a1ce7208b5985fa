//! A run, from top to bottom: the baseline, the tasks, the laps of each, and the end.
//!
//! Where it stands is a fold over its journal, so a resumed run goes on by the same code. What a
//! result means, and whether another lap follows, is for the verdict crate to say.

use std::rc::Rc;
use std::time::Instant;

use checkjail_model::{
    Change, Check, Class, EditMode, Ending, Event, Evidence, Gate, GateResult, Holdout, Kept, Lap,
    List, Outcome, Reason, Role, Tamper, TaskResult, Times, Turn, Verdict, text,
};
use checkjail_policy::{GitMode, Task};
use checkjail_tree::{Keeper, SealedTree, Snapshot};
use checkjail_verdict::{Bar, Brief, Fault, Standard, Step, describe_failure, narrow, refusal};

use super::focus::{Focus, targets_of};
use super::stored::Past;
use crate::agent_home::AgentHome;
use crate::baseline::Baseline;
use crate::check::{self, Order, Probing, Purpose, Verified};
use crate::drafts::{self, Drafts, Store};
use crate::error::{Error, Result, Status};
use crate::history::Before;
use crate::maker::{self, Adviser, Maker, Stuck};
use crate::originals::{Originals, changes_since};
use crate::refusal::Refusal;
use crate::services::Services;
use crate::trajectory::Moment;
use crate::{exam, git, pass, sealing, work};

/// In the run's folder: the tree as the first of several tasks found it, and as the current task did.
const START_TREE: &str = "start.tree";
const TASK_TREE: &str = "task.tree";

pub(crate) fn ending(outcome: Outcome, detail: Option<String>) -> Ending {
    Ending {
        outcome: Some(outcome),
        status: Status::from(outcome) as u8,
        detail,
        ..Ending::default()
    }
}

/// How the laps of one task ended.
enum End {
    /// With a pass or a review.
    Done(Box<Verified>),
    Stuck(Outcome, String),
}

pub(crate) struct Run<'a> {
    services: &'a Services<'a>,
    tree: SealedTree,
    drafts: Drafts,
    maker: Maker<'a>,
    focus: Focus,
}

impl<'a> Run<'a> {
    pub(crate) fn new(services: &'a Services<'a>, tree: SealedTree) -> Self {
        let maker =
            Maker::new(services, AgentHome::lasting(services, services.policy.agent.as_ref()));
        let focus = Focus::whole(&services.policy);
        Self { services, tree, drafts: Drafts::default(), maker, focus }
    }

    /// `--dry-run`: the baseline, and what the first maker would be told.
    pub(crate) async fn rehearse(mut self) -> Result<String> {
        let policy = &self.services.policy;
        // It pays no examiner, whose checks may be the only targets.
        let check: Check = self.baseline(policy.has_binding_examiner()).await?;
        if let Some(task) = policy.tasks.first() {
            self.focus = Focus::on(policy, task, &narrow(check, &task.targets, &[]).gates);
        }
        Ok(self.prompt())
    }

    /// Takes the run to its end, from its start or from where `past` has it.
    pub(crate) async fn finish(mut self, past: Option<&Past>) -> Result<Ending> {
        if !self.has_begun() {
            self.begin().await?;
        }
        self.go_on(past).await
    }

    /// Does only what comes before the first lap, for the attempts of a race to go on from.
    pub(crate) async fn prepare(mut self) -> Result<SealedTree> {
        self.begin().await.map(|()| self.tree)
    }

    fn has_begun(&self) -> bool {
        let progress = self.services.recorder.progress();
        progress.lap > 0 || !progress.passed_tasks.is_empty()
    }

    /// Takes a run whose journal has a baseline to its end.
    pub(crate) async fn go_on(mut self, past: Option<&Past>) -> Result<Ending> {
        let services @ Services { policy, recorder, files, .. } = self.services;
        let past: Option<&Past> = past.filter(|_| self.has_begun());
        match past {
            Some(_) => self.load_drafts()?,
            None if policy.tasks.is_empty() => {}
            None => files.save_as(&self.tree.snapshot, &recorder.file(START_TREE)?)?,
        }
        let end: Result<End> = match policy.tasks[..] {
            [] => self.one_task(past).await,
            _ => self.tasks(past).await,
        };
        let recorded: Result<()> = self.record_work().await;
        let verified: Box<Verified> = match end.and_then(|end| recorded.map(|()| end))? {
            End::Done(verified) => verified,
            End::Stuck(outcome, why) => {
                let best_lap: Option<u32> = recorder.progress().best_lap;
                let ending = Ending { best_lap, ..ending(outcome, Some(why)) };
                return pass::describe_work(services, &self.tree, ending);
            }
        };
        let mut ending = match verified.check.verdict {
            Verdict::Pass => ending(Outcome::Passed, None),
            _ if verified.check.reason == Some(Reason::Suspect) => {
                ending(Outcome::Review, Some("the code may be fitted to its tests".into()))
            }
            _ => ending(Outcome::Review, verified.check.detail.clone()),
        };
        if policy.flags.require_holdout
            && verified.pass.is_some()
            && verified.holdout != Some(Holdout::Confirmed)
        {
            ending.status = Status::Fail as u8;
        }
        let ending: Ending = pass::describe_work(services, &self.tree, ending)?;
        pass::conclude(services, &self.tree, &verified, ending).await
    }

    /// All that comes before the first lap.
    async fn begin(&mut self) -> Result<()> {
        let services @ Services { policy, .. } = self.services;
        sealing::insist(&self.tree)?;
        // Advice is paid for only once the baseline has held. Binding checks are part of that.
        if policy.has_binding_examiner() {
            exam::have_written(services, &self.tree).await?;
        }
        self.baseline(false).await?;
        exam::have_written(services, &self.tree).await?;
        git::forget_waiting(services)?;
        drafts::set_aside(services, "are from before this run")
    }

    /// Runs the gates before the maker, and refuses to start if they would prove nothing.
    async fn baseline(&mut self, may_be_green: bool) -> Result<Check> {
        let policy = &self.services.policy;
        let check: Check = self.check_before_laps(|check| check).await?;
        let has_words = policy.task.is_some() || !policy.tasks.is_empty();
        let may_be_green = may_be_green
            || policy.flags.allow_green
            || (policy.edits == EditMode::Draft && has_words);
        let accepted = if may_be_green { Evidence::GuardsOnly } else { Evidence::RedToGreen };
        if let Some(why) = refusal(&self.services.gates(), &check, accepted) {
            return Err(Refusal::Baseline(why).into());
        }
        match policy.tasks.iter().find(|task| !may_be_green && !is_red(task, &check.gates)) {
            Some(task) => Err(Refusal::GreenTask(task.name.clone()).into()),
            None => Ok(check),
        }
    }

    async fn one_task(&mut self, past: Option<&Past>) -> Result<End> {
        let done: Option<Box<Verified>> = match past {
            Some(past) => self.catch_up(past).await?,
            None => self.remember_tree().map(|()| None)?,
        };
        let end: End = self.laps(done).await?;
        // This is only for the record, so it costs no pass its receipt.
        if let Err(error) = exam::sit_at_end(self.services, &self.tree).await {
            self.services.go_on()?;
            self.services
                .recorder
                .notice(format!("the examiner's checks couldn't be run again: {error}"))?;
        }
        Ok(end)
    }

    /// `[[tasks]]` in order, then one more check of them all.
    async fn tasks(&mut self, past: Option<&Past>) -> Result<End> {
        let Services { policy, recorder, .. } = self.services;
        // The task that was cut off comes first, whatever its place.
        let open: Option<String> = recorder.progress().task.clone();
        let mut past: Option<&Past> = past.filter(|_| recorder.progress().has_lap());
        let mut tasks: Vec<&Task> = policy.tasks.iter().collect();
        tasks.sort_by_key(|task| open.as_ref() != Some(&task.name));
        tasks.retain(|task| !recorder.progress().passed_tasks.contains(&task.name));
        let mut first_stuck: Option<End> = None;
        for task in tasks {
            let (outcome, detail) = match self
                .task(task, past.take().filter(|_| open.as_ref() == Some(&task.name)))
                .await?
            {
                None => (Outcome::Passed, None),
                Some(End::Done(done)) if done.check.verdict == Verdict::Pass => {
                    (Outcome::Passed, None)
                }
                Some(End::Done(_)) => (Outcome::Review, None),
                Some(End::Stuck(outcome, why)) => {
                    (outcome, Some(format!("the task `{}` is stuck: {why}", task.name)))
                }
            };
            let mut kept: Vec<Kept> = Vec::new();
            if let Some(why) = detail.clone() {
                let can_go_on = recorder.progress().is_makers_failure()
                    && !recorder.progress().is_out_of_budget(policy.limits);
                if !policy.flags.keep_going || !can_go_on {
                    return Ok(End::Stuck(outcome, why));
                }
                kept = self.give_up_task().await?;
                first_stuck.get_or_insert(End::Stuck(outcome, why));
            }
            let (name, laps) = (task.name.clone(), recorder.progress().laps_of_task());
            recorder.record(&Event::TaskEnded(TaskResult { name, outcome, detail, laps, kept }))?;
        }

        self.focus = Focus::last(policy, &recorder.progress().passed_tasks);
        recorder.record(&Event::TaskStarted(None))?;
        let last: Box<Verified> = self
            .check_between_laps(|order| Order {
                runs_holdouts: first_stuck.is_none(),
                standard: Standard { bar: Bar::None, ..order.standard },
                earlier: recorder.progress().evidence,
                probing: order
                    .probing
                    .map(|it| Probing { standing: recorder.progress().standing.clone(), ..it }),
                // With no gate at all, only the judges can pass this tree.
                question: order.question.filter(|_| first_stuck.is_none() && !policy.has_gates()),
                ..order
            })
            .await?;
        Ok(first_stuck.unwrap_or_else(|| match last.check.evidence {
            Some(_) => End::Done(last),
            None => End::Stuck(
                Outcome::Escalated,
                format!(
                    "every task passed, but the last check failed.\n{}",
                    describe_failure(&last.check)
                ),
            ),
        }))
    }

    /// `None` if an earlier task has done this one's work too.
    async fn task(&mut self, task: &Task, past: Option<&Past>) -> Result<Option<End>> {
        let Services { policy, recorder, .. } = self.services;
        let mut is_done = false;
        if past.is_none() {
            sealing::insist(&self.tree)?;
            self.remember_tree()?;
            recorder.record(&Event::TaskStarted(Some(task.name.clone())))?;
            let passed: Vec<&String> = targets_of(policy, &recorder.progress().passed_tasks);
            let check: Check =
                self.check_before_laps(|check| narrow(check, &task.targets, &passed)).await?;
            is_done = check.verdict == Verdict::Pass
                && is_red(task, &recorder.progress().first_baseline)
                && policy.judges.is_empty()
                && !policy.flags.allow_green;
        }
        self.focus =
            Focus::on(policy, task, recorder.progress().baseline.as_deref().unwrap_or_default());
        let done: Option<Box<Verified>> = match past {
            Some(past) => self.catch_up(past).await?,
            None if is_done => return Ok(None),
            None => None,
        };
        self.laps(done).await.map(Some)
    }

    /// Runs laps until one is done or a rule ends the task.
    async fn laps(&mut self, mut done: Option<Box<Verified>>) -> Result<End> {
        loop {
            if let Some(done) = done {
                return Ok(End::Done(done));
            }
            self.services.go_on()?;
            let step: Step = self.services.recorder.progress().next(self.services.policy.limits);
            match step {
                Step::Lap(n) => match self.lap(n).await? {
                    Ok(verdict) => done = verdict,
                    Err(Stuck::Busy(why)) => return Ok(End::Stuck(Outcome::Halted, why)),
                    Err(Stuck::BadKey(why)) => return Err(Refusal::BadKey(why).into()),
                },
                Step::End(Outcome::Tampered, _) => {
                    return Err(Error::Tampered(self.tree.verify()?));
                }
                Step::End(outcome, why) => return Ok(End::Stuck(outcome, why)),
            }
        }
    }

    /// The maker's turn, then the verdict on it. One that is stuck through no fault of its own
    /// spends no lap.
    async fn lap(&mut self, n: u32) -> Result<std::result::Result<Option<Box<Verified>>, Stuck>> {
        let services @ Services { state, recorder, .. } = self.services;
        tracing::debug!("lap {n}");
        let (started, before) = (Instant::now(), Rc::clone(&self.tree.snapshot));
        let prompt: String = self.prompt();
        self.maker.begin_turn(&self.tree, n).await?;
        recorder.record(&Event::LapStarted { n, prompt: prompt.clone() })?;

        let baseline: Baseline = self.task_baseline()?;
        let adviser = Adviser {
            services,
            tree: &self.tree,
            gates: &self.focus.gates,
            baseline: Some(&baseline),
        };
        let (mut turn, stuck) = match maker::take_turn(&self.maker, &adviser, &prompt).await {
            Err(error) if error.start_failure().is_some() => {
                state.mark_closed()?;
                return Err(error);
            }
            other => other?,
        };
        let outside: Vec<Tamper> = self.maker.end_turn(&mut self.tree, &before, &mut turn).await?;
        self.load_drafts()?;
        services.go_on()?;

        let has_no_news = outside.is_empty() && recorder.progress().awaits_maker(&self.work()?);
        match stuck {
            Some(stuck) if has_no_news || matches!(stuck, Stuck::BadKey(_)) => Ok(Err(stuck)),
            _ => self.judge_lap(turn, outside, started).await.map(Ok),
        }
    }

    /// The verdict on a settled turn, and its result if that ends the task. `started` is when work
    /// on the lap began.
    async fn judge_lap(
        &mut self,
        turn: Turn,
        outside: Vec<Tamper>,
        started: Instant,
    ) -> Result<Option<Box<Verified>>> {
        let services @ Services { policy, recorder, .. } = self.services;
        Moment::copy(services, &self.tree)?.map(|moment| moment.keep(services)).transpose()?;
        let has_checks =
            self.focus.has_gates() || !policy.judges.is_empty() || policy.has_binding_examiner();
        let fault: Option<Fault> = if outside.is_empty() {
            recorder.progress().fault(&turn, &self.work()?, has_checks)
        } else {
            Some(Fault::Tampered(outside))
        };
        let may_try_again: bool = !recorder.progress().is_task_suspected
            && recorder.progress().has_room_after_lap(policy.limits, 0);
        let verified = self
            .check(|order| Order {
                purpose: Purpose::Lap,
                fault,
                standard: Standard { may_try_again, ..order.standard },
                ..order
            })
            .await?;

        let Verified { check, installed, time_ms, .. } = &*verified;
        let (n, cost) =
            (recorder.progress().lap, recorder.progress().lap_costs.iter().copied().collect());
        let changes: Vec<Change> = [turn.changes, installed.changes.clone()].concat();
        recorder.record(&Event::Lap(Lap {
            n,
            time_ms: with_own_time(Times { maker: turn.duration_ms, ..*time_ms }, started),
            check: check.clone(),
            changes: changes.clone(),
            kept: turn.kept,
            denials: turn.denials,
            usage: turn.usage,
            cost,
        }))?;
        recorder.sync()?;
        let changes: Vec<Change> = [changes, self.apply_drafts(&verified).await?].concat();
        if policy.flags.commit && check.verdict != Verdict::Tampered {
            self.commit(&changes, &format!("lap {n}: {}", check.verdict)).await?;
        }
        Ok(Some(verified).filter(|verified| verified.check.evidence.is_some()))
    }

    /// On resuming: ends a lap that was cut off, and checks a tree that has no verdict.
    async fn catch_up(&mut self, past: &Past) -> Result<Option<Box<Verified>>> {
        let Services { state, recorder, .. } = self.services;
        let turn: Option<Turn> = self.open_turn(past).await?;
        sealing::insist(&self.tree)?;
        state.mark_closed()?;
        let work: String = self.work()?;
        let has_failed: bool = recorder.progress().awaits_maker(&work);
        match turn {
            Some(turn) if turn.exit.is_none() && turn.undone.is_empty() && has_failed => Ok(None),
            Some(turn) => self.judge_lap(turn, Vec::new(), Instant::now()).await,
            None if has_failed => Ok(None),
            None => {
                // The drafts that proved a pass may be sealed by now, so its evidence has to stand.
                let earlier =
                    recorder.progress().evidence.filter(|_| recorder.progress().has_passed(&work));
                let bar = |order: &Order<'_>| earlier.map_or(order.standard.bar, |_| Bar::None);
                let verified: Box<Verified> = self
                    .check_between_laps(|order| Order {
                        earlier,
                        standard: Standard { bar: bar(&order), ..order.standard },
                        ..order
                    })
                    .await?;
                Ok(Some(verified).filter(|it| it.check.evidence.is_some()))
            }
        }
    }

    /// The turn that has no verdict yet. One whose supervisor was killed is settled now.
    async fn open_turn(&mut self, past: &Past) -> Result<Option<Turn>> {
        let open: Option<Option<Turn>> = self.services.recorder.progress().open.clone();
        let Some(None) = open else { return Ok(open.flatten()) };
        let before = Before::latest_turn(self.services)?;
        let before = before.map_or_else(|| Rc::clone(&self.tree.snapshot), Rc::new);
        let mut turn = Turn::blank(Role::Maker, None, past.turn_ms);
        self.maker.end_turn(&mut self.tree, &before, &mut turn).await?;
        self.load_drafts().map(|()| Some(turn))
    }

    /// For a run that was killed: settles its turn and records its work, with no further lap.
    pub(crate) async fn wind_up(mut self, past: &Past) -> Result<Ending> {
        self.open_turn(past).await?;
        self.load_drafts()?;
        self.record_work().await.map(|()| ending(Outcome::Interrupted, None))
    }

    /// `--keep-going`: returns the tree to how a stuck task found it, and keeps what that replaces.
    async fn give_up_task(&mut self) -> Result<Vec<Kept>> {
        let Services { policy, state, files, recorder, .. } = self.services;
        drafts::set_aside(self.services, "belong to a task that was given up")?;
        let baseline: Baseline = self.task_baseline()?;
        let began: &Snapshot = baseline.tree().ok_or(Refusal::TaskTreeLost)?;
        let changes = changes_since(began, &self.tree);
        let originals = Originals::between(self.services, began, &self.tree.snapshot).await?;
        let (edits, lost) = originals.way_back(&changes, began);
        if !lost.is_empty() {
            return Err(Refusal::TaskTreeLost.into());
        }
        let before = Before::change(self.services, &self.tree).await?;
        let mut keeper = Keeper::new(files, state.kept());
        keeper.apply(&edits)?;
        self.tree.refresh()?;
        Store::read(&recorder.file("")?)?.write(state)?;
        before.record(self.services, &self.tree)?;
        self.load_drafts()?;
        if policy.flags.commit || policy.git == GitMode::Commit {
            let as_change = |(path, change)| Change { path, change, role: Role::Maker };
            self.commit(&changes.into_iter().map(as_change).collect::<Vec<Change>>(), "undone")
                .await?;
        }
        Ok(keeper.finish())
    }

    /// Checks every gate, and records the result as `adjust` has it.
    async fn check_before_laps(&mut self, adjust: impl FnOnce(Check) -> Check) -> Result<Check> {
        let (started, policy) = (Instant::now(), &self.services.policy);
        let order =
            Order { drafts: Some(&self.drafts), ..Order::new(Purpose::Baseline, &policy.gates) };
        let verified = check::check(self.services, &mut self.tree, &order).await?;
        let check: Check = adjust(verified.check);
        self.record_baseline(&check, with_own_time(verified.time_ms, started)).map(|()| check)
    }

    /// The verdict on a tree that no lap has just made.
    async fn check_between_laps(
        &mut self,
        adjust: impl for<'o> FnOnce(Order<'o>) -> Order<'o>,
    ) -> Result<Box<Verified>> {
        let started = Instant::now();
        let verified: Box<Verified> = self.check(adjust).await?;
        self.record_baseline(&verified.check, with_own_time(verified.time_ms, started))?;
        let applied: Vec<Change> = self.apply_drafts(&verified).await?;
        if self.services.policy.flags.commit {
            self.commit(&applied, "tests").await?;
        }
        Ok(verified)
    }

    fn record_baseline(&self, check: &Check, time_ms: Times) -> Result<()> {
        self.services.recorder.record(&Event::Baseline { check: check.clone(), time_ms })?;
        if check.verdict == Verdict::Tampered {
            Err(Error::Tampered(check.tampered.clone()))
        } else {
            Ok(())
        }
    }

    /// A check of the current task with every stage, unless `adjust` says otherwise.
    async fn check(
        &mut self,
        adjust: impl for<'o> FnOnce(Order<'o>) -> Order<'o>,
    ) -> Result<Box<Verified>> {
        let Services { policy, recorder, .. } = self.services;
        let baseline: Baseline = self.task_baseline()?;
        let order = adjust(Order {
            runs_holdouts: policy.tasks.is_empty(),
            drafts: Some(&self.drafts),
            baseline: Some(&baseline),
            probing: Some(Probing {
                earlier: recorder.progress().suspected.clone(),
                ..Probing::default()
            }),
            question: Some(self.focus.question()),
            standard: Standard {
                bar: if policy.flags.allow_green { Bar::None } else { Bar::ForPass },
                edits: policy.edits,
                is_turn_finished: !recorder.progress().is_turn_unfinished,
                may_try_again: false,
            },
            ..Order::new(Purpose::Verdict, &self.focus.gates)
        });
        check::check(self.services, &mut self.tree, &order).await.map(Box::new)
    }

    fn task_baseline(&self) -> Result<Baseline> {
        let recorder = &self.services.recorder;
        let progress = recorder.progress();
        let gates: Vec<GateResult> = progress.baseline.clone().unwrap_or_default();
        Ok(Baseline::new(Some(recorder.file(TASK_TREE)?), gates, progress.excused.clone()))
    }

    fn remember_tree(&self) -> Result<()> {
        let Services { policy, state, recorder, .. } = self.services;
        if policy.flags.keep_going {
            Store::read(state)?.write(&recorder.file("")?)?;
        }
        Ok(self.tree.files.save_as(&self.tree.snapshot, &recorder.file(TASK_TREE)?)?)
    }

    /// The hash of all that the maker has handed in.
    fn work(&self) -> Result<String> {
        Ok(self.drafts.hash_with(&self.tree)?)
    }

    fn load_drafts(&mut self) -> Result<()> {
        if self.services.policy.edits == EditMode::Draft {
            self.drafts = drafts::current(self.services, &self.tree)?;
        }
        Ok(())
    }

    /// If `verified` is a pass. Returns what that changed.
    async fn apply_drafts(&mut self, verified: &Verified) -> Result<Vec<Change>> {
        let Some(pass) = &verified.pass else { return Ok(Vec::new()) };
        pass::apply_drafts(self.services, &mut self.tree, std::mem::take(&mut self.drafts), pass)
            .await?;
        let files = verified.check.drafts.iter().flat_map(|drafts| &drafts.files);
        Ok(files
            .map(|it| Change { path: it.path.clone(), change: it.change, role: Role::Maker })
            .collect())
    }

    /// The tree as the run found it, once a maker has been about to start.
    fn start(&self) -> Result<Option<Snapshot>> {
        let Services { policy, recorder, .. } = self.services;
        let name: &str = if policy.tasks.is_empty() { TASK_TREE } else { START_TREE };
        Ok(Snapshot::load(&recorder.file(name)?))
    }

    async fn record_work(&self) -> Result<()> {
        let Some(began) = self.start()? else { return Ok(()) };
        work::record(self.services, &began, &self.tree, &self.drafts).await
    }

    async fn commit(&self, changes: &[Change], remark: &str) -> Result<()> {
        let paths = changes.iter().map(|change| &change.path);
        let (start, subject) =
            (self.start()?.unwrap_or_default(), (self.focus.task.as_deref(), remark));
        git::commit_changes(self.services, &start, &self.tree, paths, subject).await
    }

    fn prompt(&self) -> String {
        let Services { policy, recorder, .. } = self.services;
        let SealedTree { seal, snapshot, .. } = &self.tree;
        let protected =
            [Class::Protected, Class::Installed].into_iter().flat_map(|it| snapshot.roots(it));
        let allow_new = seal.rules.iter().filter(|pattern| pattern.list == List::AllowNew);
        let progress = recorder.progress();
        let is_green = progress.baseline.iter().flatten().all(|result| !result.is_red());
        let brief = Brief {
            task: self.focus.task.as_deref(),
            gates: &self.focus.gates.iter().map(|spec| spec.gate.clone()).collect::<Vec<Gate>>(),
            protected: &text::some_of(protected.map(|entry| &entry.path), 20),
            allow_new: &allow_new.map(|pattern| pattern.text.as_str()).collect::<Vec<&str>>(),
            edits: policy.edits,
            needs_proof: is_green && self.focus.has_gates() && !policy.flags.allow_green,
            has_setup: policy.setup.is_some(),
            limits: policy.limits,
        };
        checkjail_verdict::prompt(&brief, &progress)
    }
}

fn is_red(task: &Task, results: &[GateResult]) -> bool {
    results.iter().any(|result| result.is_red() && task.targets.contains(&result.name))
}

/// Whatever time since `started` no role accounts for is checkjail's own.
fn with_own_time(roles: Times, started: Instant) -> Times {
    Times {
        supervisor: (started.elapsed().as_millis() as u64).saturating_sub(roles.total()),
        ..roles
    }
}
