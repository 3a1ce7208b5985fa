//! A syntax tree without comments and layout, in which equal code has equal numbers.

use std::collections::HashMap;
use std::mem;

use super::objection::Objection;
use super::patterns::Grammar;
use crate::syntax::{self, Language};

/// Bounds all recursion over a tree.
const MAX_DEPTH: usize = 256;

/// The kind of the node that holds an item's attributes.
pub(super) const ATTRIBUTES: &str = "attributes";

/// Ends of lines that some compilers honour and the parser doesn't, so that they could hide code
/// in a comment.
const HIDDEN_LINE_ENDS: [char; 3] = ['\r', '\u{2028}', '\u{2029}'];

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Role {
    #[default]
    Read,
    Declared,
    Assigned,
}

#[derive(Default)]
pub(super) struct Node<'a> {
    pub(super) kind: &'a str,
    /// The kind of its parent, and the field that it fills there.
    pub(super) parent: &'a str,
    pub(super) field: &'a str,
    pub(super) text: &'a str,
    pub(super) line: usize,
    pub(super) start: usize,
    pub(super) role: Role,
    /// The same for nodes that differ only in comments and layout.
    pub(super) shape: usize,
    pub(super) children: Vec<Node<'a>>,
}

impl<'a> Node<'a> {
    pub(super) fn child(&self, field: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.field == field)
    }

    pub(super) fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// Itself and all below it, in the order of the text.
    pub(super) fn all(&self) -> impl Iterator<Item = &Self> {
        self.walk(|_| true)
    }

    /// The same, but only below the nodes that `enter` accepts.
    pub(super) fn walk(&self, enter: impl Fn(&Self) -> bool) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let node = pending.pop()?;
            if enter(node) {
                pending.extend(node.children.iter().rev());
            }
            Some(node)
        })
    }

    /// Its tokens outside any block.
    pub(super) fn head(&self, grammar: &Grammar) -> String {
        self.spell(|node| grammar.nodes.blocks.has(node).then_some("{}"), grammar)
    }

    /// Its tokens outside any arguments, list or block.
    pub(super) fn callee(&self, grammar: &Grammar) -> String {
        let nodes = &grammar.nodes;
        let inner = |node: &Node| {
            (nodes.arguments.has(node) || nodes.lists.has(node) || nodes.blocks.has(node))
                .then_some("()")
        };
        self.spell(inner, grammar)
    }

    fn spell(&self, replace: impl Fn(&Node) -> Option<&'static str>, grammar: &Grammar) -> String {
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let mut text = String::new();
        for node in self.walk(|node| replace(node).is_none()) {
            let token = match replace(node) {
                Some(replacement) => replacement,
                None if node.children.is_empty() => node.token(grammar),
                None => continue,
            };
            if text.ends_with(is_word) && token.starts_with(is_word) {
                text.push(' ');
            }
            text += token;
        }
        text
    }

    fn token(&self, grammar: &Grammar) -> &'a str {
        if grammar.nodes.quotes.has(self) { self.text.trim_matches(['"', '\'']) } else { self.text }
    }
}

/// A parsed text. It owns what the nodes' kinds are borrowed from.
pub(super) struct Parsed<'a> {
    text: &'a str,
    tree: syntax::Tree,
}

impl<'a> Parsed<'a> {
    pub(super) fn new(language: Language, text: &'a str) -> Result<Self, Objection> {
        Ok(Self { text, tree: language.parse(text).ok_or(Objection::Unreadable)? })
    }

    /// Objects if the parser found an error, or may have read the text otherwise than a compiler.
    pub(super) fn require_valid(&self) -> Result<(), Objection> {
        let mut node = self.tree.root_node();
        if node.has_error() {
            while let Some(inner) = node.children(&mut node.walk()).find(syntax::Node::has_error) {
                node = inner;
            }
            return Err(Objection::Unparsed(node.start_position().row + 1));
        }
        for (at, _) in self.text.match_indices(HIDDEN_LINE_ENDS) {
            let holder = node.descendant_for_byte_range(at, at + 1);
            if !holder.is_some_and(|holder| holder.kind().contains("string")) {
                return Err(Objection::Unparsed(self.text[..at].matches('\n').count() + 1));
            }
        }
        Ok(())
    }
}

/// What makes a node equal to another: its kind, and its token or its children's fields and shapes.
type Shape<'a> = (&'a str, &'a str, Vec<(&'a str, usize)>);

/// Builds trees whose shapes can be compared with each other's.
pub(super) struct Builder<'a> {
    grammar: &'a Grammar,
    shapes: HashMap<Shape<'a>, usize>,
}

impl<'a> Builder<'a> {
    pub(super) fn new(grammar: &'a Grammar) -> Self {
        Self { grammar, shapes: HashMap::new() }
    }

    pub(super) fn build(&mut self, parsed: &'a Parsed) -> Result<Node<'a>, Objection> {
        let root = parsed.tree.root_node();
        let mut node = Node { kind: root.kind(), text: parsed.text, line: 1, ..Node::default() };
        node.children = self.children(parsed.text, root, &node, 0)?;
        Ok(self.numbered(node))
    }

    fn children(
        &mut self,
        source: &'a str,
        raw: syntax::Node<'a>,
        parent: &Node<'a>,
        depth: usize,
    ) -> Result<Vec<Node<'a>>, Objection> {
        if depth == MAX_DEPTH {
            return Err(Objection::TooDeep);
        }
        let Grammar { nodes, code, .. } = self.grammar;
        let mut children = Vec::new();
        let mut cursor = raw.walk();
        let mut more = cursor.goto_first_child();
        while more {
            let raw = cursor.node();
            let mut node = Node {
                kind: raw.kind(),
                parent: parent.kind,
                field: cursor.field_name().unwrap_or_default(),
                text: source.get(raw.byte_range()).ok_or(Objection::Unreadable)?,
                line: raw.start_position().row + 1,
                start: raw.start_byte(),
                ..Node::default()
            };
            more = cursor.goto_next_sibling();

            let separates = nodes.token_lists.has(parent) && !raw.is_named();
            let ignored = nodes.ignored.has(&node) && !separates;
            // Such as the end of a Go file, or of its lines.
            let is_blank = !raw.is_named() && node.text.trim().is_empty();
            if is_blank
                || (ignored && !code.directives.matches(node.text))
                || (nodes.wrappers.has(parent) && !raw.is_named())
                || (nodes.attributes.has(&node) && code.harmless.matches(node.text))
            {
                continue;
            }
            if nodes.wrappers.has(parent) {
                (node.parent, node.field) = (parent.parent, parent.field);
            }
            node.role = self.role(&node, parent);
            if !nodes.atoms.has(&node) && !has_hidden_tokens(raw, source) {
                node.children = self.children(source, raw, &node, depth + 1)?;
            }
            if nodes.wrappers.has(&node) {
                children.append(&mut node.children);
            } else {
                children.push(self.numbered(node));
            }
        }
        let children = self.join_attributes(source, children);
        Ok(if nodes.token_lists.has(parent) { self.group(source, children) } else { children })
    }

    fn role(&self, node: &Node, parent: &Node) -> Role {
        let nodes = &self.grammar.nodes;
        if nodes.assigned.has(node) {
            Role::Assigned
        } else if nodes.declared.has(node) {
            Role::Declared
        } else if nodes.destructuring.has(parent) && node.field != "type" {
            parent.role
        } else {
            Role::Read
        }
    }

    fn join_attributes(&mut self, source: &'a str, children: Vec<Node<'a>>) -> Vec<Node<'a>> {
        let (mut joined, mut attributes) = (Vec::new(), Vec::new());
        for mut node in children {
            if self.grammar.nodes.attributes.has(&node) {
                attributes.push(node);
                continue;
            }
            if let Some(list) = self.holder(ATTRIBUTES, source, mem::take(&mut attributes)) {
                (node.text, node.start) = (&source[list.start..node.end()], list.start);
                node.line = list.line;
                node.children.insert(0, list);
                node = self.numbered(node);
            }
            joined.push(node);
        }
        joined.extend(attributes);
        joined
    }

    /// Makes one node of each run of tokens between commas. The brackets stay as they are.
    fn group(&mut self, source: &'a str, tokens: Vec<Node<'a>>) -> Vec<Node<'a>> {
        let last = tokens.len().saturating_sub(1);
        let (mut groups, mut run) = (Vec::new(), Vec::new());
        for (index, token) in tokens.into_iter().enumerate() {
            let is_bracket = index == 0 || index == last;
            if is_bracket || token.kind == "," {
                groups.extend(self.holder("tokens", source, mem::take(&mut run)));
                groups.extend(is_bracket.then_some(token));
            } else {
                run.push(token);
            }
        }
        groups
    }

    fn holder(&mut self, kind: &'a str, source: &'a str, all: Vec<Node<'a>>) -> Option<Node<'a>> {
        let (start, line) = (all.first()?.start, all.first()?.line);
        let text = &source[start..all.last()?.end()];
        Some(self.numbered(Node { kind, text, line, start, children: all, ..Node::default() }))
    }

    fn numbered(&mut self, mut node: Node<'a>) -> Node<'a> {
        let nodes = &self.grammar.nodes;
        let is_token = node.children.is_empty() && !nodes.blocks.has(&node);
        let token = if is_token { node.token(self.grammar) } else { "" };
        let children = node.children.iter().map(|child| (child.field, child.shape)).collect();
        let next = self.shapes.len();
        node.shape = *self.shapes.entry((node.kind, token, children)).or_insert(next);
        node
    }
}

/// Whether some of a node's text is in none of its children.
fn has_hidden_tokens(node: syntax::Node, source: &str) -> bool {
    let is_blank = |gap: Option<&str>| {
        gap.is_some_and(|gap| gap.chars().all(|c| c.is_whitespace() || c == '\\'))
    };
    let mut done = node.start_byte();
    for child in node.children(&mut node.walk()) {
        if !is_blank(source.get(done..child.start_byte())) {
            return true;
        }
        done = child.end_byte();
    }
    !is_blank(source.get(done..node.end_byte()))
}
