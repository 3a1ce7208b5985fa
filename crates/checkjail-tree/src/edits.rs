//! Changes to a tree as data, which can be looked through or carried out.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use checkjail_model::{Classifier, RelPath};

use crate::snapshot::Stamp;
use crate::{Entry, Node, Objects, Snapshot};

/// What a path becomes.
#[derive(Clone)]
pub(crate) struct Replacement {
    pub(crate) node: Node,
    /// The file that holds its content, if it is a regular one.
    pub(crate) copy: Option<PathBuf>,
    size: u64,
}

/// By path, what it becomes. To remove or replace a folder removes all that it held.
#[derive(Clone, Default)]
pub struct Edits(pub(crate) BTreeMap<RelPath, Option<Replacement>>);

impl Edits {
    /// Whether they change nothing.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Removes a path.
    pub fn remove(&mut self, path: &RelPath) {
        self.0.insert(path.clone(), None);
    }

    /// Leaves a path as it is, after all.
    pub fn forget(&mut self, path: &RelPath) {
        self.0.remove(path);
    }

    /// Makes `path` be `node`. Fails if `objects` has no sound copy of it.
    pub fn put(&mut self, path: &RelPath, node: &Node, objects: &Objects) -> io::Result<()> {
        let size: u64 =
            node.hash().map_or(Ok(0), |hash| objects.open(hash)?.metadata().map(|it| it.len()))?;
        let copy: Option<PathBuf> = node.hash().map(|hash| objects.path(hash));
        self.0.insert(path.clone(), Some(Replacement { node: node.clone(), copy, size }));
        Ok(())
    }

    /// Makes `path` a file with this text, which goes into `objects`.
    pub fn put_text(
        &mut self,
        path: &RelPath,
        text: &[u8],
        mode: u32,
        objects: &Objects,
    ) -> io::Result<()> {
        self.put(path, &Node::File { mode, hash: objects.keep_text(text)? }, objects)
    }

    /// The snapshot that `base` would have after these edits.
    pub(crate) fn applied_to(&self, base: &Snapshot, classifier: &Classifier) -> Snapshot {
        let is_emptied = |folder: RelPath| {
            self.0
                .get(&folder)
                .is_some_and(|new| !new.as_ref().is_some_and(|new| new.node.is_folder()))
        };
        let stays = |entry: &&Entry| {
            !self.0.contains_key(&entry.path) && !entry.path.folders().any(is_emptied)
        };
        let mut entries: Vec<Entry> = base.entries.iter().filter(stays).cloned().collect();
        let entry = |path: &RelPath, node: &Node, size: u64| Entry {
            path: path.clone(),
            node: node.clone(),
            marks: classifier.marks(path, || node.is_folder()),
            stamp: Stamp::unwritten(size),
        };
        let new = self.0.iter().filter_map(|(path, new)| Some((path, new.as_ref()?)));
        entries.extend(new.clone().map(|(path, new)| entry(path, &new.node, new.size)));
        // Last, so that they count only where nothing else gives the folder.
        let folders = new.flat_map(|(path, _)| path.folders());
        entries.extend(folders.map(|folder| entry(&folder, &Node::Folder { mode: 0o755 }, 0)));
        entries.sort_by(|a, b| a.path.cmp(&b.path));
        entries.dedup_by(|later, first| {
            let is_same = later.path == first.path;
            if is_same && !first.node.is_folder() {
                std::mem::swap(later, first);
            }
            is_same
        });
        Snapshot { entries, taken: base.taken, ..Snapshot::default() }
    }
}
