//! One jail in which git runs, and the questions that several callers put to it.

use std::ffi::OsStr;
use std::io;
use std::path::Path;

use checkjail_model::{Access, Exit, OsText, RelPath, Role};
use checkjail_policy::Repository;
use checkjail_sandbox::{OpenJail, Request, Stream, Streams, Watcher, Workspace, input};
use checkjail_tree::files::read_untrusted;

use crate::error::{Error, Result};
use crate::refusal::Refusal;
use crate::services::Services;

const TIMEOUT_MS: u64 = 10 * 60 * 1000;
/// Killed in the middle of a write, git would leave its lock files behind.
const GRACE_MS: u64 = 10 * 1000;
const OUTPUT_LIMIT: usize = 256 << 20;
/// Nothing that a repository's configuration asks for on the side is run.
const SETTINGS: [&str; 4] =
    ["core.fsmonitor=false", "core.hooksPath=/dev/null", "gc.auto=0", "maintenance.auto=false"];

pub(crate) fn repository<'a>(services: &'a Services<'_>) -> Result<&'a Repository> {
    Ok(services.policy.repository.as_ref().ok_or(Refusal::NoRepository)?)
}

/// The branch that is checked out, without running git. No switch of it touches a copy.
pub(crate) fn branch(Services { policy, state, .. }: &Services<'_>) -> Option<String> {
    let repository: &Repository = policy.repository.as_ref().filter(|_| !state.is_of_copy())?;
    let head = read_untrusted(&repository.git.join("HEAD"), 4096).ok()?;
    let head = String::from_utf8_lossy(&head);
    // A detached head moves with each commit.
    Some(head.trim().strip_prefix("ref: refs/heads/").unwrap_or("a detached head").into())
}

/// Paths as `-z --stdin` takes them.
pub(super) fn list<'a>(paths: impl Iterator<Item = &'a RelPath>) -> Vec<u8> {
    paths.flat_map(|path| [path.bytes(), b"\0"].concat()).collect()
}

/// A jail with no network that can write nothing but what it was opened for.
pub(crate) struct Git<'a> {
    services: &'a Services<'a>,
    pub(crate) jail: OpenJail,
}

/// What git printed on stdout and on stderr.
#[derive(Default)]
struct Printed([Vec<u8>; 2]);

impl Watcher for Printed {
    fn output(&mut self, stream: Stream, bytes: &[u8]) -> io::Result<()> {
        let printed: &mut Vec<u8> = &mut self.0[stream as usize];
        printed.extend(bytes);
        if printed.len() > OUTPUT_LIMIT {
            Err(io::Error::other("git printed without end"))
        } else {
            Ok(())
        }
    }

    fn access(&mut self, _: Access) -> io::Result<()> {
        Ok(())
    }

    fn gap(&mut self, _: String) -> io::Result<()> {
        Ok(())
    }

    fn hint(&mut self, _: String) -> io::Result<()> {
        Ok(())
    }

    fn tick(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl<'a> Git<'a> {
    /// A git that can write these folders, and only reads the repository.
    pub(crate) async fn open(services: &'a Services<'a>, writable: &[&Path]) -> Result<Self> {
        repository(services)?;
        let request = Request::new(Role::Checker, Workspace::Repository(writable));
        let mut jail = services.sandbox.open(&request).await?;
        for (name, value) in
            [("GIT_OPTIONAL_LOCKS", "0"), ("GIT_LITERAL_PATHSPECS", "1"), ("LC_ALL", "C")]
        {
            jail.env.set(name, value);
        }
        Ok(Self { services, jail })
    }

    /// Opens git in a jail that can also write the repository.
    pub(crate) async fn writing(services: &'a Services<'a>, writable: &[&Path]) -> Result<Self> {
        let Repository { common, git, .. } = repository(services)?;
        Self::open(services, &[&[common.as_path(), git], writable].concat()).await
    }

    /// One that can write objects and refs, and has an index of its own in `folder`.
    pub(super) async fn with_own_index(services: &'a Services<'a>, folder: &Path) -> Result<Self> {
        let mut git = Self::writing(services, &[folder]).await?;
        git.jail.env.set("GIT_INDEX_FILE", folder.join("index"));
        Ok(git)
    }

    /// What git printed, or [`Error::Git`] with its complaint.
    pub(crate) async fn run<T: AsRef<OsStr>>(
        &mut self,
        arguments: &[T],
        stdin: &[u8],
    ) -> Result<Vec<u8>> {
        let command = OsText::from(arguments.first().map_or(OsStr::new(""), AsRef::as_ref));
        tracing::debug!("git {command}");
        let fixed = ["git"].into_iter().chain(SETTINGS.into_iter().flat_map(|it| ["-c", it]));
        let argv = fixed.map(OsStr::new).chain(arguments.iter().map(AsRef::as_ref));
        let mut job = self.jail.job(argv, Streams::Split(Some(input(stdin)?)));
        (job.timeout_ms, job.grace_ms) = (Some(TIMEOUT_MS), GRACE_MS);
        let mut printed = Printed::default();
        let exit: Exit = self.jail.run(job, &mut printed).await?.exit;
        let [stdout, stderr] = printed.0;
        if exit == Exit::Code(0) {
            return Ok(stdout);
        }
        self.services.go_on()?;
        Err(Error::Git { command, exit, complaint: String::from_utf8_lossy(&stderr).trim().into() })
    }

    pub(crate) async fn line(&mut self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run(arguments, b"").await?).trim_end().into())
    }

    /// `None` where git says no.
    pub(crate) async fn optional(&mut self, arguments: &[&str]) -> Result<Option<String>> {
        match self.line(arguments).await {
            Err(Error::Git { .. }) => Ok(None),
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

    /// What to add to the news of a commit, if the user's own are signed.
    pub(super) async fn signing_remark(&mut self) -> Result<Option<&'static str>> {
        let signs = self.optional(&["config", "--type=bool", "commit.gpgsign"]).await?;
        let remark = "unsigned, though `commit.gpgsign` is set, since no jail has your key";
        Ok(signs.filter(|signs| signs == "true").map(|_| remark))
    }

    /// The user's name and address, or checkjail's.
    pub(super) async fn identity(&mut self) -> Result<[String; 2]> {
        let name = self.optional(&["config", "user.name"]).await?.unwrap_or("checkjail".into());
        Ok([
            name,
            self.optional(&["config", "user.email"]).await?.unwrap_or("checkjail@localhost".into()),
        ])
    }

    pub(super) async fn tree_or_empty(&mut self, commit: Option<&str>) -> Result<String> {
        match commit {
            Some(commit) => self.line(&["rev-parse", &format!("{commit}^{{tree}}")]).await,
            None => self.line(&["mktree"]).await,
        }
    }

    /// The paths below the workspace that differ between two commits.
    pub(super) async fn changed_between(
        &mut self,
        old: Option<&str>,
        new: &str,
    ) -> Result<Vec<RelPath>> {
        let old = self.tree_or_empty(old).await?;
        self.paths(&["diff", "--name-only", "-z", "--no-renames", "--relative", &old, new, "--"])
            .await
    }

    /// Moves the branch from `old` to `new`, and the index with it for the paths that differ,
    /// except where that would replace what the user has staged.
    pub(super) async fn advance(&mut self, old: Option<&str>, new: &str) -> Result<()> {
        let mut changed = self.changed_between(old, new).await?;
        let staged = self
            .paths(&["diff", "--cached", "--name-only", "-z", "--no-renames", "--relative"])
            .await?;
        changed.retain(|path| !staged.contains(path));
        self.run(&["update-ref", "-m", "checkjail", "HEAD", new, old.unwrap_or_default()], b"")
            .await?;
        self.unstage(changed.iter()).await
    }

    /// Brings the index into line with `HEAD` for these paths.
    pub(crate) async fn unstage(&mut self, paths: impl Iterator<Item = &RelPath>) -> Result<()> {
        let paths = list(paths);
        if !paths.is_empty() {
            self.run(
                &["reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", "HEAD"],
                &paths,
            )
            .await?;
        }
        Ok(())
    }
}
