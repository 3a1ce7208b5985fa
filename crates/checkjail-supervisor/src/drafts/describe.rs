//! What each draft does, and whether that is more than adding tests.

use std::io;
use std::path::PathBuf;

use checkjail_frozen::Parts;
use checkjail_model::{
    ChangeKind, Class, Draft, Drafted, EditMode, List, Marks, RelPath, Tamper, text,
};
use checkjail_tree::{Entry, Node, SealedTree, unified_diff};

use super::set::Drafts;

/// Words in a path by which a file that no preset knows is taken for a test or its data.
const TEST_WORDS: [&str; 10] =
    ["test", "tests", "spec", "specs", "testdata", "fixtures", "golden", "snap", "snapshots", "t"];

/// `drafted` is the view of `sealed` with the drafts applied.
pub(crate) fn describe(
    drafts: &Drafts,
    sealed: &SealedTree,
    drafted: &SealedTree,
    mode: EditMode,
) -> io::Result<Drafted> {
    let changes: Vec<(RelPath, ChangeKind)> = sealed.snapshot.changes(&drafted.snapshot);
    let paths = || changes.iter().map(|(path, _)| path);
    sealed.objects.keep(&sealed.files, paths().filter_map(|path| sealed.snapshot.get(path)))?;
    let comparison = Comparison { sealed, drafted, mode };
    let draft = |(path, change): &(RelPath, ChangeKind)| Draft {
        path: path.clone(),
        change: *change,
        objection: comparison.objection(path),
    };
    let unapplied = |Tamper { path, change, .. }: &Tamper| Draft {
        path: path.clone(),
        change: *change,
        objection: Some("no test ran with this edit".into()),
    };
    let ignored = sealed.seal.git.ignored();
    Ok(Drafted {
        tree: drafted.hash(),
        files: changes.iter().map(draft).chain(drafts.unapplied.iter().map(unapplied)).collect(),
        diff: unified_diff(paths(), &sealed.snapshot, &drafted.snapshot, &sealed.objects, &ignored),
        ..Drafted::default()
    })
}

struct Comparison<'a> {
    sealed: &'a SealedTree,
    drafted: &'a SealedTree,
    mode: EditMode,
}

impl Comparison<'_> {
    fn objection(&self, path: &RelPath) -> Option<String> {
        let old: Option<&Entry> = self.sealed.snapshot.get(path);
        let Some(new) = self.drafted.snapshot.get(path) else { return Some("deleted".into()) };
        let why: &str = match (old.map(|old| &old.node), &new.node) {
            (None, Node::Folder { .. }) => return None,
            (_, Node::Link { .. }) => "a link",
            (Some(old), new) if old.mode() != new.mode() || new.hash().is_none() => {
                "its mode or type changes"
            }
            _ if new.class() == Class::Ordinary => return self.objection_to_parts(old, new),
            _ if !self.is_test(new, old.is_none()) => {
                "configuration, a build file or another file that is no test"
            }
            (None, _) if self.mode == EditMode::Refuse => return None,
            (Some(_), _) if self.mode == EditMode::Refuse => "modified",
            _ => return self.objection_to_text(old, new),
        };
        Some(why.into())
    }

    fn objection_to_parts(&self, old: Option<&Entry>, new: &Entry) -> Option<String> {
        let parts: Parts = self.sealed.seal.parts_of(new, &self.sealed.classifier)?;
        if !matches!(parts, Parts::Keys(_)) && self.mode == EditMode::Draft {
            return self.objection_to_text(old, new);
        }
        let changed = self
            .texts(old, new)
            .map(|(old, text)| parts.changed(&new.path, old.as_deref(), Some(&text)));
        let names: Vec<String> = changed.ok().and_then(Result::ok).unwrap_or_default();
        Some(format!("changes {}", text::some_of(names, 5)))
    }

    fn objection_to_text(&self, old: Option<&Entry>, new: &Entry) -> Option<String> {
        let neighbours = || {
            let is_near = |it: &&Entry| {
                it.path != new.path && it.path.folder().is_some_and(|at| at.covers(&new.path))
            };
            let beside = self.sealed.snapshot.entries().iter().filter(is_near);
            let read =
                |it: &Entry| Some((PathBuf::from(&*it.path), self.sealed.read(&it.path).ok()?));
            beside.filter(|it| self.sealed.seal.covers(&it.path)).filter_map(read).collect()
        };
        match self.texts(old, new) {
            Ok((old, text)) => {
                checkjail_frozen::objection(&new.path, old.as_deref(), &text, &neighbours)
            }
            // No runner reads so large a file as code.
            Err(_) if old.is_none() => None,
            Err(_) => Some("too large to compare".into()),
        }
    }

    fn texts(&self, old: Option<&Entry>, new: &Entry) -> io::Result<(Option<Vec<u8>>, Vec<u8>)> {
        let old: Option<Vec<u8>> = old.map(|old| self.sealed.read(&old.path)).transpose()?;
        Ok((old, self.drafted.read(&new.path)?))
    }

    /// A protected file is a test or its data if a preset says so. Otherwise a new one is if it
    /// merely lies in a protected folder, unlike a `conftest.py` that a pattern names, and an old
    /// one is if its path says so, unlike a schema that a person has protected.
    fn is_test(&self, Entry { path, marks, .. }: &Entry, is_new: bool) -> bool {
        let is_named = self.sealed.classifier.step(Marks::default(), path, || false).class()
            == Class::Protected;
        let is_in_tool_folder = path.iter().any(|part| part.as_encoded_bytes().starts_with(b"."));
        let looks_like_one =
            if is_new { !is_named || has_word(path, &["snap"]) } else { has_test_word(path) };
        !marks.has(List::Config)
            && (marks.has(List::Tests)
                || marks.has(List::AllowNew)
                || (looks_like_one && !is_in_tool_folder))
    }
}

/// Whether its name or a folder's says that it is a test or a test's data.
pub(crate) fn has_test_word(path: &RelPath) -> bool {
    has_word(path, &TEST_WORDS)
}

fn has_word(path: &RelPath, wanted: &[&str]) -> bool {
    path.spelled()
        .to_lowercase()
        .split(|c: char| !c.is_alphanumeric())
        .any(|it| wanted.contains(&it))
}
