//! A set of drafts, and the tree that it makes.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use checkjail_model::{RelPath, Tamper};
use checkjail_tree::{Edits, Entry, Keeper, Node, SealedTree, Snapshot};

/// The content of each is among the tree's objects.
#[derive(Clone, Default)]
pub(crate) struct Drafts {
    /// What each path becomes. `None` deletes it.
    pub(super) paths: BTreeMap<RelPath, Option<Node>>,
    /// A branch's edits to what no draft may touch. No suite sees them, and a person must.
    pub(crate) unapplied: Vec<Tamper>,
    /// Takes out of the workspace those that are still in it.
    pub(crate) reversal: Edits,
}

impl Drafts {
    pub(crate) fn is_empty(&self) -> bool {
        self.paths.is_empty() && self.unapplied.is_empty()
    }

    /// The drafted files and links.
    pub(crate) fn files(&self) -> Vec<RelPath> {
        let is_file = |node: &Option<Node>| !node.as_ref().is_some_and(Node::is_folder);
        self.paths.iter().filter(|(_, node)| is_file(node)).map(|(path, _)| path.clone()).collect()
    }

    /// Forgets the drafts that would change nothing in `sealed`, and the deletion of any folder
    /// that holds more than deleted paths.
    pub(super) fn trim(&mut self, sealed: &Snapshot) {
        self.paths.retain(|path, node| {
            match (sealed.get(path).map(|it| &it.node), node.as_ref()) {
                (Some(Node::Folder { .. }), Some(Node::Folder { .. })) => false,
                (old, new) => old != new,
            }
        });
        let goes = |entry: &Entry| !entry.counts() || self.paths.contains_key(&entry.path);
        let stays = |path: &&RelPath| {
            !sealed.subtree(path).iter().all(goes)
                || self
                    .paths
                    .range(*path..)
                    .take_while(|(inner, _)| path.covers(inner))
                    .any(|(_, node)| node.is_some())
        };
        let deleted = self.paths.iter().filter(|(_, node)| node.is_none()).map(|(path, _)| path);
        for path in deleted.filter(stays).cloned().collect::<Vec<RelPath>>() {
            self.paths.remove(&path);
        }
    }

    /// The hash of `tree` with the drafts, which stands for all that a maker has handed in.
    pub(crate) fn hash_with(&self, tree: &SealedTree) -> io::Result<String> {
        Ok(tree.with(&self.reversal)?.with(&self.edits(tree)?)?.hash())
    }

    pub(crate) fn edits(&self, tree: &SealedTree) -> io::Result<Edits> {
        let mut edits = Edits::default();
        for (path, node) in &self.paths {
            match node {
                Some(node) => edits.put(path, node, &tree.objects)?,
                None => edits.remove(path),
            }
        }
        Ok(edits)
    }

    /// Writes them into the workspace. What they replace is kept in `kept`.
    pub(crate) fn write_into(&self, tree: &mut SealedTree, kept: PathBuf) -> io::Result<()> {
        let mut missing: Self = self.clone();
        missing.trim(&tree.snapshot);
        if missing.paths.is_empty() {
            return Ok(());
        }
        Keeper::new(&tree.files, kept).apply(&missing.edits(tree)?)?;
        tree.refresh()
    }

    /// The view that the drafted suite runs on, if there are drafts. `tree` has none of them.
    pub(crate) fn view(&self, tree: &SealedTree) -> io::Result<Option<SealedTree>> {
        if self.is_empty() {
            return Ok(None);
        }
        tree.with(&self.edits(tree)?)?.as_if_sealed().map(Some)
    }
}
