//! A file's outline: its items, and which of them belong to the tests.

use std::ops::Range;

use super::attribute::Attribute;
use super::canonical::{Canonical, canonical};
use super::import::Import;
use super::lexer::{Tokens, is_name};
use super::shadow::ASSERTIONS;
use super::{MAX_DEPTH, Owner};

/// The inside of a file, or of an item that holds other items.
pub(super) struct Scope<'a> {
    pub(super) owner: Owner,
    /// From after the opening brace to before the closing one.
    pub(super) bytes: Range<usize>,
    pub(super) attributes: Vec<Attribute>,
    pub(super) items: Vec<Item<'a>>,
}

pub(super) struct Item<'a> {
    pub(super) owner: Owner,
    /// All of it, from the first attribute on.
    pub(super) tokens: Range<usize>,
    /// The first token after the attributes and the visibility.
    pub(super) head: usize,
    pub(super) attributes: Vec<Attribute>,
    /// Its keyword, such as `fn`; `!` for a macro call; empty if it makes no sense.
    pub(super) kind: &'a str,
    pub(super) name: String,
    pub(super) content: Content<'a>,
}

pub(super) enum Content<'a> {
    /// Compared whole.
    Tokens(Canonical<'a>),
    /// Compared one by one, each under the canonical attributes of the `use`.
    Imports(Canonical<'a>, Vec<Import<'a>>),
    /// Compared item by item, so that more may be added.
    Scope(Scope<'a>),
}

impl<'a> Scope<'a> {
    pub(super) fn of_file(tokens: &Tokens<'a>, owner: Owner) -> Self {
        Reader { tokens, depth: 0 }.scope(0..tokens.len(), tokens.start..tokens.source.len(), owner)
    }

    pub(super) fn holds_tests(&self) -> bool {
        self.items.iter().any(Item::holds_tests)
    }

    /// Every item at any depth.
    pub(super) fn descendants(&self) -> Vec<&Item<'a>> {
        let mut found = Vec::new();
        for item in &self.items {
            found.push(item);
            found.extend(item.scope().into_iter().flat_map(Self::descendants));
        }
        found
    }
}

impl<'a> Item<'a> {
    pub(super) fn scope(&self) -> Option<&Scope<'a>> {
        match &self.content {
            Content::Scope(scope) => Some(scope),
            Content::Tokens(_) | Content::Imports(..) => None,
        }
    }

    pub(super) fn spelling(&self) -> Option<&Canonical<'a>> {
        match &self.content {
            Content::Tokens(spelling) => Some(spelling),
            Content::Imports(..) | Content::Scope(_) => None,
        }
    }

    pub(super) fn imports(&self) -> &[Import<'a>] {
        match &self.content {
            Content::Imports(_, imports) => imports,
            Content::Tokens(_) | Content::Scope(_) => &[],
        }
    }

    pub(super) fn holds_tests(&self) -> bool {
        self.owner == Owner::Tests || self.scope().is_some_and(Scope::holds_tests)
    }

    /// Whether it is `mod name;`.
    pub(super) fn declares(&self, name: &str) -> bool {
        self.kind == "mod" && self.scope().is_none() && self.name.trim_start_matches("r#") == name
    }

    /// Its name for a person, given the path of its scope.
    pub(super) fn label(&self, parent: &str) -> String {
        match self.kind {
            "!" => format!("{parent}{}!", self.name),
            "impl" => format!("{parent}<{}>", self.name),
            _ => format!("{parent}{}", self.name),
        }
    }
}

#[derive(Clone, Copy)]
struct Reader<'t, 'a> {
    tokens: &'t Tokens<'a>,
    depth: usize,
}

impl<'a> Reader<'_, 'a> {
    fn scope(self, range: Range<usize>, bytes: Range<usize>, owner: Owner) -> Scope<'a> {
        let mut index = range.start;
        let mut attributes = Vec::new();
        while let Some(attribute) = Attribute::at(self.tokens, index).filter(Attribute::is_inner) {
            index = attribute.tokens.end;
            attributes.push(attribute);
        }
        let owner = self.owner(&attributes, owner);
        let mut items = Vec::new();
        while index < range.end {
            let item = self.item(index..range.end, owner);
            index = item.tokens.end;
            // A stray `;`, or attributes with nothing after them, are no item.
            if item.head < item.tokens.end && self.tokens.at(item.head) != ";" {
                items.push(item);
            }
        }
        Scope { owner, bytes, attributes, items }
    }

    fn owner(self, attributes: &[Attribute], inherited: Owner) -> Owner {
        let for_tests = attributes.iter().any(|each| each.is_for_tests(self.tokens));
        if for_tests { Owner::Tests } else { inherited }
    }

    /// Reads the item that `range` starts with, which takes at least one token.
    fn item(self, range: Range<usize>, inherited: Owner) -> Item<'a> {
        let tokens = self.tokens;
        let mut head = range.start;
        let mut attributes = Vec::new();
        while let Some(attribute) = Attribute::at(tokens, head) {
            head = attribute.tokens.end;
            attributes.push(attribute);
        }
        let mut spelling = canonical(tokens, range.start..head);
        if tokens.at(head) == "pub" {
            head = if tokens.at(head + 1) == "(" { tokens.skip(head + 1) } else { head + 1 };
        }
        let (kind, name_at) = self.kind(head);
        let (end, braces) = self.end(kind, head..range.end);
        let name = match kind {
            "impl" | "use" | "" => canonical(tokens, head..braces.unwrap_or(end)).join(" "),
            _ => tokens.at(name_at).into(),
        };

        // A file's own version of an assertion decides what its tests check.
        let asserts = kind == "macro_rules" && ASSERTIONS.contains(&name.as_str());
        let mut owner = if asserts { Owner::Tests } else { self.owner(&attributes, inherited) };
        let content =
            if let Some(scope) = braces.and_then(|open| self.body(kind, head, open, owner)) {
                owner = scope.owner;
                Content::Scope(scope)
            } else if kind == "use"
                && tokens.before(end) == ";"
                && let Some(imports) = Import::flatten(tokens, head + 1..end - 1)
            {
                Content::Imports(spelling, imports)
            } else {
                spelling.extend(canonical(tokens, head..end));
                Content::Tokens(spelling)
            };
        Item { owner, tokens: range.start..end, head, attributes, kind, name, content }
    }

    /// The item's keyword, and the index of its name.
    fn kind(self, head: usize) -> (&'a str, usize) {
        let tokens = self.tokens;
        let mut index = head;
        loop {
            match [tokens.at(index), tokens.at(index + 1)] {
                ["macro_rules", "!"] => return ("macro_rules", index + 2),
                ["extern", "crate"] if tokens.at(index + 3) == "as" => return ("crate", index + 4),
                ["extern", "crate"] => return ("crate", index + 2),
                ["static", "mut"] => return ("static", index + 2),
                ["const", "fn" | "unsafe" | "async" | "extern"]
                | ["async" | "unsafe" | "extern" | "::", _] => {}
                [
                    kind @ ("const" | "enum" | "fn" | "impl" | "macro" | "mod" | "static"
                    | "struct" | "trait" | "type" | "use"),
                    _,
                ] => return (kind, index + 1),
                [_, "!"] => return ("!", index),
                ["union", name] if is_name(name) => return ("union", index + 1),
                [word, next] if word.starts_with('"') || (is_name(word) && next == "::") => {}
                _ => return ("", index),
            }
            index += 1;
        }
    }

    /// The index after the item, and that of the brace that opens its body.
    fn end(self, kind: &str, range: Range<usize>) -> (usize, Option<usize>) {
        let tokens = self.tokens;
        let needs_semicolon = matches!(kind, "const" | "static" | "type" | "use");
        for index in tokens.outermost(range.clone()) {
            let after = tokens.skip(index);
            match tokens.at(index) {
                ";" => return (after, None),
                // Braces before `>` or `,` are a const argument, as in `Grid<{ N + 1 }>`.
                "{" if !needs_semicolon && !matches!(tokens.at(after), ">" | ",") => {
                    return (after, Some(index));
                }
                // An unfinished item must not swallow the test after it.
                "#" if index > range.start && !matches!(tokens.before(index), "<" | "," | "=") => {
                    return (index, None);
                }
                _ => {}
            }
        }
        (range.end, None)
    }

    /// The braces at `open` as a scope, if adding an item there leaves the others as they are.
    fn body(self, kind: &str, head: usize, open: usize, owner: Owner) -> Option<Scope<'a>> {
        let tokens = self.tokens;
        let holds_items = match kind {
            "mod" => true,
            "impl" => owner == Owner::Tests && (head..open).all(|index| tokens.at(index) != "for"),
            // Such as `proptest! { #[test] fn … }`.
            "!" => tokens
                .outermost(tokens.inside(open))
                .filter_map(|index| Attribute::at(tokens, index))
                .any(|attribute| attribute.is_for_tests(tokens)),
            _ => false,
        };
        (holds_items && self.depth < MAX_DEPTH).then(|| {
            let inside = tokens.inside(open);
            let bytes = tokens.end_of(open)..tokens.start_of(inside.end);
            Self { tokens, depth: self.depth + 1 }.scope(inside, bytes, owner)
        })
    }
}
