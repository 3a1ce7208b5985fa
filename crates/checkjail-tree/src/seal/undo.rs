//! Putting sealed paths and parts back.

use std::io;

use checkjail_model::{ChangeKind, Classifier, RelPath, Tamper};

use super::Seal;
use super::parts::{self, Partial};
use crate::{Keeper, Node, Objects, Snapshot};

impl Seal {
    /// Whether this is a change to a file that a maker may write, rather than to a read-only one.
    pub fn is_within_reach(&self, tamper: &Tamper) -> bool {
        !self.holds(&tamper.path)
    }

    /// Undoes differences that [`Self::verify`] found in `snapshot`.
    pub fn undo_all<'a>(
        &self,
        tampered: impl IntoIterator<Item = &'a Tamper>,
        snapshot: &Snapshot,
        classifier: &Classifier,
        objects: &Objects,
        keeper: &mut Keeper<'_>,
    ) -> io::Result<()> {
        // What was added goes first, and from the inside out: it may stand where a folder must be.
        let (mut added, others): (Vec<&Tamper>, Vec<&Tamper>) =
            tampered.into_iter().partition(|tamper| tamper.change == ChangeKind::Added);
        added.sort_by(|a, b| b.path.cmp(&a.path));
        let mut all = added.into_iter().chain(others);
        all.try_for_each(|tamper| self.undo(&tamper.path, snapshot, classifier, objects, keeper))
    }

    fn undo(
        &self,
        path: &RelPath,
        snapshot: &Snapshot,
        classifier: &Classifier,
        objects: &Objects,
        keeper: &mut Keeper<'_>,
    ) -> io::Result<()> {
        let now = snapshot.get(path);
        if let Some(node) = self.entries.get(path) {
            if now.is_some() {
                return keeper.put(path, node, objects);
            }
            let mut subtree =
                self.entries.range(path..).take_while(|(inner, _)| path.covers(inner));
            return subtree.try_for_each(|(inner, node)| keeper.put(inner, node, objects));
        }
        let new_manifest = || Partial::absent(now?, classifier);
        let Some(partial) = self.partial.get(path).cloned().or_else(new_manifest) else {
            return keeper.take(path);
        };
        if !partial.is_comparable(now) {
            return match &partial.node {
                Some(node) => keeper.put(path, node, objects),
                None => keeper.take(path),
            };
        }
        let [sealed, text] = partial.texts(path, now, keeper.tree, objects)?;
        let mended = partial
            .parts
            .put_back(path, sealed.as_deref(), text.as_deref())
            .map_err(parts::unreadable(path))?;
        match (mended, now.map(|entry| &entry.node).or(partial.node.as_ref())) {
            (Some(text), Some(Node::File { mode, .. })) => keeper.put_text(path, &text, *mode),
            _ => keeper.take(path),
        }
    }
}
