//! One task, and the keys that it has before any arm's.

use std::path::{Path, PathBuf};

use checkjail_policy::{CONFIG_FILE, Host, load_runners};
use checkjail_runners::Reach;
use toml::{Table, Value};

use super::git::Tests;
use super::keys::{Keys, Origin, lay_over, set};
use super::setup::refused;
use crate::input::{parse_toml, read_text};
use crate::manifest::Instance;
use crate::tasks::Source;
use crate::{Error, Plan, Result};

pub(super) struct Task {
    pub(super) source: Source,
    /// For a manifest's task, these lack the gate, which not every run of it has.
    pub(super) keys: Keys,
    /// The keys of that gate.
    gate: Table,
}

impl Task {
    pub(super) fn read(plan: &Plan, source: Source) -> Result<Self> {
        let instance: &Instance = match &source {
            Source::Manifest(instance) => instance,
            Source::Folder(folder) => {
                let path = folder.join(CONFIG_FILE);
                let keys = Origin::Task(folder).anchor(parse_toml(&path, &read_text(&path, 1)?)?);
                return Ok(Self { source, keys, gate: Table::new() });
            }
        };
        let mut table: Table = spell_out(&plan.manifest);
        lay_over(&mut table, &spell_out(&instance.keys));
        table.insert("task".into(), instance.problem_statement.as_str().into());
        let gate: Table = match table.remove("gate") {
            Some(Value::Table(gate)) if gate.get("run").is_some_and(Value::is_str) => gate,
            _ => {
                return Err(Error::Refused(format!(
                    "{}: {} needs one `gate`: the command that runs its tests, or a table with `run`.\n\
                     Give it on the task's line, or for all tasks under [manifest] in the plan.",
                    instance.manifest.display(),
                    instance.id
                )));
            }
        };
        Ok(Self { source, keys: Origin::Plan(plan.folder()).anchor(table), gate })
    }

    pub(super) fn folder(&self) -> Option<&Path> {
        match &self.source {
            Source::Folder(folder) => Some(folder),
            Source::Manifest(_) => None,
        }
    }

    pub(super) fn instance(&self) -> Option<&Instance> {
        match &self.source {
            Source::Folder(_) => None,
            Source::Manifest(instance) => Some(instance),
        }
    }

    /// What each copy of it is called.
    pub(super) fn copy_name(&self) -> PathBuf {
        match &self.source {
            Source::Folder(folder) => folder.file_name().unwrap_or_default().into(),
            Source::Manifest(instance) => {
                let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
                let name = format!("{:.100}", instance.id.replace(|c| !is_plain(c), "_"));
                name.strip_prefix('.').map_or(name.clone(), |rest| format!("_{rest}")).into()
            }
        }
    }

    /// The keys of a manifest's task in a checkout of it, with its gate. Unless they name presets,
    /// they get those that the gate and the checkout call for.
    pub(super) fn keys_in(&self, copy: &Path, tests: Tests, host: &Host) -> Result<Table> {
        let (mut keys, mut gate) = (self.keys.table.clone(), self.gate.clone());
        if keys.get("protect").and_then(|protect| protect.get("presets")).is_none() {
            let run: &str = gate["run"].as_str().unwrap_or_default();
            let presets = load_runners(host).map_err(refused)?.detect(&Reach::of(copy, &[run])?);
            set(&mut keys, ["protect", "presets"], presets.into());
        }
        if let Some(instance) = self.instance().filter(|_| tests == Tests::Shown) {
            let listed = [&instance.fail_to_pass[..], &instance.pass_to_pass].concat();
            gate.insert("must_pass".into(), listed.into());
        }
        keys.insert("gate".into(), vec![gate].into());
        Ok(keys)
    }
}

/// A `gate` or `setup` that is only a command stands for a table with that as its `run`.
fn spell_out(keys: &Table) -> Table {
    let mut keys: Table = keys.clone();
    for name in ["gate", "setup"] {
        if let Some(command) = keys.get_mut(name).filter(|value| value.is_str()) {
            *command = Table::from_iter([("run".into(), command.clone())]).into();
        }
    }
    keys
}
