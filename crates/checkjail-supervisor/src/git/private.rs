//! `git = "commit"`: the maker commits in a git folder of its own, which borrows the real one's
//! objects. Only commits come back from it; its hooks and configuration are thrown away.

use std::path::{Path, PathBuf};

use checkjail_model::{Class, RelPath};
use checkjail_policy::GitMode;
use checkjail_sandbox::GitView;
use checkjail_tree::{SealedTree, files};

use super::client::{Git, list, repository};
use super::follow::note_makers_commits;
use super::import::Commits;
use crate::drafts::Store;
use crate::error::Result;
use crate::services::Services;

/// The settings that decide what a commit of a file holds.
const CONTENT_SETTINGS: &str = r"^(filter\..*|core\.(autocrlf|eol|filemode|symlinks))$";

pub(crate) struct PrivateGit<'a> {
    services: &'a Services<'a>,
    folder: PathBuf,
    /// The user's branch, as a full name.
    branch: Option<String>,
    /// What that was at.
    base: Option<String>,
    /// The commit that the maker starts from.
    start: Option<String>,
    /// The refs that it starts with.
    refs: String,
}

/// The maker's private git folder. It is in the state folder, so that it outlasts a kill.
fn folder(services: &Services<'_>) -> PathBuf {
    services.state.join("git")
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
        rescue(services)?;
        let new = sandbox.temp_folder()?;
        let mut git = Git::open(services, &[&new]).await?;
        let base: Option<String> = git.commit().await?;
        let branch: Option<String> = git.optional(&["symbolic-ref", "--quiet", "HEAD"]).await?;
        let refs: String = git.line(&["for-each-ref", "--format=%(objectname) %(refname)"]).await?;
        let format =
            format!("--object-format={}", git.line(&["rev-parse", "--show-object-format"]).await?);
        let [name, email] = git.identity().await?;
        let copied =
            git.optional(&["config", "--local", "-z", "--get-regexp", CONTENT_SETTINGS]).await?;
        let copied =
            copied.iter().flat_map(|all| all.split('\0')).filter_map(|it| it.split_once('\n'));
        let own = [
            ("core.bare", "false"),
            ("user.name", &name),
            ("user.email", &email),
            ("commit.gpgsign", "false"),
            ("tag.gpgsign", "false"),
        ];

        git.jail.env.set("GIT_DIR", &*new);
        git.run(
            &["-c", "init.defaultRefFormat=files", "init", "--quiet", "--template=", &format],
            b"",
        )
        .await?;
        for (key, value) in copied.chain(own) {
            git.run(&["config", key, value], b"").await?;
        }
        let head = branch.as_ref().map(|branch| format!("ref: {branch}")).or(base.clone());
        fs_err::write(new.join("HEAD"), head.unwrap_or_default() + "\n")?;
        fs_err::write(
            new.join("packed-refs"),
            refs.lines().flat_map(|it| [it, "\n"]).collect::<String>(),
        )?;
        ["info", "modules"].iter().try_for_each(|name| fs_err::create_dir_all(new.join(name)))?;
        for name in ["shallow", "info/exclude", "info/attributes"] {
            files::if_present(fs_err::copy(repository.common.join(name), new.join(name)))?;
        }
        index_without_hidden(services, tree, &new).await?;
        let alternates: PathBuf = new.join("objects/info/alternates");
        let waiting = Commits::waiting(services)?.filter(|it| it.base == base).map(|it| it.tip);
        if let Some(tip) = &waiting {
            fs_err::write(
                &alternates,
                repository.common.join("objects").as_os_str().as_encoded_bytes(),
            )?;
            git.run(&["reset", "--quiet", tip], b"").await?;
        }
        fs_err::write(alternates, sandbox.borrowed_objects().as_os_str().as_encoded_bytes())?;
        fs_err::rename(&*new, folder(services))?;
        let start: Option<String> = waiting.or(base.clone());
        Ok(Some(Self { services, folder: folder(services), branch, base, start, refs }))
    }

    /// How the maker's jail is to have the repository.
    pub(crate) fn view(&self) -> GitView<'_> {
        GitView::Private(&self.folder)
    }

    /// Brings the maker's commits into the real repository. What can't be brought in is kept.
    pub(crate) async fn import(self, tree: &SealedTree) -> Result<()> {
        let imported = self.import_commits(tree).await;
        let is_all: bool = imported.or_else(|error| {
            let notice = format!("the maker's commits can't be imported: {error}");
            self.services.recorder.notice(notice).map(|()| false)
        })?;
        if is_all { Ok(files::remove_all(&self.folder)?) } else { rescue(self.services) }
    }

    /// Returns whether the maker's folder holds nothing more, such as a stash or another branch.
    async fn import_commits(&self, tree: &SealedTree) -> Result<bool> {
        let Self { services, folder, base, start, .. } = self;
        // Two jails: the one that reads the maker's configuration can't write the repository.
        let mut theirs = Git::open(services, &[folder]).await?;
        theirs.jail.env.set("GIT_DIR", folder);
        let objects: PathBuf = repository(services)?.common.join("objects");
        theirs.jail.env.set("GIT_ALTERNATE_OBJECT_DIRECTORIES", format!("{objects:?}"));
        let is_id = |tip: &String| tip.bytes().all(|byte| byte.is_ascii_hexdigit());
        let tip: Option<String> = theirs.commit().await?.filter(is_id);
        let ids: String = theirs.line(&["for-each-ref", "--format=%(objectname)"]).await?;
        let is_known =
            |id: &str| [&tip, start].contains(&&Some(id.into())) || self.refs.contains(id);
        let is_all: bool = ids.lines().all(is_known);
        // It may only have looked at another of the user's branches.
        let Some(tip) =
            tip.clone().filter(|tip| Some(tip) != start.as_ref() && !self.refs.contains(tip))
        else {
            return Ok(is_all);
        };
        let commits = Commits::new(base.clone(), tip);
        let ask = ["pack-objects", "--quiet", "--revs", "--stdout"];
        let known: String = base.iter().map(|base| format!("^{base}\n")).collect();
        let pack: Vec<u8> =
            theirs.run(&ask, format!("{}\n{known}", commits.tip).as_bytes()).await?;

        let mut ours = Git::writing(services, &[]).await?;
        ours.run(&["unpack-objects", "-q", "--strict"], &pack).await?;
        let new: String =
            ours.line(&["rev-list", &commits.tip, "--not", "--branches", "--remotes"]).await?;
        note_makers_commits(services, &new)?;
        if let Some(why) = commits.leak(services, &mut ours, tree).await? {
            services
                .recorder
                .notice(format!("the maker's commits {why}, so they aren't imported"))?;
            return Ok(false);
        }
        let own: Option<String> = theirs.optional(&["symbolic-ref", "--quiet", "HEAD"]).await?;
        let users: Option<String> = ours.optional(&["symbolic-ref", "--quiet", "HEAD"]).await?;
        let notice: String = if own == self.branch && users == self.branch {
            commits.land(services, &mut ours, tree, &Store::read(&services.state)?.files()).await?
        } else {
            keep_apart(&mut ours, own, &commits.tip).await?
        };
        Ok(services.recorder.notice(notice).map(|()| is_all)?)
    }
}

/// For commits that aren't for the user's branch. They get the maker's branch, if that is new.
async fn keep_apart(git: &mut Git<'_>, branch: Option<String>, tip: &str) -> Result<String> {
    if let Some(name) = branch.as_ref().and_then(|branch| branch.strip_prefix("refs/heads/"))
        && git.optional(&["branch", "--no-track", "--", name, tip]).await?.is_some()
    {
        return Ok(format!("the maker's commits are on a branch of its own, `{name}`"));
    }
    let aside = format!("refs/checkjail/{tip:.12}");
    git.run(&["update-ref", &aside, tip], b"").await?;
    Ok(format!("the maker's commits are not for this branch, so they are kept as {aside}"))
}

/// Keeps the objects and refs of a maker's git folder, if one is left, without its hooks and
/// configuration. A stash there may hold the user's own edits.
pub(crate) fn rescue(services: &Services<'_>) -> Result<()> {
    let (from, Services { state, recorder, .. }) = (folder(services), services);
    let names = from.join("objects").read_dir().into_iter().flatten().flatten();
    let has_objects = |it: &std::fs::DirEntry| {
        it.file_name() != "info"
            && it.path().read_dir().is_ok_and(|mut inner| inner.next().is_some())
    };
    if names.into_iter().any(|it| has_objects(&it)) {
        let to: PathBuf =
            state.kept().join(format!("git-{}", jiff::Timestamp::now().subsec_microsecond()));
        files::make_private_folder(&to)?;
        for name in ["HEAD", "objects", "refs", "logs", "packed-refs"] {
            if from.join(name).symlink_metadata().is_ok_and(|found| !found.is_symlink()) {
                files::move_all(&from.join(name), &to.join(name))?;
            }
        }
        files::remove_all(&to.join("objects/info"))?;
        fs_err::create_dir_all(to.join("objects/info"))?;
        let objects: PathBuf = repository(services)?.common.join("objects");
        fs_err::write(to.join("objects/info/alternates"), objects.as_os_str().as_encoded_bytes())?;
        recorder.notice(format!(
            "the maker's stashes and other commits are kept; `git fetch {} 'refs/*:refs/checkjail/*'` brings them in",
            to.display()
        ))?;
    }
    Ok(files::remove_all(&from)?)
}
