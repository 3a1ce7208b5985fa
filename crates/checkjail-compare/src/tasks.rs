//! Finding the tasks that a plan names.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use checkjail_model::OsText;
use glob::{MatchOptions, Pattern};

use crate::manifest::{self, Instance, is_manifest};
use crate::{Error, Plan, Result};

/// What each copy of a task is made from.
pub(crate) enum Source {
    /// A workspace, with its `checkjail.toml`.
    Folder(PathBuf),
    /// A line of a manifest.
    Manifest(Box<Instance>),
}

impl Plan {
    /// Whether any of its tasks come from a manifest.
    pub fn has_manifest(&self) -> bool {
        self.tasks.iter().any(|pattern| self.names_manifest(pattern))
    }

    fn names_manifest(&self, pattern: &str) -> bool {
        is_manifest(pattern) && !self.folder().join(pattern).is_dir()
    }

    /// Each task by its name: its `instance_id`, or its folder's name, or the folder's path where
    /// two share a name.
    pub(crate) fn find_tasks(&self) -> Result<BTreeMap<String, Source>> {
        let mut found: BTreeSet<PathBuf> = BTreeSet::new();
        for pattern in &self.tasks {
            found.extend(self.matches(pattern)?);
        }
        let (folders, manifests): (Vec<&PathBuf>, Vec<&PathBuf>) =
            found.iter().partition(|path| path.is_dir());
        let names: BTreeSet<_> = folders.iter().map(|folder| folder.file_name()).collect();
        let mut tasks: BTreeMap<String, Source> = BTreeMap::new();
        for folder in &folders {
            let name = match folder.file_name().filter(|_| names.len() == folders.len()) {
                Some(name) => Path::new(name),
                None => folder.strip_prefix(self.folder()).unwrap_or(folder),
            };
            let source = Source::Folder(fs_err::canonicalize(folder)?);
            tasks.insert(OsText::from(name).to_string(), source);
        }
        for path in manifests {
            for instance in manifest::read(path)? {
                let id: String = instance.id.clone();
                if tasks.insert(id.clone(), Source::Manifest(instance.into())).is_some() {
                    let path = OsText::from(&**path);
                    return Err(Error::Refused(format!("{path}: two tasks are called {id}")));
                }
            }
        }
        Ok(tasks)
    }

    fn matches(&self, pattern: &str) -> Result<Vec<PathBuf>> {
        let refuse = |why: String| {
            Error::Refused(format!("{}: `{pattern}` in `tasks` {why}", OsText::from(&*self.path)))
        };
        let whole = Path::new(&Pattern::escape(&self.folder().to_string_lossy())).join(pattern);
        let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
        let paths = glob::glob_with(&whole.to_string_lossy(), options)
            .map_err(|error| refuse(format!("is no pattern: {}", error.msg)))?;
        let mut paths: Vec<PathBuf> =
            paths.collect::<std::result::Result<_, _>>().map_err(|it| refuse(it.to_string()))?;
        let names_manifest: bool = self.names_manifest(pattern);
        paths.retain(|path| path.is_dir() != names_manifest);
        if paths.is_empty() {
            return Err(refuse("matches no folder, and no manifest that ends in .jsonl".into()));
        }
        Ok(paths)
    }
}
