//! `git = "commit"`: the maker commits in a git folder of its own, which borrows the real one's
//! objects. Only commits come back from it; its hooks and configuration are thrown away.

use std::path::{Path, PathBuf};

use checkjail_model::{Class, RelPath, Tier, View, text};
use checkjail_policy::{GitMode, Repository};
use checkjail_tree::files;

use super::Git;
use crate::Result;
use crate::jail::{Draft, JAIL_FOLDER};
use crate::sealing::Standing;
use crate::session::Session;

pub(crate) struct PrivateGit {
    folder: PathBuf,
    repository: Repository,
    /// The commit that it started from.
    base: Option<String>,
    /// The refs that it started with.
    refs: Vec<u8>,
}

/// Where a jail finds the real objects. In tier full the private folder covers their own path.
fn borrowed_objects(repository: &Repository, tier: Tier) -> PathBuf {
    match tier {
        Tier::Full => Path::new(JAIL_FOLDER).join("objects"),
        Tier::Landlock => repository.common.join("objects"),
    }
}

impl PrivateGit {
    pub(crate) fn grant(&self, draft: &mut Draft<'_>) {
        let origin = "`git = \"commit\"`";
        if draft.site.tier == Tier::Full {
            draft.grant(
                borrowed_objects(&self.repository, Tier::Full),
                View::Shown(self.repository.common.join("objects").into()),
                origin,
            );
            draft.grant(&self.repository.git, View::Replaced(self.folder.as_path().into()), origin);
        } else {
            draft.grant(&self.folder, View::Writable, origin);
            draft.env.extend([
                ("GIT_DIR", self.folder.clone()),
                ("GIT_WORK_TREE", self.repository.top.clone()),
            ]);
        }
    }
}

impl PrivateGit {
    /// Moves its objects and refs to `to`, and leaves the maker's hooks and configuration behind.
    fn keep_as(&self, to: &Path) -> std::io::Result<()> {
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
            self.repository.common.join("objects").as_os_str().as_encoded_bytes(),
        )
    }
}

impl Drop for PrivateGit {
    fn drop(&mut self) {
        let _ = files::remove_all(&self.folder);
    }
}

impl<'a> Session<'a> {
    /// A git folder for one turn, if the maker is to have one.
    pub(crate) async fn private_git(&'a self, standing: &Standing) -> Result<Option<PrivateGit>> {
        let Some(repository) =
            self.policy.repository.as_ref().filter(|_| self.policy.git == GitMode::Commit)
        else {
            return Ok(None);
        };
        let folder = self.work.folder()?;
        let mut git = self.git(repository, &[&folder]).await?;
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

        git.room.env.set("GIT_DIR", &folder);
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
            borrowed_objects(repository, self.jails.tier().await?).as_os_str().as_encoded_bytes(),
        )?;
        fs_err::create_dir_all(folder.join("info"))?;
        for name in ["shallow", "info/exclude"] {
            files::if_present(fs_err::copy(repository.common.join(name), folder.join(name)))?;
        }
        let hidden: Vec<RelPath> =
            standing.snapshot.roots(Class::Hidden).map(|entry| entry.path.clone()).collect();
        self.index_without_hidden(repository, &hidden, &folder).await?;
        Ok(Some(PrivateGit { folder, repository: repository.clone(), base, refs }))
    }

    /// Brings the maker's commits into the real repository. What can't be brought in is kept.
    pub(crate) async fn import_commits(
        &'a self,
        standing: &Standing,
        private: Option<&PrivateGit>,
    ) -> Result<()> {
        let Some(private) = private else { return Ok(()) };
        let imported = self.import(standing, private).await;
        match &imported {
            Ok(None) => {}
            Ok(Some(notice)) => self.recorder.notice(notice)?,
            Err(error) => {
                self.recorder.notice(format!("the maker's commits can't be imported: {error}"))?
            }
        }
        if imported.is_err() || self.has_other_work(private).await.unwrap_or(true) {
            let kept = self
                .state
                .kept()
                .join(format!("git-{}", self.recorder.head().map_or(0, |(_, head)| head.seq)));
            private.keep_as(&kept)?;
            self.recorder.notice(format!(
                "the maker's stashes and other branches are kept; `git fetch {} 'refs/*:refs/checkjail/*'` brings them in",
                kept.display()
            ))?;
        }
        Ok(())
    }

    /// Whether the maker left a stash, or a ref beside its `HEAD`. A stash holds the user's edits too.
    async fn has_other_work(&'a self, private: &PrivateGit) -> Result<bool> {
        let mut theirs = self.git_with(&private.repository, |draft| private.grant(draft)).await?;
        let head = theirs.commit().await?.unwrap_or_default();
        let before = String::from_utf8_lossy(&private.refs);
        Ok(theirs
            .line(&["for-each-ref", "--format=%(objectname)"])
            .await?
            .lines()
            .any(|id| id != head && !before.contains(id)))
    }

    async fn import(&'a self, standing: &Standing, private: &PrivateGit) -> Result<Option<String>> {
        let PrivateGit { repository, base, .. } = private;
        // Two jails: the one that reads the maker's configuration can't write the repository.
        let mut theirs = self.git_with(repository, |draft| private.grant(draft)).await?;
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

        let mut ours = self.git(repository, &[&repository.common, &repository.git]).await?;
        ours.run(&["unpack-objects", "-q", "--strict"], &pack).await?;
        if let Some(objection) = ours.objection(standing, base.as_deref(), &tip).await? {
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

impl Git<'_> {
    /// A commit can hold what the jail kept out of the tree, for a later checkout to bring in.
    async fn objection(
        &mut self,
        standing: &Standing,
        base: Option<&str>,
        tip: &str,
    ) -> Result<Option<String>> {
        if self.commit().await?.as_deref() != base {
            return Ok(Some("start from a commit that the branch has left".into()));
        }
        if let Some(base) = base
            && self.optional(&["merge-base", "--is-ancestor", base, tip]).await?.is_none()
        {
            return Ok(Some("rewrite history".into()));
        }
        let (committed, from) =
            (self.changed_between(base, tip).await?, self.tree_or_empty(base).await?);
        if self
            .paths(&["diff-tree", "-r", "-z", "--name-only", "--no-renames", &from, tip])
            .await?
            .len()
            != committed.len()
        {
            return Ok(Some("change files outside the workspace".into()));
        }
        let is_sealed = |path: &&RelPath| {
            standing.seal.covers(path)
                || standing.classifier.marks(path, || false).class().is_sealed()
        };
        let scratch = self.session.work.folder()?;
        let mut reader = self.session.git_for_index(&scratch).await?;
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
}
