//! Running some tests in changed copies of their files.

use std::collections::BTreeSet;

use checkjail_model::{GateReason, Stage};
use checkjail_policy::GateSpec;
use checkjail_probes::{Results, Treatment, Trial};
use checkjail_runners::Chosen;
use checkjail_runners::output::Status;
use checkjail_tree::{Edits, SealedTree};
use checkjail_verdict::GateRun;

use crate::check::evidence::Comparison;
use crate::check::suite::Suite;
use crate::error::Result;
use crate::originals::Originals;

#[derive(Clone, Copy)]
pub(super) struct Trials<'a>(pub(super) &'a Comparison<'a>);

impl Trials<'_> {
    /// On `tree`, or else on the tree that passed.
    pub(super) async fn run(
        &self,
        trial: &Trial<'_>,
        treatment: Treatment,
        tree: Option<&SealedTree>,
    ) -> Result<Results> {
        let Comparison { suite, runs, .. } = self.0;
        let tree: &SealedTree = tree.unwrap_or(suite.tree);
        let (objects, mut edits) = (Originals::of(&suite.services.state).0, Edits::default());
        for (path, text) in trial.copies(treatment) {
            // Inline tests lie in code, of which another tree has its own version.
            let entry = tree
                .snapshot
                .get(path)
                .filter(|it| suite.tree.snapshot.get(path).is_some_and(|own| own.node == it.node));
            if let Some(mode) = entry.and_then(|entry| entry.node.mode()) {
                edits.put_text(path, text.as_bytes(), mode, &objects)?;
            }
        }
        let view: SealedTree = tree.with(&edits)?.as_if_sealed()?;

        let names: Vec<&str> = trial.names().collect();
        let has_chosen = |run: &GateRun| {
            let passed = run.tests(Status::Passed);
            names.is_empty() || names.iter().any(|name| passed.contains(name))
        };
        let gates = suite.gates.iter().zip(*runs).filter(|(_, run)| has_chosen(run));
        let few: Vec<GateSpec> = gates.map(|(spec, _)| self.narrow(spec, trial)).collect();
        let results: Results =
            self.run_gates(&Vec::from_iter(&few), &view, names.is_empty()).await?;
        // A gate may need what earlier ones have built, or its runner may choose otherwise.
        let all: &[&GateSpec] =
            &suite.gates[..runs.iter().rposition(has_chosen).map_or(0, |last| last + 1)];
        let is_narrower = all.iter().map(|spec| &spec.gate).ne(few.iter().map(|spec| &spec.gate));
        if is_narrower && treatment != Treatment::Abort && !trial.has_run(&results) {
            return self.run_gates(all, &view, names.is_empty()).await;
        }
        Ok(results)
    }

    fn narrow(&self, spec: &GateSpec, trial: &Trial<'_>) -> GateSpec {
        let places = trial.places().filter_map(|(path, name)| Some((path.to_str()?, name)));
        let (files, names): (BTreeSet<&str>, BTreeSet<&str>) = places.unzip();
        let (files, names) = (Vec::from_iter(files), Vec::from_iter(names));
        let chosen = Chosen { files: &files, names: &names };
        let narrower =
            trial.is_exclusive().then(|| self.0.suite.services.policy.choosing(spec, chosen));
        let mut spec: GateSpec = narrower.flatten().unwrap_or_else(|| spec.clone());
        spec.gate.repeat = 1;
        spec
    }

    async fn run_gates(
        &self,
        gates: &[&GateSpec],
        tree: &SealedTree,
        by_status: bool,
    ) -> Result<Results> {
        let suite = Suite { gates, tree, baseline: None, ..self.0.suite };
        let runs: Vec<GateRun> = suite.run_for(Stage::Probes, "probes").await?.take()?;
        let was_stopped = |run: &GateRun| {
            run.result.exit_code.is_none() || run.result.reason == Some(GateReason::Timeout)
        };
        let named = |status: Status| {
            runs.iter().flat_map(|run| run.tests(status)).map(String::from).collect()
        };
        Ok(if runs.iter().any(was_stopped) {
            Results::Stopped
        } else if by_status {
            Results::Status(
                runs.iter().filter_map(|run| run.result.exit_code).find(|it| *it != 0).unwrap_or(0),
            )
        } else {
            Results::Tests { passed: named(Status::Passed), failed: named(Status::Failed) }
        })
    }
}
