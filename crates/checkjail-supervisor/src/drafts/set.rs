//! A set of drafts, and the tree that it makes.

use std::collections::BTreeMap;
use std::io;

use checkjail_model::{RelPath, Tamper};
use checkjail_tree::{Edits, Node, SealedTree};

/// The content of each is among the tree's objects.
#[derive(Clone, Default)]
pub(crate) struct Drafts {
    /// What each path becomes. `None` deletes it.
    pub(super) paths: BTreeMap<RelPath, Option<Node>>,
    /// A branch's edits to what no draft may touch. No suite sees them, and a person must.
    pub(crate) unapplied: Vec<Tamper>,
}

impl Drafts {
    pub(crate) fn is_empty(&self) -> bool {
        self.paths.is_empty() && self.unapplied.is_empty()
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

    /// The view of `tree` that the drafted suite runs on, if there are drafts.
    pub(crate) fn view(&self, tree: &SealedTree) -> io::Result<Option<SealedTree>> {
        if self.is_empty() {
            return Ok(None);
        }
        tree.with(&self.edits(tree)?)?.as_if_sealed().map(Some)
    }
}
