//! Finding the git repository around a workspace, without running git.

use std::path::{Path, PathBuf};

use checkjail_model::OsText;
use checkjail_tree::files::read_untrusted;

/// Where a repository keeps things. Links are resolved.
#[derive(Clone, Debug)]
pub struct Repository {
    /// The top of the work tree, which is the workspace or above it.
    pub top: PathBuf,
    /// The git folder of this work tree.
    pub git: PathBuf,
    /// The folder that all its work trees share. Without others, the same.
    pub common: PathBuf,
}

impl Repository {
    /// The one that `workspace` is in, if any.
    pub fn around(workspace: &Path) -> Option<Self> {
        let top = workspace.ancestors().find(|folder| folder.join(".git").exists())?;
        let pointer = |file: PathBuf, prefix: &[u8]| -> Option<PathBuf> {
            let text = read_untrusted(&file, 8192).ok()?;
            Some(file.parent()?.join(OsText::from_bytes(text.strip_prefix(prefix)?.trim_ascii())))
        };
        let git = pointer(top.join(".git"), b"gitdir:")
            .unwrap_or(top.join(".git"))
            .canonicalize()
            .ok()?;
        let common =
            pointer(git.join("commondir"), b"").unwrap_or(git.clone()).canonicalize().ok()?;
        git.join("HEAD").exists().then(|| Self { top: top.into(), git, common })
    }
}
