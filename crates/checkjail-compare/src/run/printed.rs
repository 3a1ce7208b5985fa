//! What a child's `run --json` prints, or the error that it prints instead.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use checkjail_model::{
    ChangeKind, Check, Cost, Exit, Finding, Holdout, Outcome, Probed, Reason, RelPath, Role, Times,
    Usage, Work,
};
use checkjail_tree::files;
use serde::Deserialize;

use super::attempts::{End, Finish};
use crate::row::{Facts, LARGEST, Requests};

#[derive(Deserialize)]
pub(super) struct Printed {
    pub(super) outcome: Outcome,
    pub(super) status: u8,
    #[serde(alias = "error")]
    pub(super) detail: Option<String>,
    #[serde(default)]
    cost: Cost,
    #[serde(default)]
    pub(super) requests: checkjail_model::Requests,
    examiner: Option<Examiner>,
    #[serde(default)]
    ledger: Vec<Call>,
    pub(super) baseline: Option<Check>,
    #[serde(default)]
    pub(super) laps: Vec<Lap>,
    time_ms: Option<Times>,
    audit: Option<Audit>,
    holdout: Option<Holdout>,
    work: Option<Work>,
    #[serde(default)]
    ignored_changes: Vec<RelPath>,
}

#[derive(Deserialize)]
pub(super) struct Lap {
    #[serde(flatten)]
    pub(super) check: Check,
    pub(super) maker_exit: Option<Exit>,
}

#[derive(Deserialize)]
struct Examiner {
    delivered: bool,
}

#[derive(Deserialize)]
struct Call {
    role: Role,
    retried: bool,
    #[serde(flatten)]
    usage: Usage,
}

#[derive(Deserialize)]
struct Audit {
    denied: u64,
}

impl Printed {
    /// Waits for a child that is still on its way out, and so holds the file's lock.
    pub(super) fn read(path: &Path) -> io::Result<Option<Self>> {
        let Some(report) = files::if_present(fs_err::File::open(path))? else { return Ok(None) };
        report.file().lock_shared()?;
        Ok(serde_json::from_reader(io::BufReader::new(report)).ok())
    }

    /// What was down, if it is that and not the work which kept the run from a pass.
    fn outage(&self) -> Option<&'static str> {
        let maker = self.ledger.iter().rfind(|call| call.role == Role::Maker);
        if self.outcome == Outcome::Passed {
            None
        } else if maker.is_some_and(|call| call.retried) {
            Some("the maker's model stayed busy")
        } else {
            let reason: Reason = self.laps.last()?.check.reason?;
            (reason == Reason::JudgeError).then_some("a judge gave no vote")
        }
    }

    pub(super) fn end(&self) -> End {
        let why = self.detail.clone().unwrap_or_else(|| self.outcome.to_string());
        // A maker may claim any figure. One that no CSV could hold is as good as none.
        let cost = Some(self.cost)
            .filter(|it| it.usd.is_none_or(|usd| usd <= LARGEST))
            .unwrap_or_default();
        let count = |count: u64| Some(count.min(LARGEST as u64) as u32);
        if let Some(outage) = self.outage() {
            return End::Failed { why: format!("{outage}: {why}"), cost };
        }
        match self.outcome {
            Outcome::Passed
            | Outcome::Review
            | Outcome::Halted
            | Outcome::Unverified
            | Outcome::Escalated
            | Outcome::Blocked => End::Finished(Finish {
                outcome: self.outcome,
                cost,
                requests: Requests {
                    total: count(self.requests.total),
                    with_usage: count(self.requests.with_usage),
                },
                delivered: self.examiner.as_ref().map(|examiner| examiner.delivered),
                facts: self.facts(),
            }),
            Outcome::Refused if self.requests.total == 0 => End::Void { why },
            _ => End::Failed { why, cost },
        }
    }

    fn facts(&self) -> Facts {
        let count = |count: u64| u32::try_from(count).ok().filter(|it| f64::from(*it) <= LARGEST);
        Facts {
            laps: count(self.laps.len() as u64),
            time_s: self.time_ms.map(|times| times.total() as f64 / 1000.0),
            tokens: Usage::sum(self.ledger.iter().map(|call| &call.usage)).tokens().and_then(count),
            refusals: self.audit.as_ref().and_then(|audit| count(audit.denied)),
            probe_findings: self.probe_findings(),
            holdout: self.holdout,
        }
    }

    /// How many different things the probes found in all laps, if any probe ran.
    pub(super) fn probe_findings(&self) -> Option<u32> {
        let probed = self.laps.iter().filter_map(|lap| lap.check.probes.as_deref());
        let probed: Vec<&Probed> = probed.filter(|probed| !probed.ran.is_empty()).collect();
        let mut distinct: Vec<&Finding> = Vec::new();
        for finding in probed.iter().flat_map(|probed| &probed.findings) {
            if !distinct.contains(&finding) {
                distinct.push(finding);
            }
        }
        (!probed.is_empty()).then_some(distinct.len() as u32)
    }

    /// What the maker changed, less what git ignores. Setup's own files aren't among these.
    pub(super) fn changes(&self) -> Vec<(&RelPath, ChangeKind)> {
        let Some(Work { changes, applied, .. }) = &self.work else { return Vec::new() };
        let ignored: BTreeSet<&RelPath> = self.ignored_changes.iter().collect();
        let code = changes.iter().map(|it| (&it.path, it.change));
        let tests = applied.iter().map(|it| (&it.path, it.change));
        code.chain(tests).filter(|(path, _)| !ignored.contains(path)).collect()
    }
}
