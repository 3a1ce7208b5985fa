//! `git = "commit"`: the maker commits in a git folder of its own, which borrows the real one's
//! objects. Only commits come back from it; its hooks and configuration are thrown away.

use std::io;
use std::path::{Path, PathBuf};

use checkjail_model::{Class, RelPath, text};
use checkjail_policy::GitMode;
use checkjail_sandbox::{GitView, TempFolder};
use checkjail_tree::{SealedTree, files};

use super::client::{Git, list, repository};
use crate::error::Result;
use crate::services::Services;

pub(crate) struct PrivateGit<'a> {
    services: &'a Services<'a>,
    folder: TempFolder,
    /// The commit that it started from.
    base: Option<String>,
    /// The refs that it started with.
    refs: Vec<u8>,
}

/// Makes a copy of the index in `folder`, in which hidden files are marked as not checked out, so
/// that the maker's git doesn't take them for deleted. `None` if none of them is tracked.
pub(crate) async fn index_without_hidden(
    services: &Services<'_>,
    tree: &SealedTree,
    folder: &Path,
) -> Result<Option<PathBuf>> {
    let copy: PathBuf = folder.join("index");
    if std::fs::copy(repository(services)?.git.join("index"), &copy).is_err() {
        return Ok(None);
    }
    let mut git = Git::open(services, &[folder]).await?;
    git.jail.env.set("GIT_INDEX_FILE", &copy);
    let tracked: Vec<RelPath> = git.paths(&["ls-files", "-z"]).await?;
    let hidden: Vec<&RelPath> =
        tree.snapshot.roots(Class::Hidden).map(|entry| &entry.path).collect();
    let list = list(tracked.iter().filter(|path| hidden.iter().any(|root| root.covers(path))));
    git.run(&["update-index", "--no-split-index", "--skip-worktree", "-z", "--stdin"], &list)
        .await?;
    Ok((!list.is_empty()).then_some(copy))
}

impl<'a> PrivateGit<'a> {
    /// A git folder for one turn, if the maker is to have one.
    pub(crate) async fn make(
        services: &'a Services<'a>,
        tree: &SealedTree,
    ) -> Result<Option<Self>> {
        let Services { policy, sandbox, .. } = services;
        let Some(repository) = policy.repository.as_ref().filter(|_| policy.git == GitMode::Commit)
        else {
            return Ok(None);
        };
        let folder: TempFolder = sandbox.temp_folder()?;
        let mut git = Git::open(services, &[&folder]).await?;
        let base = git.commit().await?;
        let head = git
            .optional(&["symbolic-ref", "--quiet", "HEAD"])
            .await?
            .map(|branch| format!("ref: {branch}"))
            .or(base.clone());
        let refs = git.run(&["for-each-ref", "--format=%(objectname) %(refname)"], b"").await?;
        let format =
            format!("--object-format={}", git.line(&["rev-parse", "--show-object-format"]).await?);
        let mut settings: Vec<(&str, String)> = vec![("core.bare", "false".into())];
        settings.extend(["user.name", "user.email"].into_iter().zip(git.identity().await?));

        git.jail.env.set("GIT_DIR", &*folder);
        git.run(
            &["-c", "init.defaultRefFormat=files", "init", "--quiet", "--template=", &format],
            b"",
        )
        .await?;
        for (key, value) in settings {
            git.run(&["config", key, &value], b"").await?;
        }
        fs_err::write(folder.join("HEAD"), head.unwrap_or_default() + "\n")?;
        fs_err::write(folder.join("packed-refs"), &refs)?;
        fs_err::write(
            folder.join("objects/info/alternates"),
            sandbox.borrowed_objects(repository).await?.as_os_str().as_encoded_bytes(),
        )?;
        fs_err::create_dir_all(folder.join("info"))?;
        for name in ["shallow", "info/exclude"] {
            files::if_present(fs_err::copy(repository.common.join(name), folder.join(name)))?;
        }
        index_without_hidden(services, tree, &folder).await?;
        Ok(Some(Self { services, folder, base, refs }))
    }

    /// How the maker's jail is to have the repository.
    pub(crate) fn view(&self) -> GitView<'_> {
        GitView::Private(&self.folder)
    }

    /// Brings the maker's commits into the real repository. What can't be brought in is kept.
    pub(crate) async fn import(self, tree: &SealedTree) -> Result<()> {
        let Services { state, recorder, .. } = self.services;
        let imported = self.import_commits(tree).await;
        match &imported {
            Ok(None) => {}
            Ok(Some(notice)) => recorder.notice(notice)?,
            Err(error) => {
                recorder.notice(format!("the maker's commits can't be imported: {error}"))?
            }
        }
        if imported.is_err() || self.has_other_work().await.unwrap_or(true) {
            let kept: PathBuf = state.kept().join(format!("git-{}", recorder.head().seq));
            self.keep_as(&kept, &repository(self.services)?.common)?;
            recorder.notice(format!(
                "the maker's stashes and other branches are kept; `git fetch {} 'refs/*:refs/checkjail/*'` brings them in",
                kept.display()
            ))?;
        }
        Ok(())
    }

    /// Moves its objects and refs to `to`, and leaves the maker's hooks and configuration behind.
    fn keep_as(&self, to: &Path, common: &Path) -> io::Result<()> {
        files::make_private_folder(to)?;
        for name in ["HEAD", "objects", "refs", "logs", "packed-refs"] {
            if self.folder.join(name).symlink_metadata().is_ok_and(|found| !found.is_symlink()) {
                files::move_all(&self.folder.join(name), &to.join(name))?;
            }
        }
        files::remove_all(&to.join("objects/info"))?;
        fs_err::create_dir_all(to.join("objects/info"))?;
        fs_err::write(
            to.join("objects/info/alternates"),
            common.join("objects").as_os_str().as_encoded_bytes(),
        )
    }

    /// Whether the maker left a stash, or a ref beside its `HEAD`. A stash holds the user's edits too.
    async fn has_other_work(&self) -> Result<bool> {
        let mut theirs = Git::with_view(self.services, &[], self.view()).await?;
        let head: String = theirs.commit().await?.unwrap_or_default();
        let before = String::from_utf8_lossy(&self.refs);
        let ids: String = theirs.line(&["for-each-ref", "--format=%(objectname)"]).await?;
        Ok(ids.lines().any(|id| id != head && !before.contains(id)))
    }

    async fn import_commits(&self, tree: &SealedTree) -> Result<Option<String>> {
        let Self { services, base, .. } = self;
        // Two jails: the one that reads the maker's configuration can't write the repository.
        let mut theirs = Git::with_view(services, &[], self.view()).await?;
        let is_id = |tip: &String| tip.bytes().all(|byte| byte.is_ascii_hexdigit());
        let Some(tip) =
            theirs.commit().await?.filter(|tip| is_id(tip) && base.as_ref() != Some(tip))
        else {
            return Ok(None);
        };
        let range = format!(
            "{tip}\n{}",
            base.as_ref().map(|base| format!("^{base}\n")).unwrap_or_default()
        );
        let pack = theirs
            .run(&["pack-objects", "--quiet", "--revs", "--stdout"], range.as_bytes())
            .await?;

        let mut ours = Git::writing(services, &[]).await?;
        ours.run(&["unpack-objects", "-q", "--strict"], &pack).await?;
        if let Some(objection) = objection(services, &mut ours, tree, base.as_deref(), &tip).await?
        {
            let aside = format!("refs/checkjail/{tip:.12}");
            ours.run(&["update-ref", &aside, &tip], b"").await?;
            return Ok(Some(format!(
                "the maker's commits {objection}, so they are kept as {aside} and not on the branch"
            )));
        }
        ours.advance(base.as_deref(), &tip).await?;
        Ok(Some(format!("imported the maker's commits, up to {tip:.12}")))
    }
}

/// A commit can hold what the jail kept out of the tree, for a later checkout to bring in.
async fn objection(
    services: &Services<'_>,
    git: &mut Git<'_>,
    tree: &SealedTree,
    base: Option<&str>,
    tip: &str,
) -> Result<Option<String>> {
    if git.commit().await?.as_deref() != base {
        return Ok(Some("start from a commit that the branch has left".into()));
    }
    if let Some(base) = base
        && git.optional(&["merge-base", "--is-ancestor", base, tip]).await?.is_none()
    {
        return Ok(Some("rewrite history".into()));
    }
    let (committed, from) = (git.changed_between(base, tip).await?, git.tree_or_empty(base).await?);
    if git.paths(&["diff-tree", "-r", "-z", "--name-only", "--no-renames", &from, tip]).await?.len()
        != committed.len()
    {
        return Ok(Some("change files outside the workspace".into()));
    }
    let is_sealed = |path: &&RelPath| {
        tree.seal.covers(path) || tree.classifier.marks(path, || false).class().is_sealed()
    };
    let scratch = services.sandbox.temp_folder()?;
    let mut reader = Git::with_own_index(services, &scratch).await?;
    reader.run(&["read-tree", tip], b"").await?;
    let unlike_tree = reader.changed_since(tip).await?;
    let forged: Vec<&RelPath> = committed
        .iter()
        .filter(is_sealed)
        .filter(|path| unlike_tree.binary_search(path).is_ok())
        .collect();
    Ok((!forged.is_empty())
        .then(|| format!("hold another {} than the workspace does", text::some_of(forged, 3))))
}
