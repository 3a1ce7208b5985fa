//! Which commits are replayed.

use anyhow::Result;
use checkjail_model::RelPath;
use checkjail_probes::{Purpose, purpose};

use crate::git::Repository;

pub struct Commit {
    pub id: String,
    pub parent: String,
    pub message: String,
    /// Whether it changes a test file, or adds an inline test.
    pub touches_tests: bool,
}

/// The latest commits, merges aside, that change the source of the product itself.
pub fn latest(repository: &Repository, count: usize) -> Result<Vec<Commit>> {
    let history = ["rev-list", "--parents", "--min-parents=1", "--max-parents=1", "HEAD"];
    let history = repository.git(&history)?;
    let mut commits = Vec::new();
    for (id, parent) in history.lines().filter_map(|line| line.split_once(' ')) {
        if commits.len() == count {
            break;
        }
        let paths = repository.git(&["diff-tree", "-r", "-z", "--name-only", parent, id])?;
        let paths = paths.split('\0').filter_map(RelPath::new);
        let purposes: Vec<_> = paths.map(|path| purpose(&path)).collect();
        if purposes.contains(&Purpose::Shipped) {
            let inline =
                repository.git(&["diff-tree", "-r", "-S#[test]", parent, id, "--", "*.rs"])?;
            commits.push(Commit {
                id: id.into(),
                parent: parent.into(),
                message: repository.git(&["log", "-1", "--format=%B", id])?,
                touches_tests: purposes.contains(&Purpose::Test) || !inline.is_empty(),
            });
        }
    }
    Ok(commits)
}
