//! The seal: the protected paths as a person accepted them.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use checkjail_frozen::Parts;
use checkjail_model::{
    ChangeKind, Class, Classifier, Dependency, List, OsText, RelPath, Rules, Tamper,
};
use serde::{Deserialize, Serialize};

use crate::files::{self, Durability};
use crate::links::{self, End};
use crate::parts::{self, Partial, TEXT_LIMIT};
use crate::{Entry, GitFacts, Hash, Node, Objects, Snapshot, Tree};

const VERSION: u32 = 1;

/// The recorded content of the protected paths, and the rules that say which those are.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Seal {
    version: u32,
    /// Names this act of sealing. Extending the seal keeps it.
    pub id: String,
    /// The rules. Snapshots that are held against this seal are taken with them.
    pub rules: Rules,
    /// Those of the rules that came from flags, which `checkjail seal` can't find in a file.
    pub from_flags: Rules,
    /// What git said.
    pub git: GitFacts,
    pub(crate) entries: BTreeMap<RelPath, Node>,
    pub(crate) partial: BTreeMap<RelPath, Partial>,
    /// The symbolic links that were there, and so aren't new.
    links: BTreeMap<RelPath, OsText>,
    /// Those of them that left the workspace.
    outward: Vec<RelPath>,
    /// The files that list dependencies.
    manifests: BTreeMap<RelPath, Hash>,
}

impl Seal {
    /// Seals the tree as `snapshot` has it, and keeps copies to restore it from.
    pub fn new(
        id: String,
        mut git: GitFacts,
        tree: &Tree,
        snapshot: &Snapshot,
        classifier: &Classifier,
        objects: &Objects,
    ) -> io::Result<Self> {
        git.read_ignore_files(tree, snapshot)?;
        let is_manifest = |entry: &&Entry| {
            entry.class() == Class::Ordinary && checkjail_frozen::lists_dependencies(&entry.path)
        };
        let manifests = snapshot.entries().iter().filter(is_manifest);
        objects.keep(tree, manifests.clone())?;
        let mut seal = Self {
            version: VERSION,
            id,
            rules: Rules::new(),
            from_flags: Rules::new(),
            git,
            entries: BTreeMap::new(),
            partial: BTreeMap::new(),
            links: links::unsealed(snapshot)
                .map(|(path, target)| (path.clone(), target.clone()))
                .collect(),
            outward: outward(snapshot, tree.path()).cloned().collect(),
            manifests: manifests
                .filter_map(|entry| Some((entry.path.clone(), entry.node.hash()?)))
                .collect(),
        };
        seal.extend(tree, snapshot, classifier, objects, &[])?;
        Ok(seal)
    }

    /// Takes on wider rules, and seals what they newly protect, except the paths in `unsealed`.
    pub fn extend(
        &mut self,
        tree: &Tree,
        snapshot: &Snapshot,
        classifier: &Classifier,
        objects: &Objects,
        unsealed: &[RelPath],
    ) -> io::Result<()> {
        let is_new = |entry: &&Entry| {
            entry.class().is_sealed()
                && !self.entries.contains_key(&entry.path)
                && !unsealed.iter().any(|path| path.covers(&entry.path))
        };
        let new: Vec<&Entry> = snapshot.entries().iter().filter(is_new).collect();
        objects
            .keep(tree, new.iter().copied().filter(|entry| entry.class() != Class::Installed))?;
        self.entries.extend(new.iter().map(|entry| (entry.path.clone(), entry.node.clone())));

        // Parts that were sealed before have just been verified, so today's text stands for them.
        let mut partial = parts::collect(tree, snapshot, classifier)?;
        partial.retain(|path, new| self.partial.get(path).is_none_or(|old| old.parts != new.parts));
        objects.keep(tree, partial.keys().filter_map(|path| snapshot.get(path)))?;
        for (path, new) in partial.iter().filter(|(_, new)| matches!(new.parts, Parts::Keys(_))) {
            // Now, rather than at the first edit, is the time to say that it can't be parsed.
            if let Some(hash) = new.node.as_ref().and_then(Node::hash) {
                new.parts.present(path, &objects.read(hash)?).map_err(parts::unreadable(path))?;
            }
        }
        self.partial.extend(partial);
        self.rules.clone_from(classifier.rules());
        Ok(())
    }

    /// Accepts the installed packages as they are in `after`. For setup alone.
    pub fn accept_installed(&mut self, before: &Snapshot, after: &Snapshot) {
        let is_installed = |entry: &&Entry| entry.class() == Class::Installed;
        for entry in before.entries().iter().filter(is_installed) {
            self.entries.remove(&entry.path);
        }
        self.entries.extend(
            after
                .entries()
                .iter()
                .filter(is_installed)
                .map(|entry| (entry.path.clone(), entry.node.clone())),
        );
    }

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
        let leads_to_ordinary = |link: &RelPath| match links::follow(snapshot, root, link) {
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

    /// The sealed files that may hold tests.
    pub fn test_files<'a>(&'a self, snapshot: &'a Snapshot) -> impl Iterator<Item = &'a Entry> {
        snapshot.entries().iter().filter(|entry| match entry.class() {
            Class::Protected => {
                entry.marks.has(List::Tests)
                    && entry.node.hash().is_some()
                    && self.entries.contains_key(&entry.path)
            }
            Class::Ordinary => {
                self.partial.get(&entry.path).is_some_and(|partial| partial.has_tests)
            }
            _ => false,
        })
    }

    /// Whether this very path is sealed whole.
    pub fn holds(&self, path: &RelPath) -> bool {
        self.entries.contains_key(path)
    }

    /// Whether this path is sealed, whole or in part.
    pub fn covers(&self, path: &RelPath) -> bool {
        self.holds(path) || self.partial.contains_key(path)
    }

    /// How many files and links are sealed, whole or in part.
    pub fn files(&self) -> usize {
        self.entries.values().filter(|node| !node.is_folder()).count()
            + self
                .partial
                .values()
                .filter(|partial| partial.has_tests || partial.parts != Parts::RustTests)
                .count()
    }

    /// One hash for all that is sealed.
    pub fn hash(&self) -> io::Result<Hash> {
        postcard::to_stdvec(&self.entries)
            .and_then(|whole| {
                let nodes: Vec<(&RelPath, &Option<Node>)> =
                    self.partial.iter().map(|(path, partial)| (path, &partial.node)).collect();
                postcard::to_extend(&nodes, whole)
            })
            .map(|bytes| Hash::of(&bytes))
            .map_err(io::Error::other)
    }

    /// The dependencies that differ from those at the seal.
    pub fn dependency_changes(
        &self,
        tree: &Tree,
        snapshot: &Snapshot,
        objects: &Objects,
    ) -> io::Result<Vec<Dependency>> {
        let mut changes: Vec<Dependency> = Vec::new();
        for entry in snapshot.entries().iter().filter(|entry| entry.class() == Class::Ordinary) {
            let (path, sealed) = (&entry.path, self.manifests.get(&entry.path).copied());
            if entry.node.hash().is_none()
                || entry.node.hash() == sealed
                || !checkjail_frozen::lists_dependencies(path)
            {
                continue;
            }
            let (before, after) =
                (sealed.map(|hash| objects.read(hash)).transpose()?, tree.read(path, TEXT_LIMIT)?);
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

    /// Reads a seal, if there is one.
    pub fn load(path: &Path) -> io::Result<Option<Self>> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let Some(bytes) = files::if_present(fs_err::read(path))? else { return Ok(None) };
        let why = match serde_json::from_slice::<Self>(&bytes) {
            Ok(seal) if seal.version == VERSION => return Ok(Some(seal)),
            _ if serde_json::from_slice(&bytes)
                .is_ok_and(|Versioned { version }| version > VERSION) =>
            {
                "is from a newer checkjail".into()
            }
            Ok(seal) => format!("has the unknown version {}", seal.version),
            Err(error) => format!("is damaged ({error})"),
        };
        Err(io::Error::new(
            io::ErrorKind::InvalidData,
            format!("the seal {} {why}; `checkjail seal` makes a new one", path.display()),
        ))
    }

    /// Writes the seal, so that it survives a power cut.
    pub fn save(&self, path: &Path) -> io::Result<()> {
        files::replace(path, &serde_json::to_vec(self)?, Durability::Synced)
    }
}

fn may_add(entry: &Entry, classifier: &Classifier) -> bool {
    classifier.may_add(&entry.path, entry.marks, || entry.node.is_folder())
}

fn outward<'a>(snapshot: &'a Snapshot, root: &'a Path) -> impl Iterator<Item = &'a RelPath> {
    links::unsealed(snapshot)
        .map(|(path, _)| path)
        .filter(move |path| matches!(links::follow(snapshot, root, path), End::Outside))
}
