//! Files of which only parts are sealed: frozen keys, and the test items of Rust sources.

use std::collections::BTreeMap;
use std::io;

use checkjail_frozen::{Declared, Parts};
use checkjail_model::{ChangeKind, Class, Classifier, List, RelPath, Tamper};
use serde::{Deserialize, Serialize};

use super::Seal;
use crate::content::TEXT_LIMIT;
use crate::{Entry, Node, Objects, Snapshot, Tree};

/// One such file as it was sealed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Partial {
    pub(super) parts: Parts,
    /// `None` for a file that didn't exist: its frozen parts must stay absent.
    pub(super) node: Option<Node>,
    pub(super) has_tests: bool,
    /// Whether a `mod` line on the way to it has a condition.
    #[serde(default)]
    is_conditional: bool,
}

pub(super) fn unreadable(path: &RelPath) -> impl FnOnce(checkjail_frozen::Error) -> io::Error {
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

fn is_source(entry: &&Entry) -> bool {
    entry.class() == Class::Ordinary && entry.is_text_sized()
}

/// Finds the files that have parts to seal.
pub(super) fn collect(
    tree: &Tree,
    snapshot: &Snapshot,
    classifier: &Classifier,
) -> io::Result<BTreeMap<RelPath, Partial>> {
    let mut found: BTreeMap<RelPath, Partial> = BTreeMap::new();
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
    let with_tests = found.iter().filter(|(_, partial)| partial.has_tests);
    for path in with_tests.map(|(path, _)| path.clone()).collect::<Vec<RelPath>>() {
        let declared = seal_mod_lines(&path, tree, &mut found)?;
        found.entry(path).and_modify(|it| it.is_conditional = declared == Declared::Sometimes);
    }
    Ok(found)
}

/// Seals each `mod` line between a crate's root and `path`.
fn seal_mod_lines(
    path: &RelPath,
    tree: &Tree,
    found: &mut BTreeMap<RelPath, Partial>,
) -> io::Result<Declared> {
    let Some((name, parents)) = checkjail_frozen::parent_files(path) else {
        return Ok(Declared::Always);
    };
    let mut overall = Declared::Always;
    for parent in parents.into_iter().filter_map(RelPath::new) {
        let Some(partial) = found.get_mut(&parent) else { continue };
        let text = tree.read(&parent, TEXT_LIMIT)?;
        let Some(declared) = checkjail_frozen::declaration(&text, name) else { continue };
        match &mut partial.parts {
            Parts::RustTests => partial.parts = Parts::RustParent(vec![name.into()]),
            Parts::RustParent(names) if !names.iter().any(|it| it == name) => {
                names.push(name.into())
            }
            _ => {}
        }
        if [declared, seal_mod_lines(&parent, tree, found)?].contains(&Declared::Sometimes) {
            overall = Declared::Sometimes;
        }
    }
    Ok(overall)
}

impl Seal {
    /// What a partly sealed file held at the seal.
    pub fn text_of_partial(&self, path: &RelPath, objects: &Objects) -> Option<Vec<u8>> {
        objects.read(self.partial.get(path)?.node.as_ref()?.hash()?).ok()
    }

    /// The Rust sources that were too large to look for tests in.
    pub fn unparsed_sources<'a>(
        &'a self,
        snapshot: &'a Snapshot,
    ) -> impl Iterator<Item = &'a RelPath> {
        let sources = snapshot.entries().iter().filter(|entry| entry.marks.has(List::RustTests));
        let files = sources.filter(|it| it.class() == Class::Ordinary && it.node.hash().is_some());
        files.map(|entry| &entry.path).filter(|path| !self.covers(path))
    }

    /// Which parts of this file are sealed, or would be if it had been there at the seal.
    pub fn parts_of(&self, entry: &Entry, classifier: &Classifier) -> Option<Parts> {
        let sealed = self.partial.get(&entry.path).cloned();
        sealed.or_else(|| Partial::absent(entry, classifier)).map(|partial| partial.parts)
    }

    /// Whether this is a Rust module that only some builds have.
    pub fn is_conditional(&self, path: &RelPath) -> bool {
        self.partial.get(path).is_some_and(|partial| partial.is_conditional)
    }
}

impl Partial {
    fn of(entry: &Entry, parts: Parts) -> Self {
        let has_tests = !matches!(parts, Parts::Keys(_));
        Self { has_tests, parts, node: Some(entry.node.clone()), is_conditional: false }
    }

    /// For a manifest or a Rust source that has appeared since the seal.
    pub(super) fn absent(entry: &Entry, classifier: &Classifier) -> Option<Self> {
        let parts = frozen_keys(entry, classifier).or((entry.marks.has(List::RustTests)
            && is_source(&entry))
        .then_some(Parts::RustTests))?;
        Some(Self { parts, node: None, has_tests: false, is_conditional: false })
    }

    /// The text at the seal and the text now.
    pub(super) fn texts(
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
    pub(super) fn is_comparable(&self, now: Option<&Entry>) -> bool {
        now.is_none_or(Entry::is_text_sized)
            && self.node.as_ref().is_none_or(|node| node.hash().is_some())
    }

    pub(super) fn verify(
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
