//! A file's syntax tree, in terms that every language shares.

use std::ops::Range;

use checkjail_model::{Line, RelPath};

use crate::language::{self, Language, Role};

/// The size in bytes of the largest file that is parsed.
pub const SIZE_LIMIT: usize = 2 << 20;
/// Keeps the recursion over a tree within the stack.
const DEPTH_LIMIT: usize = 500;
/// How many characters of a line are quoted.
const QUOTED: usize = 160;

/// Why the probes can't read a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    /// No policy has its extension.
    #[error("is in a language that the probes don't know")]
    Language,
    /// It is larger than [`SIZE_LIMIT`].
    #[error("is larger than {} MiB", SIZE_LIMIT >> 20)]
    Size,
    /// Its syntax is nested too deeply.
    #[error("is nested more than {DEPTH_LIMIT} deep")]
    Depth,
    /// The parser didn't finish.
    #[error("takes too long to parse")]
    Time,
}

pub(crate) struct Syntax<'a> {
    pub(crate) path: &'a RelPath,
    pub(crate) text: &'a str,
    pub(crate) language: &'static Language,
    pub(crate) comments: Vec<Range<usize>>,
    /// Each node comes before its descendants. Comments and types are left out.
    entries: Vec<Entry>,
}

struct Entry {
    role: Role,
    /// Its name in its parent, if it is one of [`FIELDS`].
    field: Option<&'static str>,
    bytes: Range<usize>,
    row: usize,
    parent: Option<usize>,
    /// The index after its last descendant.
    end: usize,
    /// Whether it is, or is in, an item that is compiled only for tests.
    test_only: bool,
}

/// The names of children on which the grammars agree.
const FIELDS: &[&str] = &[
    "arguments",
    "body",
    "condition",
    "consequence",
    "function",
    "left",
    "name",
    "object",
    "parameter",
    "parameters",
    "pattern",
    "right",
    "value",
];

impl<'a> Syntax<'a> {
    pub(crate) fn parse(path: &'a RelPath, text: &'a str) -> Result<Self, Unreadable> {
        let (language, grammar) = language::of(path).ok_or(Unreadable::Language)?;
        if text.len() > SIZE_LIMIT {
            return Err(Unreadable::Size);
        }
        let rewrites = language.rewrite.iter();
        let shown = rewrites.fold(text.to_owned(), |text, (from, to)| text.replace(from, to));

        let tree = grammar.parse(&shown).ok_or(Unreadable::Time)?;
        let mut syntax = Self { path, text, language, comments: Vec::new(), entries: Vec::new() };
        syntax.add(&mut tree.walk(), None, 0)?;
        syntax.mark_test_code();
        Ok(syntax)
    }

    /// Adds the cursor's node and its descendants.
    fn add(
        &mut self,
        cursor: &mut tree_sitter::TreeCursor,
        parent: Option<usize>,
        depth: usize,
    ) -> Result<(), Unreadable> {
        if depth > DEPTH_LIMIT {
            return Err(Unreadable::Depth);
        }
        let node = cursor.node();
        let role = match node.is_named() {
            true => self.language.nodes.get(node.kind()).copied().unwrap_or(Role::Other),
            false => Role::Token,
        };
        match role {
            Role::Comment => self.comments.push(node.byte_range()),
            Role::Type => {}
            _ => {
                let index = self.entries.len();
                let name = cursor.field_name();
                self.entries.push(Entry {
                    role,
                    field: FIELDS.iter().copied().find(|&field| name == Some(field)),
                    bytes: node.byte_range(),
                    row: node.start_position().row,
                    parent,
                    end: index + 1,
                    test_only: false,
                });
                if cursor.goto_first_child() {
                    self.add(cursor, Some(index), depth + 1)?;
                    while cursor.goto_next_sibling() {
                        self.add(cursor, Some(index), depth + 1)?;
                    }
                    cursor.goto_parent();
                }
                self.entries[index].end = self.entries.len();
            }
        }
        Ok(())
    }

    fn mark_test_code(&mut self) {
        let mut index = 0;
        while index < self.entries.len() {
            let node = Node { syntax: self, index };
            if !node.is(Role::Attribute) || !self.language.tests.inline.matches(node.text()) {
                index += 1;
                continue;
            }
            let item = node.following().find(|next| !next.is(Role::Attribute)).unwrap_or(node);
            let end = item.entry().end;
            self.entries[index..end].iter_mut().for_each(|entry| entry.test_only = true);
            index = end;
        }
    }

    /// Every node, in the order of the text.
    pub(crate) fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        (0..self.entries.len()).map(|index| Node { syntax: self, index })
    }

    /// The innermost node that holds this byte.
    pub(crate) fn node_at(&self, byte: usize) -> Option<Node<'_>> {
        let after = self.entries.partition_point(|entry| entry.bytes.start <= byte);
        let last = Node { syntax: self, index: after.checked_sub(1)? };
        std::iter::once(last).chain(last.ancestors()).find(|node| node.bytes().contains(&byte))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    pub(crate) syntax: &'a Syntax<'a>,
    pub(crate) index: usize,
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index
    }
}

impl<'a> Node<'a> {
    fn entry(self) -> &'a Entry {
        &self.syntax.entries[self.index]
    }

    fn at(self, index: usize) -> Self {
        Self { index, ..self }
    }

    pub(crate) fn language(self) -> &'static Language {
        self.syntax.language
    }

    pub(crate) fn role(self) -> Role {
        self.entry().role
    }

    pub(crate) fn is(self, role: Role) -> bool {
        self.role() == role
    }

    pub(crate) fn is_test_only(self) -> bool {
        self.entry().test_only
    }

    pub(crate) fn bytes(self) -> Range<usize> {
        self.entry().bytes.clone()
    }

    pub(crate) fn text(self) -> &'a str {
        self.syntax.text.get(self.bytes()).unwrap_or_default()
    }

    /// The line on which it starts. Of a very long line, the part from the node on is quoted.
    pub(crate) fn line(self) -> Line {
        let (text, start) = (self.syntax.text, self.bytes().start);
        let back = text.as_bytes()[..start].iter().rev().take(QUOTED).position(|&b| b == b'\n');
        let from = back.map_or(if start < QUOTED { 0 } else { start }, |back| start - back);
        let rest = text.get(from..).unwrap_or_default().trim_start();
        let quoted: String = rest.chars().take_while(|&c| c != '\n').take(QUOTED).collect();
        let (path, number) = (self.syntax.path.clone(), self.entry().row + 1);
        Line { path, number, text: quoted.trim_end().to_owned() }
    }

    pub(crate) fn parent(self) -> Option<Self> {
        self.entry().parent.map(|index| self.at(index))
    }

    pub(crate) fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.parent(), |node| node.parent())
    }

    pub(crate) fn contains(self, other: Self) -> bool {
        (self.index..self.entry().end).contains(&other.index)
    }

    /// Itself and its descendants.
    pub(crate) fn subtree(self) -> impl DoubleEndedIterator<Item = Self> {
        (self.index..self.entry().end).map(move |index| self.at(index))
    }

    /// The siblings that start at index `first` and end before `end`.
    fn siblings(self, first: usize, end: usize) -> impl Iterator<Item = Self> {
        let within = move |index: usize| (index < end).then(|| self.at(index));
        std::iter::successors(within(first), move |node| within(node.entry().end))
    }

    pub(crate) fn children(self) -> impl Iterator<Item = Self> {
        self.siblings(self.index + 1, self.entry().end)
    }

    /// The siblings after it.
    pub(crate) fn following(self) -> impl Iterator<Item = Self> {
        self.siblings(self.entry().end, self.parent().map_or(0, |parent| parent.entry().end))
    }

    /// The sibling before it.
    pub(crate) fn previous(self) -> Option<Self> {
        let before = self.at(self.index.checked_sub(1)?);
        let mut outwards = std::iter::once(before).chain(before.ancestors());
        outwards.find(|node| node.entry().parent == self.entry().parent)
    }

    /// Its children, without keywords, operators and punctuation.
    pub(crate) fn parts(self) -> impl Iterator<Item = Self> {
        self.children().filter(|child| !child.is(Role::Token))
    }

    pub(crate) fn field(self, name: &str) -> Option<Self> {
        debug_assert!(FIELDS.contains(&name));
        self.children().find(|child| child.entry().field == Some(name))
    }
}
