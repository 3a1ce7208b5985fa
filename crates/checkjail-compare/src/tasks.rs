//! Finding the workspaces that a plan names.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use checkjail_model::OsText;
use glob::{MatchOptions, Pattern};

use crate::{Error, Plan, Result};

impl Plan {
    /// The folder of each task, by name. That is the folder's own, or its path where two share one.
    pub(crate) fn find_tasks(&self) -> Result<BTreeMap<String, PathBuf>> {
        let mut found: BTreeSet<PathBuf> = BTreeSet::new();
        for pattern in &self.tasks {
            let refuse = |why: String| {
                Error::Refused(format!(
                    "{}: `{pattern}` in `tasks` {why}",
                    OsText::from(&*self.path)
                ))
            };
            let whole = Path::new(&Pattern::escape(&self.folder().to_string_lossy())).join(pattern);
            let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
            let paths = glob::glob_with(&whole.to_string_lossy(), options)
                .map_err(|error| refuse(format!("is no pattern: {}", error.msg)))?;
            let mut folders: Vec<PathBuf> = paths
                .collect::<std::result::Result<_, _>>()
                .map_err(|it| refuse(it.to_string()))?;
            folders.retain(|path| path.is_dir());
            if folders.is_empty() {
                return Err(refuse("matches no folder".into()));
            }
            found.extend(folders);
        }
        let names: BTreeSet<_> = found.iter().map(|folder| folder.file_name()).collect();
        let named = found.iter().map(|folder| {
            let name = match folder.file_name().filter(|_| names.len() == found.len()) {
                Some(name) => Path::new(name),
                None => folder.strip_prefix(self.folder()).unwrap_or(folder),
            };
            Ok((OsText::from(name).to_string(), fs_err::canonicalize(folder)?))
        });
        named.collect()
    }
}
