//! Asking git. Its configuration and hooks are code, so it runs in a jail like everything else.

mod commit;
mod private;

use std::ffi::OsStr;
use std::io::{Seek, Write};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use checkjail_model::{
    Audit, Class, Classifier, Exit, Layout, Network, OsText, RelPath, Role, Rules, View, text,
};
use checkjail_policy::{GitMode, Repository, Workspace};
use checkjail_tree::files::read_untrusted;
use checkjail_tree::{GitFacts, Snapshot};
use rustix::fs::{MemfdFlags, memfd_create};

pub(crate) use self::private::PrivateGit;
use crate::jail::{Draft, Job, Room, Stream, Streams};
use crate::session::Session;
use crate::{Error, Result};

const ORIGIN: &str = "checkjail's own git";
const TIMEOUT_MS: u64 = 10 * 60 * 1000;
const OUTPUT_LIMIT: usize = 256 << 20;
const RULES_LIMIT: usize = 4 << 20;

/// A jail with no network that can write nothing but what it was opened for.
pub(crate) struct Git<'a> {
    session: &'a Session<'a>,
    pub(crate) room: Room,
}

/// Paths as `-z --stdin` takes them.
fn list<'a>(paths: impl Iterator<Item = &'a RelPath>) -> Vec<u8> {
    paths.flat_map(|path| [path.bytes(), b"\0"].concat()).collect()
}

/// A file in memory that reads as `bytes`.
pub(crate) fn input(bytes: &[u8]) -> std::io::Result<OwnedFd> {
    let mut file = std::fs::File::from(memfd_create("input", MemfdFlags::CLOEXEC)?);
    file.write_all(bytes)?;
    file.rewind()?;
    Ok(file.into())
}

impl<'a> Session<'a> {
    pub(crate) async fn git(
        &'a self,
        repository: &Repository,
        writable: &[&Path],
    ) -> Result<Git<'a>> {
        self.git_with(repository, |draft| {
            writable.iter().for_each(|path| draft.grant(path, View::Writable, ORIGIN))
        })
        .await
    }

    async fn git_with(
        &'a self,
        repository: &Repository,
        complete: impl FnOnce(&mut Draft<'_>),
    ) -> Result<Git<'a>> {
        let classifier = Classifier::new(Rules::new())?;
        let mut draft =
            self.draft(Role::Checker, &classifier, Workspace::ReadOnly(Layout::default())).await?;
        for folder in [&repository.common, &repository.git] {
            draft.grant(folder, View::ReadOnly, ORIGIN);
        }
        complete(&mut draft);
        let mut room = self
            .build(draft, |blueprint| {
                (blueprint.plan.audit, blueprint.plan.network) = (Audit::Off, Network::Off);
                blueprint.plan.resources = Default::default();
                blueprint.plan.doors.clear();
            })
            .await?;
        for (name, value) in
            [("GIT_OPTIONAL_LOCKS", "0"), ("GIT_LITERAL_PATHSPECS", "1"), ("LC_ALL", "C")]
        {
            room.env.set(name, value);
        }
        Ok(Git { session: self, room })
    }

    /// What the seal records of the repository.
    pub(crate) async fn git_facts(&'a self, snapshot: &Snapshot) -> Result<GitFacts> {
        let mut facts = GitFacts::default();
        let Some(repository) = &self.policy.repository else { return Ok(facts) };
        facts.prefix = RelPath::below(&repository.top, &self.policy.workspace).unwrap_or_default();
        let mut git = self.git(repository, &[]).await?;
        let tracked = match git
            .paths(&["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"])
            .await
        {
            Ok(tracked) => tracked,
            Err(error @ (Error::Refused(_) | Error::NotStarted { .. })) => {
                self.recorder.notice(format!(
                    "every file that exists now counts as tracked, since {error}"
                ))?;
                facts.tracked = snapshot.entries().iter().map(|entry| entry.path.clone()).collect();
                return Ok(facts);
            }
            Err(error) => return Err(error),
        };
        facts.tracked = tracked.into_iter().collect();
        facts.head = git.head().await?;

        let configured =
            git.optional(&["config", "--path", "core.excludesFile"]).await?.map(PathBuf::from);
        let usual = || {
            self.policy
                .host
                .expand("$XDG_CONFIG_HOME/git/ignore")
                .or(self.policy.host.expand("~/.config/git/ignore"))
        };
        let global =
            configured.or_else(usual).into_iter().chain([repository.common.join("info/exclude")]);
        let above = facts.prefix.ancestors().skip(1).filter_map(RelPath::new);
        let above: Vec<(RelPath, PathBuf)> = above
            .map(|folder| (folder.clone(), repository.top.join(folder).join(".gitignore")))
            .collect();
        for (folder, file) in global.map(|file| (RelPath::default(), file)).chain(above) {
            if let Ok(rules) =
                file.canonicalize().and_then(|file| read_untrusted(&file, RULES_LIMIT))
            {
                facts.add_rules(folder, &rules);
            }
        }
        self.warn_of_history(&mut git, snapshot).await?;
        Ok(facts)
    }

    async fn warn_of_history(&self, git: &mut Git<'_>, snapshot: &Snapshot) -> Result<()> {
        let hidden: Vec<&OsStr> =
            snapshot.roots(Class::Hidden).take(1000).map(|entry| entry.path.as_os_str()).collect();
        if hidden.is_empty() || self.policy.git == GitMode::Hidden {
            return Ok(());
        }
        let ask = |words: &[&'static str]| -> Vec<&OsStr> {
            words.iter().map(|word| OsStr::new(*word)).chain(hidden.iter().copied()).collect()
        };
        if !git.run(&ask(&["ls-files", "--"]), b"").await?.is_empty()
            || !git.run(&ask(&["rev-list", "--all", "-1", "--"]), b"").await?.is_empty()
        {
            let paths = text::some_of(hidden.iter().map(OsText::from), 3);
            self.recorder.notice(format!("the maker can read the hidden {paths} from git history; set `git = \"hidden\"` under [maker]"))?;
        }
        Ok(())
    }

    /// A copy of the index in which hidden files are marked as not checked out, so that the
    /// maker's git doesn't take them for deleted. `None` if none of them is tracked.
    pub(crate) async fn index_without_hidden(
        &'a self,
        repository: &Repository,
        hidden: &[RelPath],
        folder: &Path,
    ) -> Result<Option<PathBuf>> {
        let copy = folder.join("index");
        if std::fs::copy(repository.git.join("index"), &copy).is_err() {
            return Ok(None);
        }
        let mut git = self.git(repository, &[folder]).await?;
        git.room.env.set("GIT_INDEX_FILE", &copy);
        let tracked = git.paths(&["ls-files", "-z"]).await?;
        let is_hidden = |path: &&RelPath| hidden.iter().any(|root| root.covers(path));
        let list = list(tracked.iter().filter(is_hidden));
        git.run(&["update-index", "--no-split-index", "--skip-worktree", "-z", "--stdin"], &list)
            .await?;
        Ok((!list.is_empty()).then_some(copy))
    }
}

impl Git<'_> {
    /// What git printed, or [`Error::Refused`] with its complaint.
    pub(crate) async fn run<T: AsRef<OsStr>>(
        &mut self,
        arguments: &[T],
        stdin: &[u8],
    ) -> Result<Vec<u8>> {
        let fixed = [
            "git",
            "-c",
            "core.fsmonitor=false",
            "-c",
            "core.hooksPath=/dev/null",
            "-c",
            "gc.auto=0",
            "-c",
            "maintenance.auto=false",
        ];
        let argv = fixed.into_iter().map(OsStr::new).chain(arguments.iter().map(AsRef::as_ref));
        let command = self.room.command(argv, &self.room.env);
        let job = Job {
            command,
            streams: Streams::Split { stdin: Some(input(stdin)?) },
            timeout_ms: Some(TIMEOUT_MS),
        };
        let mut printed: [Vec<u8>; 2] = Default::default();
        let mut sink = |stream: Stream, bytes: &[u8]| {
            printed[stream as usize].extend(bytes);
            if printed[stream as usize].len() > OUTPUT_LIMIT {
                Err(std::io::Error::other("git printed without end"))
            } else {
                Ok(())
            }
        };
        let ran = self.session.drive(&mut self.room, job, &mut sink).await?;
        if ran.exit.code().is_none_or(|code| code != 0) {
            self.session.go_on()?;
        }
        let [stdout, stderr] = printed;
        if ran.exit == Exit::Code(0) {
            return Ok(stdout);
        }
        let name = arguments.first().map(|name| OsText::from(name.as_ref())).unwrap_or_default();
        Err(Error::Refused(format!(
            "`git {name}` {}: {}",
            ran.exit,
            text::block(String::from_utf8_lossy(&stderr).trim())
        )))
    }

    pub(crate) async fn line(&mut self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run(arguments, b"").await?).trim_end().into())
    }

    /// `None` where git says no.
    pub(crate) async fn optional(&mut self, arguments: &[&str]) -> Result<Option<String>> {
        match self.line(arguments).await {
            Err(Error::Refused(_)) => Ok(None),
            other => other.map(Some),
        }
    }

    pub(crate) async fn paths(&mut self, arguments: &[&str]) -> Result<Vec<RelPath>> {
        let list = self.run(arguments, b"").await?;
        Ok(list
            .split(|byte| *byte == 0)
            .filter(|path| !path.is_empty())
            .filter_map(|path| RelPath::new(OsText::from_bytes(path)))
            .collect())
    }

    /// The commit that is checked out, unless the branch has none yet.
    pub(crate) async fn commit(&mut self) -> Result<Option<String>> {
        self.optional(&["rev-parse", "--verify", "--quiet", "HEAD^{commit}"]).await
    }

    /// The paths below the workspace that differ from `commit`, untracked ones included.
    pub(crate) async fn changed_since(&mut self, commit: &str) -> Result<Vec<RelPath>> {
        let mut paths = self
            .paths(&["diff", "--name-only", "-z", "--no-renames", "--relative", commit, "--"])
            .await?;
        paths.extend(self.paths(&["ls-files", "-z", "--others", "--exclude-standard"]).await?);
        paths.sort();
        paths.dedup();
        Ok(paths)
    }

    /// The branch, or the commit of a detached head.
    pub(crate) async fn head(&mut self) -> Result<Option<String>> {
        match self.optional(&["symbolic-ref", "--quiet", "--short", "HEAD"]).await? {
            None => self.commit().await,
            branch => Ok(branch),
        }
    }
}
