//! One commit's parent in a temporary folder, with a temporary home, and one run there.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, ensure};
use checkjail_model::text;
use tempfile::TempDir;

use super::Gates;
use super::commits::Commit;
use super::outcome::Outcome;

/// A patch that applies itself: a jail shows a command's script, and git skips what precedes a diff.
const PATCH: &str = "change.sh";
const APPLY: &[u8] = b"exec git apply --whitespace=nowarn \"$0\"\n";

pub struct Checkout<'a> {
    binary: &'a Path,
    commit: &'a Commit,
    workspace: PathBuf,
    home: PathBuf,
    _top: TempDir,
}

impl<'a> Checkout<'a> {
    pub fn new(binary: &'a Path, repository: &Path, commit: &'a Commit) -> Result<Self> {
        let top =
            TempDir::with_prefix_in("checkjail-replay", std::env::temp_dir().canonicalize()?)?;
        let (workspace, home) = (top.path().join("project"), top.path().join("home"));
        fs::create_dir(&workspace)?;
        fs::create_dir(&home)?;
        let checkout = Self { binary, commit, workspace, home, _top: top };

        let (source, parent) = (&*repository.to_string_lossy(), &commit.parent);
        checkout.git(&["init", "--quiet"])?;
        checkout.git(&["fetch", "--quiet", "--depth=1", source, parent])?;
        checkout.git(&["checkout", "--quiet", "-B", "main", parent])?;
        let diff = ["-C", source, "diff-tree", "-p", "--binary", parent, &commit.id];
        fs::write(checkout.home.join(PATCH), [APPLY, &checkout.git(&diff)?].concat())?;
        Ok(checkout)
    }

    /// Runs one lap, in which `git apply` is the maker. A review is accepted, as a person would.
    pub fn replay(&self, gates: Gates, flags: &[&str]) -> Result<Outcome> {
        let init = self.run(self.binary, &["init", "--no-check"])?;
        if !init.status.success() {
            return Ok(Outcome::Blocked(format!("init failed: {}", last_line(&init))));
        }
        if gates == Gates::StandIn {
            self.stand_in_for_gates()?;
        }

        let patch = self.home.join(PATCH).to_string_lossy().into_owned();
        let task = format!("--task={}", self.commit.message);
        let maker = ["--", "sh", &patch];
        let ran = self
            .run(self.binary, &[&["run", "--json", "--laps=1", &task], flags, &maker].concat())?;
        let outcome =
            Outcome::read(&ran.stdout).unwrap_or_else(|| Outcome::NotRun(last_line(&ran)));
        if matches!(outcome, Outcome::Review(_)) {
            let accepted = self.run(self.binary, &["accept"])?;
            if !accepted.status.success() {
                return Ok(Outcome::Blocked(format!("accept failed: {}", last_line(&accepted))));
            }
        }
        if matches!(outcome, Outcome::Passed(_) | Outcome::Review(_)) {
            let undone = self.run("git", &["apply", "--check", "--reverse", &patch])?;
            if !undone.status.success() {
                return Ok(Outcome::Blocked(format!("part was lost: {}", last_line(&undone))));
            }
        }
        Ok(outcome)
    }

    /// Each gate keeps its text, since what it would run decides what is protected.
    fn stand_in_for_gates(&self) -> Result<()> {
        let path = self.workspace.join("checkjail.toml");
        let mut config: toml::Table = fs::read_to_string(&path)?.parse()?;
        config.remove("setup");
        let gates = config.get_mut("gate").and_then(toml::Value::as_array_mut);
        for gate in gates.into_iter().flatten().filter_map(toml::Value::as_table_mut) {
            let run =
                gate.get("run").and_then(toml::Value::as_str).context("a gate has no `run`")?;
            gate.insert("run".into(), format!("exit 0\n{run}").into());
            gate.insert("report".into(), "none".into());
        }
        Ok(fs::write(path, config.to_string())?)
    }

    fn git(&self, args: &[&str]) -> Result<Vec<u8>> {
        let output = self.run("git", args)?;
        ensure!(output.status.success(), "git {args:?} failed: {}", last_line(&output));
        Ok(output.stdout)
    }

    /// The caller's environment is kept, since it says where the toolchains are.
    fn run(&self, program: impl AsRef<OsStr>, args: &[&str]) -> Result<Output> {
        let mut command = Command::new(&program);
        command
            .args(args)
            .current_dir(&self.workspace)
            .stdin(Stdio::null())
            .env("HOME", &self.home);
        for (name, _) in std::env::vars_os() {
            if ["XDG_", "GIT_DIR", "CHECKJAIL_"]
                .iter()
                .any(|it| name.to_string_lossy().starts_with(it))
            {
                command.env_remove(name);
            }
        }
        command.output().with_context(|| format!("can't start {:?}", program.as_ref()))
    }
}

fn last_line(output: &Output) -> String {
    let printed =
        text::decode(if output.stderr.is_empty() { &output.stdout } else { &output.stderr });
    text::line(printed.lines().last().unwrap_or_default()).into_owned()
}
