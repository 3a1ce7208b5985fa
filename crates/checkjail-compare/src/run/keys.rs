//! The keys of a `checkjail.toml`, made fit for a copy of the workspace that lies elsewhere.

use std::path::{Path, PathBuf};

use checkjail_model::OsText;
use toml::{Table, Value};

const COMMANDS: [&str; 4] = ["maker.command", "examiner.command", "judge.command", "on_end"];
/// Paths that are read, and so are part of what is measured.
const INPUTS: [&str; 5] = ["task_file", "protect.hide", "maker.read", "checker.read", "setup.read"];
const OUTLETS: [&str; 6] = [
    "maker.write",
    "checker.write",
    "setup.write",
    "maker.sockets",
    "checker.sockets",
    "setup.sockets",
];

/// The keys outside any table for which `false` is a value.
const SWITCHES: [&str; 1] = ["probes"];

/// To give a leading key of one of these is to take back all of its keys.
const CHOICES: [(&[&str], &[&str]); 2] =
    [(&["command", "agent", "url"], &["model", "args"]), (&["task", "task_file", "tasks"], &[])];

/// Where some keys were written, which decides what their relative paths mean.
#[derive(Clone, Copy)]
pub(super) enum Origin<'a> {
    /// In the plan in this folder. A path is the plan's if it is there, and else the workspace's.
    Plan(&'a Path),
    /// In this task. Only a path that leaves it must be led back.
    Task(&'a Path),
}

/// Keys whose paths lead to the same files from any copy.
#[derive(Clone)]
pub(super) struct Keys {
    pub(super) table: Table,
    /// The programs and inputs among those files.
    pub(super) files: Vec<PathBuf>,
}

impl Origin<'_> {
    fn find(self, word: &str) -> Option<PathBuf> {
        let path = Path::new(word);
        let found = match self {
            Self::Plan(folder) if path.is_relative() => folder.join(path),
            Self::Task(folder) if path.starts_with("..") => folder.join(path),
            _ => return None,
        };
        // A link keeps its own name, by which a virtual environment's Python finds its packages.
        let real = match found.file_name() {
            Some(name) => found.parent()?.canonicalize().ok()?.join(name),
            None => found.canonicalize().ok()?,
        };
        real.exists().then_some(real)
    }

    /// Makes absolute the program, its script, and each word that is written as a relative path.
    pub(super) fn anchor_command(self, words: &mut [&mut String]) -> Vec<PathBuf> {
        let programs = programs(words.iter().map(|word| word.as_str()));
        let is_path = |word: &str| {
            word.starts_with("./") && word != "./"
                || word.starts_with("../")
                || programs.iter().any(|program| program == Path::new(word))
        };
        words
            .iter_mut()
            .filter(|word| is_path(word))
            .filter_map(|word| self.anchor_path(word))
            .collect()
    }

    fn anchor_path(self, word: &mut String) -> Option<PathBuf> {
        self.find(word).inspect(|path| *word = path.to_string_lossy().into())
    }

    pub(super) fn anchor(self, mut table: Table) -> Keys {
        let mut files: Vec<PathBuf> = Vec::new();
        for key in COMMANDS {
            for command in values(&mut table, key) {
                files.extend(self.anchor_command(&mut strings(command)));
            }
        }
        for key in INPUTS.into_iter().chain(OUTLETS) {
            for word in values(&mut table, key).into_iter().flat_map(strings) {
                // `hide` holds patterns for the workspace too.
                if key != "protect.hide" || word.starts_with("../") {
                    files.extend(self.anchor_path(word).filter(|_| INPUTS.contains(&key)));
                }
            }
        }
        Keys { table, files }
    }
}

/// A command's program if it is named by its path, and the script behind an interpreter.
pub(super) fn programs<'a>(words: impl Iterator<Item = &'a str>) -> Vec<PathBuf> {
    checkjail_policy::programs(&words.map(OsText::from).collect::<Vec<OsText>>(), Path::new(""))
}

/// The values of a dotted key. A list of tables has one in each.
fn values<'a>(table: &'a mut Table, key: &str) -> Vec<&'a mut Value> {
    let Some((outer, inner)) = key.split_once('.') else {
        return table.get_mut(key).into_iter().collect();
    };
    match table.get_mut(outer) {
        Some(Value::Array(tables)) => {
            tables.iter_mut().filter_map(|it| it.get_mut(inner)).collect()
        }
        other => other.and_then(|it| it.get_mut(inner)).into_iter().collect(),
    }
}

fn strings(value: &mut Value) -> Vec<&mut String> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter_mut().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

/// Tables are merged, and any other value is replaced. `false` takes a whole table away.
pub(super) fn lay_over(under: &mut Table, over: &Table) {
    merge(under, over);
    under.retain(|key, _| SWITCHES.contains(&key) || over.get(key) != Some(&Value::Boolean(false)));
}

fn merge(under: &mut Table, over: &Table) {
    for (leading, following) in CHOICES {
        if leading.iter().any(|key| over.contains_key(*key)) {
            under.retain(|key, _| !leading.contains(&key) && !following.contains(&key));
        }
    }
    for (key, value) in over {
        match (under.get_mut(key), value) {
            (Some(Value::Table(under)), Value::Table(over)) => merge(under, over),
            _ => drop(under.insert(key.clone(), value.clone())),
        }
    }
}

/// The value of a key in a table, made `empty` if it has none. `None` if that isn't a table.
fn entry<'a>(keys: &'a mut Table, [table, key]: [&str; 2], empty: Value) -> Option<&'a mut Value> {
    let table = keys.entry(table).or_insert_with(|| Table::new().into());
    Some(table.as_table_mut()?.entry(key).or_insert(empty))
}

/// Adds to a list of paths. A value of the wrong type is left for the policy to refuse.
pub(super) fn add_paths<'a>(
    keys: &mut Table,
    list: [&str; 2],
    paths: impl IntoIterator<Item = &'a Path>,
) {
    if let Some(Value::Array(list)) = entry(keys, list, Value::Array(Vec::new())) {
        list.extend(paths.into_iter().map(|path| path.to_string_lossy().into_owned().into()));
    }
}

pub(super) fn set(keys: &mut Table, key: [&str; 2], value: Value) {
    if let Some(entry) = entry(keys, key, value.clone()) {
        *entry = value;
    }
}

pub(super) fn set_variable(keys: &mut Table, role: &str, name: &str, value: String) {
    if let Some(Value::Table(variables)) = entry(keys, [role, "set_env"], Table::new().into()) {
        variables.insert(name.into(), value.into());
    }
}
