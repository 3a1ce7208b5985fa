//! The stages that run gates on the baseline's code: to see what the change breaks, to confirm that
//! a target went from red to green, and to find the maker's own tests.

use std::collections::BTreeMap;

use checkjail_model::{Broken, Event, GateKind, GateResult, RelPath, Stage};
use checkjail_policy::GateSpec;
use checkjail_tree::SealedTree;
use checkjail_verdict::{
    Findings, GateRun, Known, Proof, broken_by_change, judge_repeat, still_red,
};

use super::suite::{Suite, both};
use super::views::Change;
use crate::baseline::{self, Baseline};
use crate::error::Result;
use crate::originals::Originals;

/// A suite that has run, and the baseline to compare it with.
pub(super) struct Comparison<'a> {
    pub(super) suite: Suite<'a>,
    pub(super) runs: &'a [GateRun],
    pub(super) baseline: &'a Baseline,
}

impl<'a> Comparison<'a> {
    /// The sealed gates that fail only because of what the change rightly alters, if a person agrees.
    pub(super) async fn broken(&self) -> Result<Vec<Broken>> {
        let excused: &[Broken] = &self.baseline.excused;
        let was_green = |name: &str| {
            self.baseline.gate(name).is_some_and(GateResult::passed)
                || excused.iter().any(|it| it.gate == name && it.tests.is_empty())
        };
        let is_in_doubt = |run: &GateRun| run.result.failed() && !was_green(&run.result.name);
        let mut before: Vec<GateRun> = Vec::new();
        if let Some(suite) = self.up_to_last(is_in_doubt)
            && let Some(old) = self.undone().await?
        {
            self.announce(Stage::Baseline)?;
            before =
                Suite { tree: &old, ..suite }.run_for(Stage::Baseline, "baseline").await?.take()?;
        }
        let failed = self.runs.iter().enumerate().filter(|(_, run)| run.result.failed());
        let broken = failed.filter_map(|(index, run)| match is_in_doubt(run) {
            true => broken_by_change(run, Some(before.get(index)?), excused),
            false => broken_by_change(run, None, excused),
        });
        Ok(broken.collect())
    }

    /// Runs what turned green once more on each tree.
    pub(super) async fn confirm(&self, findings: &mut Findings) -> Result<()> {
        let was_red = |name: &str| {
            self.baseline.gate(name).filter(|it| it.kind == GateKind::Target && it.is_red())
        };
        let mut binding = findings.exam.iter().flat_map(|(exam, _)| &exam.checks);
        findings.grounds.has_turned_green |=
            binding.any(|it| was_red(&format!("examiner/{}", it.name)).is_some());
        let has_turned = |run: &GateRun| run.result.passed() && was_red(&run.result.name).is_some();
        let Some(suite) = self.up_to_last(has_turned) else { return Ok(()) };
        let old: Option<SealedTree> = self.undone().await?;
        self.announce(Stage::Confirm)?;
        let on_old = async {
            let Some(tree) = &old else { return Ok(None) };
            Suite { tree, ..suite }.run_for(Stage::Confirm, "baseline").await.map(Some)
        };
        let (new, old) =
            both(suite.services, suite.run_for(Stage::Confirm, "again"), on_old).await?;
        let (new, old) = (new.take()?, old.map(|old| old.take()).transpose()?);
        for (index, (first, again)) in self.runs.iter().zip(new).enumerate() {
            let Some(red) = was_red(&first.result.name).filter(|_| first.result.passed()) else {
                continue;
            };
            if again.result.failed() {
                findings.sealed[index] = judge_repeat(&first.result, again.result);
                suite.services.recorder.record(&Event::Gate(findings.sealed[index].clone()))?;
                continue;
            }
            let (is_red, flaky) =
                old.as_ref().map_or((true, Vec::new()), |old| still_red(red, &old[index]));
            findings.grounds.has_turned_green |= is_red;
            findings.grounds.flaky.extend(flaky);
        }
        Ok(())
    }

    /// Looks for drafted tests that fail on the baseline's code. What is found must hold once more
    /// on each tree, with the other tree's lines added as comments.
    pub(super) async fn prove(
        &self,
        findings: &mut Findings,
        known: &BTreeMap<String, Known>,
    ) -> Result<()> {
        let Some(change) = self.change().await? else { return Ok(()) };
        let drafts = findings.drafts.iter().flat_map(|drafts| &drafts.files);
        let drafted: Vec<RelPath> = drafts.map(|draft| draft.path.clone()).collect();
        let Suite { tree, services, .. } = self.suite;
        let is_drafted = |path: &str| {
            RelPath::new(path).is_some_and(|path| {
                drafted.contains(&path) || (change.has(&path) && tree.seal.covers(&path))
            })
        };
        let is_new = |path: &str| RelPath::new(path).is_some_and(|path| change.is_new(&path));
        let mut files =
            self.runs.iter().flat_map(|run| &run.observed).flat_map(|it| it.files.values());
        if drafted.is_empty() && !files.any(|file| is_drafted(file)) {
            return Ok(());
        }
        let Some(old) = change.undone_but_for_tests()? else { return Ok(()) };
        self.announce(Stage::Proof)?;
        let none = Known::default();
        let proof = |index: usize| Proof {
            now: &self.runs[index],
            known: known.get(&baseline::key(&self.suite.gates[index].gate)).unwrap_or(&none),
            is_drafted: &is_drafted,
            is_new: &is_new,
        };
        let on_old =
            Suite { tree: &old, ..self.suite }.run_for(Stage::Proof, "proof").await?.take()?;
        let failing: Vec<Vec<String>> =
            on_old.iter().enumerate().map(|(index, run)| proof(index).failing_in(run)).collect();
        let Some(last) = failing.iter().rposition(|tests| !tests.is_empty()) else { return Ok(()) };

        let suite = Suite { gates: &self.suite.gates[..=last], ..self.suite };
        let (old, new) = (change.with_comments(&old, tree)?, change.with_comments(tree, &old)?);
        let on_old = Suite { tree: &old, ..suite }.run_for(Stage::Proof, "proof-old");
        let on_new = Suite { tree: &new, ..suite }.run_for(Stage::Proof, "proof-new");
        let (on_old, on_new) = both(services, on_old, on_new).await?;
        let again = on_old.take()?.into_iter().zip(on_new.take()?);
        for (index, (tests, (old, new))) in failing.into_iter().zip(again).enumerate() {
            let (steady, unsteady) = proof(index).confirm(tests, &old, &new);
            findings.grounds.own_tests.extend(steady);
            findings.grounds.unsteady.extend(unsteady);
        }
        Ok(())
    }

    /// The suite as far as the last gate that is wanted, since a gate may need what earlier ones built.
    fn up_to_last(&self, is_wanted: impl Fn(&GateRun) -> bool) -> Option<Suite<'a>> {
        let gates: &[&GateSpec] = &self.suite.gates[..=self.runs.iter().rposition(is_wanted)?];
        Some(Suite { gates, ..self.suite })
    }

    pub(super) async fn change(&self) -> Result<Option<Change<'a>>> {
        let (Suite { services, tree, .. }, Some(before)) = (self.suite, self.baseline.tree())
        else {
            return Ok(None);
        };
        let originals = Originals::between(services, before, &tree.snapshot).await?;
        Ok(Some(Change::new(originals, before, tree)))
    }

    async fn undone(&self) -> Result<Option<SealedTree>> {
        Ok(self.change().await?.map(|change| change.undone()).transpose()?.flatten())
    }

    fn announce(&self, stage: Stage) -> Result<()> {
        Ok(self.suite.services.recorder.record(&Event::Stage(stage))?)
    }
}
