//! Where a manifest's `repo` keeps its history, found without running git.

use std::path::{Path, PathBuf};

use checkjail_model::OsText;
use checkjail_tree::files::read_untrusted;

/// Links are resolved.
pub(super) struct Repository {
    /// Its git folder.
    pub(super) git: PathBuf,
    /// That, the folder that its work trees share, and the folders of objects that it borrows.
    pub(super) stores: Vec<PathBuf>,
}

impl Repository {
    /// `repo` is the top of a work tree, or a git folder itself.
    pub(super) fn at(repo: &Path) -> Option<Self> {
        let git = match pointers(&repo.join(".git"), b"gitdir:", repo).pop() {
            Some(elsewhere) => elsewhere,
            None => repo.join(".git").canonicalize().unwrap_or(repo.into()),
        };
        let common = pointers(&git.join("commondir"), b"", &git).pop().unwrap_or(git.clone());
        let mut stores = vec![git.clone(), common.clone()];
        let mut pending = vec![common.join("objects")];
        while let Some(objects) = pending.pop() {
            let mut borrowed = pointers(&objects.join("info/alternates"), b"", &objects);
            borrowed.retain(|folder| !stores.contains(folder));
            stores.extend_from_slice(&borrowed);
            pending.extend(borrowed);
        }
        stores.dedup();
        git.join("HEAD").is_file().then_some(Self { git, stores })
    }

    /// The folders that may hold the project's later code: the stores, and the work trees of each.
    pub(super) fn folders(&self) -> Vec<PathBuf> {
        let mut folders: Vec<PathBuf> = self.stores.clone();
        for store in &self.stores {
            let git = if store.ends_with("objects") { store.parent() } else { Some(&**store) };
            let Some(git) = git else { continue };
            let linked = git.join("worktrees").read_dir().into_iter().flatten().flatten();
            let linked = linked.flat_map(|it| pointers(&it.path().join("gitdir"), b"", &it.path()));
            let marks = linked.chain([git.into()]).filter(|mark| mark.ends_with(".git"));
            folders.extend(marks.filter_map(|mark| mark.parent().map(PathBuf::from)));
        }
        folders
    }
}

/// The paths that exist, of those in a file that has one on each line after `prefix`.
fn pointers(file: &Path, prefix: &[u8], from: &Path) -> Vec<PathBuf> {
    let text: Vec<u8> = read_untrusted(file, 1 << 20).unwrap_or_default();
    let lines = text.split(|byte| *byte == b'\n').filter_map(|line| line.strip_prefix(prefix));
    let paths = lines.map(<[u8]>::trim_ascii).filter(|path| !path.is_empty());
    paths.filter_map(|path| from.join(OsText::from_bytes(path)).canonicalize().ok()).collect()
}
