//! `[[tasks]]`.

use checkjail_model::GateKind;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::file::Text;
use crate::source::{Source, unknown};
use crate::{GateSpec, Result};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct TaskTable {
    /// Unique among the tasks.
    pub(crate) name: Text,
    /// What the maker is to do.
    task: String,
    /// The names of its targets, which guard the tasks after it.
    #[serde(default)]
    gates: Vec<Text>,
    /// What the judges hold this task to.
    #[serde(default)]
    criteria: Vec<String>,
}

/// One of several tasks.
#[derive(Clone)]
pub struct Task {
    /// Unique among the tasks.
    pub name: String,
    /// What the maker is to do.
    pub text: String,
    /// The names of its targets.
    pub targets: Vec<String>,
    /// For the judges.
    pub criteria: Vec<String>,
}

/// A target that no task names belongs to the last, so that no run passes without it.
pub(crate) fn tasks(
    tables: &[TaskTable],
    gates: &[GateSpec],
    source: &Source,
) -> Result<Vec<Task>> {
    let targets = || {
        gates
            .iter()
            .filter(|spec| spec.gate.kind == GateKind::Target)
            .map(|spec| spec.gate.name.as_str())
    };
    let mut tasks: Vec<Task> = Vec::new();
    for table in tables {
        if tasks.iter().any(|other| other.name == *table.name.get_ref()) {
            return Err(source.error(table.name.span(), "each task needs a name of its own"));
        }
        if let Some(gate) =
            table.gates.iter().find(|gate| targets().all(|name| name != gate.get_ref()))
        {
            return Err(source.error(gate.span(), unknown("target", gate.get_ref(), targets())));
        }
        let targets = table.gates.iter().map(|gate| gate.get_ref().clone()).collect();
        tasks.push(Task {
            name: table.name.get_ref().clone(),
            text: table.task.clone(),
            targets,
            criteria: table.criteria.clone(),
        });
    }
    let unclaimed: Vec<String> = targets()
        .filter(|name| !tasks.iter().flat_map(|task| &task.targets).any(|own| own == name))
        .map(Into::into)
        .collect();
    tasks.last_mut().into_iter().for_each(|last| last.targets.extend(unclaimed.clone()));
    Ok(tasks)
}
