//! What the laps are about: one task, and the gates that it is held to.

use checkjail_model::{GateKind, GateResult};
use checkjail_policy::{GateSpec, Policy, Task};

use crate::check::Question;

pub(super) struct Focus {
    pub(super) task: Option<String>,
    criteria: Vec<String>,
    pub(super) gates: Vec<GateSpec>,
}

impl Focus {
    /// A run with one task.
    pub(super) fn whole(policy: &Policy) -> Self {
        Self { task: policy.task.clone(), criteria: Vec::new(), gates: policy.gates.clone() }
    }

    /// One of several. Its gates are those of its `baseline`, as the kinds that they have there.
    pub(super) fn on(policy: &Policy, task: &Task, baseline: &[GateResult]) -> Self {
        let narrow = |spec: &GateSpec| {
            let mut spec: GateSpec = spec.clone();
            spec.gate.kind = baseline.iter().find(|result| result.name == spec.gate.name)?.kind;
            Some(spec)
        };
        Self::of(Some(task), policy.gates.iter().filter_map(narrow).collect())
    }

    /// The last check of the tasks that have `passed`. Judges are told what the last was for.
    pub(super) fn last(policy: &Policy, passed: &[String]) -> Self {
        let is_wanted = |spec: &&GateSpec| {
            spec.gate.kind != GateKind::Target
                || targets_of(policy, passed).contains(&&spec.gate.name)
        };
        let last: Option<&Task> =
            policy.tasks.iter().find(|task| passed.last() == Some(&task.name));
        Self::of(last, policy.gates.iter().filter(is_wanted).cloned().collect())
    }

    fn of(task: Option<&Task>, gates: Vec<GateSpec>) -> Self {
        let criteria: Vec<String> = task.map(|task| task.criteria.clone()).unwrap_or_default();
        Self { task: task.map(|task| task.text.clone()), criteria, gates }
    }

    pub(super) fn question(&self) -> Question<'_> {
        Question { task: self.task.as_deref(), criteria: &self.criteria }
    }

    pub(super) fn has_gates(&self) -> bool {
        self.gates.iter().any(|spec| spec.gate.kind != GateKind::Holdout)
    }
}

/// The targets of the tasks with these names.
pub(super) fn targets_of<'a>(policy: &'a Policy, tasks: &[String]) -> Vec<&'a String> {
    policy
        .tasks
        .iter()
        .filter(|task| tasks.contains(&task.name))
        .flat_map(|task| &task.targets)
        .collect()
}
