//! Scoring a finished workspace in a checker's jail, under keys that no arm has a say in.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use checkjail_model::{Cost, Usage};
use checkjail_tree::files;
use toml::{Table, Value};

use super::Lab;
use super::attempts::Grade;
use super::child::last_line;
use super::keys::{Origin, add_paths, lay_over, programs, set_variable};
use super::task::Task;
use super::work_folder::WorkFolder;
use crate::row::LARGEST;
use crate::{Error, Plan, Result};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10 * 60);

pub(super) struct Scorer {
    command: Vec<String>,
    timeout: Duration,
    /// `[scorer]`, as a `[checker]`.
    rights: Table,
    /// What the plan names by a relative path.
    pub(super) files: Vec<PathBuf>,
    /// What it runs, wherever that is.
    pub(super) programs: Vec<PathBuf>,
}

impl Scorer {
    pub(super) fn of(plan: &Plan) -> Result<Option<Self>> {
        let Some(mut command) = plan.score.clone() else { return Ok(None) };
        let origin = Origin::Plan(plan.folder());
        let mut files = origin.anchor_command(&mut command.iter_mut().collect::<Vec<_>>());
        let mut programs = programs(command.iter().map(String::as_str));
        programs.retain(|program| command.iter().any(|word| Path::new(word) == program));
        // One in the task's folder would be the maker's to read and to rewrite.
        if let Some(lost) = programs.iter().find(|it| it.is_relative() || !it.exists()) {
            return Err(Error::Refused(format!(
                "there is no scorer {}; `score` starts from the plan's folder, {}",
                lost.display(),
                plan.folder().display()
            )));
        }
        let mut rights = plan.scorer.clone();
        let timeout = rights.remove("timeout").map_or(Ok(DEFAULT_TIMEOUT), |value| {
            value.as_str().and_then(|text| humantime::parse_duration(text).ok()).ok_or_else(|| {
                Error::Refused(format!(
                    r#"[scorer]: the timeout {value} is no length of time, like "90s""#
                ))
            })
        })?;
        let rights = origin.anchor(Table::from_iter([("checker".into(), rights.into())]));
        files.extend(rights.files);
        Ok(Some(Self { command, timeout, rights: rights.table, files, programs }))
    }

    /// Those of the task's that a checker needs, with `[scorer]` over them. They protect nothing
    /// that must exist, so that a tree which a maker has wrecked gets its low score.
    pub(super) fn keys(&self, task: &Task) -> Table {
        let mut keys = task.keys.table.clone();
        keys.retain(|key, _| ["checker", "scratch", "protect"].contains(&key));
        if let Some(Value::Table(protect)) = keys.get_mut("protect") {
            protect.retain(|key, _| key == "presets");
        }
        lay_over(&mut keys, &self.rights);
        keys
    }
}

/// One call of the scorer.
struct Mark {
    score: std::result::Result<f64, String>,
    cost_usd: Option<f64>,
}

impl Lab<'_> {
    pub(super) fn grade(&self, scorer: &Scorer, task: &str, work: &WorkFolder) -> Result<Grade> {
        // A scorer that was killed may have left the two trees swapped.
        swap_back(work)?;
        let last = self.mark(scorer, task, work)?;
        let earlier = work.trajectory().exists().then(|| {
            swap_in_trajectory(work)?;
            let mark = self.mark(scorer, task, work);
            swap_back(work).map_err(Error::Io).and(mark)
        });
        let earlier: Option<Mark> = earlier.transpose()?;
        let marks = || [&last].into_iter().chain(&earlier);
        Ok(Grade {
            score: last.score.clone().ok(),
            trajectory_score: earlier.as_ref().and_then(|mark| mark.score.clone().ok()),
            cost_usd: marks().map(|mark| mark.cost_usd).collect::<Cost>().usd,
            error: marks().find_map(|mark| mark.score.clone().err()),
            scorer: self.scorer_id.clone(),
            ..Grade::default()
        })
    }

    fn mark(&self, scorer: &Scorer, task: &str, work: &WorkFolder) -> Result<Mark> {
        // With no seal or cache of the run's, the scorer meets each tree alike.
        let shared = work.path.join("scorer");
        [&work.state(), &shared].into_iter().try_for_each(|path| files::remove_all(path))?;
        let result = shared.join("result.json");
        let mut keys = scorer.keys(&self.setup.tasks[task]);
        add_paths(&mut keys, ["checker", "read"], self.setup.cover.folder.as_deref());
        add_paths(&mut keys, ["checker", "write"], [&*shared]);
        set_variable(&mut keys, "checker", "CHECKJAIL_TASK", task.into());
        set_variable(
            &mut keys,
            "checker",
            "CHECKJAIL_RESULT_FILE",
            result.to_string_lossy().into(),
        );
        fs_err::write(work.config(), keys.to_string())?;

        let mut command = self.checkjail(work);
        command.args(["exec", "--as", "checker", "--no-audit", "--"]).args(&scorer.command);
        let started = Instant::now();
        let is_overdue = || started.elapsed() > scorer.timeout;
        let ended = self.wait_for(command, is_overdue)?;
        let printed = last_line(&ended.stdout);
        let score = if ended.status.success() {
            let score = printed.parse().ok().filter(|score: &f64| (0.0..=1.0).contains(score));
            score
                .map(f64::abs)
                .ok_or_else(|| format!("its last line, {printed:?}, is no number from 0 to 1"))
        } else if self.is_stopping() {
            return Err(Error::Interrupted);
        } else if is_overdue() {
            Err("it timed out".into())
        } else {
            Err(format!("{}: {}", ended.status, last_line(&ended.stderr)))
        };
        let usage = files::read_untrusted(&result, 1 << 20).ok();
        let usage: Option<Usage> = usage.and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let cost_usd = usage.and_then(|it| it.cost_usd).filter(|usd| (0.0..=LARGEST).contains(usd));
        Ok(Mark { score, cost_usd })
    }
}

/// Puts the earlier tree where the workspace was, since a virtual environment names that path.
/// It has no repository of its own, and borrows the workspace's.
fn swap_in_trajectory(work: &WorkFolder) -> io::Result<()> {
    // A folder that a maker has left read-only couldn't be moved.
    for tree in [&work.workspace, &work.trajectory()] {
        fs_err::set_permissions(tree, Permissions::from_mode(0o700))?;
    }
    let aside = work.path.join("aside");
    fs_err::rename(&work.workspace, &aside)?;
    fs_err::rename(work.trajectory(), &work.workspace)?;
    files::if_present(fs_err::rename(aside.join(".git"), work.workspace.join(".git"))).map(drop)
}

/// Undoes as much of that as was done.
fn swap_back(work: &WorkFolder) -> io::Result<()> {
    let aside = work.path.join("aside");
    if aside.exists() {
        files::if_present(fs_err::rename(work.workspace.join(".git"), aside.join(".git")))?;
        files::if_present(fs_err::rename(&work.workspace, work.trajectory()))?;
        fs_err::rename(aside, &work.workspace)?;
    }
    Ok(())
}
