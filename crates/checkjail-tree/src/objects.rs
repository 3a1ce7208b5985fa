//! Copies of files, named by their hash.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use crate::files::{self, at};
use crate::{Entry, Hash, Tree};

/// A folder of copies.
pub struct Objects(PathBuf);

impl Objects {
    /// The folder is made with the first copy.
    pub fn at(folder: PathBuf) -> Self {
        Self(folder)
    }

    /// Keeps a copy of each regular file among `entries` that has none yet.
    pub fn keep<'a>(
        &self,
        tree: &Tree,
        entries: impl IntoIterator<Item = &'a Entry>,
    ) -> io::Result<()> {
        files::make_private_folder(&self.0)?;
        let draft = self.0.join(format!("{}.new", std::process::id()));
        files::remove_all(&draft)?;
        for entry in entries {
            let Some(path) = entry.node.hash().map(|hash| self.path(hash)) else { continue };
            // A power cut can leave a copy short.
            if !path.metadata().is_ok_and(|copy| copy.len() == entry.size()) {
                files::copy_file(&tree.file(&entry.path)?, &draft, 0o600)?;
                fs_err::rename(&draft, path)?;
            }
        }
        Ok(())
    }

    /// Opens a copy, having checked that it is one.
    pub(crate) fn open(&self, hash: Hash) -> io::Result<File> {
        let path = self.path(hash);
        let file = File::open(&path).map_err(at("read", &path))?;
        if Hash::of_file(&file, file.metadata()?.len())? != hash {
            return Err(io::Error::other(format!(
                "the copy {} is damaged; remove it and seal again",
                path.display()
            )));
        }
        Ok(file)
    }

    pub(crate) fn read(&self, hash: Hash) -> io::Result<Vec<u8>> {
        self.open(hash)?;
        fs_err::read(self.path(hash))
    }

    fn path(&self, hash: Hash) -> PathBuf {
        self.0.join(hash.to_string())
    }
}
