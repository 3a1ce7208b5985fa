//! One attempt at one run: `checkjail run` in a fresh copy of the task.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use checkjail_model::{Cost, Outcome, Reason, Role};
use checkjail_tree::files;
use jiff::Timestamp;
use serde::Deserialize;

use super::Lab;
use super::attempts::{End, Event, Finish, Start};
use super::child::last_line;
use super::keys::{add_paths, set_variable};
use super::setup::without_file;
use crate::row::{Key, LARGEST, Requests};
use crate::{Error, Result};

/// The exit status of a `run` whose jail can't be built.
const NO_JAIL: u8 = 125;

/// An attempt's folder.
pub(super) struct Desk {
    pub(super) folder: PathBuf,
    pub(super) workspace: PathBuf,
}

impl Desk {
    /// Outside the workspace, so that neither the maker nor the scorer can tell the arm from it.
    pub(super) fn config(&self) -> PathBuf {
        self.folder.join("keys.toml")
    }

    pub(super) fn state(&self) -> PathBuf {
        self.folder.join("state")
    }

    pub(super) fn trajectory(&self) -> PathBuf {
        self.folder.join("trajectory")
    }

    /// Once the temporary folder has been emptied, anyone could make one of this name.
    pub(super) fn is_ours(&self) -> bool {
        let user = rustix::process::geteuid().as_raw();
        self.folder.symlink_metadata().is_ok_and(|found| found.is_dir() && found.uid() == user)
    }

    pub(super) fn clear(&self) -> io::Result<()> {
        if self.is_ours() { files::remove_all(&self.folder) } else { Ok(()) }
    }
}

/// What `run --json` prints, or the error that it prints instead.
#[derive(Deserialize)]
struct Printed {
    outcome: Outcome,
    status: u8,
    #[serde(alias = "error")]
    detail: Option<String>,
    #[serde(default)]
    cost: Cost,
    #[serde(default)]
    requests: checkjail_model::Requests,
    examiner: Option<Examiner>,
    #[serde(default)]
    ledger: Vec<Call>,
    #[serde(default)]
    laps: Vec<Lap>,
}

#[derive(Deserialize)]
struct Lap {
    reason: Option<Reason>,
}

#[derive(Deserialize)]
struct Examiner {
    delivered: bool,
}

#[derive(Deserialize)]
struct Call {
    role: Role,
    retried: bool,
}

impl Printed {
    /// What was down, if it is that and not the work which kept the run from a pass.
    fn outage(&self) -> Option<&'static str> {
        let maker = self.ledger.iter().rfind(|call| call.role == Role::Maker);
        if self.outcome == Outcome::Passed {
            None
        } else if maker.is_some_and(|call| call.retried) {
            Some("the maker's model stayed busy")
        } else {
            (self.laps.last()?.reason == Some(Reason::JudgeError)).then_some("a judge gave no vote")
        }
    }

    fn end(&self) -> End {
        let why = self.detail.clone().unwrap_or_else(|| self.outcome.to_string());
        // A maker may claim any figure. One that no CSV could hold is as good as none.
        let cost = Some(self.cost)
            .filter(|it| it.usd.is_none_or(|usd| usd <= LARGEST))
            .unwrap_or_default();
        let count = |count: u64| Some(count.min(LARGEST as u64) as u32);
        if let Some(outage) = self.outage() {
            return End::Failed { why: format!("{outage}: {why}"), cost };
        }
        match self.outcome {
            Outcome::Passed
            | Outcome::Halted
            | Outcome::Unverified
            | Outcome::Escalated
            | Outcome::Blocked => End::Finished(Finish {
                outcome: self.outcome,
                cost,
                requests: Requests {
                    total: count(self.requests.total),
                    with_usage: count(self.requests.with_usage),
                },
                delivered: self.examiner.as_ref().map(|examiner| examiner.delivered),
            }),
            Outcome::Refused if self.requests.total == 0 => End::Void { why },
            _ => End::Failed { why, cost },
        }
    }
}

impl Lab<'_> {
    pub(super) fn desk(&self, start: &Start) -> Desk {
        let name = self.setup.tasks[&start.key.task].folder.file_name().unwrap_or_default();
        Desk { folder: start.folder.clone(), workspace: start.folder.join("copy").join(name) }
    }

    /// Fails where to try again would be no use.
    pub(super) fn attempt(&self, key: &Key, retries_left: u8) -> Result<(Start, End)> {
        let folder = tempfile::Builder::new()
            .prefix("checkjail-compare-")
            .rand_bytes(12)
            .permissions(Permissions::from_mode(0o700))
            .tempdir()?;
        let name = folder.path().file_name().unwrap_or_default().to_string_lossy();
        let start = Start {
            attempt: name.rsplit('-').next().unwrap_or_default().into(),
            time: Timestamp::now(),
            key: key.clone(),
            plan: self.plan_id.clone(),
            folder: fs_err::canonicalize(folder.keep())?,
        };
        self.record(&Event::Started(start.clone()))?;
        let desk = self.desk(&start);
        let last_words = self.make_run(&start, &desk);
        let printed = self.printed(&start)?;
        let end =
            self.close(&start, printed.as_ref(), last_words.as_deref().unwrap_or_default())?;
        last_words?;
        let why = |printed: Printed| {
            format!("{key}: {}", without_file(&printed.detail.unwrap_or_default(), &desk.config()))
        };
        // A refusal that follows a call to a model may be the model's doing.
        let is_final = |printed: &Printed| printed.requests.total == 0 || retries_left == 0;
        match printed {
            Some(printed) if printed.outcome == Outcome::Refused && is_final(&printed) => {
                Err(Error::Refused(why(printed)))
            }
            Some(printed) if printed.status == NO_JAIL && printed.requests.total == 0 => {
                Err(Error::NoJail(why(printed)))
            }
            _ => Ok((start, end)),
        }
    }

    /// Returns how the child ended, for want of a report.
    fn make_run(&self, start: &Start, desk: &Desk) -> Result<String> {
        let Key { arm, task, run } = &start.key;
        copy_task(&self.setup.tasks[task].folder, &desk.workspace)?;
        self.setup.check_files(&start.key, &desk.workspace)?;
        let mut keys = self.setup.keys(arm, task);
        add_paths(
            &mut keys,
            ["protect", "hide"],
            self.setup.cover.hidden.iter().map(PathBuf::as_path),
        );
        set_variable(&mut keys, "maker", "CHECKJAIL_COMPARE_RUN", run.to_string());
        fs_err::write(desk.config(), keys.to_string())?;

        // The child inherits the lock, and so holds it for as long as it outlives us.
        let report: std::fs::File = fs_err::File::create(self.report_of(start))?.into();
        report.lock()?;
        let mut command = self.blind_checkjail(desk);
        command.args(["--json", "run"]).stdout(report);
        command.args(self.setup.plan.allow_green.then_some("--allow-green"));
        if self.setup.plan.trajectory {
            command.arg("--trajectory").arg(desk.trajectory());
        }
        let ended = self.wait_for(command, || false)?;
        Ok(format!("({}) {}", ended.status, last_line(&ended.stderr)))
    }

    /// Closes an attempt whose `compare` was killed. Its child may yet have reported.
    pub(super) fn recover(&self, start: &Start) -> Result<End> {
        self.close(start, self.printed(start)?.as_ref(), "")
    }

    fn close(&self, start: &Start, printed: Option<&Printed>, last_words: &str) -> Result<End> {
        let desk = self.desk(start);
        let end = match printed.map(Printed::end) {
            Some(End::Finished(Finish { cost, .. }))
                if self.setup.scorer.is_some() && !desk.is_ours() =>
            {
                End::Failed { why: "its copy was lost before it had a score".into(), cost }
            }
            Some(end) => end,
            None if self.report_of(start).exists() => End::Failed {
                why: format!("it ended without a report {last_words}").trim_end().into(),
                cost: Cost::default(),
            },
            None => End::Void { why: "it never began".into() },
        };
        if !matches!(end, End::Finished(_)) {
            desk.clear()?;
        }
        self.record(&Event::Ended { attempt: start.attempt.clone(), end: end.clone() })?;
        Ok(end)
    }

    fn report_of(&self, start: &Start) -> PathBuf {
        self.reports.join(&start.attempt).with_extension("json")
    }

    /// Waits for a child that is still on its way out.
    fn printed(&self, start: &Start) -> io::Result<Option<Printed>> {
        let Some(report) = files::if_present(fs_err::File::open(self.report_of(start)))? else {
            return Ok(None);
        };
        report.file().lock_shared()?;
        Ok(serde_json::from_reader(io::BufReader::new(report)).ok())
    }
}

fn copy_task(task: &Path, copy: &Path) -> io::Result<()> {
    files::make_private_folder(copy.parent().unwrap_or(copy))?;
    files::copy_all(task, copy)?;
    // A worktree's or submodule's leads to a repository that every run would share.
    let git = copy.join(".git");
    if git.symlink_metadata().is_ok_and(|found| !found.is_dir()) {
        fs_err::remove_file(git)?;
    }
    Ok(())
}
