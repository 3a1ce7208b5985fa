//! From a snapshot and its seal to the paths that a jail must guard.

use std::collections::{BTreeSet, HashMap};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use checkjail_model::{Class, Classifier, Layout, RelPath};

use super::Seal;
use crate::{Entry, Snapshot};

/// Whether a jail may read the hidden paths.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Holdouts {
    /// The jail runs holdout gates, so it can read hidden paths.
    Readable,
    /// The jail can't read hidden paths.
    Hidden,
}

impl Seal {
    /// The layout for the entries of `snapshot` that pass `is_guarded`.
    pub fn layout(
        &self,
        snapshot: &Snapshot,
        classifier: &Classifier,
        holdouts: Holdouts,
        is_guarded: impl Fn(&Entry) -> bool,
    ) -> Layout {
        let linked =
            linked_inodes(snapshot, |entry| entry.class().is_sealed() && is_guarded(entry));
        let mut layout = Layout::default();
        let mut pinned: BTreeSet<RelPath> = BTreeSet::new();
        for entry in snapshot.entries().iter().filter(|entry| is_guarded(entry)) {
            let (path, class) = (&entry.path, entry.class());
            let is_inside = |roots: &[RelPath]| roots.last().is_some_and(|root| root.covers(path));
            if is_inside(&layout.hidden) {
                continue;
            }
            if class == Class::Hidden && holdouts == Holdouts::Hidden {
                layout.hidden.push(path.clone());
            } else if is_inside(&layout.read_only) {
                if class == Class::Scratch && entry.node.is_folder() {
                    layout.private.push(path.clone());
                }
            } else if entry.node.is_folder() && classifier.has_opening(path, entry.marks) {
                if self.holds(path) {
                    pinned.insert(path.clone());
                }
            } else if class == Class::Git
                || self.holds(path)
                || linked.contains_key(&(entry.stamp.device, entry.stamp.inode))
            {
                // The last of these is another name of a protected file.
                layout.read_only.push(path.clone());
            }
        }
        for path in layout.read_only.iter().chain(&layout.hidden).chain(&pinned.clone()) {
            let above: Vec<RelPath> =
                path.folders().take_while(|folder| !pinned.contains(folder)).collect();
            pinned.extend(above.into_iter().filter(|folder| !layout.is_read_only(folder)));
        }
        layout.pinned = pinned.into_iter().collect();
        layout
    }
}

/// The files with more than one name, and how many names they have.
fn linked_inodes(
    snapshot: &Snapshot,
    is_wanted: impl Fn(&Entry) -> bool,
) -> HashMap<(u64, u64), u32> {
    let linked = snapshot
        .entries()
        .iter()
        .filter(|entry| entry.stamp.links > 1 && entry.node.hash().is_some() && is_wanted(entry));
    linked.map(|entry| ((entry.stamp.device, entry.stamp.inode), entry.stamp.links)).collect()
}

/// The other names that protected files have in or below `places`, which no snapshot covers.
pub fn hard_links_in<'a>(
    snapshot: &Snapshot,
    places: impl Iterator<Item = &'a Path>,
) -> Vec<PathBuf> {
    let linked =
        linked_inodes(snapshot, |entry| matches!(entry.class(), Class::Protected | Class::Hidden));
    let mut pending: Vec<PathBuf> =
        places.filter(|_| !linked.is_empty()).map(Path::to_owned).collect();
    let mut found: Vec<PathBuf> = Vec::new();
    while let Some(path) = pending.pop() {
        let Ok(metadata) = path.symlink_metadata() else { continue };
        if metadata.is_dir() {
            pending
                .extend(path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()));
        } else if linked.contains_key(&(metadata.dev(), metadata.ino())) {
            found.push(path);
        }
    }
    found
}
