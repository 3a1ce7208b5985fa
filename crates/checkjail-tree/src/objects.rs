//! Copies of files, named by their hash.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Seek};
use std::path::PathBuf;

use rayon::prelude::*;

use crate::content::{TEXT_LIMIT, is_worth_threads};
use crate::files::{self, at};
use crate::{Entry, Hash, Tree};

/// A folder of copies.
#[derive(Clone)]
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
        let mut seen: HashSet<Hash> = HashSet::new();
        let files = entries.into_iter().filter_map(|entry| Some((entry, entry.node.hash()?)));
        let files: Vec<(&Entry, Hash)> = files.filter(|(_, hash)| seen.insert(*hash)).collect();
        let source = tree.source();
        let keep = |(entry, hash): &(&Entry, Hash)| {
            let path = self.path(*hash);
            // A power cut can leave a copy short.
            if path.metadata().is_ok_and(|copy| copy.len() == entry.size()) {
                return Ok(());
            }
            let draft = path.with_extension(format!("{}.new", std::process::id()));
            files::remove_all(&draft)?;
            files::copy_file(&source.file(&entry.path)?, &draft, 0o600)
                .inspect_err(|_| drop(std::fs::remove_file(&draft)))?;
            fs_err::rename(&draft, path)
        };
        let bytes = files.iter().map(|(entry, _)| entry.size()).fold(0, u64::saturating_add);
        if is_worth_threads(files.len(), bytes) {
            files.par_iter().try_for_each(keep)
        } else {
            files.iter().try_for_each(keep)
        }
    }

    /// Keeps a text that is in no tree.
    pub fn keep_text(&self, text: &[u8]) -> io::Result<Hash> {
        let hash = Hash::of(text);
        files::make_private_folder(&self.0)?;
        files::replace(&self.path(hash), text, files::Durability::Cached).map(|()| hash)
    }

    /// The same, for a text that is likely to be there already.
    pub fn keep_text_once(&self, text: &[u8]) -> io::Result<Hash> {
        let hash = Hash::of(text);
        let is_kept = self.path(hash).metadata().is_ok_and(|copy| copy.len() == text.len() as u64);
        if is_kept { Ok(hash) } else { self.keep_text(text) }
    }

    /// Whether there is a copy of this content.
    pub fn has(&self, hash: Hash) -> bool {
        self.path(hash).exists()
    }

    /// Takes a copy from `other`, on the same file system.
    pub fn borrow(&self, hash: Hash, other: &Self) -> io::Result<()> {
        files::make_private_folder(&self.0)?;
        fs_err::hard_link(other.path(hash), self.path(hash))
    }

    /// Removes every copy but the `wanted`.
    pub fn retain(&self, wanted: &HashSet<Hash>) -> io::Result<()> {
        let wanted: HashSet<PathBuf> = wanted.iter().map(|hash| self.path(*hash)).collect();
        for copy in files::if_present(fs_err::read_dir(&self.0))?.into_iter().flatten() {
            let path: PathBuf = copy?.path();
            if !wanted.contains(&path) {
                files::remove_all(&path)?;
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

    /// The content of a copy that is small enough to parse.
    pub fn read(&self, hash: Hash) -> io::Result<Vec<u8>> {
        let mut file = self.open(hash)?;
        file.rewind()?;
        files::read_at_most(&file, TEXT_LIMIT)
    }

    pub(crate) fn path(&self, hash: Hash) -> PathBuf {
        self.0.join(hash.to_string())
    }
}
