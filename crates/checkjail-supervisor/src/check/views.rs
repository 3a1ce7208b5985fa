//! The views of the tree that later stages run on: the baseline's code, with one set of tests or another.

use std::collections::HashSet;
use std::io;

use checkjail_frozen::Parts;
use checkjail_model::{ChangeKind, Class, RelPath, text};
use checkjail_tree::{Edits, Entry, Node, SealedTree, Snapshot};

use crate::originals::{Originals, changes_since};

/// What starts a comment, and the extensions of the files in which it does.
const COMMENTS: [(&str, &str); 3] = [
    ("#", "bash ex exs jl pl pm py pyi r rb sh tcl zsh"),
    (
        "//",
        "c cc cjs cpp cs cts dart go h hpp java js jsx kt mjs mts php rs scala swift ts tsx zig",
    ),
    ("--", "hs lua sql"),
];

/// The maker's change, from the baseline to `tree`.
pub(super) struct Change<'a> {
    originals: Originals,
    before: &'a Snapshot,
    tree: &'a SealedTree,
    paths: Vec<(RelPath, ChangeKind)>,
}

impl<'a> Change<'a> {
    pub(super) fn new(originals: Originals, before: &'a Snapshot, tree: &'a SealedTree) -> Self {
        Self { originals, before, tree, paths: changes_since(before, tree) }
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &RelPath> {
        self.paths.iter().map(|(path, _)| path)
    }

    /// A file as the baseline had it.
    pub(super) fn old_text(&self, path: &RelPath) -> Option<Vec<u8>> {
        self.originals.0.read(self.before.get(path)?.node.hash()?).ok()
    }

    /// Whether the baseline lacks this file.
    pub(super) fn is_new(&self, path: &RelPath) -> bool {
        self.before.get(path).is_none()
    }

    /// Whether the maker has changed it.
    pub(super) fn has(&self, path: &RelPath) -> bool {
        self.paths.binary_search_by(|(changed, _)| changed.cmp(path)).is_ok()
    }

    /// The baseline's code with the sealed tests. `None` if that can't be had again, as when a
    /// file's copy is lost or other packages have been installed since.
    pub(super) fn undone(&self) -> io::Result<Option<SealedTree>> {
        let (edits, lost) = self.originals.way_back(&self.paths, self.before);
        let installed = |side: &'a Snapshot| {
            let entries = side.entries().iter().filter(|entry| entry.class() == Class::Installed);
            entries.map(|entry| (&entry.path, &entry.node))
        };
        let is_whole = lost.is_empty() && installed(self.before).eq(installed(&self.tree.snapshot));
        is_whole.then(|| self.tree.with(&edits)).transpose()
    }

    /// The baseline's code with the tree's tests, also those that share a file with code. `None`
    /// if that is the tree itself.
    pub(super) fn undone_but_for_tests(&self) -> io::Result<Option<SealedTree>> {
        let (mut edits, _) = self.originals.way_back(&self.paths, self.before);
        // A new folder may hold a new test, so only files go.
        let added = self.paths.iter().filter(|(_, change)| *change == ChangeKind::Added);
        for folder in added.clone().flat_map(|(path, _)| path.folders()) {
            edits.forget(&folder);
        }
        added.for_each(|(path, _)| edits.remove(path));
        for (path, _) in self.paths.iter().filter(|(_, change)| *change == ChangeKind::Modified) {
            if let Some((text, mode)) = self.old_code_with_new_parts(path) {
                edits.put_text(path, &text, mode, &self.originals.0)?;
            }
        }
        let view: SealedTree = self.tree.with(&edits)?;
        (view.hash() != self.tree.hash()).then(|| view.as_if_sealed()).transpose()
    }

    fn old_code_with_new_parts(&self, path: &RelPath) -> Option<(Vec<u8>, u32)> {
        let SealedTree { seal, classifier, snapshot, .. } = self.tree;
        let parts: Parts = seal.parts_of(snapshot.get(path)?, classifier)?;
        let Node::File { hash, mode } = self.before.get(path)?.node else { return None };
        let (old, new) = (self.originals.0.read(hash).ok()?, self.tree.read(path).ok()?);
        Some((parts.put_back(path, Some(&new), Some(&old)).ok()??, mode))
    }

    /// `view`, with the lines that only `other` has added to each changed file as comments. A test
    /// of what the code does can't tell this from `view`. One that reads the code's text can.
    pub(super) fn with_comments(
        &self,
        view: &SealedTree,
        other: &SealedTree,
    ) -> io::Result<SealedTree> {
        let mut edits = Edits::default();
        for (path, _) in &self.paths {
            let file = |tree: &SealedTree| {
                let mode = tree
                    .snapshot
                    .get(path)
                    .and_then(|it: &Entry| it.node.hash().and(it.node.mode()));
                mode.zip(tree.read(path).ok())
            };
            let Some((mode, theirs)) = file(other) else { continue };
            let (mode, mut own) = file(view).unwrap_or((mode, Vec::new()));
            let Some(mark) = comment_mark(path, &theirs) else {
                // A test that only looks whether a new file is there finds an empty one.
                if self.is_new(path) && view.snapshot.get(path).is_none() {
                    edits.put_text(path, b"", mode, &self.originals.0)?;
                }
                continue;
            };
            let (own_text, their_text) = (text::decode(&own), text::decode(&theirs));
            let lines: HashSet<&str> = own_text.split(['\r', '\n']).collect();
            let missing = their_text.split(['\r', '\n']).filter(|line| !lines.contains(line));
            let comments: String = missing.map(|line| format!("\n{mark} {line}")).collect();
            own.extend(comments.bytes().chain([b'\n']));
            edits.put_text(path, &own, mode, &self.originals.0)?;
        }
        view.with(&edits)
    }
}

fn comment_mark(path: &RelPath, text: &[u8]) -> Option<&'static str> {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let known =
        COMMENTS.iter().find(|(_, extensions)| extensions.split(' ').any(|it| it == extension));
    let is_script =
        text.starts_with(b"#!") && !text.split(|byte| *byte == b'\n').next()?.ends_with(b"node");
    known.map(|(mark, _)| *mark).or(is_script.then_some("#"))
}
