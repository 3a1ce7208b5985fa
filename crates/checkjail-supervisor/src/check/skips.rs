//! Tests that are skipped only because of the jail.

use checkjail_model::{GateReason, Role, Skip};
use checkjail_policy::{Environment, Policy};
use checkjail_verdict::GateRun;

use crate::error::Result;
use crate::refusal::Refusal;

/// Every jail has these, whatever its table says.
const SET_BY_JAIL: [&str; 3] = ["HOME", "PWD", "TMPDIR"];

/// A test that is skipped for want of a variable that the jail dropped would be missing from every
/// pass, so that stops the command. A skip that a maker brought about just fails its gate.
pub(super) fn insist_on_variables(policy: &Policy, runs: &[GateRun]) -> Result<()> {
    let is_makers = |run: &&GateRun| {
        run.result.reason == Some(GateReason::Report) && run.result.skips.is_empty()
    };
    let runs = runs.iter().filter(|run| !is_makers(run));
    let mut inside: Option<Environment> = None;
    for Skip { test, reason } in runs.flat_map(|run| &run.observed).flat_map(|it| it.skips()) {
        let reason: String = reason.unwrap_or_default();
        let inside: &Environment = inside.get_or_insert_with(|| policy.environment(Role::Checker));
        let is_dropped = |name: &&str| {
            name.len() > 2
                && !SET_BY_JAIL.contains(name)
                && policy.host.var(name).is_some()
                && inside.get(name).is_none()
        };
        let mut names = reason.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        if let Some(variable) = names.find(is_dropped).map(String::from) {
            return Err(Refusal::DroppedVariable { test, reason, variable }.into());
        }
    }
    Ok(())
}
