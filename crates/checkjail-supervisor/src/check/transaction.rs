//! One check, from top to bottom.
//!
//! The stages only gather findings. Nothing is saved, and no pass can be had, until the tree has
//! been read again and found untouched.

use std::collections::BTreeSet;
use std::time::Instant;

use checkjail_model::{
    Check, Delivery, EditMode, Event, Gate, GateKind, GateResult, Holdout, Occasion, Probed,
    RelPath, Stage, Times, Verdict,
};
use checkjail_policy::GateSpec;
use checkjail_tree::{Edits, SealedTree};
use checkjail_verdict::{Age, Fault, Findings, GateRun, Known, decide};

use super::evidence::Comparison;
use super::first_look::files_to_seal;
use super::judges::Panel;
use super::order::{Order, Probing, Purpose, Verified};
use super::probes::probe;
use super::reports::vocabulary;
use super::skips::insist_on_variables;
use super::suite::{Memory, Suite, both};
use crate::baseline::{self, Baseline, Learnt, StoredBaseline};
use crate::cache::Build;
use crate::error::Result;
use crate::refusal::Refusal;
use crate::sealing::Sealer;
use crate::services::Services;
use crate::setup::{self, Installed};
use crate::{drafts, exam};

/// Checks `tree` as it was last read, and leaves there the tree as it is afterwards.
pub(crate) async fn check(
    services: &Services<'_>,
    tree: &mut SealedTree,
    order: &Order<'_>,
) -> Result<Verified> {
    let _turn = services.turn_to_check().await?;
    let makers = services.state.makers()?;
    let is_advice = order.purpose == Purpose::Advice || !services.is_alone()?;
    let (fault, installed) = prepare(services, tree, order, is_advice).await?;

    let before: SealedTree = tree.clone();
    let sealed: SealedTree = order.as_sealed(&before)?;
    let drafted: Option<SealedTree> =
        order.drafts.map_or(Ok(None), |drafts| drafts.view(&sealed))?;
    let mut stages = Stages::new(services, order, &sealed, drafted.as_ref(), fault)?;
    let started = Instant::now();
    let has_run: bool = Box::pin(stages.run(is_advice)).await?;
    let stages_ms = started.elapsed().as_millis() as u64;

    if has_run {
        tracing::debug!("reading the tree again");
        tree.refresh()?;
        let touched = tree.touched_since(&before);
        // A live maker touches files all the time, and its advice is spoiled only by a real change.
        let is_harmless = touched.is_empty() || (is_advice && tree.hash() == before.hash());
        if !is_harmless {
            let tampered =
                Some(order.as_sealed(tree)?.verify()?).filter(|tampered| !tampered.is_empty());
            stages.findings.fault =
                Some(tampered.map_or(Fault::TreeChanged(touched), Fault::Tampered));
        }
    }
    let is_advice = is_advice || services.state.makers()? != makers;
    let is_sound = has_run && !is_advice && stages.findings.fault.is_none();
    let (check, pass) = decide(stages.findings.clone());
    tracing::debug!("the verdict is {}", check.verdict);
    let holdout: Option<Holdout> = stages.holdout.filter(|_| check.verdict == Verdict::Pass);
    let time_ms: Times = times(&check, &installed, stages_ms.saturating_sub(stages.sealed_ms));
    if is_sound {
        Sealer(services).add_tests(tree, &stages.to_seal)?;
        stages.save(&check).await?;
    }
    if !is_advice {
        services.files.save_index()?;
    }
    Ok(Verified {
        check,
        pass: pass.filter(|_| !is_advice),
        holdout,
        installed,
        time_ms,
        is_advice,
    })
}

/// Verifies the seal and runs setup. Returns why no gate is to run, if there is a reason.
async fn prepare(
    services: &Services<'_>,
    tree: &mut SealedTree,
    order: &Order<'_>,
    is_advice: bool,
) -> Result<(Option<Fault>, Installed)> {
    tracing::debug!("verifying the seal");
    let tampered = Some(order.as_sealed(tree)?.verify()?).filter(|tampered| !tampered.is_empty());
    let fault: Option<Fault> = tampered.map(Fault::Tampered).or(order.fault.clone());
    let installed = match fault {
        None if !is_advice => setup::install(services, tree).await?,
        _ => Installed::default(),
    };
    Ok((fault.or(installed.failure.clone().map(Fault::Setup)), installed))
}

/// `later_ms` is the time of all that followed the sealed suite.
fn times(check: &Check, installed: &Installed, later_ms: u64) -> Times {
    let sealed = check.gates.iter().filter(|gate| !gate.examiner).map(|gate| gate.duration_ms);
    let judge: u64 = check.judges.iter().map(|vote| vote.duration_ms).sum();
    let checker: u64 = sealed.sum::<u64>() + later_ms.saturating_sub(judge);
    Times { checker, judge, setup: installed.duration_ms, ..Times::default() }
}

/// The stages of one check, and what they would have saved.
struct Stages<'a> {
    services: &'a Services<'a>,
    order: &'a Order<'a>,
    /// The targets and guards.
    gates: Vec<&'a GateSpec>,
    sealed: &'a SealedTree,
    drafted: Option<&'a SealedTree>,
    findings: Findings,
    holdout: Option<Holdout>,
    /// How long it took until both suites had run.
    sealed_ms: u64,
    /// The known tests as they were loaded, and as they are now.
    learnt: [Learnt; 2],
    build: Option<Build>,
    /// The files that the reports place tests in, and that the seal lacks.
    to_seal: BTreeSet<RelPath>,
}

impl<'a> Stages<'a> {
    fn new(
        services: &'a Services<'a>,
        order: &'a Order<'a>,
        sealed: &'a SealedTree,
        drafted: Option<&'a SealedTree>,
        fault: Option<Fault>,
    ) -> Result<Self> {
        let whole: &SealedTree = drafted.unwrap_or(sealed);
        let links = Some(whole.seal.new_outward_links(&whole.snapshot, whole.files.seen_at()));
        let mut findings = Findings::new(order.gates.iter().map(|spec| &spec.gate), sealed.hash());
        findings.fault = fault.or(links.filter(|links| !links.is_empty()).map(Fault::OutwardLinks));
        findings.standard = order.standard;
        findings.grounds.earlier = order.earlier;
        let judges = services.policy.judges.iter().filter(|_| order.question.is_some());
        findings.judges = judges.map(|judge| judge.name.clone()).collect();
        if let Some((drafts, drafted)) = order.drafts.zip(drafted) {
            findings.drafts =
                Some(drafts::describe(drafts, sealed, drafted, order.standard.edits)?);
        }
        let learnt = match findings.fault {
            None => Learnt::load(&services.state, &sealed.seal)?,
            Some(_) => Learnt::default(),
        };
        Ok(Self {
            gates: order.gates.iter().filter(|spec| spec.gate.kind != GateKind::Holdout).collect(),
            learnt: [learnt.clone(), learnt],
            services,
            order,
            sealed,
            drafted,
            findings,
            holdout: None,
            sealed_ms: 0,
            build: None,
            to_seal: BTreeSet::new(),
        })
    }

    /// Each stage runs only if those before it leave a pass or a review open. Returns whether any did.
    async fn run(&mut self, is_advice: bool) -> Result<bool> {
        let (started, Order { purpose, baseline, .. }) = (Instant::now(), self.order);
        let has_run: bool = self.findings.fault.is_none();
        let (mut sealed, mut drafted): (Vec<GateRun>, Vec<GateRun>) = Default::default();
        if has_run && !self.gates.is_empty() {
            (sealed, drafted) = self.run_suites(is_advice).await?;
        }
        self.sealed_ms = started.elapsed().as_millis() as u64;

        let gates: Vec<&GateSpec> = self.gates.clone();
        let compare = |tree: &'a SealedTree, runs| {
            let suite = Suite { services: self.services, gates: &gates, tree, baseline: *baseline };
            Some(Comparison { suite, runs, baseline: (*baseline)? })
        };
        let as_sealed = compare(self.sealed, &sealed);
        let as_drafted =
            self.drafted.map_or(compare(self.sealed, &sealed), |tree| compare(tree, &drafted));
        let may_break =
            self.order.standard.edits == EditMode::Draft && self.findings.do_drafts_pass();
        if let (Some(comparison), Some(drafts), true) =
            (&as_sealed, &mut self.findings.drafts, may_break)
        {
            drafts.broken = comparison.broken().await?;
        }
        if is_advice {
            return Ok(has_run);
        }
        if has_run {
            self.run_binding_checks().await?;
        }
        if *purpose == Purpose::Lap {
            self.run_advisory_checks(started).await?;
        }
        if let Some(comparison) = as_sealed.filter(|_| self.findings.do_gates_hold()) {
            comparison.confirm(&mut self.findings).await?;
        }
        let Findings { standard, grounds, .. } = &self.findings;
        let wants_proof = standard.wants_proof(grounds) && self.findings.do_gates_hold();
        if let Some(comparison) = as_drafted.as_ref().filter(|_| wants_proof) {
            comparison.prove(&mut self.findings, &self.learnt[1].known).await?;
        }
        if let Some(comparison) = as_drafted.filter(|_| self.findings.awaits_probes()) {
            self.run_probes(&comparison).await?;
        }
        if self.findings.awaits_votes() {
            self.ask_judges().await?;
        }
        if self.findings.would_pass() {
            self.learn_drafted(&drafted);
            self.run_holdouts().await?;
        }
        Ok(has_run)
    }

    /// The sealed suite and, if there are drafts, the drafted suite.
    async fn run_suites(&mut self, is_advice: bool) -> Result<(Vec<GateRun>, Vec<GateRun>)> {
        let Self { services, gates, learnt: [_, learnt], .. } = self;
        let is_first = !is_advice
            && !services.state.has_had_maker()
            && !std::mem::replace(&mut learnt.has_checked, true);
        let age = if is_first { Age::BeforeMaker } else { Age::AfterMaker };
        let suite = Suite { services, gates, tree: self.sealed, baseline: self.order.baseline };
        let additions = self.sealed.additions();
        let memory =
            Memory { known: &mut learnt.known, learns: additions.is_empty().then_some(age) };
        let as_sealed = async {
            let (runs, checker) = suite.run(memory).await?;
            Ok((runs, if is_first { Build::take(services, &checker)? } else { None }))
        };
        let as_drafted = async {
            let Some(tree) = self.drafted else { return Ok(None) };
            Suite { tree, ..suite }.run_for(Stage::Drafted, "drafted").await.map(Some)
        };
        let ((mut sealed, build), drafted) = both(services, as_sealed, as_drafted).await?;
        self.build = build;
        self.to_seal = files_to_seal(self.sealed, &sealed);
        insist_on_variables(&services.policy, &sealed)?;

        // Tests that were added under `allow_new` can fail a check, but a pass must hold without them.
        if !additions.is_empty() && sealed.iter().all(|run| run.result.passed()) {
            services.recorder.notice("running the gates once more, without the new tests")?;
            let mut edits = Edits::default();
            additions.iter().for_each(|path| edits.remove(path));
            let memory = Memory { known: &mut learnt.known, learns: Some(age) };
            let (without, _) =
                Suite { tree: &self.sealed.with(&edits)?, ..suite }.run(memory).await?;
            for (with, mut without) in sealed.iter_mut().zip(without) {
                let duration_ms: u64 = with.result.duration_ms + without.result.duration_ms;
                if let Some(line) = &mut without.result.first_failing_line {
                    line.insert_str(0, "without the new tests: ");
                    *with = without;
                }
                with.result.duration_ms = duration_ms;
            }
        }
        self.findings.sealed = results(&sealed);

        let Some((held, drafts)) = drafted.zip(self.findings.drafts.as_mut()) else {
            return Ok((sealed, Vec::new()));
        };
        services.recorder.record(&Event::Stage(Stage::Drafted))?;
        let drafted: Vec<GateRun> = held.take()?;
        drafts.gates = results(&drafted);
        let words = || vocabulary(self.sealed);
        let lost = |(spec, (sealed, drafted)): (&&GateSpec, (&GateRun, &GateRun))| {
            let mut known: Known = learnt.known.get(&baseline::key(&spec.gate))?.clone();
            // A test of the maker's own that shares a file with its code is sealed with the drafts too.
            sealed
                .observed
                .iter()
                .filter(|_| sealed.result.passed())
                .for_each(|it| known.learn_more(&spec.gate, it, &words));
            known.lost(&spec.gate, drafted.observed.as_ref()?, &words)
        };
        self.findings.lost_tests = gates.iter().zip(sealed.iter().zip(&drafted)).find_map(lost);
        Ok((sealed, drafted))
    }

    /// The examiner's checks, if they are gates. They run also where another gate has failed.
    async fn run_binding_checks(&mut self) -> Result<()> {
        let services = self.services;
        let (state, lap) = {
            let progress = services.recorder.progress();
            (progress.examination.clone(), progress.lap)
        };
        let Some(state) = state.filter(|state| state.exam.binding) else { return Ok(()) };
        let occasion = match lap {
            // A race has no lap of its own when it checks its winner.
            0 if self.order.purpose == Purpose::Verdict => Occasion::Gate,
            0 => Occasion::Baseline,
            _ if state.awaits(Delivery::Stop) => Occasion::Stop,
            _ => Occasion::Gate,
        };
        let sitting =
            exam::sit_and_record(services, &state.exam, self.buildable(), occasion).await?;
        self.findings.exam = Some((state.exam, sitting));
        Ok(())
    }

    /// `delivery = "stop"`: when the maker first stops, advisory checks can earn it one more lap.
    async fn run_advisory_checks(&mut self, since: Instant) -> Result<()> {
        let services = self.services;
        let has_stopped =
            !matches!(self.findings.fault, Some(Fault::Tampered(_) | Fault::Blocked(..)));
        let due =
            exam::awaiting(services, Delivery::Stop).filter(|exam| has_stopped && !exam.binding);
        let Some(due) = due else { return Ok(()) };
        let sitting =
            exam::sit_and_record(services, &due, self.buildable(), Occasion::Stop).await?;
        let checking_ms = since.elapsed().as_millis() as u64;
        let has_room =
            services.recorder.progress().has_room_after_lap(services.policy.limits, checking_ms);
        self.findings.advice = Some(sitting).filter(|_| has_room);
        Ok(())
    }

    /// The sealed tree, unless the change builds only with its drafts.
    fn buildable(&self) -> &'a SealedTree {
        let is_broken =
            self.findings.drafts.as_ref().is_some_and(|drafts| !drafts.broken.is_empty());
        self.drafted.filter(|_| is_broken).unwrap_or(self.sealed)
    }

    async fn run_probes(&mut self, comparison: &Comparison<'_>) -> Result<()> {
        let is_wanted = self.services.policy.has_probes && !self.gates.is_empty();
        let Some(Probing { earlier, standing }) = self.order.probing.clone().filter(|_| is_wanted)
        else {
            return Ok(());
        };
        self.services.recorder.record(&Event::Stage(Stage::Probes))?;
        let mut probed =
            Probed { earlier, ..probe(comparison, &self.findings.grounds.own_tests).await? };
        probed.findings.retain(|finding| !standing.contains(finding));
        probed.findings.extend(standing);
        self.findings.probes = Some(probed);
        Ok(())
    }

    async fn ask_judges(&mut self) -> Result<()> {
        let Some(question) = self.order.question.filter(|_| !self.findings.judges.is_empty())
        else {
            return Ok(());
        };
        let began = self.order.baseline.and_then(Baseline::tree).ok_or(Refusal::TaskTreeLost)?;
        let findings = self.findings.probes.as_ref().map_or(&[][..], |probes| &probes.findings);
        let panel = Panel { services: self.services, tree: self.sealed, question, findings };
        self.findings.votes = panel.votes(began, self.findings.drafts.as_ref()).await?;
        Ok(())
    }

    /// Drafts that pass are about to be sealed, so their tests are known from here on.
    fn learn_drafted(&mut self, drafted: &[GateRun]) {
        let words = || vocabulary(self.sealed);
        for (GateSpec { gate, .. }, run) in self.gates.iter().zip(drafted) {
            if let Some(observed) = &run.observed {
                self.learnt[1]
                    .known
                    .entry(baseline::key(gate))
                    .or_default()
                    .learn_more(gate, observed, &words);
            }
        }
    }

    /// Holdouts confirm a pass, and never change it. They run without the maker's new tests.
    async fn run_holdouts(&mut self) -> Result<()> {
        let is_wanted =
            |spec: &&GateSpec| self.order.runs_holdouts && spec.gate.kind == GateKind::Holdout;
        let gates: Vec<&GateSpec> = self.order.gates.iter().filter(is_wanted).collect();
        if gates.is_empty() {
            return Ok(());
        }
        let mut edits = Edits::default();
        self.sealed.additions().iter().for_each(|path| edits.remove(path));
        let tree: &SealedTree = &self.sealed.with(&edits)?;
        // They have no baseline, so each report is taken at its word as to which tests there are.
        let memory = Memory { known: &mut Default::default(), learns: Some(Age::BeforeMaker) };
        let (runs, _) = Suite { services: self.services, gates: &gates, tree, baseline: None }
            .run(memory)
            .await?;
        let is_confirmed: bool = runs.iter().all(|run| run.result.passed());
        self.holdout = Some(if is_confirmed { Holdout::Confirmed } else { Holdout::Unconfirmed });
        Ok(())
    }

    /// Keeps what a sound check has shown: the cache, the known tests, and the baseline.
    async fn save(self, check: &Check) -> Result<()> {
        let Self { services, sealed, build, learnt: [loaded, learnt], gates, order, .. } = self;
        if let Some(build) = build {
            build.save(services, sealed).await?;
        }
        if learnt != loaded {
            learnt.save(&services.state)?;
        }
        if order.follows_agent {
            return Ok(());
        }
        let gates = gates.into_iter().map(|spec| &spec.gate);
        let results: Vec<GateResult> = services.policy.mask.record(&check.gates)?.into_owned();
        let results: Vec<(&Gate, GateResult)> = gates.zip(results).collect();
        let has_passed: bool = check.verdict == Verdict::Pass;
        StoredBaseline::update(services, sealed, results, has_passed).await
    }
}

fn results(runs: &[GateRun]) -> Vec<GateResult> {
    runs.iter().map(|run| run.result.clone()).collect()
}
