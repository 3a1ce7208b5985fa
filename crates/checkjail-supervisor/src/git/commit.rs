//! Making and taking on commits, without disturbing what the user has staged.

use std::path::Path;

use checkjail_model::{Change, RelPath};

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

    /// `run --commit`: commits these changes and no others, with `remark` after the task.
    pub(crate) async fn commit_changes(
        &'a self,
        standing: &Standing,
        changes: &[Change],
        remark: &str,
    ) -> Result<()> {
        let ignored = standing.seal.git.ignored();
        let is_file = |path: &&RelPath| {
            standing.snapshot.get(path).is_none_or(|entry| !entry.node.is_folder())
        };
        let paths: Vec<&RelPath> = changes
            .iter()
            .map(|change| &change.path)
            .filter(is_file)
            .filter(|path| !ignored.file(path))
            .collect();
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
        let message = self.mask.text(&format!("{task:.60} ({remark})\n\nCheckjail-Run: {run}\n"));
        match self.commit_paths(paths.into_iter(), &message).await {
            Err(Error::Refused(why)) => {
                Ok(self.recorder.notice(format!("the work can't be committed: {why}"))?)
            }
            other => other,
        }
    }

    /// The commit that is checked out, and the paths that differ from it.
    pub(crate) async fn head_and_dirt(&'a self) -> Result<(String, Vec<RelPath>)> {
        let mut git = self.git(self.repository()?, &[]).await?;
        let head = git
            .commit()
            .await?
            .ok_or_else(|| Error::Refused("the repository has no commit yet".into()))?;
        let mut dirt = git.changed_since(&head).await?;
        dirt.extend(git.paths(&["diff", "--cached", "--name-only", "-z", "--relative"]).await?);
        dirt.sort();
        dirt.dedup();
        Ok((head, dirt))
    }

    pub(crate) async fn message_of(&'a self, commit: &str) -> Result<String> {
        self.git(self.repository()?, &[]).await?.line(&["cat-file", "commit", commit]).await
    }

    /// Brings the index into line with `HEAD` for these paths.
    pub(crate) async fn unstage(&'a self, paths: impl Iterator<Item = &RelPath>) -> Result<()> {
        let repository = self.repository()?;
        self.git(repository, &[&repository.common, &repository.git]).await?.unstage(paths).await
    }

    /// `git revert`, unless the branch has left that commit, as it has once that is done.
    pub(crate) async fn revert(&'a self, commit: &str) -> Result<()> {
        let repository = self.repository()?;
        let mut git = self
            .git(repository, &[&self.policy.workspace, &repository.common, &repository.git])
            .await?;
        if git.commit().await?.as_deref() == Some(commit) {
            let [name, email] = git.identity().await?;
            let (name, email) = (format!("user.name={name}"), format!("user.email={email}"));
            git.run(
                &["-c", &name, "-c", &email, "revert", "--no-edit", "--no-gpg-sign", commit],
                b"",
            )
            .await?;
        }
        Ok(())
    }

    pub(crate) async fn commit_paths(
        &'a self,
        paths: impl Iterator<Item = &RelPath>,
        message: &str,
    ) -> Result<()> {
        let mut git = self.git_for_index(&self.work.folder()?).await?;
        let parent = git.commit().await?;
        let before = git.tree_or_empty(parent.as_deref()).await?;
        git.run(&["read-tree", &before], b"").await?;
        git.run(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], &list(paths))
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

    async fn unstage(&mut self, paths: impl Iterator<Item = &RelPath>) -> Result<()> {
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
