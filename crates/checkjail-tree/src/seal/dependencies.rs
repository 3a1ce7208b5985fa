//! Which dependencies have changed since the seal. That is reported, and decides nothing.

use std::io;

use checkjail_model::{Class, Dependency, RelPath};

use super::Seal;
use crate::content::TEXT_LIMIT;
use crate::{Entry, Objects, Snapshot, Tree};

pub(super) fn manifests(snapshot: &Snapshot) -> impl Iterator<Item = &Entry> {
    snapshot.entries().iter().filter(|entry| {
        entry.class() == Class::Ordinary
            && entry.node.hash().is_some()
            && checkjail_frozen::lists_dependencies(&entry.path)
    })
}

/// Stands for whatever has changed, so that padding a manifest hides nothing.
fn too_large(manifest: &RelPath) -> Dependency {
    Dependency {
        manifest: manifest.clone(),
        name: "(too large to compare)".into(),
        from: Some("?".into()),
        to: Some("?".into()),
    }
}

impl Seal {
    /// The dependencies that differ from those at the seal.
    pub fn dependency_changes(
        &self,
        tree: &Tree,
        snapshot: &Snapshot,
        objects: &Objects,
    ) -> io::Result<Vec<Dependency>> {
        let mut changes: Vec<Dependency> = Vec::new();
        for entry @ Entry { path, node, .. } in manifests(snapshot) {
            let sealed = self.manifests.get(path).copied();
            if node.hash() == sealed {
                continue;
            }
            let before = match sealed.map(|hash| objects.read(hash)).transpose() {
                Ok(before) if entry.is_text_sized() => before,
                Err(error) if error.kind() != io::ErrorKind::FileTooLarge => return Err(error),
                _ => {
                    changes.push(too_large(path));
                    continue;
                }
            };
            let after = tree.read(path, TEXT_LIMIT)?;
            let found = checkjail_frozen::dependency_changes(path, before.as_deref(), Some(&after));
            changes.extend(found.into_iter().map(|change| Dependency {
                manifest: path.clone(),
                name: change.name,
                from: change.from,
                to: change.to,
            }));
        }
        Ok(changes)
    }
}
