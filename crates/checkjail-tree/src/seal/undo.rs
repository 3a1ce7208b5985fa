//! Putting sealed paths and parts back.

use std::io;

use checkjail_model::{Classifier, RelPath, Tamper};

use super::Seal;
use super::parts::{self, Partial};
use crate::{Edits, Node, Objects, Snapshot, Tree};

impl Seal {
    /// Whether this is a change to a file that a maker may write, rather than to a read-only one.
    pub fn is_within_reach(&self, tamper: &Tamper) -> bool {
        !self.holds(&tamper.path)
    }

    /// The edits that undo differences which [`Self::verify`] found in `snapshot`.
    pub fn reversal<'a>(
        &self,
        tampered: impl IntoIterator<Item = &'a Tamper>,
        tree: &Tree,
        snapshot: &Snapshot,
        classifier: &Classifier,
        objects: &Objects,
    ) -> io::Result<Edits> {
        let mut edits = Edits::default();
        for Tamper { path, .. } in tampered {
            let now = snapshot.get(path);
            let new_manifest = || Partial::absent(now?, classifier);
            if self.holds(path) {
                let is_lost = |(inner, _): &(&RelPath, &Node)| {
                    let is_still_folder = now.is_some_and(|now| now.node.is_folder());
                    *inner == path || (path.covers(inner) && !is_still_folder)
                };
                for (inner, node) in self.entries.range(path..).take_while(is_lost) {
                    edits.put(inner, node, objects)?;
                }
                continue;
            }
            match self.partial.get(path).cloned().or_else(new_manifest) {
                Some(partial) if partial.is_comparable(now) => {
                    let [sealed, text] = partial.texts(path, now, tree, objects)?;
                    let mended = partial.parts.put_back(path, sealed.as_deref(), text.as_deref());
                    let node = now.map(|entry| &entry.node).or(partial.node.as_ref());
                    match mended.map_err(parts::unreadable(path))?.zip(node.and_then(Node::mode)) {
                        Some((text, mode)) => edits.put_text(path, &text, mode, objects)?,
                        None => edits.remove(path),
                    }
                }
                Some(Partial { node: Some(node), .. }) => edits.put(path, &node, objects)?,
                _ => edits.remove(path),
            }
        }
        Ok(edits)
    }
}
