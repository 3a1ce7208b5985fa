//! Changing a workspace. Whatever that replaces is kept.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::SystemTime;

use checkjail_model::{Kept, RelPath};

use crate::edits::Replacement;
use crate::files::{self, at, if_present};
use crate::{Edits, Node, Tree};

/// Moves things out of a workspace, into a folder that is never cleaned up.
pub struct Keeper<'a> {
    tree: &'a Tree,
    folder: PathBuf,
    kept: Vec<Kept>,
}

impl<'a> Keeper<'a> {
    /// The folder is made when there is something to keep.
    pub fn new(tree: &'a Tree, folder: PathBuf) -> Self {
        Self { tree, folder, kept: Vec::new() }
    }

    /// What has been moved, and where to.
    pub fn finish(self) -> Vec<Kept> {
        self.kept
    }

    /// Moves `path` out, if it is there.
    pub fn take(&mut self, path: &RelPath) -> io::Result<()> {
        let from = self.tree.place(path)?;
        let Some(metadata) = if_present(from.path.symlink_metadata())? else { return Ok(()) };
        let to: PathBuf = self.vacancy(path)?;
        if metadata.is_dir() {
            // A folder can't be moved unless it can be written.
            let _ = std::fs::set_permissions(
                &from.path,
                Permissions::from_mode(metadata.permissions().mode() | 0o700),
            );
        }
        with_folder_writable(self.tree, path, || files::move_all(&from.path, &to))
            .map_err(at("move away", path))?;
        self.kept.push(Kept { path: path.clone(), at: to.into() });
        Ok(())
    }

    /// A free place for `path`, reached through nothing that was kept earlier: that may be a link.
    fn vacancy(&self, path: &RelPath) -> io::Result<PathBuf> {
        let is_free = |top: &PathBuf| {
            let is_plain = |folder: RelPath| {
                top.join(folder).symlink_metadata().map_or(true, |found| found.is_dir())
            };
            path.folders().all(is_plain) && top.join(path).symlink_metadata().is_err()
        };
        let mut top: PathBuf = self.folder.clone();
        while !is_free(&top) {
            top.as_mut_os_string().push("+");
        }
        files::make_private_folder(&top.join(path.folder().unwrap_or_default()))?;
        Ok(top.join(path))
    }

    /// Makes the folders above `path`, moving out whatever else stands in their place.
    fn make_way(&mut self, path: &RelPath) -> io::Result<()> {
        let folders: Vec<RelPath> = path.folders().collect();
        folders.iter().rev().try_for_each(|folder| self.make_folder(folder))
    }

    fn make_folder(&mut self, path: &RelPath) -> io::Result<()> {
        let place = self.tree.place(path)?;
        if place.path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            return Ok(());
        }
        self.take(path)?;
        with_folder_writable(self.tree, path, || std::fs::create_dir(&place.path))
            .map_err(at("make", path))
    }

    /// Carries out `edits`.
    pub fn apply(&mut self, edits: &Edits) -> io::Result<()> {
        // What goes is taken first, and from the inside out: it may stand where a folder must be.
        for (path, _) in edits.0.iter().rev().filter(|(_, new)| new.is_none()) {
            if self.tree.place(path).is_ok() {
                self.take(path)?;
            }
        }
        let mut new = edits.0.iter().filter_map(|(path, new)| Some((path, new.as_ref()?)));
        new.try_for_each(|(path, new)| self.put(path, new))
    }

    fn put(
        &mut self,
        path: &RelPath,
        Replacement { node, copy, .. }: &Replacement,
    ) -> io::Result<()> {
        let copy: Option<File> = copy.as_ref().map(File::open).transpose()?;
        self.make_way(path)?;
        let place = self.tree.place(path)?;
        if let Node::Folder { mode } = node {
            self.make_folder(path)?;
            return std::fs::set_permissions(&place.path, Permissions::from_mode(*mode))
                .map_err(at("restore", path));
        }
        self.take(path)?;
        let make = || match (node, &copy) {
            // Newly modified, so that no build takes it for the file that it replaces.
            (Node::File { mode, .. }, Some(copy)) => {
                files::copy_file(copy, &place.path, *mode)?.set_modified(SystemTime::now())
            }
            (Node::Link { target }, _) => std::os::unix::fs::symlink(target, &place.path),
            _ => Err(io::Error::other("the seal has no copy of it")),
        };
        with_folder_writable(self.tree, path, make).map_err(at("restore", path))
    }

    /// Makes `path` a file with this text.
    pub fn put_text(&mut self, path: &RelPath, text: &[u8], mode: u32) -> io::Result<()> {
        self.make_way(path)?;
        self.take(path)?;
        let place = self.tree.place(path)?;
        let write = || {
            let mut file = File::create_new(&place.path)?;
            file.write_all(text)?;
            file.set_permissions(Permissions::from_mode(mode))
        };
        with_folder_writable(self.tree, path, write).map_err(at("restore", path))
    }
}

/// Runs `change` with the folder above `path` writable, as whoever changed it may not have left it.
fn with_folder_writable(
    tree: &Tree,
    path: &RelPath,
    change: impl FnOnce() -> io::Result<()>,
) -> io::Result<()> {
    let place = tree.place(path)?;
    let folder = place.path.with_file_name(".");
    let before = folder.metadata()?.permissions();
    if before.mode() & 0o200 != 0 {
        return change();
    }
    std::fs::set_permissions(&folder, Permissions::from_mode(before.mode() | 0o200))?;
    let changed = change();
    std::fs::set_permissions(&folder, before).and(changed)
}
