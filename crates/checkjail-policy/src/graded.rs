//! `[[judge]]`, `[[tasks]]`, `on_end` and `[improve]`.

use std::num::{NonZeroU32, NonZeroU64};
use std::path::{Path, PathBuf};

use checkjail_model::{GateKind, List, OsText, Role, Rules};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::file::{Millis, Rights, Text};
use crate::respondent::keys_of;
use crate::source::{Source, unknown};
use crate::spanned::Spanned;
use crate::{Error, GateSpec, Host, Respondent, Result, Voice};

pub(crate) const DEFAULT_TIMEOUT_MS: u64 = 10 * 60 * 1000;
const MOST_ITERATIONS: u32 = 5;

pub(crate) type Words = Spanned<Vec<String>>;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct JudgeTable {
    /// Unique among the judges.
    name: Option<Text>,
    /// A program that gets the prompt and prints its vote.
    command: Option<Words>,
    /// An agent's preset, in place of `command`.
    agent: Option<Text>,
    /// An OpenAI-compatible server, in place of `command`.
    url: Option<Text>,
    /// The model, for `agent` or `url`.
    model: Option<String>,
    /// Further options for `agent`.
    #[serde(default)]
    args: Vec<String>,
    /// What the work must meet.
    #[serde(default)]
    criteria: Vec<String>,
    /// How much of the workspace it has.
    #[serde(default)]
    workspace: Sight,
    /// How long one try may take.
    timeout: Option<Millis>,
    /// The size of its context. A diff that may not fit is an error.
    context_tokens: Option<NonZeroU64>,
    /// The variable that holds its key.
    api_key_env: Option<String>,
}

/// How much of the workspace a judge has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Sight {
    /// Only its own program.
    #[default]
    None,
    /// All of it, read-only.
    Read,
}

/// A command or model that reads and votes.
pub struct Judge {
    /// Unique among the judges.
    pub name: String,
    /// Who answers.
    pub respondent: Respondent,
    /// What the work must meet.
    pub criteria: Vec<String>,
    /// How much of the workspace it has.
    pub sight: Sight,
}

pub(crate) fn command(words: &Words, source: &Source) -> Result<Vec<OsText>> {
    if words.get_ref().is_empty() {
        Err(source.error(words.span(), "the command is empty"))
    } else {
        Ok(words.get_ref().iter().map(OsText::from).collect())
    }
}

/// The files that a command runs: its program and, behind an interpreter, its script.
pub fn programs(command: &[OsText], workspace: &Path) -> Vec<PathBuf> {
    let quoted: Vec<String> = command
        .iter()
        .map(|word| format!("'{}'", word.to_string_lossy().replace('\'', r"'\''")))
        .collect();
    checkjail_runners::scripts_of(&quoted.join(" "))
        .iter()
        .map(|script| workspace.join(script))
        .collect()
}

pub(crate) fn judges(
    tables: &[Spanned<JudgeTable>],
    source: &Source,
    host: &Host,
) -> Result<Vec<Judge>> {
    let mut judges: Vec<Judge> = Vec::new();
    for spanned in tables {
        let (table, wrong) = (spanned.get_ref(), |why: &str| source.error(spanned.span(), why));
        let respondent = keys_of!(spanned).resolve(Role::Judge, source, host)?;
        if matches!(respondent.voice, Voice::Url { .. }) && table.workspace == Sight::Read {
            return Err(wrong(
                "a judge behind a `url` has no tools, so it can't read the workspace",
            ));
        }
        let name = table
            .name
            .as_ref()
            .map_or_else(|| (judges.len() + 1).to_string(), |name| name.get_ref().clone());
        if judges.iter().any(|other| other.name == name) {
            return Err(wrong("each judge needs a name of its own"));
        }
        judges.push(Judge {
            name,
            respondent,
            criteria: table.criteria.clone(),
            sight: table.workspace,
        });
    }
    Ok(judges)
}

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

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ImproveTable {
    /// A command that prints proposals.
    propose: Words,
    /// A command that prints the scores of `$CHECKJAIL_SCENARIO`.
    score: Words,
    /// The scenarios that decide.
    primary: Vec<Text>,
    /// Scenarios that run once at the end, unseen by the proposer.
    #[serde(default)]
    holdout: Vec<Text>,
    /// The score that every criterion must reach.
    #[schemars(range(min = 0, max = 10))]
    bar: Option<Spanned<f64>>,
    /// How many sets of proposals are tried.
    #[schemars(range(max = MOST_ITERATIONS))]
    iterations: Option<Spanned<NonZeroU32>>,
    /// How long either command may take.
    timeout: Option<Millis>,
    /// What both commands may reach.
    #[schemars(with = "Option<crate::schema::Network>")]
    network: Option<Spanned<toml::Value>>,
    /// Variables to pass on to both.
    #[serde(default)]
    env: Vec<Text>,
}

/// The improvement loop.
pub struct Improve {
    /// Prints proposals.
    pub propose: Vec<OsText>,
    /// Prints the scores of one scenario.
    pub score: Vec<OsText>,
    /// Match the scenarios that decide.
    pub primary: Rules,
    /// Match the scenarios that confirm.
    pub holdout: Rules,
    /// The score that every criterion must reach.
    pub bar: f64,
    /// How many iterations there may be.
    pub iterations: u32,
    /// How long one call of either command may take.
    pub timeout_ms: u64,
}

impl ImproveTable {
    pub(crate) fn resolve(&self, source: &Source) -> Result<Improve> {
        if let Some(iterations) = self
            .iterations
            .as_ref()
            .filter(|iterations| iterations.get_ref().get() > MOST_ITERATIONS)
        {
            return Err(source.error(iterations.span(), format!("`iterations` is at most {MOST_ITERATIONS}: a longer loop fits the scorer, not the task")));
        }
        if let Some(bar) = self.bar.as_ref().filter(|bar| !(0.0..=10.0).contains(bar.get_ref())) {
            return Err(source.error(bar.span(), "`bar` is a score from 0 to 10"));
        }
        if self.primary.is_empty() {
            return Err(Error(format!("{}: [improve] has no `primary` scenario", source.name)));
        }
        Ok(Improve {
            propose: command(&self.propose, source)?,
            score: command(&self.score, source)?,
            primary: source.patterns(List::Always, &self.primary).collect(),
            holdout: source.patterns(List::Hide, &self.holdout).collect(),
            bar: self.bar.as_ref().map_or(8.0, |bar| *bar.get_ref()),
            iterations: self.iterations.as_ref().map_or(3, |iterations| iterations.get_ref().get()),
            timeout_ms: self.timeout.map_or(DEFAULT_TIMEOUT_MS, |millis| millis.0),
        })
    }

    /// Lays its `network` and `env` over a role's own.
    pub(crate) fn widen(&self, rights: &mut Rights) {
        rights.network = self.network.clone().or(rights.network.take());
        rights.env.extend(self.env.iter().cloned());
    }
}
