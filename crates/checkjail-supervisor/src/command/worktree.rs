//! `checkjail run --worktree`.

use std::io;
use std::path::{Path, PathBuf};

use checkjail_model::{Class, Classifier, Network, OsText, RelPath, text};
use checkjail_policy::{Flags, Policy};
use checkjail_tree::files;

use crate::session::Session;
use crate::{Context, Error, Observer, Result};

/// Makes a worktree and branch beside the repository, and returns the workspace there.
pub async fn new_worktree(
    context: &Context,
    flags: Flags,
    observer: &dyn Observer,
) -> Result<Context> {
    let session = Session::open(
        context,
        Policy::load(&context.workspace, context.host.clone(), flags)?,
        Network::Off,
        observer,
    )?;
    let repository = session.repository()?;
    let name = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S-%3f").to_string();
    let (branch, mut folder) = (format!("checkjail/{name}"), repository.top.clone());
    folder.as_mut_os_string().push(format!("-checkjail-{name}"));

    let mut reader = session.git(repository, &[]).await?;
    let commit = reader
        .commit()
        .await?
        .ok_or_else(|| Error::Refused("--worktree needs a commit to start from".into()))?;
    let mut uncommitted = reader.changed_since(&commit).await?;
    // Ignored files stay behind, but not protected ones: without checkjail.toml nothing would be.
    let snapshot = session.tree.snapshot(&Classifier::new(session.policy.rules.clone())?)?;
    let ignored =
        reader.paths(&["ls-files", "-z", "--others", "--ignored", "--exclude-standard"]).await?;
    let is_protected = |path: &RelPath| {
        snapshot
            .get(path)
            .is_some_and(|entry| matches!(entry.class(), Class::Protected | Class::Hidden))
    };
    uncommitted.extend(ignored.into_iter().filter(is_protected));
    fs_err::create_dir(&folder)?;
    let mut git = session.git(repository, &[&repository.common, &repository.git, &folder]).await?;
    git.run(
        &[
            "worktree".as_ref(),
            "add".as_ref(),
            "--quiet".as_ref(),
            "-b".as_ref(),
            branch.as_ref(),
            folder.as_os_str(),
        ],
        b"",
    )
    .await?;

    // The failing test that a person has just written is seldom committed yet.
    let workspace: PathBuf = folder
        .join(RelPath::below(&repository.top, &context.workspace).unwrap_or_default())
        .components()
        .collect();
    fs_err::create_dir_all(&workspace)?;
    carry_over(&uncommitted, &context.workspace, &workspace)?;
    let carried = if uncommitted.is_empty() {
        String::new()
    } else {
        format!(", with a copy of your uncommitted {}", text::some_of(&uncommitted, 3))
    };
    session.recorder.notice(format!(
        "working in {} on the branch {branch}{carried}",
        OsText::from(&workspace)
    ))?;
    Context::enter(&workspace, context.tier)
}

/// Makes each of `paths` in the checkout `to` what it is in `from`.
pub(super) fn carry_over(paths: &[RelPath], from: &Path, to: &Path) -> io::Result<()> {
    // A folder on one side may be a link on the other, and nothing is to pass through a link.
    let is_reachable = |root: &Path, path: &RelPath| {
        path.folders()
            .all(|folder| root.join(folder).symlink_metadata().map_or(true, |found| found.is_dir()))
    };
    for path in paths.iter().filter(|path| is_reachable(to, path)) {
        files::remove_all(&to.join(path))?;
    }
    for path in paths
        .iter()
        .filter(|path| is_reachable(from, path) && from.join(path).symlink_metadata().is_ok())
    {
        if is_reachable(to, path) && to.join(path).symlink_metadata().is_err() {
            fs_err::create_dir_all(to.join(path.folder().unwrap_or_default()))?;
            files::copy_all(&from.join(path), &to.join(path))?;
        }
    }
    Ok(())
}
