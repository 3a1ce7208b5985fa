//! Copies of the maker's files as they were, for diffs and for running gates on the baseline's code.

use std::io;
use std::path::PathBuf;

use checkjail_model::{ChangeKind, Class, RelPath};
use checkjail_tree::{Edits, Entry, Objects, SealedTree, Snapshot, unified_diff};

use crate::state::State;

/// Larger files are named in a diff but not shown.
pub(crate) const DIFF_FILE_LIMIT: u64 = 1 << 20;

/// See the module.
pub(crate) struct Originals(pub(crate) Objects);

impl Originals {
    pub(crate) fn folder(state: &State) -> PathBuf {
        state.join("texts")
    }

    pub(crate) fn of(state: &State) -> Self {
        Self(Objects::at(Self::folder(state)))
    }

    /// Makes sure that the tree's code can be had again as it is now.
    pub(crate) fn remember(&self, tree: &SealedTree) -> io::Result<()> {
        self.keep(tree, tree.snapshot.entries())
    }

    /// Likewise for every file of the maker's, also the large and the ignored.
    pub(crate) fn remember_all(&self, tree: &SealedTree) -> io::Result<()> {
        let entries = tree.snapshot.entries().iter();
        self.0.keep(&tree.files, entries.filter(|entry| !tree.seal.holds(&entry.path)))
    }

    /// Keeps what a diff would show of these entries.
    pub(crate) fn keep<'a>(
        &self,
        tree: &SealedTree,
        entries: impl IntoIterator<Item = &'a Entry>,
    ) -> io::Result<()> {
        let ignored = tree.seal.git.ignored();
        let is_shown = |entry: &&Entry| {
            matches!(entry.class(), Class::Ordinary | Class::Protected)
                && !tree.seal.holds(&entry.path)
                && entry.size() <= DIFF_FILE_LIMIT
                && !ignored.file(&entry.path)
        };
        self.0.keep(&tree.files, entries.into_iter().filter(is_shown))
    }

    /// The unified diff of `paths`, from `before` to the tree as it is.
    pub(crate) fn diff<'a>(
        &self,
        paths: impl ExactSizeIterator<Item = &'a RelPath> + Clone,
        before: &Snapshot,
        tree: &SealedTree,
    ) -> io::Result<String> {
        self.keep(tree, paths.clone().filter_map(|path| tree.snapshot.get(path)))?;
        Ok(unified_diff(paths, before, &tree.snapshot, &self.0, &tree.seal.git.ignored()))
    }

    /// The edits that take `changes` back to `before`, and the paths of which there is no copy.
    pub(crate) fn way_back(
        &self,
        changes: &[(RelPath, ChangeKind)],
        before: &Snapshot,
    ) -> (Edits, Vec<RelPath>) {
        let (mut edits, mut lost) = (Edits::default(), Vec::new());
        for (path, _) in changes {
            match before.get(path) {
                Some(old) if edits.put(path, &old.node, &self.0).is_err() => {
                    lost.push(path.clone())
                }
                Some(_) => {}
                None => {
                    let new_folders =
                        path.folders().take_while(|folder| before.get(folder).is_none());
                    edits.remove(&new_folders.last().unwrap_or(path.clone()));
                }
            }
        }
        (edits, lost)
    }
}

/// The paths that differ from `before` and are the maker's own: neither sealed nor installed.
pub(crate) fn changes_since(before: &Snapshot, tree: &SealedTree) -> Vec<(RelPath, ChangeKind)> {
    let is_makers = |path: &RelPath| {
        let mut entries = [before, &tree.snapshot].into_iter().filter_map(|side| side.get(path));
        !tree.seal.holds(path) && entries.all(|entry| entry.class() != Class::Installed)
    };
    let mut changes = before.changes(&tree.snapshot);
    changes.retain(|(path, _)| is_makers(path));
    changes
}
