//! Keeping the experiment from those who take part in it.
//!
//! Each copy of a task is in the temporary folder, which every jail finds empty. `policies/base.toml`
//! covers the plan's folder and the real state in the same way, so that of all their files a role
//! sees only its own program. What lies elsewhere goes into `hide`.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use checkjail_policy::Policy;

use super::scorer::Scorer;
use super::setup::Task;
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
        for (name, task) in tasks {
            let mut apart = hidden.iter().chain([&temporary, &around.host.state]);
            if let Some(path) = apart.find(|path| path.starts_with(&task.folder)) {
                return Err(Error::Refused(format!(
                    "the task {name} holds {}, which no maker may get a copy of",
                    path.display()
                )));
            }
        }
        // The history of the plan's repository holds the scorer too.
        let history = around.repository.iter().map(|repository| &repository.common);
        let others = tasks
            .values()
            .map(|task| &task.folder)
            .chain([&plan.path])
            .chain(history)
            .chain(outputs);
        let others = others.filter(|path| path.is_dir() || path.is_file());
        hidden.extend(
            others.filter_map(|path| path.canonicalize().ok()).filter(|it| !is_covered(it)),
        );
        hidden.sort();
        hidden.dedup();
        Ok(Self { folder, hidden })
    }
}

/// The scorer's interpreter may be the maker's too.
fn is_compiled(path: &Path) -> bool {
    let mut start = [0; 4];
    path.is_file()
        && std::fs::File::open(path).and_then(|mut file| file.read(&mut start)).is_ok()
        && start == *b"\x7fELF"
}
