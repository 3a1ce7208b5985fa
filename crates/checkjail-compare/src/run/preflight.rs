//! The pre-flight: before any model is called, whether each task could tell good work from bad.

use std::path::{Path, PathBuf};

use checkjail_model::{GateResult, Outcome, text};
use checkjail_tree::{Hash, files};
use serde::{Deserialize, Serialize};
use toml::Table;

use super::git::Tests;
use super::printed::Printed;
use super::task::Task;
use super::{Lab, copy, trial};
use crate::manifest::Instance;
use crate::store::Log;
use crate::{Error, Result, Store};

/// The keys that have no bearing on what the gates show before the maker starts.
const MAKERS_KEYS: [&str; 3] = ["maker", "limits", "prices"];

/// The record of a task that has passed. One that hasn't is checked again each time.
#[derive(Serialize, Deserialize)]
pub(super) struct Sound {
    task: String,
    /// A hash of the task and of the arms' keys, as they were checked.
    pub(super) id: String,
    pub(super) gate: MakersGate,
}

/// Whether a maker's own run has the task's gate.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum MakersGate {
    Given,
    /// Without the test patch it fails, or the reference patch breaks it. It would mislead a maker.
    Withheld,
}

impl Store {
    fn preflights(&self) -> PathBuf {
        self.folder.join("preflight.jsonl")
    }

    pub(super) fn sound_tasks(&self) -> Result<Vec<Sound>> {
        Log::<Sound>::open(&self.preflights())?;
        Ok(Log::read(&self.preflights())?)
    }

    fn record_sound(&self, sound: &Sound) -> Result<()> {
        let log: Log<Sound> = Log::open(&self.preflights())?;
        log.file.file().lock()?;
        Ok(log.mend().and_then(|()| log.append(sound))?)
    }
}

/// The pre-flight of one task.
pub(super) struct Preflight<'a> {
    lab: &'a Lab<'a>,
    name: &'a str,
    task: &'a Task,
    /// Each arm whose gates may show something else than those before it, with the keys that say so.
    arms: Vec<(&'a str, Table)>,
}

impl<'a> Preflight<'a> {
    pub(super) fn of(lab: &'a Lab<'a>, name: &'a str) -> Self {
        let mut arms: Vec<(&str, Table)> = Vec::new();
        for arm in &lab.setup.plan.arms {
            let mut keys: Table = arm.keys.clone();
            keys.retain(|key, _| !MAKERS_KEYS.contains(&key));
            if arms.iter().all(|(_, earlier)| *earlier != keys) {
                arms.push((&arm.name, keys));
            }
        }
        Self { lab, name, task: &lab.setup.tasks[name], arms }
    }

    pub(super) fn id(&self) -> String {
        let setup = &self.lab.setup;
        let arms: Vec<String> = self.arms.iter().map(|(_, keys)| keys.to_string()).collect();
        let plan = (setup.plan.show_tests, setup.plan.allow_green, setup.plan.manifest.to_string());
        let all = format!("{:?}", (self.name, setup.hash_of_task(self.name), plan, arms));
        format!("{:.16}", Hash::of(all.as_bytes()))
    }

    /// Holds the logs of its latest step.
    pub(super) fn logs(&self) -> PathBuf {
        let shard = self.lab.options.shard;
        self.lab.store.logs_of(&format!("preflight-{}-{}", self.id(), shard.index))
    }

    /// It is `Refused` if the task is bad.
    pub(super) fn run(&self) -> Result<MakersGate> {
        let gate = match self.task.instance() {
            Some(instance) => {
                self.insist_on_red_to_green(instance)?;
                self.makers_gate(instance)?
            }
            None => MakersGate::Given,
        };
        // The trials above stand for an arm that adds nothing to them.
        let is_news = |keys: &Table| self.task.instance().is_none() || !keys.is_empty();
        for (arm, _) in self.arms.iter().filter(|(_, keys)| is_news(keys)) {
            self.rehearse(arm, gate)?;
        }
        self.lab.store.record_sound(&Sound { task: self.name.into(), id: self.id(), gate })?;
        files::remove_all(&self.logs())?;
        Ok(gate)
    }

    fn trial(&self, instance: &Instance, tests: Tests) -> Result<Printed> {
        let logs: &Path = &self.logs();
        trial::run(self.lab, (self.task, instance), tests, instance.patch.as_deref(), logs)
    }

    fn insist_on_red_to_green(&self, instance: &Instance) -> Result<()> {
        let Instance { fail_to_pass, pass_to_pass, patch, .. } = instance;
        let trial: Printed = self.trial(instance, Tests::Shown)?;
        let start: Option<&GateResult> = gate_at_start(&trial);
        let unmet = |listed: &[String]| -> Vec<&String> {
            start.iter().flat_map(|it| &it.unmet).filter(|it| listed.contains(it)).collect()
        };
        let has_lists = !fail_to_pass.is_empty() || !pass_to_pass.is_empty();
        let why: String = if start.is_some_and(GateResult::passed) {
            "it isn't red at the start: its tests pass with no change".into()
        } else if trial.laps.is_empty() && trial.outcome != Outcome::DryRun {
            trial::shortfall(&trial).unwrap_or_default()
        } else if has_lists && unmet(fail_to_pass).is_empty() {
            "it isn't red at the start: no test in FAIL_TO_PASS fails".into()
        } else if patch.is_some() {
            let Some(why) = trial::shortfall(&trial) else { return Ok(()) };
            format!("it isn't green with the reference patch: {why}")
        } else if let broken @ [_, ..] = &unmet(pass_to_pass)[..] {
            format!("PASS_TO_PASS doesn't pass at the start: {}", text::some_of(broken, 3))
        } else {
            return Ok(());
        };
        Err(Error::Refused(why))
    }

    fn makers_gate(&self, instance: &Instance) -> Result<MakersGate> {
        if copy::makers_tests(self.lab.setup.plan, instance) == Tests::Shown {
            return Ok(MakersGate::Given);
        }
        let trial: Printed = self.trial(instance, Tests::Hidden)?;
        let stays_green = instance.patch.is_none() || trial::shortfall(&trial).is_none();
        Ok(match gate_at_start(&trial) {
            Some(start) if start.passed() && stays_green => MakersGate::Given,
            _ => MakersGate::Withheld,
        })
    }

    /// The arm's run, up to where its maker would start.
    fn rehearse(&self, arm: &str, gate: MakersGate) -> Result<()> {
        let work = self.lab.temp_folders.make(&self.task.copy_name())?;
        let (keys, mut flags) = copy::prepare(self.lab, arm, self.name, gate, &work.workspace)?;
        flags.push("--dry-run");
        let printed: Printed = self.lab.run_to_report(&work, keys, &flags, &self.logs())?;
        if printed.outcome == Outcome::DryRun {
            return Ok(());
        }
        let why: String = printed.detail.unwrap_or_else(|| printed.outcome.to_string());
        Err(Error::Refused(format!("in the arm {arm}, {why}")))
    }
}

fn gate_at_start(trial: &Printed) -> Option<&GateResult> {
    trial.baseline.as_ref()?.gates.first()
}
