//! The seal: the protected paths as a person accepted them.

mod dependencies;
mod layout;
mod links;
mod parts;
mod store;
mod undo;
mod verify;

use std::collections::BTreeMap;
use std::io;

use checkjail_frozen::Parts;
use checkjail_model::{Class, Classifier, List, OsText, RelPath, Rules};
use serde::{Deserialize, Serialize};

pub use self::layout::{Holdouts, hard_links_in};
use self::parts::Partial;
use crate::content::TEXT_LIMIT;
use crate::{Entry, GitFacts, Hash, Node, Objects, Snapshot, Tree};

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
    entries: BTreeMap<RelPath, Node>,
    partial: BTreeMap<RelPath, Partial>,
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
        let manifests: Vec<&Entry> = dependencies::manifests(snapshot).collect();
        objects.keep(tree, manifests.iter().copied())?;
        let mut seal = Self {
            version: store::VERSION,
            id,
            rules: Rules::new(),
            from_flags: Rules::new(),
            git,
            entries: BTreeMap::new(),
            partial: BTreeMap::new(),
            links: links::unsealed(snapshot)
                .map(|(path, target)| (path.clone(), target.clone()))
                .collect(),
            outward: links::outward(snapshot, tree.seen_at()).cloned().collect(),
            manifests: manifests
                .into_iter()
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
            if new.node.as_ref().and_then(Node::hash).is_some() {
                new.parts
                    .present(path, &tree.read(path, TEXT_LIMIT)?)
                    .map_err(parts::unreadable(path))?;
            }
        }
        self.partial.extend(partial);
        self.rules.clone_from(classifier.rules());
        Ok(())
    }

    /// The same seal with `snapshot`'s protected paths in place of its own. It keeps no copies, so
    /// it serves to jail and to read a view of the tree, and not to restore one.
    pub(crate) fn retaken(
        &self,
        tree: &Tree,
        snapshot: &Snapshot,
        classifier: &Classifier,
    ) -> io::Result<Self> {
        let sealed = snapshot.entries().iter().filter(|entry| entry.class().is_sealed());
        Ok(Self {
            entries: sealed.map(|entry| (entry.path.clone(), entry.node.clone())).collect(),
            partial: parts::collect(tree, snapshot, classifier)?,
            ..self.clone()
        })
    }

    /// Seals the protected paths as they now are, after drafts have been applied. All else that the
    /// seal records, such as git's ignore rules, stays as a person accepted it.
    pub fn accept_drafts(
        &mut self,
        tree: &Tree,
        snapshot: &Snapshot,
        classifier: &Classifier,
        objects: &Objects,
    ) -> io::Result<()> {
        self.entries.clear();
        self.partial.clear();
        self.extend(tree, snapshot, classifier, objects, &[])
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

    /// The paths at and below `folder` that are sealed whole.
    pub fn paths_in<'a>(&'a self, folder: &'a RelPath) -> impl Iterator<Item = &'a RelPath> {
        self.entries.range(folder..).map(|(path, _)| path).take_while(|path| folder.covers(path))
    }

    /// Whether a source that may hold tests is new or has changed, so that some may be unsealed.
    pub fn has_changed_sources(&self, snapshot: &Snapshot) -> bool {
        let mut sources = snapshot.entries().iter().filter(|it| it.marks.has(List::RustTests));
        sources.any(|Entry { path, node, marks, .. }| {
            marks.class() == Class::Ordinary
                && node.hash().is_some()
                && self.partial.get(path).is_none_or(|it| it.node.as_ref() != Some(node))
        })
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
}
