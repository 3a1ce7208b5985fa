//! Making and taking on commits, without disturbing what the user has staged.

use std::path::Path;

use checkjail_model::{Change, Check, RelPath};

use super::{Git, list};
use crate::sealing::Standing;
use crate::session::Session;
use crate::{Error, Result};

impl<'a> Session<'a> {
    /// A git that can write objects and refs, and has an index of its own in `folder`.
    pub(super) async fn git_for_index(&'a self, folder: &Path) -> Result<Git<'a>> {
        let repository = self.repository()?;
        let mut git = self.git(repository, &[&repository.common, &repository.git, folder]).await?;
        git.room.env.set("GIT_INDEX_FILE", folder.join("index"));
        Ok(git)
    }

    pub(crate) fn repository(&self) -> Result<&checkjail_policy::Repository> {
        self.policy
            .repository
            .as_ref()
            .ok_or_else(|| Error::Refused("the workspace is in no git repository".into()))
    }

    /// `run --commit`: commits the paths that lap `n` changed, and no others.
    pub(crate) async fn commit_lap(
        &'a self,
        standing: &Standing,
        changes: &[Change],
        n: u32,
        check: &Check,
    ) -> Result<()> {
        let ignored = standing.seal.git.ignored();
        let is_file = |path: &&RelPath| {
            standing.snapshot.get(path).is_none_or(|entry| !entry.node.is_folder())
        };
        let paths = list(
            changes
                .iter()
                .map(|change| &change.path)
                .filter(is_file)
                .filter(|path| !ignored.file(path)),
        );
        if paths.is_empty() {
            return Ok(());
        }
        let task = self
            .policy
            .task
            .as_deref()
            .and_then(|task| task.trim().lines().next())
            .unwrap_or("Make the gates pass");
        let run = self.recorder.head().map(|(run, _)| run).unwrap_or_default();
        let message = self
            .mask
            .text(&format!("{task:.60} (lap {n}: {})\n\nCheckjail-Run: {run}\n", check.verdict));
        match self.commit_paths(&paths, &message).await {
            Err(Error::Refused(why)) => {
                Ok(self.recorder.notice(format!("lap {n} can't be committed: {why}"))?)
            }
            other => other,
        }
    }

    async fn commit_paths(&'a self, paths: &[u8], message: &str) -> Result<()> {
        let mut git = self.git_for_index(&self.work.folder()?).await?;
        let parent = git.commit().await?;
        let before = git.tree_or_empty(parent.as_deref()).await?;
        git.run(&["read-tree", &before], b"").await?;
        git.run(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], paths)
            .await?;
        let tree = git.line(&["write-tree"]).await?;
        // The maker may have committed all of it itself.
        if tree == before {
            return Ok(());
        }
        let [name, email] = git.identity().await?;
        let (name, email) = (format!("user.name={name}"), format!("user.email={email}"));
        let mut arguments = vec!["-c", &name, "-c", &email, "commit-tree", "--no-gpg-sign", &tree];
        arguments.extend(parent.iter().flat_map(|parent| ["-p", parent]));
        let commit = String::from_utf8_lossy(&git.run(&arguments, message.as_bytes()).await?)
            .trim()
            .to_owned();
        let repository = self.repository()?;
        self.git(repository, &[&repository.common, &repository.git])
            .await?
            .advance(parent.as_deref(), &commit)
            .await
    }
}

impl Git<'_> {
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

    /// Moves the branch from `old` to `new`, and the index with it for the paths that differ.
    pub(super) async fn advance(&mut self, old: Option<&str>, new: &str) -> Result<()> {
        let changed = self.changed_between(old, new).await?;
        self.run(&["update-ref", "-m", "checkjail", "HEAD", new, old.unwrap_or_default()], b"")
            .await?;
        if !changed.is_empty() {
            self.run(
                &["reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", "HEAD"],
                &list(changed.iter()),
            )
            .await?;
        }
        Ok(())
    }
}
