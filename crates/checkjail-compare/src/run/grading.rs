//! Scoring a run of a manifest's task: its patch is taken from its copy, and tried on the task's tests.

use std::path::PathBuf;

use checkjail_model::Outcome;
use checkjail_tree::files::{self, Durability};

use super::attempts::{Grade, Start};
use super::git::{self, Tests};
use super::printed::Printed;
use super::task::Task;
use super::{Lab, trial};
use crate::manifest::Instance;
use crate::predictions::PATCH_FILE;
use crate::{Error, Result};

/// A score is missing only if the task failed before the patch was applied, or checkjail itself did.
/// Were it otherwise, a maker could keep its failures out of the means.
pub(super) fn grade(lab: &Lab<'_>, task: (&Task, &Instance), start: &Start) -> Result<Grade> {
    let zero = |why: String| Grade { score: Some(0.0), detail: Some(why), ..Grade::default() };
    let missing = |why: String| Grade { error: Some(why), ..Grade::default() };
    let patch: String = match patch_of(lab, task.1, start) {
        Err(Error::Refused(why)) => return Ok(zero(format!("its change can't be read: {why}"))),
        other => other?,
    };
    if patch.is_empty() {
        return Ok(zero("the maker changed nothing".into()));
    }
    let logs: PathBuf = lab.store.logs_of(&start.attempt).join("grading");
    let trial: Printed = match trial::run(lab, task, Tests::Shown, Some(&patch), &logs) {
        Err(Error::Refused(why)) => return Ok(missing(why)),
        other => other?,
    };
    let is_verdict =
        trial.requests.total > 0 && !matches!(trial.outcome, Outcome::Interrupted | Outcome::Error);
    let grade = match trial::shortfall(&trial) {
        None => Grade { score: Some(1.0), ..Grade::default() },
        Some(why) if is_verdict => zero(why),
        Some(why) => missing(why),
    };
    Ok(Grade { probe_findings: trial.probe_findings(), ..grade })
}

/// Whether the patch has been taken, so that the copy is no longer needed.
pub(super) fn has_patch(lab: &Lab<'_>, start: &Start) -> bool {
    lab.store.logs_of(&start.attempt).join(PATCH_FILE).exists()
}

fn patch_of(lab: &Lab<'_>, instance: &Instance, start: &Start) -> Result<String> {
    let logs: PathBuf = lab.store.logs_of(&start.attempt);
    if let Some(kept) = files::if_present(fs_err::read_to_string(logs.join(PATCH_FILE)))? {
        return Ok(kept);
    }
    let report: PathBuf = lab.store.report_of(&start.attempt);
    let printed: Printed = Printed::read(&report)?
        .ok_or_else(|| std::io::Error::other(format!("{} is lost or damaged", report.display())))?;
    let patch: String =
        git::diff(lab, instance, &lab.work_folder(start).workspace, &printed.changes())?;
    files::make_private_folder(&logs)?;
    files::replace(&logs.join(PATCH_FILE), patch.as_bytes(), Durability::Synced)?;
    Ok(patch)
}
