//! Files of which only parts are sealed: frozen keys, and the test items of Rust sources.

use std::collections::BTreeMap;
use std::io;

use checkjail_frozen::Parts;
use checkjail_model::{ChangeKind, Class, Classifier, List, RelPath, Tamper};
use serde::{Deserialize, Serialize};

use crate::{Entry, Node, Objects, Snapshot, Tree};

/// The largest manifest or source file that is parsed.
pub(crate) const TEXT_LIMIT: usize = 16 << 20;

/// One such file as it was sealed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Partial {
    pub(crate) parts: Parts,
    /// `None` for a manifest that didn't exist: its frozen keys must stay absent.
    pub(crate) node: Option<Node>,
    pub(crate) has_tests: bool,
}

pub(crate) fn unreadable(path: &RelPath) -> impl FnOnce(checkjail_frozen::Error) -> io::Error {
    move |error| {
        io::Error::new(io::ErrorKind::InvalidInput, format!("can't seal parts of {path}: {error}"))
    }
}

/// The keys that are frozen in this file, if any are.
fn frozen_keys(entry: &Entry, classifier: &Classifier) -> Option<Parts> {
    let is_candidate =
        entry.marks.has(List::Keys) && entry.class() == Class::Ordinary && !entry.node.is_folder();
    let keys = is_candidate.then(|| {
        classifier.freezing(&entry.path).flat_map(|pattern| pattern.keys.iter().cloned())
    })?;
    Some(keys.collect::<Vec<String>>()).filter(|keys| !keys.is_empty()).map(Parts::Keys)
}

/// Finds the files that have parts to seal.
pub(crate) fn collect(
    tree: &Tree,
    snapshot: &Snapshot,
    classifier: &Classifier,
) -> io::Result<BTreeMap<RelPath, Partial>> {
    let mut found: BTreeMap<RelPath, Partial> = BTreeMap::new();
    let is_source = |entry: &&Entry| {
        entry.class() == Class::Ordinary
            && entry.node.hash().is_some()
            && entry.size() <= TEXT_LIMIT as u64
    };
    let mut modules: Vec<RelPath> = Vec::new();
    for entry in snapshot.entries() {
        if let Some(parts) = frozen_keys(entry, classifier) {
            found.insert(entry.path.clone(), Partial::of(entry, parts));
        } else if entry.marks.has(List::RustTests) && is_source(&entry) {
            let text = tree.read(&entry.path, TEXT_LIMIT)?;
            // A source that can't be read as Rust holds no test that could run.
            let has_tests = Parts::RustTests.present(&entry.path, &text).unwrap_or(false);
            if has_tests {
                modules.extend(
                    checkjail_frozen::test_module_files(&entry.path, &text)
                        .into_iter()
                        .filter_map(RelPath::new),
                );
            }
            // One with no test is recorded too: a macro added there can reach the tests of others.
            found.insert(
                entry.path.clone(),
                Partial { has_tests, ..Partial::of(entry, Parts::RustTests) },
            );
        }
    }
    while let Some(path) = modules.pop() {
        let is_done = found.get(&path).is_some_and(|partial| partial.parts == Parts::RustTestFile);
        if let Some(entry) = snapshot.get(&path).filter(is_source).filter(|_| !is_done) {
            let inner = checkjail_frozen::submodule_files(&path, &tree.read(&path, TEXT_LIMIT)?);
            modules.extend(inner.into_iter().filter_map(RelPath::new));
            found.insert(path, Partial::of(entry, Parts::RustTestFile));
        }
    }
    Ok(found)
}

impl Partial {
    fn of(entry: &Entry, parts: Parts) -> Self {
        Self { has_tests: !matches!(parts, Parts::Keys(_)), parts, node: Some(entry.node.clone()) }
    }

    /// For a manifest that has appeared since the seal.
    pub(crate) fn absent(entry: &Entry, classifier: &Classifier) -> Option<Self> {
        Some(Self { parts: frozen_keys(entry, classifier)?, node: None, has_tests: false })
    }

    /// The text at the seal and the text now.
    pub(crate) fn texts(
        &self,
        path: &RelPath,
        now: Option<&Entry>,
        tree: &Tree,
        objects: &Objects,
    ) -> io::Result<[Option<Vec<u8>>; 2]> {
        let sealed =
            self.node.as_ref().and_then(Node::hash).map(|hash| objects.read(hash)).transpose()?;
        Ok([sealed, now.map(|_| tree.read(path, TEXT_LIMIT)).transpose()?])
    }

    /// Whether both sides are text or absent. Anything else is compared, and put back, whole.
    pub(crate) fn is_comparable(&self, now: Option<&Entry>) -> bool {
        let is_text =
            |entry: &Entry| entry.node.hash().is_some() && entry.size() <= TEXT_LIMIT as u64;
        now.is_none_or(is_text) && self.node.as_ref().is_none_or(|node| node.hash().is_some())
    }

    pub(crate) fn verify(
        &self,
        path: &RelPath,
        now: Option<&Entry>,
        tree: &Tree,
        objects: &Objects,
    ) -> io::Result<Option<Tamper>> {
        let change = match (&self.node, now) {
            (sealed, now) if sealed.as_ref() == now.map(|entry| &entry.node) => return Ok(None),
            (None, _) => ChangeKind::Added,
            (_, None) => ChangeKind::Deleted,
            _ => ChangeKind::Modified,
        };
        let is_plain_source = self.parts == Parts::RustTests && !self.has_tests;
        if !self.is_comparable(now) {
            return Ok((!is_plain_source).then(|| Tamper {
                path: path.clone(),
                change,
                parts: Vec::new(),
            }));
        }
        let [sealed, now] = self.texts(path, now, tree, objects)?;
        let parts = match self.parts.changed(path, sealed.as_deref(), now.as_deref()) {
            Err(_) if is_plain_source => Vec::new(),
            other => other.map_err(unreadable(path))?,
        };
        Ok((!parts.is_empty()).then(|| Tamper { path: path.clone(), change, parts }))
    }
}
