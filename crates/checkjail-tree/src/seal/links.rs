//! Where the symbolic links of a snapshot lead.

use std::path::{Component, Path, PathBuf};

use checkjail_model::{Class, Classifier, OsText, RelPath};

use super::Seal;
use crate::{Entry, Node, Snapshot};

/// The kernel's own limit.
const MOST_LINKS: usize = 40;

impl Seal {
    /// The links that leave the workspace, and didn't at the seal.
    pub fn new_outward_links(&self, snapshot: &Snapshot, root: &Path) -> Vec<RelPath> {
        let is_old = |path: &RelPath| {
            let target = self.links.get(path).map(|target| Node::Link { target: target.clone() });
            self.outward.binary_search(path).is_ok()
                && target.as_ref() == snapshot.get(path).map(|entry| &entry.node)
        };
        outward(snapshot, root).filter(|path| !is_old(path)).cloned().collect()
    }

    /// Protected links to files that aren't protected: the seal holds the link, not what is behind it.
    pub fn unprotected_targets(&self, snapshot: &Snapshot, root: &Path) -> Vec<(RelPath, RelPath)> {
        let leads_to_ordinary = |link: &RelPath| match follow(snapshot, root, link) {
            End::Inside(target) if snapshot.get(&target)?.class() == Class::Ordinary => {
                Some((link.clone(), target))
            }
            _ => None,
        };
        self.links
            .keys()
            .filter(|link| self.entries.contains_key(*link))
            .filter_map(leads_to_ordinary)
            .collect()
    }
}

pub(super) fn outward<'a>(
    snapshot: &'a Snapshot,
    root: &'a Path,
) -> impl Iterator<Item = &'a RelPath> {
    unsealed(snapshot)
        .map(|(path, _)| path)
        .filter(move |path| matches!(follow(snapshot, root, path), End::Outside))
}

enum End {
    Inside(RelPath),
    Outside,
    Loop,
}

/// Follows `path` through the links of the snapshot. A path that passes outside counts as leading
/// there, since nobody vouches for what it meets on the way back.
fn follow(snapshot: &Snapshot, root: &Path, path: &RelPath) -> End {
    let mut here = RelPath::default();
    let mut rest: PathBuf = path.to_path_buf();
    for _ in 0..=MOST_LINKS {
        let mut parts = rest.components();
        let target: &OsText = loop {
            let next = match parts.next() {
                None => return End::Inside(here),
                Some(Component::Normal(name)) => here.child(name),
                Some(Component::ParentDir) => match here.folder() {
                    Some(folder) => folder,
                    None => return End::Outside,
                },
                Some(_) => continue,
            };
            match snapshot.get(&next) {
                Some(Entry { node: Node::Link { target }, .. }) => break target,
                _ => here = next,
            }
        };
        let start: &Path = match target.strip_prefix(root) {
            Ok(inside) => {
                here = RelPath::default();
                inside
            }
            Err(_) if target.is_absolute() => return End::Outside,
            Err(_) => target,
        };
        rest = start.join(parts.as_path());
    }
    End::Loop
}

/// The links that a maker could have made, with their targets.
pub(super) fn unsealed(snapshot: &Snapshot) -> impl Iterator<Item = (&RelPath, &OsText)> {
    let candidates = snapshot
        .entries()
        .iter()
        .filter(|entry| matches!(entry.class(), Class::Ordinary | Class::Protected));
    candidates.filter_map(|entry| match &entry.node {
        Node::Link { target } => Some((&entry.path, target)),
        _ => None,
    })
}

/// Whether a link to a folder puts an ordinary file at a protected path, as `.cargo -> elsewhere`
/// does with `elsewhere/config.toml`.
pub(super) fn smuggles(
    snapshot: &Snapshot,
    root: &Path,
    link: &RelPath,
    classifier: &Classifier,
) -> bool {
    let End::Inside(target) = follow(snapshot, root, link) else { return false };
    let mut below =
        snapshot.subtree(&target).iter().filter(|entry| entry.class() == Class::Ordinary);
    below.any(|entry| {
        let alias =
            RelPath::below(&target, &entry.path).and_then(|inner| RelPath::new(link.join(inner)));
        alias.is_some_and(|alias| {
            classifier.marks(&alias, || entry.node.is_folder()).class().is_sealed()
        })
    })
}
