//! A temporary workspace and home, and commands that run in them.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use support::tools;
use tempfile::TempDir;

use super::Bench;

pub struct Project {
    pub workspace: PathBuf,
    pub home: PathBuf,
    /// Beside `HOME`, `PATH` and `LANG`, which are all else that commands get.
    pub env: Vec<(&'static str, OsString)>,
    binary: PathBuf,
    top: TempDir,
}

/// A command line, and the status that shows that it did its work.
pub struct Job {
    words: Vec<OsString>,
    status: i32,
}

impl Job {
    pub fn new(words: &[impl AsRef<OsStr>]) -> Self {
        Self { words: Vec::new(), status: 0 }.args(words)
    }

    pub fn args(mut self, words: &[impl AsRef<OsStr>]) -> Self {
        self.words.extend(words.iter().map(OsString::from));
        self
    }

    /// This job, with another's command line as its last arguments.
    pub fn around(self, inner: &Self) -> Self {
        self.args(&inner.words).exits(inner.status)
    }

    pub fn exits(self, status: i32) -> Self {
        Self { status, ..self }
    }
}

impl Project {
    pub fn new(bench: &Bench<'_>) -> Result<Self> {
        let top = TempDir::with_prefix_in("checkjail-bench", std::env::temp_dir().canonicalize()?)?;
        let (workspace, home) = (top.path().join("project"), top.path().join("home"));
        fs::create_dir(&workspace)?;
        fs::create_dir(&home)?;
        Ok(Self { workspace, home, env: Vec::new(), binary: bench.binary.clone(), top })
    }

    /// A path outside the workspace and the home.
    pub fn aside(&self, name: &str) -> PathBuf {
        self.top.path().join(name)
    }

    /// checkjail's own folder.
    pub fn state(&self) -> PathBuf {
        self.home.join(".local/state/checkjail")
    }

    pub fn file(&self, path: impl AsRef<Path>, content: &str) -> Result<()> {
        let path = self.workspace.join(path);
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        Ok(fs::write(path, content)?)
    }

    /// Writes `checkjail.toml`, commits everything, and seals.
    pub fn seal(self, config: &str) -> Result<Self> {
        self.file("checkjail.toml", config)?;
        let git = "git -c user.name=bench -c user.email=bench@example.com -c gc.auto=0";
        // One pack rather than a file for each object, as in a clone.
        self.sh(&format!(
            "git init -q && git -c core.bigFileThreshold=0 add -Af && {git} commit -qm work"
        ))?;
        self.run(&self.checkjail(&["seal"]))?;
        // Or the first rounds would share the disk with the writing back of these files.
        rustix::fs::syncfs(File::open(&self.workspace)?)?;
        Ok(self)
    }

    pub fn checkjail(&self, args: &[&str]) -> Job {
        Job::new(&[&self.binary]).args(args)
    }

    /// These insist on the tier, so that a row can't measure the other one unnoticed.
    pub fn check(&self, flags: &[&str]) -> Job {
        self.checkjail(&["--tier", "full", "check"]).args(flags)
    }

    /// `checkjail exec`, yet to be given its command.
    pub fn exec(&self, tier: &str, role: &str, flags: &[&str]) -> Job {
        self.checkjail(&["--tier", tier, "exec", "--as", role]).args(flags).args(&["--"])
    }

    pub fn sh(&self, script: &str) -> Result<()> {
        self.run(&Job::new(&["sh", "-c", script])).map(drop)
    }

    /// Runs a job with its output going to [`Self::log`], and returns how long it took.
    pub fn run(&self, job: &Job) -> Result<Duration> {
        let log = File::create(self.log())?;
        let mut command = Command::new(&job.words[0]);
        command.args(&job.words[1..]).current_dir(&self.workspace);
        command.env_clear().env("HOME", &self.home).env("PATH", tools::path());
        command.env("LANG", "C.UTF-8").envs(self.env.iter().cloned());
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);

        let start = Instant::now();
        let status = command.status().with_context(|| format!("can't start {:?}", job.words[0]))?;
        let time = start.elapsed();
        ensure!(
            status.code() == Some(job.status),
            "{:?} ended with {status}:\n{}",
            job.words,
            self.end_of_log()?
        );
        Ok(time)
    }

    /// The disk space of a folder, without `.git`.
    pub fn megabytes(&self, folder: &Path) -> Result<f64> {
        self.run(&Job::new(&["du", "-sB1", "--exclude=.git"]).args(&[folder]))?;
        let printed = fs::read_to_string(self.log())?;
        Ok(printed.split('\t').next().unwrap_or_default().parse::<f64>()? / 1e6)
    }

    /// What the latest job printed.
    pub fn log(&self) -> PathBuf {
        self.aside("log")
    }

    fn end_of_log(&self) -> Result<String> {
        let log = fs::read(self.log())?;
        Ok(String::from_utf8_lossy(&log[log.len().saturating_sub(2000)..]).into())
    }
}
