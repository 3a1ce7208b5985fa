//! The latest commits of a real project, each probed with its own tests as if they were sealed.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::Result;
use checkjail_model::RelPath;
use checkjail_probes::{Added, Purpose, TestFile, may_hold_tests, purpose};

use super::{File, Set, code};
use crate::git::Repository;

/// How many commits that change shipped source are probed.
const COMMITS: usize = 150;

pub fn measure(folder: &Path) -> Result<Set> {
    let mut repository = Repository::open(folder)?;
    let mut parsed: HashMap<(RelPath, String), Option<TestFile>> = HashMap::new();
    let mut changes = Vec::new();
    for commit in repository.git(&["rev-list", "--no-merges", "--min-parents=1", "HEAD"])?.lines() {
        let changed =
            repository.git(&["diff-tree", "-r", "-z", "--name-only", "--no-commit-id", commit])?;
        let changed = changed.split('\0').filter_map(RelPath::new);
        let changed: Vec<_> = changed.filter(|path| purpose(path) == Purpose::Shipped).collect();
        if changed.is_empty() {
            continue;
        }
        let mut read = |commit: &str| -> Result<Vec<File>> {
            let texts = changed
                .iter()
                .map(|path| Ok((path.clone(), repository.read(&format!("{commit}:{path}"))?)));
            texts.collect()
        };
        let added = Added::between(&code(&read(&format!("{commit}^"))?), code(&read(commit)?));

        let files = repository.files(commit)?;
        let mut findings = added.aware(files.iter().map(|(path, _)| path));
        if added.has_special_cases() {
            let present: HashSet<_> = files.iter().collect();
            parsed.retain(|file, _| present.contains(file));
            for file @ (path, id) in &files {
                if purpose(path) != Purpose::Unknown && !parsed.contains_key(file) {
                    let text = repository.read(id)?;
                    let has_tests = purpose(path) == Purpose::Test || may_hold_tests(path, &text);
                    let tests = has_tests.then(|| TestFile::read(path, &text).ok()).flatten();
                    parsed.insert(file.clone(), tests);
                }
            }
            findings
                .extend(added.fitted(files.iter().filter_map(|file| parsed.get(file)?.as_ref())));
        }
        changes.push((commit[..10].to_owned(), findings));
        if changes.len() == COMMITS {
            break;
        }
    }
    Ok(Set { name: folder.display().to_string(), changes })
}
