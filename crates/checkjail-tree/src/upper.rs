//! Reading what was written to a throw-away layer from the overlay's upper folder alone.

use std::io;
use std::os::fd::BorrowedFd;
use std::rc::Rc;

use checkjail_model::{Classifier, RelPath};
use rustix::fs::FileType;

use crate::tree::handle_path;
use crate::{Entry, Node, Snapshot, walk};

/// The files that differ from `base` as seen through the layer, and what each is now.
pub fn writes_in_upper(
    upper: BorrowedFd<'_>,
    base: &Snapshot,
    classifier: &Classifier,
) -> io::Result<Vec<(RelPath, Option<Node>)>> {
    let layer = walk::walk(upper, classifier, &Rc::default())?;
    let mut writes: Vec<(RelPath, Option<Node>)> = Vec::new();
    for entry in layer.entries().iter().filter(|entry| entry.counts()) {
        // A jail can make no device, so this is overlayfs's mark of a deleted path.
        let is_whiteout = matches!(entry.node, Node::Special { mode } if FileType::from_raw_mode(mode).is_char_device());
        let is_opaque = || {
            let mut value = [0; 1];
            rustix::fs::lgetxattr(
                handle_path(upper).join(&entry.path),
                "user.overlay.opaque",
                &mut value,
            )
            .is_ok()
        };
        if !entry.node.is_folder() || is_opaque() {
            let is_gone = |old: &&Entry| {
                let is_replaced = !is_whiteout && layer.get(&old.path).is_some();
                old.counts() && !old.node.is_folder() && !is_replaced
            };
            writes.extend(
                base.subtree(&entry.path)
                    .iter()
                    .filter(is_gone)
                    .map(|old| (old.path.clone(), None)),
            );
        }
        let old = base.get(&entry.path).map(|old| &old.node);
        let is_new_folder = entry.node.is_folder() && old.is_none();
        if !is_whiteout && !is_new_folder && old != Some(&entry.node) {
            writes.push((entry.path.clone(), Some(entry.node.clone())));
        }
    }
    Ok(writes)
}
