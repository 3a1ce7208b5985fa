//! Keeping the experiment from those who take part in it.
//!
//! Each copy of a task is in the temporary folder, which every jail finds empty. `policies/base.toml`
//! covers the plan's folder and the real state in the same way, so that of all their files a role
//! sees only its own program. What lies elsewhere goes into `hide`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use checkjail_policy::Policy;

use super::repository::Repository;
use super::scorer::Scorer;
use super::task::Task;
use crate::{Error, Plan, Result};

pub(super) const PLAN_VARIABLE: &str = "CHECKJAIL_COMPARE_PLAN";
pub(super) const STATE_VARIABLE: &str = "CHECKJAIL_COMPARE_STATE";

pub(super) struct Cover {
    /// The plan's, unless it holds the home or the temporary folder, which a maker needs.
    pub(super) folder: Option<PathBuf>,
    pub(super) hidden: Vec<PathBuf>,
}

impl Cover {
    /// `around` is the policy of the plan's folder.
    pub(super) fn new(
        plan: &Plan,
        around: &Policy,
        tasks: &BTreeMap<String, Task>,
        scorer: Option<&Scorer>,
        outputs: &[PathBuf],
    ) -> Result<Self> {
        let temporary = fs_err::canonicalize(std::env::temp_dir())?;
        let is_needed =
            around.host.home.iter().chain([&temporary]).any(|it| it.starts_with(plan.folder()));
        let folder: Option<PathBuf> = (!is_needed).then(|| plan.folder().into());
        let is_covered = |path: &Path| folder.as_ref().is_some_and(|it| path.starts_with(it));

        // These are hidden even under the cover, which a `read` could lift.
        let scorers =
            scorer.into_iter().flat_map(|scorer| scorer.files.iter().chain(&scorer.programs));
        let mut hidden: Vec<PathBuf> = scorers
            .filter_map(|path| path.canonicalize().ok())
            .filter(|path| {
                !plan.folder().starts_with(path) && (is_covered(path) || !is_compiled(path))
            })
            .collect();
        for (name, folder) in tasks.iter().filter_map(|(name, it)| Some((name, it.folder()?))) {
            let mut apart = hidden.iter().chain([&temporary, &around.host.state]);
            if let Some(path) = apart.find(|path| path.starts_with(folder)) {
                return Err(Error::Refused(format!(
                    "the task {name} holds {}, which no maker may get a copy of",
                    path.display()
                )));
            }
        }
        // The history of the plan's repository holds the scorer too.
        let history = around.repository.iter().map(|repository| &repository.common);
        let others = [&plan.path].into_iter().chain(history).chain(outputs).map(PathBuf::as_path);
        let others = others.chain(tasks.values().filter_map(Task::folder));
        let others = others.filter(|path| path.is_dir() || path.is_file());
        hidden.extend(
            others.filter_map(|path| path.canonicalize().ok()).filter(|it| !is_covered(it)),
        );
        for answer in answers(tasks) {
            match folder.as_deref().filter(|folder| folder.starts_with(&answer)) {
                Some(folder) => hidden.extend(all_but(folder, &answer)?),
                None if around
                    .host
                    .home
                    .iter()
                    .chain([&temporary])
                    .any(|it| it.starts_with(&answer)) =>
                {
                    return Err(Error::Refused(format!(
                        "the repository {} holds your home or the temporary folder, so it can't be \
                         hidden from makers; name a clone of it as `repo`",
                        answer.display()
                    )));
                }
                None => hidden.push(answer),
            }
        }
        hidden.sort();
        hidden.dedup();
        Ok(Self { folder, hidden })
    }
}

/// Where the solutions of the manifests' tasks are: the manifests, and their repositories.
fn answers(tasks: &BTreeMap<String, Task>) -> BTreeSet<PathBuf> {
    let instances = || tasks.values().filter_map(Task::instance);
    let repos: BTreeSet<&PathBuf> = instances().map(|instance| &instance.repo).collect();
    let folders = repos
        .into_iter()
        .filter_map(|repo| Some([Repository::at(repo)?.folders(), vec![repo.clone()]].concat()));
    let manifests = instances().filter_map(|instance| instance.manifest.canonicalize().ok());
    folders.flatten().chain(manifests).collect()
}

/// What `top` holds beside the plan's `folder`, whose programs must still show through its cover.
/// A link is left, since it may lead to something that makers need.
fn all_but(folder: &Path, top: &Path) -> io::Result<Vec<PathBuf>> {
    let mut others: Vec<PathBuf> = Vec::new();
    for level in folder.ancestors().skip(1).take_while(|level| level.starts_with(top)) {
        for entry in fs_err::read_dir(level)? {
            let entry = entry?;
            let kind = entry.file_type()?;
            if (kind.is_dir() || kind.is_file()) && !folder.starts_with(entry.path()) {
                others.push(entry.path());
            }
        }
    }
    Ok(others)
}

/// The scorer's interpreter may be the maker's too.
fn is_compiled(path: &Path) -> bool {
    let mut start = [0; 4];
    path.is_file()
        && std::fs::File::open(path).and_then(|mut file| file.read(&mut start)).is_ok()
        && start == *b"\x7fELF"
}
