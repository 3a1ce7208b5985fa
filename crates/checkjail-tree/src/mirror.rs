//! Keeping a private copy of a tree up to date, where no layer can be mounted.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::Permissions;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use checkjail_model::{Class, Classifier, RelPath};
use rayon::prelude::*;
use rustix::fs::{CWD, FileType, Mode};

use crate::content::is_worth_threads;
use crate::files::{self, at};
use crate::snapshot::pairs;
use crate::{Entry, Node, Snapshot, Tree};

/// What a copy has in place of each `.git`, which is never copied whole.
#[derive(Clone, Copy)]
pub enum GitStandIn<'a> {
    /// A link to its namesake below this folder, or to the folder that a `.git` file names.
    Link(&'a Path),
    /// An empty folder for a jail to cover. A `.git` file or link is copied as it is.
    Empty,
}

impl Tree {
    /// Makes this tree equal to the entries of `wanted` that pass `is_wanted`, copying from
    /// `source` only what differs. Scratch comes out empty.
    pub fn mirror(
        &self,
        source: &Tree,
        wanted: &Snapshot,
        classifier: &Classifier,
        git: GitStandIn<'_>,
        is_wanted: impl Fn(&Entry) -> bool,
    ) -> io::Result<()> {
        std::fs::set_permissions(self.path(), Permissions::from_mode(0o700))
            .map_err(at("open", self.path()))?;
        // What the last command left may be past every limit.
        let found = self.snapshot(classifier).or_else(|_| {
            fs_err::read_dir(self.path())?
                .try_for_each(|entry| files::remove_all(&entry?.path()))?;
            self.snapshot(classifier)
        })?;
        let mut modes: Vec<(&RelPath, u32)> = Vec::new();
        let mut missing: Vec<&Entry> = Vec::new();
        for (old, new) in pairs(found.entries(), wanted.entries()) {
            let new = new.filter(|new| is_wanted(new));
            match (old, new) {
                (Some(old), Some(new))
                    if old.counts() && old.node.is_folder() && new.node.is_folder() => {}
                // A second name would carry one file's writes into another.
                (Some(old), Some(new))
                    if old.counts() && old.node == new.node && old.stamp.links == 1 =>
                {
                    continue;
                }
                _ => {
                    // Its folder may be gone by now, or be a link.
                    if let Some(place) = old.and_then(|old| self.place(&old.path).ok()) {
                        files::remove_all(&place.path)?;
                    }
                    match new {
                        Some(new) if new.counts() && new.node.hash().is_some() => missing.push(new),
                        Some(new) => self.make(new, source, git)?,
                        None => {}
                    }
                }
            }
            if let Some(Entry { path, node: node @ Node::Folder { mode }, .. }) =
                new.filter(|new| new.class() != Class::Git)
                && (old.is_none_or(|old| old.node != *node || !old.counts())
                    || mode & 0o700 != 0o700)
            {
                self.set_mode(path, 0o700)?;
                modes.push((path, *mode));
            }
        }
        self.copy_files(source, &missing)?;
        modes.into_iter().rev().try_for_each(|(path, mode)| self.set_mode(path, mode))
    }

    /// Copies regular files whose folders are there.
    fn copy_files(&self, source: &Tree, entries: &[&Entry]) -> io::Result<()> {
        let (from, to) = (source.source(), self.source());
        let copy = |&Entry { path, node, .. }: &&Entry| {
            let mode: u32 = node.mode().unwrap_or_default();
            let copied = files::copy_file(&from.file(path)?, &to.place(path)?.path, mode);
            copied.map(drop).map_err(at("copy", path))
        };
        let bytes = entries.iter().map(|entry| entry.size()).fold(0, u64::saturating_add);
        if is_worth_threads(entries.len(), bytes) {
            entries.par_iter().try_for_each(copy)
        } else {
            entries.iter().try_for_each(copy)
        }
    }

    /// Writes the entries of `wanted` at these paths, and the folders above them, into this empty
    /// tree.
    pub fn fill<'a>(
        &self,
        source: &Tree,
        wanted: &Snapshot,
        paths: impl Iterator<Item = &'a RelPath>,
    ) -> io::Result<()> {
        let paths: BTreeSet<RelPath> =
            paths.flat_map(|path| path.folders().chain([path.clone()])).collect();
        let entries: Vec<&Entry> = paths.iter().filter_map(|path| wanted.get(path)).collect();
        entries.iter().try_for_each(|entry| self.make(entry, source, GitStandIn::Empty))?;
        entries.iter().rev().try_for_each(|entry| match entry.node {
            Node::Folder { mode } => self.set_mode(&entry.path, mode),
            _ => Ok(()),
        })
    }

    fn make(&self, entry: &Entry, source: &Tree, git: GitStandIn<'_>) -> io::Result<()> {
        let place = self.place(&entry.path)?;
        let made = match (&entry.node, entry.class()) {
            (Node::Special { mode }, Class::Git) if FileType::from_raw_mode(*mode).is_file() => {
                match git {
                    GitStandIn::Link(_) => {
                        let named: PathBuf = source.named_git_folder(&entry.path)?;
                        std::os::unix::fs::symlink(named, &place.path)
                    }
                    GitStandIn::Empty => {
                        files::copy_file(&source.file(&entry.path)?, &place.path, *mode).map(drop)
                    }
                }
            }
            (_, Class::Git) if let GitStandIn::Link(home) = git => {
                std::os::unix::fs::symlink(home.join(&entry.path), &place.path)
            }
            (Node::Folder { .. }, _) => std::fs::create_dir(&place.path),
            (_, Class::Scratch) | (Node::Unreadable { .. }, _) => Ok(()),
            (Node::File { mode, .. }, _) => {
                files::copy_file(&source.file(&entry.path)?, &place.path, *mode).map(drop)
            }
            (Node::Link { target }, _) => std::os::unix::fs::symlink(target, &place.path),
            (Node::Special { mode }, _) => match FileType::from_raw_mode(*mode) {
                FileType::CharacterDevice | FileType::BlockDevice => Ok(()),
                kind => Ok(rustix::fs::mknodat(CWD, &place.path, kind, Mode::from(*mode), 0)?),
            },
        };
        made.map_err(at("copy", &entry.path))
    }

    /// Where a `.git` file points. A submodule's is relative, and would lead nowhere from a copy.
    fn named_git_folder(&self, path: &RelPath) -> io::Result<PathBuf> {
        let mut line: Vec<u8> = Vec::new();
        self.file(path)?.take(4096).read_to_end(&mut line)?;
        let named = line.strip_prefix(b"gitdir: ").unwrap_or(&line).trim_ascii_end();
        Ok(self.seen_at().join(path).with_file_name("").join(OsStr::from_bytes(named)))
    }

    fn set_mode(&self, path: &RelPath, mode: u32) -> io::Result<()> {
        std::fs::set_permissions(&self.place(path)?.path, Permissions::from_mode(mode))
            .map_err(at("set the mode of", path))
    }

    /// Makes a regular file look newly modified.
    pub fn touch(&self, path: &RelPath) -> io::Result<()> {
        self.file(path)?.set_modified(SystemTime::now()).map_err(at("touch", path))
    }

    /// Puts a copy of the folder `from` in place of whatever is at `path`.
    pub fn graft(&self, path: &RelPath, from: &Path) -> io::Result<()> {
        let place = self.place(path)?;
        files::remove_all(&place.path)?;
        files::copy_readable(from, &place.path)
    }

    /// Removes the folder at `path` if it is empty.
    pub fn remove_empty_folder(&self, path: &RelPath) -> io::Result<()> {
        std::fs::remove_dir(&self.place(path)?.path)
    }
}
