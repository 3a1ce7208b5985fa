//! Holding a tree against the seal.

use std::io;

use checkjail_model::{ChangeKind, Class, Classifier, RelPath, Tamper};

use super::parts::Partial;
use super::{Seal, links};
use crate::{Entry, Objects, Snapshot, Tree};

impl Seal {
    /// Every difference between the tree and this seal. A folder stands for all that it holds.
    pub fn verify(
        &self,
        tree: &Tree,
        snapshot: &Snapshot,
        classifier: &Classifier,
        objects: &Objects,
    ) -> io::Result<Vec<Tamper>> {
        let whole = |path: &RelPath, change: ChangeKind| Tamper {
            path: path.clone(),
            change,
            parts: Vec::new(),
        };
        let mut found: Vec<Tamper> = Vec::new();
        let mut sealed = self.entries.iter().peekable();
        for entry in snapshot.entries().iter().filter(|entry| entry.counts()) {
            while let Some((path, _)) = sealed.next_if(|(path, _)| **path < entry.path) {
                found.push(whole(path, ChangeKind::Deleted));
            }
            match sealed.next_if(|(path, _)| **path == entry.path) {
                Some((_, node)) if *node == entry.node => {}
                Some(_) => found.push(whole(&entry.path, ChangeKind::Modified)),
                None if entry.class().is_sealed() && !may_add(entry, classifier) => {
                    found.push(whole(&entry.path, ChangeKind::Added))
                }
                None => found.extend(self.verify_new_manifest(entry, tree, classifier, objects)?),
            }
        }
        found.extend(sealed.map(|(path, _)| whole(path, ChangeKind::Deleted)));
        for (path, partial) in &self.partial {
            found.extend(partial.verify(path, snapshot.get(path), tree, objects)?);
        }
        for (link, target) in links::unsealed(snapshot) {
            if self.links.get(link) != Some(target)
                && links::smuggles(snapshot, tree.path(), link, classifier)
            {
                found.push(whole(link, ChangeKind::Added));
            }
        }
        found.sort_by(|a, b| a.path.cmp(&b.path));
        found.dedup_by(|inner, outer| {
            outer.path == inner.path
                || (outer.change == inner.change
                    && outer.change != ChangeKind::Modified
                    && outer.path.covers(&inner.path))
        });
        Ok(found)
    }

    fn verify_new_manifest(
        &self,
        entry: &Entry,
        tree: &Tree,
        classifier: &Classifier,
        objects: &Objects,
    ) -> io::Result<Option<Tamper>> {
        match Partial::absent(entry, classifier).filter(|_| !self.partial.contains_key(&entry.path))
        {
            Some(partial) => partial.verify(&entry.path, Some(entry), tree, objects),
            None => Ok(None),
        }
    }

    /// The outermost paths that a maker has added under `allow_new`.
    pub fn additions(&self, snapshot: &Snapshot, classifier: &Classifier) -> Vec<RelPath> {
        let is_added = |entry: &&Entry| {
            entry.class() == Class::Protected
                && !self.entries.contains_key(&entry.path)
                && may_add(entry, classifier)
        };
        let mut added: Vec<RelPath> =
            snapshot.entries().iter().filter(is_added).map(|entry| entry.path.clone()).collect();
        added.dedup_by(|inner, outer| outer.covers(inner));
        added
    }
}

fn may_add(entry: &Entry, classifier: &Classifier) -> bool {
    classifier.may_add(&entry.path, entry.marks, || entry.node.is_folder())
}
