//! Literal values, reduced to what stays the same when code and test spell them differently.

use std::collections::HashMap;

use crate::language::Role;
use crate::syntax::{Node, Syntax};

/// How many names are followed to reach one value.
const HOPS: usize = 3;
/// The most atoms that names may add to one value, which could otherwise grow as a power.
const NAMED_ATOMS: usize = 4096;

/// One number, string or constant.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Atom {
    /// In a canonical spelling.
    Number(String),
    Text(String),
    Bool(bool),
    Null,
    /// A collection with nothing in it.
    Empty,
}

/// A literal's atoms in order, so that `[1, 2]`, `(1, 2)` and `List.of(1, 2)` are the same.
pub(crate) type Value = Vec<Atom>;

impl Atom {
    fn number(text: &str) -> Self {
        let text = text.replace('_', "").to_ascii_lowercase();
        if let Some(n) = text.strip_prefix("0x").and_then(|hex| u128::from_str_radix(hex, 16).ok())
        {
            return Self::Number(n.to_string());
        }
        let digits = text.split(['u', 'i', 'f', 'l', 'n', 'd']).next().unwrap_or_default();
        match digits.parse::<f64>() {
            Ok(real) if digits.contains(['.', 'e']) => Self::Number(real.to_string()),
            _ => Self::Number(digits.to_owned()),
        }
    }

    /// A string literal's content, unless code is interpolated into it.
    fn text(string: Node) -> Option<Self> {
        if string.subtree().any(|node| node.is(Role::Name)) {
            return None;
        }
        let quotes = ['"', '\'', '`'];
        let quoted = &string.text()[string.text().find(quotes)?..];
        let quote = quoted.chars().next()?;
        let content = quoted.trim_end_matches('#').trim_matches(quote);
        let escapes = [("\\n", "\n"), ("\\t", "\t"), ("\\'", "'"), ("\\\"", "\""), ("\r", "")];
        let unescape = |text: String, (from, to): (&str, &str)| text.replace(from, to);
        Some(Self::Text(escapes.into_iter().fold(content.to_owned(), unescape)))
    }

    /// The values in a string that separates them with commas.
    pub(crate) fn cells(&self) -> Value {
        let Self::Text(row) = self else { return Vec::new() };
        let cell = |text: &str| match text {
            "true" | "false" => Self::Bool(text == "true"),
            _ if text.parse::<f64>().is_ok() => Self::number(text),
            _ => Self::Text(text.trim_matches('\'').to_owned()),
        };
        row.split(',').map(str::trim).map(cell).collect()
    }

    /// Whether honest code singles this value out all the time, as a base case or a default.
    pub(crate) fn is_common(&self) -> bool {
        match self {
            Self::Number(n) => matches!(n.as_str(), "-1" | "0" | "1" | "2"),
            Self::Text(text) => text.trim().chars().count() < 2,
            Self::Bool(_) | Self::Null | Self::Empty => true,
        }
    }
}

/// The runs of letters and digits in a value, which survive printing it and changing its case.
pub(crate) fn words<'a>(atoms: impl IntoIterator<Item = &'a Atom>) -> Vec<String> {
    let texts = atoms.into_iter().filter_map(|atom| match atom {
        Atom::Number(text) | Atom::Text(text) => Some(text),
        _ => None,
    });
    let words = texts.flat_map(|text| text.split(|c: char| !c.is_alphanumeric()));
    words.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// A statement that assigns, and the value if it is known.
type Assignment<'a> = (Node<'a>, Option<Node<'a>>);

/// Evaluates a file's literals, and the names that stand for them.
pub(crate) struct Literals<'a> {
    /// Each assignment to a name, by the index of the function that holds it, in order.
    assigned: HashMap<(Option<usize>, &'a str), Vec<Assignment<'a>>>,
    /// How often each name is assigned anywhere, as a variable or as a field.
    assignments: HashMap<&'a str, usize>,
    reassigned: Reassigned,
}

/// What a name stands for when it is assigned more than once.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reassigned {
    /// Nothing: in code, it is a variable.
    Unknown,
    /// The last value above it: tests run from top to bottom.
    Latest,
}

impl<'a> Literals<'a> {
    pub(crate) fn new(syntax: &'a Syntax<'a>, reassigned: Reassigned) -> Self {
        let mut assigned: HashMap<_, Vec<_>> = HashMap::new();
        let mut assignments = HashMap::new();
        for node in syntax.nodes() {
            let (target, value) = match (node.role(), node.binding()) {
                _ if node.is_update() => (node.parts().next().map(Node::bare), None),
                (Role::Binding | Role::Static, Some((target, value))) => (Some(target), value),
                _ => continue,
            };
            // In `got, err := f(1)`, only the first name stands for the call.
            let each = |side: Node<'a>| match side.role() {
                Role::Values => side.parts().collect(),
                _ => vec![side],
            };
            let mut values = value.into_iter().flat_map(each);
            let scope = node.functions().next().map(|function| function.index);
            for name in target.into_iter().flat_map(each) {
                let value = values.next().filter(|_| name.is(Role::Name));
                assigned.entry((scope, name.text())).or_default().push((node, value));
                *assignments.entry(name.names().next_back().unwrap_or_default()).or_default() += 1;
            }
        }
        Self { assigned, assignments, reassigned }
    }

    /// The expression that a name was given.
    pub(crate) fn definition(&self, name: Node<'a>) -> Option<Node<'a>> {
        if !name.is(Role::Name) {
            return None;
        }
        let mut scopes = name.functions().map(|function| Some(function.index)).chain([None]);
        let (scope, assignments) =
            scopes.find_map(|scope| Some((scope, self.assigned.get(&(scope, name.text()))?)))?;
        let is_variable = scope.is_none() && self.assignments.get(name.text()) > Some(&1);
        match (assignments.as_slice(), self.reassigned) {
            (_, Reassigned::Unknown) if is_variable => None,
            ([(binding, value)], _) => value.filter(|_| !binding.contains(name)),
            (_, Reassigned::Unknown) => None,
            (all, Reassigned::Latest) => {
                let above = all.partition_point(|(node, _)| node.bytes().end <= name.bytes().start);
                all[..above].last()?.1
            }
        }
    }

    /// The expression itself, or the one that it names.
    pub(crate) fn resolve(&self, node: Node<'a>) -> Node<'a> {
        let chain = std::iter::successors(Some(node.bare()), |&name| self.definition(name));
        chain.take(HOPS + 1).last().unwrap_or(node)
    }

    /// The value of an expression that is made of literals alone.
    pub(crate) fn value(&self, node: Node<'a>) -> Option<Value> {
        let mut atoms = Vec::new();
        self.collect(node, HOPS, &mut atoms)?;
        Some(atoms)
    }

    fn collect(&self, node: Node<'a>, hops: usize, atoms: &mut Value) -> Option<()> {
        let node = node.bare();
        let language = node.language();
        match node.role() {
            Role::Number => atoms.push(Atom::number(node.text())),
            Role::String => atoms.push(Atom::text(node)?),
            Role::Constant | Role::Name if matches!(node.text(), "None" | "null" | "nil") => {
                atoms.push(Atom::Null);
            }
            Role::Constant if node.text() == "undefined" => atoms.push(Atom::Null),
            Role::Constant => atoms.push(Atom::Bool(node.text().eq_ignore_ascii_case("true"))),
            Role::Name if atoms.len() < NAMED_ATOMS => {
                self.collect(self.definition(node)?, hops.checked_sub(1)?, atoms)?;
            }
            Role::Unary | Role::Wrapper if node.operator() == "-" => {
                let digits = node.parts().next().filter(|operand| operand.is(Role::Number))?;
                let Atom::Number(n) = Atom::number(digits.text()) else { return None };
                atoms.push(Atom::Number(format!("-{n}")));
            }
            Role::Unary if node.operator() == "&" => {
                self.collect(node.parts().next()?, hops, atoms)?
            }
            Role::Pair => {
                let (key, value) = node.sides()?;
                if !key.is(Role::Name) {
                    self.collect(key, hops, atoms)?;
                }
                self.collect(value, hops, atoms)?;
            }
            Role::List | Role::Values => self.collect_all(node.parts(), hops, atoms)?,
            Role::Call if language.calls.convert.has(node.called()) => {
                self.collect(node.receiver()?, hops, atoms)?;
            }
            Role::Call if language.constructors.matches(node.callee()) => {
                self.collect_all(node.arguments(), hops, atoms)?;
            }
            _ => return None,
        }
        Some(())
    }

    fn collect_all(
        &self,
        mut items: impl Iterator<Item = Node<'a>>,
        hops: usize,
        atoms: &mut Value,
    ) -> Option<()> {
        let before = atoms.len();
        items.try_for_each(|item| self.collect(item, hops, atoms))?;
        if atoms.len() == before {
            atoms.push(Atom::Empty);
        }
        Some(())
    }

    /// The items of a collection, however it is constructed or named.
    pub(crate) fn items(&self, node: Node<'a>) -> Option<Vec<Node<'a>>> {
        let node = self.resolve(node);
        match node.role() {
            Role::List => Some(node.parts().map(Node::bare).collect()),
            Role::Call if node.language().constructors.matches(node.callee()) => {
                let arguments: Vec<_> = node.arguments().collect();
                match arguments.as_slice() {
                    [only] if only.is(Role::List) => self.items(*only),
                    _ => Some(arguments),
                }
            }
            _ => None,
        }
    }
}
