//! Where the journals of a workspace are.

use std::io;
use std::path::PathBuf;

use checkjail_model::race_of;

use crate::journal::line::StoredHead;

/// The runs of one workspace: `runs/ID/journal.jsonl`, and apart from it `heads/ID`.
#[derive(Clone, Debug)]
pub struct Journals(PathBuf);

impl Journals {
    /// The journals in a workspace's state folder.
    pub fn at(state: PathBuf) -> Self {
        Self(state)
    }

    /// The folder of a run, which also holds its logs and receipt.
    pub fn folder(&self, run: &str) -> PathBuf {
        self.0.join("runs").join(run)
    }

    pub(crate) fn journal(&self, run: &str) -> PathBuf {
        self.folder(run).join("journal.jsonl")
    }

    pub(crate) fn accesses(&self, run: &str) -> PathBuf {
        self.folder(run).join("accesses.jsonl")
    }

    pub(crate) fn head(&self, run: &str) -> PathBuf {
        self.0.join("heads").join(run)
    }

    /// The last whole line of the head file: heads are appended, so that a crash can't tear one.
    pub(crate) fn stored_head(&self, run: &str) -> Option<StoredHead> {
        let heads = std::fs::read(self.head(run)).ok()?;
        heads.rsplit(|byte| *byte == b'\n').find_map(|line| serde_json::from_slice(line).ok())
    }

    /// The ids of the runs that a person started, oldest first.
    pub fn list(&self) -> io::Result<Vec<String>> {
        let mut runs: Vec<String> = self.list_with_attempts()?;
        runs.retain(|run| race_of(run).is_none());
        Ok(runs)
    }

    /// The ids of all runs, in no order.
    pub(crate) fn ids(&self) -> io::Result<Vec<String>> {
        let entries = match fs_err::read_dir(self.0.join("runs")) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            other => other?,
        };
        Ok(entries.flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect())
    }

    /// Like [`Self::list`], with the attempts of each race after it.
    pub fn list_with_attempts(&self) -> io::Result<Vec<String>> {
        let mut runs: Vec<String> = self.ids()?;
        // So that the tenth attempt comes after the ninth.
        fn place(run: &str) -> (&str, usize, &str) {
            (race_of(run).unwrap_or(run), run.len(), run)
        }
        runs.sort_unstable_by(|a, b| place(a).cmp(&place(b)));
        Ok(runs)
    }

    /// Whether a process is writing this run's journal now.
    pub fn is_live(&self, run: &str) -> bool {
        std::fs::File::open(self.journal(run)).is_ok_and(|file| file.try_lock_shared().is_err())
    }

    /// Removes a run's journal, logs and head.
    pub fn remove(&self, run: &str) -> io::Result<()> {
        fs_err::remove_dir_all(self.folder(run))?;
        fs_err::remove_file(self.head(run)).or_else(|error| {
            if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) }
        })
    }
}
