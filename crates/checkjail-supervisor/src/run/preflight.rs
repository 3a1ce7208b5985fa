//! Whatever would end a run later, and can be known before anything is spent, ends it now.

use checkjail_model::{EditMode, GateKind, OsText, Role};
use checkjail_policy::{GitMode, Policy, Task};

use crate::error::{Error, Result};
use crate::refusal::Refusal;

pub(crate) fn check_maker(policy: &Policy) -> Result<()> {
    find(policy, Role::Maker, policy.command.first().ok_or(Refusal::NoMaker)?)
}

pub(crate) fn check_examiner(policy: &Policy) -> Result<()> {
    let Some(examiner) = &policy.examiner else { return Ok(()) };
    policy.task.as_ref().ok_or(Refusal::NoTask)?;
    let program = examiner.respondent.command().and_then(|command| command.first());
    program.map_or(Ok(()), |program| find(policy, Role::Examiner, program))
}

fn find(policy: &Policy, role: Role, program: &OsText) -> Result<()> {
    policy.find_program(role, program).map(drop).ok_or_else(|| Error::not_found(program))
}

pub(crate) fn check_run(policy: &Policy) -> Result<()> {
    let Policy { flags, gates, judges, tasks, .. } = policy;
    if flags.require_holdout && gates.iter().all(|spec| spec.gate.kind != GateKind::Holdout) {
        return Err(Refusal::NoHoldout.into());
    }
    check_examiner(policy)?;
    // With drafts, any gate can run the tests that a task's maker writes.
    let has_gate = |task: &Task| {
        !task.targets.is_empty() || (policy.edits == EditMode::Draft && policy.has_gates())
    };
    let is_gated = policy.has_gates() && tasks.iter().all(has_gate);
    let refusal = if !is_gated
        && !policy.has_binding_examiner()
        && !judges.is_empty()
        && !flags.allow_green
    {
        Refusal::JudgeAlone
    } else if let Some(task) = tasks.iter().find(|task| !has_gate(task) && judges.is_empty()) {
        Refusal::UncheckedTask(task.name.clone())
    } else if flags.keep_going && tasks.is_empty() {
        Refusal::NoTasks
    } else if policy.repository.is_none() && (flags.commit || policy.git == GitMode::Commit) {
        Refusal::NowhereToCommit
    } else {
        return Ok(());
    };
    Err(refusal.into())
}
