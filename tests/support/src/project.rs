//! A workspace, a home and a state folder, all temporary.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::{PermissionsExt, lchown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::{Invocation, Ran, tools};

/// The user and group that root runs tests as. No account has it.
pub const ORDINARY_USER: u32 = 60606;

/// The tier that checkjail will choose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tier {
    /// Nothing is in its way.
    Full,
    /// It runs under a filter like Docker's.
    Landlock,
}

/// Who runs the test's programs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum User {
    /// Root.
    Root,
    /// Whoever runs the tests, or under root [`ORDINARY_USER`].
    Ordinary,
}

/// The circumstances of a test.
#[derive(Clone, Copy, Debug)]
pub struct Setting {
    /// The tier.
    pub tier: Tier,
    /// The user.
    pub user: User,
}

/// A temporary project to run checkjail in.
pub struct Project {
    /// The circumstances.
    pub setting: Setting,
    /// The folder that holds all the others.
    pub top: PathBuf,
    /// The workspace.
    pub workspace: PathBuf,
    /// `HOME`.
    pub home: PathBuf,
    /// checkjail's state folder, in the home.
    pub state: PathBuf,
    /// The binary, where the user can run it.
    pub binary: PathBuf,
    _folder: TempDir,
}

impl Project {
    /// An empty workspace.
    pub fn new(setting: Setting) -> Self {
        let is_root = rustix::process::geteuid().is_root();
        assert!(
            is_root || setting.user != User::Root,
            "this test needs root; `cargo xtask test` skips it otherwise"
        );
        let folder = tempfile::Builder::new().prefix("cj").tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        let (workspace, home, binary) =
            (top.join("project"), top.join("home"), top.join("bin/checkjail"));
        let project = Self {
            setting,
            state: home.join(".local/state/checkjail"),
            top,
            workspace,
            home,
            binary,
            _folder: folder,
        };
        project.give(&project.top);
        for folder in [&project.workspace, &project.home, &project.top.join("bin")] {
            project.folder(folder);
        }
        let built = std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("checkjail");
        if fs::hard_link(&built, &project.binary).is_err() {
            // Copied by another process: a descriptor open for writing here would leak into the
            // children of other tests, and make the file busy.
            assert!(
                Command::new("cp").arg(&built).arg(&project.binary).status().unwrap().success()
            );
        }
        project
    }

    /// For a test that needs no particular setting.
    pub fn ordinary() -> Self {
        Self::ordinary_in(Tier::Full)
    }

    /// An ordinary user's, in this tier.
    pub fn ordinary_in(tier: Tier) -> Self {
        Self::new(Setting { tier, user: User::Ordinary })
    }

    /// Another project in the same setting.
    pub fn another(&self) -> Self {
        Self::new(self.setting)
    }

    /// The tier as checkjail spells it.
    pub fn tier(&self) -> &'static str {
        if self.setting.tier == Tier::Full { "full" } else { "landlock" }
    }

    /// The id to switch to, if the tests' own isn't the right one.
    pub fn other_user(&self) -> Option<u32> {
        (self.setting.user == User::Ordinary && rustix::process::geteuid().is_root())
            .then_some(ORDINARY_USER)
    }

    fn give(&self, path: &Path) {
        lchown(path, self.other_user(), self.other_user()).unwrap();
    }

    /// A path in the workspace. Here and below, an absolute path stands for itself.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.workspace.join(path)
    }

    /// Makes a folder and those above it.
    pub fn folder(&self, path: impl AsRef<Path>) -> &Self {
        let path = self.path(path);
        if !path.exists() {
            self.folder(path.parent().unwrap());
            fs::create_dir(&path).unwrap();
            self.give(&path);
        }
        self
    }

    /// Writes a file.
    pub fn file(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(path);
        self.folder(path.parent().unwrap());
        fs::write(&path, content).unwrap();
        self.give(&path);
        self
    }

    /// Writes an executable shell script.
    pub fn script(&self, path: impl AsRef<Path>, body: &str) -> &Self {
        self.file(&path, "");
        // Written by another process, for the reason given in `new`.
        let write = self.unjailed("sh").args(["-c", r#"cat > "$0""#]).args([self.path(&path)]);
        write.stdin(format!("#!/bin/sh\n{body}\n")).run().exits(0);
        fs::set_permissions(self.path(path), fs::Permissions::from_mode(0o755)).unwrap();
        self
    }

    /// Writes `checkjail.toml`.
    pub fn config(&self, text: &str) -> &Self {
        self.file("checkjail.toml", text)
    }

    /// Reads a file.
    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.path(path);
        fs::read_to_string(&path)
            .unwrap_or_else(|error| panic!("can't read {}: {error}", path.display()))
    }

    /// Whether anything is at `path`.
    pub fn has(&self, path: impl AsRef<Path>) -> bool {
        self.path(path).symlink_metadata().is_ok()
    }

    /// Makes the workspace a git repository if it is none, and commits everything.
    pub fn commit(&self) -> &Self {
        self.file(
            self.home.join(".gitconfig"),
            "[user]\nname = test\nemail = test@example.com\n[init]\ndefaultBranch = main\n",
        );
        self.sh("git init -q && git add -A && git commit -qm work --allow-empty").exits(0);
        self
    }

    /// A program outside any jail, in the workspace, as the test's user, with a clean environment.
    pub fn unjailed(&self, program: impl AsRef<OsStr>) -> Invocation {
        let mut command = Command::new(program);
        let mut path = self.top.join("bin:").into_os_string();
        path.push(tools::path());
        command
            .current_dir(&self.workspace)
            .env_clear()
            .env("HOME", &self.home)
            .env("PATH", path)
            .env("LANG", "C.UTF-8");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        if let Some(id) = self.other_user() {
            command.uid(id).gid(id);
        }
        Invocation { command, in_container: false, stdin: Vec::new() }
    }

    /// Like [`Self::unjailed`], for a program that starts checkjail and must give it the test's tier.
    pub fn in_tier(&self, program: impl AsRef<OsStr>) -> Invocation {
        Invocation { in_container: self.setting.tier == Tier::Landlock, ..self.unjailed(program) }
    }

    /// Runs a shell command outside any jail.
    pub fn sh(&self, script: &str) -> Ran {
        self.unjailed("sh").args(["-c", script]).run()
    }

    /// checkjail, yet to start.
    pub fn command(&self, args: &[&str]) -> Invocation {
        self.in_tier(&self.binary).args(args)
    }

    /// Runs checkjail.
    pub fn checkjail(&self, args: &[&str]) -> Ran {
        self.command(args).run()
    }

    /// Runs a shell command in a role's jail.
    pub fn exec(&self, role: &str, script: &str) -> Ran {
        self.checkjail(&["exec", "--as", role, "--", "sh", "-c", script])
    }

    /// Runs `checkjail --json run` with these flags, and a shell command as the maker.
    pub fn run(&self, flags: &[&str], maker: &str) -> Ran {
        self.command(&["--json", "run"]).args(flags).args(["--", "sh", "-c", maker]).run()
    }
}
