//! A plan with its tasks and programs found: all that a run is made from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use checkjail_model::{Classifier, Rules};
use checkjail_policy::{Flags, Host, Policy};
use checkjail_tree::{Hash, Tree};
use serde_json::json;
use toml::Table;

use super::cover::Cover;
use super::keys::{Keys, Origin, lay_over};
use super::scorer::Scorer;
use super::task::Task;
use crate::row::Key;
use crate::seal::{Parts, digest};
use crate::{Error, Plan, Result, Store};

const MOST_RUNS: usize = 1_000_000;
pub(super) const SCORER_PART: &str = "the scorer's files";

pub(super) struct Setup<'a> {
    pub(super) plan: &'a Plan,
    pub(super) tasks: BTreeMap<String, Task>,
    pub(super) scorer: Option<Scorer>,
    pub(super) cover: Cover,
    /// The hash of each task, of each arm's programs, and of the scorer's.
    pub(super) files: Parts,
    arms: BTreeMap<&'a str, Keys>,
    pub(super) host: Host,
    /// The built-in ones, which keep `__pycache__` and its like out of those hashes.
    rules: Rules,
}

impl<'a> Setup<'a> {
    pub(super) fn new(plan: &'a Plan, store: &Store, outputs: &[PathBuf]) -> Result<Self> {
        let sources = plan.find_tasks()?;
        let runs = sources.len() * plan.arms.len() * plan.runs.unwrap_or(1) as usize;
        if runs == 0 {
            let why = "the plan has no `tasks` to run; to analyse results, give --from CSV";
            return Err(Error::Refused(why.into()));
        } else if runs > MOST_RUNS {
            return Err(Error::Refused(format!(
                "the plan has {runs} runs; the limit is {MOST_RUNS}"
            )));
        }
        let host = Host {
            env: std::env::vars_os().collect(),
            home: std::env::home_dir().and_then(|home| home.canonicalize().ok()),
            state: store.state.clone(),
        };
        let around = Policy::bare(plan.folder(), host.clone()).map_err(refused)?;
        let origin = Origin::Plan(plan.folder());
        let arms: BTreeMap<&str, Keys> = plan
            .arms
            .iter()
            .map(|arm| (arm.name.as_str(), origin.anchor(arm.keys.clone())))
            .collect();
        let tasks: BTreeMap<String, Task> = sources
            .into_iter()
            .map(|(name, source)| Ok((name, Task::read(plan, source)?)))
            .collect::<Result<_>>()?;
        let scorer = Scorer::of(plan)?;
        let cover = Cover::new(plan, &around, &tasks, scorer.as_ref(), outputs)?;
        let rules = around.rules;
        let mut setup = Self { plan, tasks, scorer, cover, files: Parts::new(), arms, host, rules };
        let tasks = setup.tasks.iter().map(|(name, task)| setup.task_part(name, task.folder()));
        let arms = setup.arms.keys().map(|arm| setup.arm_part(arm));
        setup.files = tasks.chain(arms).chain([setup.scorer_part()]).collect::<Result<_>>()?;
        Ok(setup)
    }

    /// Is the same on each machine that has the same keys, tasks and programs.
    pub(super) fn plan_id(&self) -> String {
        self.plan.id_start() + &digest(&self.files)
    }

    /// A task's keys with the arm's laid over them.
    pub(super) fn with_arm(&self, arm: &str, mut keys: Table) -> Table {
        lay_over(&mut keys, &self.arms[arm].table);
        keys
    }

    /// Refuses the keys that a run would refuse, before any money is spent.
    pub(super) fn check_keys(&self, arm: &str, name: &str) -> Result<()> {
        let (task, whose) = (&self.tasks[name], format!("{arm} on {name}"));
        // A manifest's task has no workspace yet, and the pre-flight sees to its own commands.
        let empty = tempfile::tempdir()?;
        let mut keys: Table = task.keys.table.clone();
        keys.retain(|key, _| key != "setup" || task.folder().is_some());
        let load = |keys: &Table, whose: &str| {
            let policy = self.load(keys, task.folder().unwrap_or(empty.path()));
            policy.map_err(|error| Error::Refused(format!("{whose}: {error}")))
        };
        let refuse = |why: &str| Err(Error::Refused(format!("{whose}: {why}")));
        if load(&self.with_arm(arm, keys), &whose)?.command.is_empty() {
            return refuse("there is no maker: give [maker] a `command` or an `agent`");
        }
        let shared = task.instance().map_or(&[][..], |_| &task.keys.files);
        if self.arms[arm].files.iter().chain(shared).any(|file| file == self.plan.folder()) {
            return refuse(
                "the plan's whole folder would show the scorer and the other tasks; name only what is needed",
            );
        }
        self.scorer.iter().try_for_each(|scorer| load(&scorer.keys(task), "[scorer]").map(drop))
    }

    pub(super) fn load(&self, keys: &Table, workspace: &Path) -> Result<Policy> {
        let file = tempfile::NamedTempFile::new()?;
        fs_err::write(file.path(), keys.to_string())?;
        let flags = Flags { config: Some(file.path().into()), ..Flags::default() };
        Policy::load(workspace, self.host.clone(), flags)
            .map_err(|error| Error::Refused(without_file(&error.to_string(), file.path())))
    }

    pub(super) fn hash_of_task(&self, name: &str) -> &str {
        &self.files[&part_of_task(name)]
    }

    /// Fails if a run in this copy of its task wouldn't be one of the sealed experiment.
    pub(super) fn check_files(&self, key: &Key, copy: &Path) -> Result<()> {
        let task = self.task_part(&key.task, Some(copy));
        for part in [task, self.arm_part(&key.arm), self.scorer_part()] {
            let (name, hash) = part?;
            if self.files[&name] != hash {
                return Err(Error::Refused(format!(
                    "{name} changed while the experiment ran.\n\
                     Undo that, or start again, which records the amendment and goes on."
                )));
            }
        }
        Ok(())
    }

    /// `tree` is the task's folder, or a copy of it. A manifest's line names its tree by a commit.
    fn task_part(&self, name: &str, tree: Option<&Path>) -> Result<(String, String)> {
        let task: &Task = &self.tasks[name];
        let outside = task.keys.files.iter().map(PathBuf::as_path);
        let hash: String = match task.instance() {
            None => self.hash(outside.chain(tree))?,
            Some(instance) => {
                let mut all = json!([instance, self.hash(outside)?]);
                all.sort_all_objects();
                format!("{:.16}", Hash::of(all.to_string().as_bytes()))
            }
        };
        Ok((part_of_task(name), hash))
    }

    fn arm_part(&self, arm: &str) -> Result<(String, String)> {
        let files = self.arms[arm].files.iter().map(PathBuf::as_path);
        Ok((format!("the files of the arm {arm}"), self.hash(files)?))
    }

    fn scorer_part(&self) -> Result<(String, String)> {
        let files = self.scorer.iter().flat_map(|scorer| &scorer.files).map(PathBuf::as_path);
        Ok((SCORER_PART.into(), self.hash(files)?))
    }

    fn hash<'p>(&self, paths: impl Iterator<Item = &'p Path>) -> Result<String> {
        let mut all = String::new();
        for path in paths.filter(|path| path.is_dir() || path.is_file()) {
            let hash = if path.is_dir() {
                let classifier = Classifier::new(self.rules.clone()).map_err(refused)?;
                checkjail_tree::portable_hash(Tree::open(path)?.snapshot(&classifier)?.entries())
            } else {
                Hash::of(&fs_err::read(path)?)
            };
            all += &hash.to_string();
        }
        Ok(format!("{:.16}", Hash::of(all.as_bytes())))
    }
}

fn part_of_task(name: &str) -> String {
    format!("the files of the task {name}")
}

pub(super) fn refused(why: impl ToString) -> Error {
    Error::Refused(why.to_string().trim_end().into())
}

/// A message about merged keys, less the name of the file that held them for a moment.
pub(super) fn without_file(message: &str, file: &Path) -> String {
    message.replace(&format!("{}:", file.display()), "the merged keys, line ")
}
