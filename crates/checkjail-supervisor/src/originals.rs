//! The maker's files as they were: for `undo`, for diffs, and for running gates on the baseline's code.
//!
//! Before anything may write the workspace, each file is either found in git or copied. What git
//! has is fetched only once it is needed.

use std::collections::HashSet;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use checkjail_model::{ChangeKind, Class, RelPath};
use checkjail_tree::{Edits, Entry, Hash, Objects, SealedTree, Snapshot, files, unified_diff};

use crate::error::{Error, Result};
use crate::git::Blobs;
use crate::services::Services;
use crate::state::State;

/// Larger files are named in a diff but not shown.
pub(crate) const DIFF_FILE_LIMIT: u64 = 1 << 20;

/// Copies of files as they were before a maker could change them.
pub(crate) struct Originals(pub(crate) Objects);

impl Originals {
    pub(crate) fn of(state: &State) -> Self {
        Self(Objects::at(state.shared().join("texts")))
    }

    /// Makes sure that each of the tree's files can be had again as it is now.
    pub(crate) async fn remember(services: &Services<'_>, tree: &SealedTree) -> Result<()> {
        // A copy starts as a tree that has been remembered, and each step records its changes.
        if services.state.is_of_copy() || Coverage(services).includes(&tree.snapshot) {
            return Ok(());
        }
        tracing::debug!("keeping what git doesn't have");
        let own = tree.snapshot.entries().iter().filter(|entry| is_own_file(tree, entry));
        let mut lacking: Vec<&Entry> = own.collect();
        if services.policy.repository.is_some() && !lacking.is_empty() {
            match Blobs::load(services).lacking(services, &lacking).await {
                Ok(fewer) => lacking = fewer,
                Err(error) if error.is_gits() => tracing::debug!("copying all: {error}"),
                Err(error) => return Err(error),
            }
        }
        Self::of(&services.state).0.keep(&tree.files, lacking)?;
        Ok(Coverage(services).set(&tree.snapshot)?)
    }

    /// The same, at less cost, for a tree that was remembered as `before`.
    pub(crate) fn remember_changes(
        services: &Services<'_>,
        before: &Snapshot,
        tree: &SealedTree,
    ) -> io::Result<()> {
        let new = before.differences(&tree.snapshot).filter_map(|(_, [_, new])| new);
        let copies: Objects = Self::of(&services.state).0;
        copies.keep(&tree.files, new.filter(|entry| is_own_file(tree, entry)))?;
        let coverage = Coverage(services);
        if coverage.includes(before) { coverage.set(&tree.snapshot) } else { Ok(()) }
    }

    /// The originals, with a copy of each file of `before` that differs in `after`.
    pub(crate) async fn between(
        services: &Services<'_>,
        before: &Snapshot,
        after: &Snapshot,
    ) -> Result<Self> {
        let old = before.differences(after).filter_map(|(_, [old, _])| old?.node.hash());
        Self::with(services, old).await
    }

    /// The originals, with a copy of each of these that git or the seal still has.
    pub(crate) async fn with(
        services: &Services<'_>,
        wanted: impl IntoIterator<Item = Hash>,
    ) -> Result<Self> {
        let (originals, sealed) = (Self::of(&services.state), services.state.objects());
        let mut missing: HashSet<Hash> = wanted.into_iter().collect();
        missing
            .retain(|hash| !originals.0.has(*hash) && originals.0.borrow(*hash, &sealed).is_err());
        if !missing.is_empty() && services.policy.repository.is_some() {
            let fetched = Blobs::load(services).fetch(services, &missing, &originals.0).await;
            fetched.or_else(|error: Error| if error.is_gits() { Ok(()) } else { Err(error) })?;
        }
        Ok(originals)
    }

    /// Removes every copy but the `wanted`.
    pub(crate) fn retain(services: &Services<'_>, wanted: &HashSet<Hash>) -> io::Result<()> {
        files::remove_all(&Coverage(services).link())?;
        Self::of(&services.state).0.retain(wanted)
    }

    /// Keeps what a diff would show of these entries.
    pub(crate) fn keep<'a>(
        &self,
        tree: &SealedTree,
        entries: impl IntoIterator<Item = &'a Entry>,
    ) -> io::Result<()> {
        let is_shown = |entry: &&Entry| is_own_file(tree, entry) && entry.size() <= DIFF_FILE_LIMIT;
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

/// The seal has its own copies, and packages can be installed again.
fn is_own_file(tree: &SealedTree, entry: &Entry) -> bool {
    entry.node.hash().is_some()
        && matches!(entry.class(), Class::Ordinary | Class::Protected)
        && !tree.seal.holds(&entry.path)
}

/// Which tree was last remembered in full. That holds until git's index changes.
struct Coverage<'a>(&'a Services<'a>);

impl Coverage<'_> {
    /// A link, since that is written and read in one step.
    fn link(&self) -> PathBuf {
        self.0.state.join("texts.of")
    }

    fn text(&self, snapshot: &Snapshot) -> PathBuf {
        let index = self.0.policy.repository.as_ref().map(|it| it.git.join("index").metadata());
        let stamp =
            index.and_then(io::Result::ok).map(|it| (it.ino(), it.ctime(), it.ctime_nsec()));
        format!("{} {stamp:?}", snapshot.hash()).into()
    }

    fn includes(&self, snapshot: &Snapshot) -> bool {
        self.link().read_link().is_ok_and(|text| text == self.text(snapshot))
    }

    fn set(&self, snapshot: &Snapshot) -> io::Result<()> {
        if self.includes(snapshot) {
            return Ok(());
        }
        files::replace_symlink(&self.text(snapshot), &self.link())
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
