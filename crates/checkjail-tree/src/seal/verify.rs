//! Holding a tree against the seal.

use std::io;
use std::path::Path;

use checkjail_frozen::Parts;
use checkjail_model::{ChangeKind, Class, Classifier, RelPath, Tamper, text};

use super::parts::Partial;
use super::{Seal, links};
use crate::content::TEXT_LIMIT;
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
                && links::smuggles(snapshot, tree.seen_at(), link, classifier)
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
            Some(mut partial) => {
                if self.is_new_package(entry, tree)?
                    && let Parts::Keys(keys) = &mut partial.parts
                {
                    keys.retain(|key| key != "name" && !key.starts_with("scripts."));
                }
                partial.verify(&entry.path, Some(entry), tree, objects)
            }
            None => Ok(None),
        }
    }

    /// Whether this is the `package.json` of a new member of a workspace. Its name and scripts
    /// then reach no sealed test, as long as it doesn't stand in for an installed package.
    fn is_new_package(&self, entry: &Entry, tree: &Tree) -> io::Result<bool> {
        let is_manifest = entry.path.ends_with("package.json") && entry.is_text_sized();
        let Some(folder) = entry.path.folder().filter(|_| is_manifest) else { return Ok(false) };
        let mut inside = self.entries.range(&folder..).take_while(|(path, _)| folder.covers(path));
        if inside.any(|(path, _)| !path.iter().any(|name| name == "node_modules")) {
            return Ok(false);
        }
        let bytes = tree.read(&entry.path, TEXT_LIMIT)?;
        let names = checkjail_frozen::strings_at(&entry.path, &text::decode(&bytes), "name");
        let Some([name]) = names.as_deref() else { return Ok(false) };
        let installed = |above: &Path| above.join("node_modules").join(name).join("package.json");
        Ok(!folder
            .ancestors()
            .filter_map(|above| RelPath::new(installed(above)))
            .any(|it| self.holds(&it)))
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
