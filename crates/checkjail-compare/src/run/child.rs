//! This program again, for one run or one score. It is the child that builds the jails.

use std::io::{self, Read};
use std::os::unix::process::{CommandExt, parent_id};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, set_parent_process_death_signal};
use toml::Table;

use super::cover::{PLAN_VARIABLE, STATE_VARIABLE};
use super::keys::add_paths;
use super::printed::Printed;
use super::setup::without_file;
use super::work_folder::WorkFolder;
use super::{Lab, Options, logs};
use crate::{Error, Result};

/// The exit status of a child whose jail can't be built.
pub(super) const NO_JAIL: u8 = 125;
const PARENT_VARIABLE: &str = "CHECKJAIL_COMPARE_PARENT";
const TICK: Duration = Duration::from_millis(10);
/// How long a child may take to close its journal, once it is told to stop.
const GRACE: Duration = Duration::from_secs(20);
const KEPT_BYTES: usize = 64 << 10;

/// Has a child of `compare` stop when its parent dies, so that no agent goes on spending.
pub fn die_with_parent_if_asked() {
    if let Ok(parent) = std::env::var(PARENT_VARIABLE) {
        let is_bound = set_parent_process_death_signal(Some(Signal::TERM)).is_ok();
        // The parent may have died before that call.
        if !is_bound || parent != parent_id().to_string() {
            std::process::exit(130);
        }
    }
}

/// A child that has ended, and the last of what it printed to pipes.
pub(super) struct Ended {
    pub(super) status: ExitStatus,
    pub(super) stdout: String,
    pub(super) stderr: String,
}

impl Lab<'_> {
    /// `checkjail` in a work folder's workspace, with the work folder's keys and state.
    pub(super) fn checkjail(&self, work: &WorkFolder) -> Command {
        #[expect(
            clippy::disallowed_methods,
            reason = "it is checkjail, which jails all that it runs"
        )]
        let mut command = Command::new("/proc/self/exe");
        let Options { tier, .. } = self.options;
        command.arg0("checkjail").arg("--quiet").arg("--config").arg(work.config());
        command.args(tier.iter().flat_map(|tier| ["--tier", tier.word()]));
        command.current_dir(&work.workspace).env_remove("PWD");
        command.env("XDG_STATE_HOME", work.state()).env(STATE_VARIABLE, &self.store.state);
        // By its whole path, or the child would cover some other folder than that of the copies.
        command.envs(work.path.parent().map(|temporary| ("TMPDIR", temporary)));
        command.env(PARENT_VARIABLE, std::process::id().to_string());
        // In a group of its own, so that Ctrl-C reaches it through us, and only once.
        command.process_group(0).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// `checkjail run`, in jails that can't see the experiment. What it prints goes to `report`.
    /// Returns how it ended, for want of that.
    pub(super) fn run_child(
        &self,
        work: &WorkFolder,
        mut keys: Table,
        flags: &[&str],
        report: &Path,
    ) -> Result<String> {
        let cover = &self.setup.cover;
        add_paths(&mut keys, ["protect", "hide"], cover.hidden.iter().map(PathBuf::as_path));
        fs_err::write(work.config(), keys.to_string())?;
        // The child inherits the lock, and so holds it for as long as it outlives us.
        let report: std::fs::File = fs_err::File::create(report)?.into();
        report.lock()?;
        let mut command = self.checkjail(work);
        command.envs(cover.folder.iter().map(|folder| (PLAN_VARIABLE, folder)));
        command.args(["--json", "run"]).args(flags).stdout(report);
        let ended = self.wait_for(command, || false)?;
        Ok(format!("({}) {}", ended.status, last_line(&ended.stderr)))
    }

    /// As [`Self::run_child`], for a run that costs nothing to make again. Its logs go to `kept`.
    pub(super) fn run_to_report(
        &self,
        work: &WorkFolder,
        keys: Table,
        flags: &[&str],
        kept: &Path,
    ) -> Result<Printed> {
        let report: PathBuf = work.path.join("report.json");
        let last_words: String = self.run_child(work, keys, flags, &report)?;
        // A scheduler's signal reaches the gate too, whose failure then says nothing of the code.
        self.go_on()?;
        logs::keep(work, kept)?;
        let mut printed: Printed = Printed::read(&report)?
            .ok_or_else(|| Error::Refused(format!("it ended without a report {last_words}")))?;
        printed.detail = printed.detail.map(|detail| without_file(&detail, &work.config()));
        match printed.status {
            NO_JAIL => Err(Error::NoJail(printed.detail.unwrap_or_default())),
            _ => Ok(printed),
        }
    }

    /// Runs a child to its end, which comes early if `is_overdue` or the experiment stops.
    pub(super) fn wait_for(
        &self,
        mut command: Command,
        is_overdue: impl Fn() -> bool,
    ) -> io::Result<Ended> {
        let mut child = command.spawn()?;
        let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
        std::thread::scope(|scope| {
            let (stdout, stderr) = (scope.spawn(|| tail(stdout)), scope.spawn(|| tail(stderr)));
            let mut told: Option<Instant> = None;
            let status = loop {
                match (child.try_wait()?, told) {
                    (Some(status), _) => break status,
                    (None, None) if self.is_stopping() || is_overdue() => {
                        kill_process(Pid::from_child(&child), Signal::TERM)?;
                        told = Some(Instant::now());
                    }
                    (None, Some(told)) if told.elapsed() > GRACE => child.kill()?,
                    (None, _) => {}
                }
                std::thread::sleep(TICK);
            };
            let [stdout, stderr] = [stdout, stderr].map(|reader| reader.join().unwrap_or_default());
            Ok(Ended { status, stdout, stderr })
        })
    }
}

fn tail(pipe: Option<impl Read>) -> String {
    let Some(mut pipe) = pipe else { return String::new() };
    let mut kept: Vec<u8> = Vec::new();
    while let Ok(1..) = pipe.by_ref().take(KEPT_BYTES as u64).read_to_end(&mut kept) {
        kept.drain(..kept.len().saturating_sub(KEPT_BYTES));
    }
    String::from_utf8_lossy(&kept).into_owned()
}

/// The last line that isn't empty, cut to a length that fits in a message.
pub(super) fn last_line(text: &str) -> &str {
    let line = text.trim().lines().last().unwrap_or_default().trim();
    &line[..line.floor_char_boundary(300)]
}
