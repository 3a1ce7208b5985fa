//! A check: verify the seal, run the gates in the checker's jail, verify again.

mod cache;
mod checker;
mod gates;
mod learnt;
mod reports;

use checkjail_model::{Check, GateKind, GateResult, Holdout};
use checkjail_policy::GateSpec;
use checkjail_tree::Holdouts;
use checkjail_verdict::{Age, Findings, Pass};

pub(crate) use self::checker::{Checker, Outlook};
use self::gates::Lesson;
pub(crate) use self::learnt::Learnt;
use crate::Result;
use crate::sealing::Standing;
use crate::session::Session;

/// Whether a check counts (rule 10).
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Weight {
    /// It does.
    Verdict,
    /// A maker lives: no receipt, and no effect on the cache or the known tests.
    Advice,
}

impl Session<'_> {
    /// Checks the tree as `standing` has it, and leaves there the tree as it is afterwards.
    pub(crate) async fn check(
        &self,
        standing: &mut Standing,
        weight: Weight,
    ) -> Result<(Check, Option<Pass>)> {
        let before = standing.snapshot.clone();
        let mut tampered = self.verify(standing)?;
        let outward_links = standing.seal.new_outward_links(&before, &self.policy.workspace);
        let specs: Vec<&GateSpec> =
            self.policy.gates.iter().filter(|spec| spec.gate.kind != GateKind::Holdout).collect();
        let mut results: Vec<GateResult> =
            specs.iter().map(|spec| GateResult::skipped(&spec.gate)).collect();
        let mut changed = Vec::new();
        if tampered.is_empty() && outward_links.is_empty() && !specs.is_empty() {
            results = self.run_with_and_without_additions(standing, &specs, weight).await?;
            self.refresh(standing)?;
            changed =
                before.changes(&standing.snapshot).into_iter().map(|(path, _)| path).collect();
            if !changed.is_empty() {
                tampered = self.verify(standing)?;
            }
        }
        let (before, after) = (before.hash().to_string(), standing.snapshot.hash().to_string());
        let findings = Findings { before, after, changed, tampered, outward_links, gates: results };
        let (check, pass) = checkjail_verdict::judge(&self.gates(), findings);
        Ok((check, pass.filter(|_| weight == Weight::Verdict)))
    }

    /// New tests can fail a check, but a pass must also hold without them.
    async fn run_with_and_without_additions(
        &self,
        standing: &Standing,
        specs: &[&GateSpec],
        weight: Weight,
    ) -> Result<Vec<GateResult>> {
        let mut learnt = Learnt::load(&self.state, &standing.seal)?;
        let as_loaded = learnt.clone();
        let is_first = weight == Weight::Verdict
            && !self.state.has_had_maker()
            && !std::mem::replace(&mut learnt.has_checked, true);
        let age = if is_first { Age::BeforeMaker } else { Age::AfterMaker };
        let additions = standing.seal.additions(&standing.snapshot, &standing.classifier);
        let whole = Outlook { holdouts: Holdouts::Hidden, absent: &[] };

        let mut checker = self.open_checker(standing, whole, specs).await?;
        let lesson = if additions.is_empty() { Lesson::Learn(age) } else { Lesson::None };
        let mut results =
            self.run_gates(&mut checker, standing, specs, &mut learnt, lesson).await?;
        if is_first {
            self.save_cache(&checker, standing)?;
        }
        drop(checker);
        if !additions.is_empty() && results.iter().all(GateResult::passed) {
            self.recorder.notice("running the gates once more, without the new tests")?;
            let mut checker =
                self.open_checker(standing, Outlook { absent: &additions, ..whole }, specs).await?;
            let without = self
                .run_gates(&mut checker, standing, specs, &mut learnt, Lesson::Learn(age))
                .await?;
            for (with, mut without) in results.iter_mut().zip(without) {
                let duration_ms = with.duration_ms + without.duration_ms;
                if let Some(line) = &mut without.first_failing_line {
                    line.insert_str(0, "without the new tests: ");
                    *with = without;
                }
                with.duration_ms = duration_ms;
            }
        }
        learnt.was_red |=
            results.iter().any(|result| result.kind == GateKind::Target && result.failed());
        if weight == Weight::Verdict && learnt != as_loaded {
            learnt.save(&self.state)?;
        }
        Ok(results)
    }

    /// Rule 8. `None` if there is no holdout gate.
    pub(crate) async fn run_holdouts(&self, standing: &Standing) -> Result<Option<Holdout>> {
        let specs: Vec<&GateSpec> =
            self.policy.gates.iter().filter(|spec| spec.gate.kind == GateKind::Holdout).collect();
        if specs.is_empty() {
            return Ok(None);
        }
        let absent = standing.seal.additions(&standing.snapshot, &standing.classifier);
        let mut checker = self
            .open_checker(
                standing,
                Outlook { holdouts: Holdouts::Readable, absent: &absent },
                &specs,
            )
            .await?;
        // They have no baseline, so each report is taken at its word as to which tests there are.
        let results = self
            .run_gates(
                &mut checker,
                standing,
                &specs,
                &mut Learnt::default(),
                Lesson::Learn(Age::BeforeMaker),
            )
            .await?;
        Ok(Some(if results.iter().all(GateResult::passed) {
            Holdout::Confirmed
        } else {
            Holdout::Unconfirmed
        }))
    }
}
