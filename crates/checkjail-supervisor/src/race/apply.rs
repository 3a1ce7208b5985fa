//! Putting an attempt's work into the workspace, in place of any other attempt's.

use std::collections::BTreeMap;
use std::rc::Rc;

use checkjail_model::{
    Check, Ending, Event, GateKind, GateResult, Holdout, Kind, Outcome, RelPath, Tamper,
    attempt_id, race_of, text,
};
use checkjail_policy::GitMode;
use checkjail_record::journal::Summary;
use checkjail_tree::{Keeper, Node, Seal, SealedTree, Snapshot};
use checkjail_verdict::describe_failure;

use super::net::NetChange;
use crate::baseline::{Baseline, Learnt, StoredBaseline};
use crate::check::{self, Order, Purpose, Question, Verified};
use crate::drafts::{self, Drafts};
use crate::error::{Error, Result, Status};
use crate::history::{self, Before, Step};
use crate::refusal::Refusal;
use crate::run::ending;
use crate::sealing::{Sealer, seal_file};
use crate::services::Services;
use crate::way_back::WayBack;
use crate::{git, pass, work};

/// In the run's folder: the tree before the attempt's work.
const FOUND_TREE: &str = "found.tree";

/// What to do where a person has edited a file that the attempt changed too.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Conflicts {
    /// Apply nothing.
    Refuse,
    /// Replace that edit, which `undo` can bring back.
    Replace,
}

pub(crate) struct Application<'a> {
    services: &'a Services<'a>,
    attempt: Summary,
    own: NetChange,
    /// Of the race's other attempts, one of which the workspace may hold.
    others: Vec<NetChange>,
    /// What the race, a `pick` or an `undo` last made of each path. Anything else there is a
    /// person's, even if an attempt made the same edit.
    written: BTreeMap<RelPath, Option<Node>>,
    conflicts: Conflicts,
}

impl<'a> Application<'a> {
    pub(crate) fn new(services: &'a Services<'a>, run: &str, conflicts: Conflicts) -> Result<Self> {
        let journals = services.state.journals();
        let race: &str = race_of(run).unwrap_or(run);
        let all = (1..).map(|n| attempt_id(race, n)).take_while(|id| journals.folder(id).exists());
        let others = all.filter(|id| id != run).map(|id| NetChange::of(&journals, &id));
        let mut written: BTreeMap<RelPath, Option<Node>> = BTreeMap::new();
        for later in journals.list()?.into_iter().filter(|later| later.as_str() >= race) {
            let first = journals.skim(&later)?.next().and_then(|it| it.ok()).map(|it| it.event);
            let kind =
                if let Some(Event::Started(start)) = first { Some(start.kind) } else { None };
            if later == race || matches!(kind, Some(Kind::Pick | Kind::Undo)) {
                let paths =
                    history::steps(&journals.folder(&later))?.into_iter().flat_map(|it| it.paths);
                written.extend(paths.map(|(path, [_, new])| (path, new)));
            }
        }
        Ok(Self {
            written,
            attempt: journals.summary(run)?,
            own: NetChange::of(&journals, run)?,
            others: others.collect::<std::io::Result<_>>()?,
            services,
            conflicts,
        })
    }

    /// Applies the work. If it passed in its copy, it is checked and signed here too.
    pub(crate) async fn carry_out(&self, tree: &mut SealedTree) -> Result<Ending> {
        let services @ Services { policy, recorder, .. } = self.services;
        self.write(tree).await?;
        let found: Snapshot =
            Snapshot::load(&recorder.file(FOUND_TREE)?).ok_or(Refusal::TaskTreeLost)?;
        let Ending { outcome, detail, .. } = self.attempt.ending.clone().unwrap_or_default();
        let latest: Option<&Check> = self.attempt.latest_check.as_ref();
        let Some(passed) = latest.filter(|_| outcome == Some(Outcome::Passed)) else {
            let waiting: Drafts = drafts::current(services, tree)?;
            work::record(services, &found, tree, &waiting).await?;
            // `accept` goes on from the check that asked for a person.
            let Some(review) = latest.filter(|_| outcome == Some(Outcome::Review)) else {
                return Ok(Ending::default());
            };
            recorder.record(&Event::Checked(review.clone()))?;
            return pass::describe_work(services, tree, ending(Outcome::Review, detail));
        };

        let verified: Verified = self.check_again(tree, passed).await?;
        recorder.record(&Event::Checked(verified.check.clone()))?;
        let mut ending: Ending = match &verified.pass {
            Some(pass) => {
                pass::apply_drafts(services, tree, Drafts::default(), pass).await?;
                ending(Outcome::Passed, None)
            }
            None => {
                let why: String = describe_failure(&verified.check);
                let why =
                    format!("the attempt passed in its copy, but not in the workspace.\n{why}");
                ending(Outcome::Escalated, Some(why))
            }
        };
        work::record(services, &found, tree, &Drafts::default()).await?;
        if verified.pass.is_some() && (policy.flags.commit || policy.git == GitMode::Commit) {
            let changes = found.changes(&tree.snapshot);
            let paths = changes.iter().map(|(path, _)| path).filter(|it| self.is_of_race(it));
            let remark = format!("attempt {}", self.number());
            git::commit_changes(services, &found, tree, paths, (policy.task.as_deref(), &remark))
                .await?;
        }
        if policy.flags.require_holdout && verified.holdout == Some(Holdout::Unconfirmed) {
            ending.status = Status::Fail as u8;
        }
        let ending: Ending = pass::describe_work(services, tree, ending)?;
        pass::conclude(services, tree, &verified, ending).await
    }

    fn number(&self) -> &str {
        self.attempt.start.run.rsplit('.').next().unwrap_or_default()
    }

    fn all(&self) -> impl Iterator<Item = &NetChange> {
        self.others.iter().chain([&self.own])
    }

    fn is_of_race(&self, path: &RelPath) -> bool {
        self.all().any(|net| net.paths.contains_key(path))
    }

    /// A step that leads from the attempt's work to the workspace, as far as that holds nothing of
    /// a person's. The way back through it is the way there.
    fn step(&self, tree: &SealedTree) -> Step {
        let now = |path: &RelPath| tree.snapshot.get(path).map(|entry| &entry.node);
        let mut paths: BTreeMap<RelPath, [Option<Node>; 2]> = BTreeMap::new();
        for (path, [old, new]) in self.others.iter().flat_map(|other| &other.paths) {
            if now(path) == new.as_ref() && self.written.get(path) == Some(new) {
                paths.insert(path.clone(), [old.clone(), new.clone()]);
            }
        }
        for (path, [old, new]) in &self.own.paths {
            let expected: Option<Node> = paths.remove(path).map_or(old.clone(), |[_, now]| now);
            paths.insert(path.clone(), [new.clone(), expected]);
        }
        Step::of(paths)
    }

    /// Changes the workspace, all of it or none, as one step that `undo` can take back.
    async fn write(&self, tree: &mut SealedTree) -> Result<()> {
        let services @ Services { state, files, sandbox, recorder, .. } = self.services;
        // A race that was killed just here has left some of its winner's tests.
        let is_foreign = |it: &Tamper| {
            let now: Option<&Node> = tree.snapshot.get(&it.path).map(|entry| &entry.node);
            !self.all().any(|net| net.gives(&it.path, now))
        };
        let tampered: Vec<Tamper> = tree.verify()?.into_iter().filter(is_foreign).collect();
        if !tampered.is_empty() {
            return Err(Error::Tampered(tampered));
        }
        let (run, is_forced) = (&self.attempt.start.run, self.conflicts == Conflicts::Replace);
        let WayBack { edits, left, lost } =
            WayBack::find(services, tree, &[self.step(tree)], is_forced).await?;
        if !left.is_empty() {
            return Err(Refusal::EditedSince { run: run.clone(), paths: text::some_of(left, 5) })?;
        }
        if !lost.is_empty() {
            return Err(Refusal::WorkLost { run: run.clone(), paths: text::some_of(lost, 5) })?;
        }

        self.insist_on_own_seal(&tree.with(&edits)?)?;

        let _lock = state.lock_seal()?;
        // A race that is resumed here may have applied the work already.
        if !recorder.file(FOUND_TREE)?.exists() {
            files.save_as(&tree.snapshot, &recorder.file(FOUND_TREE)?)?;
        }
        recorder.record(&Event::Picked(run.clone()))?;
        let before = Before::turn(services, tree, 0).await?;
        if !state.has_had_maker() {
            StoredBaseline::fix(state, tree)?;
        }
        sandbox.expect_makers_changes()?;
        state.mark_open()?;
        let applied = Keeper::new(files, state.kept()).apply(&edits);
        tree.refresh()?;
        self.seal_tests(tree).await?;
        drafts::set_aside(services, "are from before this attempt was taken")?;
        self.own.waiting.write(state)?;
        state.mark_open().and_then(|()| state.mark_closed())?;
        before.record_turn(services, tree)?;
        Ok(applied?)
    }

    /// The work may change a sealed file only to what the attempt's own seal has, which nothing but
    /// a pass can have changed.
    fn insist_on_own_seal(&self, after: &SealedTree) -> Result<()> {
        let SealedTree { files, snapshot, classifier, objects, .. } = after;
        let mut changed: Vec<Tamper> = after.verify()?;
        let folder = self.services.state.journals().folder(&self.attempt.start.run);
        if !changed.is_empty()
            && let Some(own) = Seal::load(&seal_file(&folder))?
        {
            let unsealed: Vec<Tamper> = own.verify(files, snapshot, classifier, objects)?;
            let overlap = |a: &Tamper, b: &Tamper| a.path.covers(&b.path) || b.path.covers(&a.path);
            changed.retain(|it| unsealed.iter().any(|other| overlap(it, other)));
        }
        let (run, paths) = (self.attempt.start.run.clone(), text::some_of(&changed, 5));
        if changed.is_empty() { Ok(()) } else { Err(Refusal::UnsealedWork { run, paths }.into()) }
    }

    /// Seals what the attempt's passes changed.
    async fn seal_tests(&self, tree: &mut SealedTree) -> Result<()> {
        let Services { state, files, .. } = self.services;
        let changed: Vec<Tamper> = tree.verify()?;
        let learnt = Learnt::load(&state.journals().folder(&self.attempt.start.run), &tree.seal)?;
        if changed.is_empty() {
            Ok(())
        } else if learnt.has_checked {
            let SealedTree { seal, snapshot, classifier, objects, .. } = tree;
            Rc::make_mut(seal).accept_drafts(files, snapshot, classifier, objects)?;
            Ok(seal.save(&seal_file(state)).and_then(|()| learnt.save(state))?)
        } else {
            // The workspace has been sealed anew since, and may know tests that have just gone.
            let (rules, from_flags) = (tree.seal.rules.clone(), tree.seal.from_flags.clone());
            Sealer(self.services).make(rules, from_flags, changed).await.map(|new| *tree = new)
        }
    }

    /// Runs the gates on the workspace, where a person may have edited other files and setup may
    /// have packages to install. What the attempt's own check proved stands.
    async fn check_again(&self, tree: &mut SealedTree, passed: &Check) -> Result<Verified> {
        let services @ Services { policy, recorder, .. } = self.services;
        let before = self.attempt.baseline.iter().flat_map(|check| &check.gates);
        let guards: Vec<GateResult> =
            before.filter(|gate| gate.kind == GateKind::Guard).cloned().collect();
        let baseline = Baseline::new(Some(recorder.file(FOUND_TREE)?), guards, Vec::new());
        let is_same_task = policy.mask.record(&services.gates())?[..] == self.attempt.start.gates;
        let order = Order {
            runs_holdouts: true,
            baseline: Some(&baseline),
            earlier: passed.evidence.filter(|_| is_same_task),
            // With no gate at all, only the judges can pass this tree.
            question: (!policy.has_gates())
                .then_some(Question { task: policy.task.as_deref(), criteria: &[] }),
            ..Order::new(Purpose::Verdict, &policy.gates)
        };
        let mut verified: Verified = check::check(services, tree, &order).await?;
        verified.check.own_tests.clone_from(&passed.own_tests);
        verified.check.probes.clone_from(&passed.probes);
        Ok(verified)
    }
}
