//! What a jail has changed in a folder that must stay as it is.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use checkjail_model::RelPath;

/// The files that a jail has written over a folder, and the paths that it has deleted there.
///
/// A deletion applies first: a file at or below a deleted path is there all the same. All of it
/// is on disk at every moment, so it can be read while the jail runs, and after a crash. Only the
/// jail may change it while a command runs there.
#[derive(Clone, Debug)]
pub struct Overrides {
    folder: PathBuf,
}

/// What has been deleted at one path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Deleted {
    Nothing,
    /// Something below it.
    Part,
    /// The path itself, or a folder above it.
    All,
}

impl Overrides {
    pub(crate) const FILES: &str = "files";

    /// Makes `folder` ready. Whatever it already holds is kept.
    pub fn create(folder: PathBuf) -> io::Result<Self> {
        let overrides = Self::open(folder);
        fs::create_dir_all(overrides.files())?;
        fs::create_dir_all(overrides.marks())?;
        Ok(overrides)
    }

    /// For a folder that [`Self::create`] has made.
    pub fn open(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// The folder that holds it all.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// A plain folder with each new or replaced path, and the folders that lead to them. A jail
    /// wrote these, links and all, so read them as you would a workspace.
    pub fn files(&self) -> PathBuf {
        self.folder.join(Self::FILES)
    }

    /// The deleted files and folders, sorted. None covers another.
    pub fn deleted(&self) -> io::Result<Vec<RelPath>> {
        let mut deleted: Vec<RelPath> = Vec::new();
        let mut folders: Vec<RelPath> = vec![RelPath::default()];
        while let Some(folder) = folders.pop() {
            for entry in self.marks().join(&folder).read_dir()? {
                let entry = entry?;
                let list = if entry.file_type()?.is_dir() { &mut folders } else { &mut deleted };
                list.push(folder.child(&entry.file_name()));
            }
        }
        deleted.sort();
        Ok(deleted)
    }

    /// Records that `path` is gone, with all that it holds.
    pub fn mark_deleted(&self, path: &RelPath) -> io::Result<()> {
        let folder = path.folder().ok_or(io::ErrorKind::InvalidInput)?;
        let mark = self.marks().join(path);
        match self.deleted_at(path) {
            Deleted::All => return Ok(()),
            Deleted::Part => fs::remove_dir_all(&mark)?,
            Deleted::Nothing => fs::create_dir_all(self.marks().join(folder))?,
        }
        File::create(mark).map(drop)
    }

    /// Takes back the deletion of a folder, but not of the `entries` in it.
    pub(crate) fn restore_empty(&self, folder: &RelPath, entries: &[OsString]) -> io::Result<()> {
        fs::remove_file(self.marks().join(folder))?;
        entries.iter().try_for_each(|name| self.mark_deleted(&folder.child(name)))
    }

    pub(crate) fn deleted_at(&self, path: &Path) -> Deleted {
        match self.marks().join(path).symlink_metadata() {
            Ok(mark) if mark.is_dir() => Deleted::Part,
            Err(error) if error.kind() != io::ErrorKind::NotADirectory => Deleted::Nothing,
            _ => Deleted::All,
        }
    }

    /// The names that have been deleted right in `folder`.
    pub(crate) fn deleted_in(&self, folder: &Path) -> impl Iterator<Item = OsString> + use<> {
        let marks = self.marks().join(folder).read_dir().into_iter().flatten().flatten();
        marks
            .filter(|mark| mark.file_type().is_ok_and(|kind| kind.is_file()))
            .map(|mark| mark.file_name())
    }

    /// Holds an empty file at each deleted path.
    fn marks(&self) -> PathBuf {
        self.folder.join("deleted")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deleted_folder_stands_for_all_that_it_held() {
        let folder = tempfile::tempdir().unwrap();
        let overrides = Overrides::create(folder.path().into()).unwrap();
        let path = |text: &str| RelPath::new(text).unwrap();
        for text in ["tests/unit/a", "tests/b", "tests/unit", "tests/unit/c"] {
            overrides.mark_deleted(&path(text)).unwrap();
        }
        assert!(overrides.mark_deleted(&RelPath::default()).is_err());
        let again = Overrides::open(folder.path().into());
        assert_eq!(again.deleted().unwrap(), [path("tests/b"), path("tests/unit")]);
        assert_eq!(again.files().read_dir().unwrap().count(), 0);
    }
}
