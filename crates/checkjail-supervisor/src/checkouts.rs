//! The other checkouts of the workspace's repository, which have runs of their own.

use std::path::PathBuf;

use checkjail_model::OsText;
use checkjail_policy::Repository;
use checkjail_tree::files::read_untrusted;

/// The folders at which the repository's other work trees have the same part of it as `workspace`.
pub(crate) fn others(workspace: &std::path::Path) -> Vec<PathBuf> {
    let Some(Repository { top, common, .. }) = Repository::around(workspace) else {
        return Vec::new();
    };
    // Each of these holds the path of its work tree's `.git` file.
    let linked = common.join("worktrees").read_dir().into_iter().flatten().flatten();
    let linked = linked.filter_map(|entry| {
        let named: Vec<u8> = read_untrusted(&entry.path().join("gitdir"), 8192).ok()?;
        Some(entry.path().join(OsText::from_bytes(named.trim_ascii())))
    });
    let inside = workspace.strip_prefix(&top).unwrap_or(workspace);
    let gits = linked.chain(common.ends_with(".git").then_some(common.clone()));
    let found = gits.filter_map(|git| git.parent()?.join(inside).canonicalize().ok());
    found.filter(|other| other != workspace).collect()
}
