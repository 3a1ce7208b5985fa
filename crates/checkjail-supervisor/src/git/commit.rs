//! Making commits, without disturbing what the user has staged.

use std::collections::HashSet;

use checkjail_model::{RelPath, text};
use checkjail_tree::{SealedTree, Snapshot};

use super::client::{Git, list};
use super::follow::note_makers_commits;
use crate::error::{Error, Result};
use crate::refusal::Refusal;
use crate::services::Services;

/// `run --commit`: commits these paths and no others, under the task's first line and `remark`.
/// Those that were in `start` and untracked stay so.
pub(crate) async fn commit_changes<'p>(
    services: &Services<'_>,
    start: &Snapshot,
    tree: &SealedTree,
    paths: impl Iterator<Item = &'p RelPath>,
    (task, remark): (Option<&str>, &str),
) -> Result<()> {
    let ignored = tree.seal.git.ignored();
    let is_file =
        |path: &&RelPath| tree.snapshot.get(path).is_none_or(|entry| !entry.node.is_folder());
    let mut paths: Vec<&RelPath> = paths.filter(is_file).filter(|it| !ignored.file(it)).collect();
    let mut git = Git::open(services, &[]).await?;
    let tracked: HashSet<RelPath> = git.paths(&["ls-files", "-z"]).await?.into_iter().collect();
    let is_untracked = |path: &mut &RelPath| start.get(path).is_some() && !tracked.contains(path);
    let untracked: Vec<&RelPath> = paths.extract_if(.., is_untracked).collect();
    if !untracked.is_empty() {
        let names: String = text::some_of(untracked, 10);
        services
            .recorder
            .notice(format!("changed, but not committed, since you left it untracked: {names}"))?;
    }
    if paths.is_empty() {
        return Ok(());
    }
    if let Some(remark) = git.signing_remark().await? {
        services.recorder.notice(format!("the commits of --commit are {remark}"))?;
    }
    let task: String = services.policy.mask.text(task.unwrap_or("Make the gates pass"));
    let subject: &str = task.trim().lines().next().unwrap_or_default();
    let message =
        format!("{subject:.60} ({remark})\n\nCheckjail-Run: {}\n", services.recorder.run());
    match commit_paths(services, paths.into_iter(), &message).await {
        Err(error @ Error::Git { .. }) => {
            Ok(services.recorder.notice(format!("the work can't be committed: {error}"))?)
        }
        other => other,
    }
}

pub(crate) async fn commit_paths(
    services: &Services<'_>,
    paths: impl Iterator<Item = &RelPath>,
    message: &str,
) -> Result<()> {
    let folder = services.sandbox.temp_folder()?;
    let mut git = Git::with_own_index(services, &folder).await?;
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
    let commit = String::from_utf8_lossy(
        &git.run(&arguments, &services.policy.mask.bytes(message.as_bytes())).await?,
    )
    .trim()
    .to_owned();
    note_makers_commits(services, &commit)?;
    Git::writing(services, &[]).await?.advance(parent.as_deref(), &commit).await
}

/// The commit that is checked out, and the paths that differ from it.
pub(crate) async fn head_and_dirt(services: &Services<'_>) -> Result<(String, Vec<RelPath>)> {
    let mut git = Git::open(services, &[]).await?;
    let head: String = git.commit().await?.ok_or(Refusal::NoCommit)?;
    let mut dirt = git.changed_since(&head).await?;
    dirt.extend(git.paths(&["diff", "--cached", "--name-only", "-z", "--relative"]).await?);
    dirt.sort();
    dirt.dedup();
    Ok((head, dirt))
}

/// `git revert`, unless the branch has left that commit, as it has once that is done.
pub(crate) async fn revert(services: &Services<'_>, commit: &str) -> Result<()> {
    let mut git = Git::writing(services, &[&services.policy.workspace]).await?;
    if git.commit().await?.as_deref() == Some(commit) {
        let [name, email] = git.identity().await?;
        let (name, email) = (format!("user.name={name}"), format!("user.email={email}"));
        git.run(&["-c", &name, "-c", &email, "revert", "--no-edit", "--no-gpg-sign", commit], b"")
            .await?;
    }
    Ok(())
}
