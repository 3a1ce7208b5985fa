//! Making another checkout of the workspace.

use std::io;
use std::path::Path;

use checkjail_model::{OsText, RelPath};
use checkjail_tree::files;

use super::client::{Git, repository};
use crate::error::Result;
use crate::refusal::Refusal;
use crate::services::Services;

/// Makes `trial`, which lies in `folder`, a checkout of the merge base with `reference`. Returns
/// that commit, and the paths in which the workspace differs from it.
pub(crate) async fn check_out_merge_base(
    services: &Services<'_>,
    reference: &str,
    folder: &Path,
    trial: &Path,
) -> Result<(String, Vec<RelPath>)> {
    let repository = repository(services)?;
    let mut git = Git::open(services, &[folder]).await?;
    let merge_base = git.line(&["merge-base", "--end-of-options", reference, "HEAD"]).await;
    let merge_base =
        merge_base.map_err(|error| Refusal::NoMergeBase(reference.into(), error.to_string()))?;
    let changed = git.changed_since(&merge_base).await?;
    let tree = git.line(&["rev-parse", &format!("{merge_base}:./")]).await?;
    fs_err::create_dir(trial)?;
    git.jail.env.set("GIT_INDEX_FILE", folder.join("index"));
    git.jail.env.set("GIT_DIR", &repository.git);
    git.jail.env.set("GIT_WORK_TREE", trial);
    git.jail.root = trial.into();
    git.run(&["read-tree", &tree], b"").await?;
    git.run(&["checkout-index", "--all"], b"").await?;
    // Git leaves a submodule's folder empty.
    let listed = git.run(&["ls-files", "-z", "--stage"], b"").await?;
    let entries = listed.split(|byte| *byte == 0).filter(|entry| entry.starts_with(b"160000 "));
    let submodules = entries.filter_map(|entry| {
        RelPath::new(OsText::from_bytes(entry.splitn(2, |byte| *byte == b'\t').nth(1)?))
    });
    carry_over(
        &submodules.filter(|path| !changed.contains(path)).collect::<Vec<RelPath>>(),
        &services.policy.workspace,
        trial,
    )?;
    if repository.top == services.policy.workspace {
        fs_err::write(
            trial.join(".git"),
            [b"gitdir: ", repository.git.as_os_str().as_encoded_bytes()].concat(),
        )?;
    }
    Ok((merge_base, changed))
}

/// Makes each of `paths` in the checkout `to` what it is in `from`.
pub(crate) fn carry_over(paths: &[RelPath], from: &Path, to: &Path) -> io::Result<()> {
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
