//! The sealed files near a draft, read at first need.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::MAX_CODE_BYTES;
use super::imports::imports;
use super::patterns::Grammar;
use super::tree::{Builder, Node, Parsed};
use crate::syntax::Language;
use crate::text::Text;

pub(super) struct Neighbours<'a> {
    path: &'a Path,
    read: &'a dyn Fn() -> Vec<(PathBuf, Vec<u8>)>,
    files: OnceCell<Vec<Neighbour>>,
}

pub(super) struct Neighbour {
    pub(super) path: PathBuf,
    /// In the draft's own folder, and not in one above.
    pub(super) is_beside: bool,
    pub(super) text: String,
    words: OnceCell<HashSet<String>>,
    outline: OnceCell<Outline>,
}

/// The names in a neighbour.
#[derive(Default)]
pub(super) struct Outline {
    /// Used there, and defined elsewhere.
    pub(super) free: HashSet<String>,
    /// Defined at its top level.
    pub(super) declared: HashSet<String>,
    /// Every part of the names of the modules that it imports.
    pub(super) modules: HashSet<String>,
}

impl<'a> Neighbours<'a> {
    pub(super) fn new(path: &'a Path, read: &'a dyn Fn() -> Vec<(PathBuf, Vec<u8>)>) -> Self {
        Self { path, read, files: OnceCell::new() }
    }

    pub(super) fn all(&self) -> &[Neighbour] {
        let neighbour = |(path, bytes): (PathBuf, Vec<u8>)| Neighbour {
            is_beside: path.parent() == self.path.parent(),
            text: Text::decode(Some(&bytes))
                .map_or_else(|_| String::from_utf8_lossy(&bytes).into(), |text| text.body),
            path,
            words: OnceCell::new(),
            outline: OnceCell::new(),
        };
        self.files.get_or_init(|| (self.read)().into_iter().map(neighbour).collect())
    }

    /// Those in the same language as the draft.
    pub(super) fn code(&self, grammar: &Grammar) -> impl Iterator<Item = &Neighbour> {
        self.all().iter().filter(move |neighbour| {
            Language::of(&neighbour.path).is_some_and(|it| std::ptr::eq(Grammar::of(it), grammar))
        })
    }
}

impl Neighbour {
    pub(super) fn mentions(&self, word: &str) -> bool {
        self.words.get_or_init(|| words(&self.text).map(String::from).collect()).contains(word)
    }

    /// Whether `word` is in the part of its outline that `part` picks.
    pub(super) fn has(&self, word: &str, part: fn(&Outline) -> &HashSet<String>) -> bool {
        // Most files don't hold the word at all, and are never parsed.
        self.mentions(word) && part(self.outline.get_or_init(|| self.read_outline())).contains(word)
    }

    /// In a file that can't be parsed, any word may be anything.
    fn read_outline(&self) -> Outline {
        self.parse_outline().unwrap_or_else(|| {
            let all: HashSet<_> = words(&self.text).map(String::from).collect();
            Outline { free: all.clone(), declared: all.clone(), modules: all }
        })
    }

    fn parse_outline(&self) -> Option<Outline> {
        let language = Language::of(&self.path).filter(|_| self.text.len() <= MAX_CODE_BYTES)?;
        let grammar = Grammar::of(language);
        let parsed = Parsed::new(language, &self.text).ok()?;
        let root = Builder::new(grammar).build(&parsed).ok()?;

        let is_loader = |node: &&Node| {
            grammar.nodes.calls.has(node) && grammar.code.loaders.matches(&node.callee(grammar))
        };
        let imported = root.all().flat_map(|node| imports(node, grammar));
        let modules = imported
            .map(|(import, _)| import.module)
            .chain(root.all().filter(is_loader).map(|call| call.text.to_owned()));
        Some(Outline {
            free: grammar.free_in(&root).into_iter().map(String::from).collect(),
            declared: grammar.declared_in(&root).into_iter().map(String::from).collect(),
            modules: modules
                .flat_map(|it| words(&it).map(String::from).collect::<Vec<_>>())
                .collect(),
        })
    }
}

pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}
