//! Edits that make an assertion false, while its file still builds.

use std::ops::Range;

use crate::assertion::{Assertion, Expected};
use crate::example::label;
use crate::language::Role;
use crate::syntax::Node;
use crate::value::Literals;

/// What is added to the first numbers of a value. They differ, so that a ratio changes too.
const STEPS: [u64; 3] = [7, 11, 13];
const MARK: &str = "canary";

/// Text that replaces a range of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Edit {
    pub(crate) bytes: Range<usize>,
    pub(crate) text: String,
}

impl Edit {
    pub(crate) fn insert(at: usize, text: &str) -> Self {
        Self { bytes: at..at, text: text.to_owned() }
    }

    pub(crate) fn replace(node: Node, text: String) -> Self {
        Self { bytes: node.bytes(), text }
    }
}

/// The text with these edits. Of two that overlap or repeat, the first is made.
pub(crate) fn apply(text: &str, mut edits: Vec<&Edit>) -> String {
    edits.sort_by_key(|edit| (edit.bytes.start, edit.bytes.end));
    edits.dedup();
    let (mut edited, mut done) = (String::new(), 0);
    for edit in edits {
        if let Some(between) = text.get(done..edit.bytes.start) {
            edited.extend([between, &edit.text]);
            done = edit.bytes.end;
        }
    }
    edited + &text[done..]
}

/// The edits after which honest code fails this assertion. None, if that isn't certain.
pub(crate) fn spoil<'a>(assertion: &Assertion<'a>, literals: &Literals<'a>) -> Vec<Edit> {
    let tests = &assertion.node.language().tests;
    let expected = match assertion.expected {
        Expected::Equal(expected) => expected,
        Expected::Truth(_) => {
            let Range { start, end } = assertion.actual.bytes();
            // The outer pair keeps Python's `not` from binding more than it should.
            return vec![Edit::insert(start, &format!("({}(", tests.not)), Edit::insert(end, "))")];
        }
    };
    let edits = match expected.role() {
        // A variable may also be what the code is given, and then both sides would change.
        Role::Name | Role::Member if tests.untyped || !is_only_expected(expected, assertion) => {
            Vec::new()
        }
        Role::Member => column(expected, literals),
        _ => {
            let value = Some(literals.resolve(expected)).filter(|it| is_own(*it, expected));
            value.map(|value| literal(value, literals)).unwrap_or_default()
        }
    };
    if edits.is_empty() && tests.untyped {
        return vec![Edit::replace(expected, format!("{MARK:?}"))];
    }
    edits
}

/// Whether `value` is written in place, or is what the test itself binds to this very name. A
/// constant of the file, or another variable, may also be what the code is given.
fn is_own(value: Node, expected: Node) -> bool {
    let binding = value.ancestors().find(|outer| outer.is(Role::Binding));
    let binds = |(target, _): (Node, _)| target.names().any(|it| it == expected.bare().text());
    expected.contains(value)
        || expected.functions().last().is_some_and(|test| test.contains(value))
            && binding.and_then(Node::binding).is_some_and(binds)
}

/// Whether, in its test, this variable is only defined, compared here, and printed on failure.
fn is_only_expected(variable: Node, assertion: &Assertion) -> bool {
    let name = variable.names().next_back();
    let Some(test) = variable.functions().last() else { return false };
    let defines = |node: Node| {
        let outer =
            node.ancestors().find(|outer| !matches!(outer.role(), Role::Wrapper | Role::Values));
        outer.is_some_and(|outer| match outer.role() {
            Role::Binding => outer.binding().is_some_and(|(target, _)| target.contains(node)),
            Role::Pair => outer.parts().next().is_some_and(|key| key.contains(node)),
            _ => false,
        })
    };
    let mut uses = test.subtree().filter(|node| node.is(Role::Name) && Some(node.text()) == name);
    uses.all(|node| {
        let here = assertion.node.contains(node)
            && node.index >= variable.index.min(assertion.actual.index);
        defines(node) || here && !assertion.actual.contains(node)
    })
}

/// Spoils the `want` of each row in the test's table, for an assertion on `row.want`.
fn column<'a>(member: Node<'a>, literals: &Literals<'a>) -> Vec<Edit> {
    let name = member.names().next_back();
    let cells = member.functions().last().into_iter().flat_map(Node::subtree);
    let cells = cells.filter(|&cell| label(cell).is_some() && label(cell) == name);
    let edits: Vec<_> =
        cells.filter_map(Node::sides).map(|(_, value)| literal(value, literals)).collect();
    edits.concat()
}

/// Changes the first few numbers, strings and truth values of a literal.
fn literal<'a>(value: Node<'a>, literals: &Literals<'a>) -> Vec<Edit> {
    if literals.value(value).is_none() {
        return Vec::new();
    }
    // The length in Rust's `[0; 3]` is part of its type.
    let is_length = |node: Node| node.previous().is_some_and(|before| before.text() == ";");
    let atoms = value.subtree().filter(|&node| !is_length(node));
    let mut steps = STEPS.iter().peekable();
    let mut edits = Vec::new();
    for node in atoms {
        let Some(&&step) = steps.peek() else { break };
        let text = match node.role() {
            Role::Number => number(node.text(), step),
            Role::String => string(node),
            Role::Constant => opposite(node.text()).map(String::from),
            _ => None,
        };
        if let Some(text) = text {
            edits.push(Edit::replace(node, text));
            steps.next();
        }
    }
    edits
}

/// Small numbers go up and others down, so that each still fits its type.
fn number(text: &str, step: u64) -> Option<String> {
    let (digits, rest) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    // Another base, or a group of digits, would need more care than it is worth.
    if digits.starts_with('0') && (digits.len() > 1 || rest.starts_with(['x', 'X', 'o', 'b'])) {
        return None;
    }
    // A float can't tell larger numbers from their neighbours.
    let n: u64 = digits.parse().ok().filter(|&n| n < 1 << 23)?;
    let grows = n < 100 && !rest.starts_with('_');
    let spoiled = if grows { n + step } else { n.checked_sub(step).filter(|&n| n > 0)? };
    Some(format!("{spoiled}{rest}"))
}

fn string(node: Node) -> Option<String> {
    let text = node.text();
    let open = text.find(['"', '\'', '`'])?;
    if !node.language().tests.untyped && text[open..].starts_with('\'') {
        let other = if text.contains('Z') { 'Q' } else { 'Z' };
        return Some(format!("{}'{other}'", &text[..open]));
    }
    let quote = &text[open..=open];
    let width =
        if text.len() >= open + 6 && text[open..].starts_with(&quote.repeat(3)) { 3 } else { 1 };
    let close = text.trim_end_matches('#').len().checked_sub(width)?;
    Some(format!("{}{MARK}{}", text.get(..close)?, text.get(close..)?))
}

fn opposite(constant: &str) -> Option<&'static str> {
    match constant {
        "true" => Some("false"),
        "false" => Some("true"),
        "True" => Some("False"),
        "False" => Some("True"),
        _ => None,
    }
}
