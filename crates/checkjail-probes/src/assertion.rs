//! The assertions in a test file, in each of the ways that frameworks write them.

use crate::language::Role;
use crate::syntax::Node;
use crate::value::{Atom, Literals, Value};

/// What a test says about an expression.
pub(crate) struct Assertion<'a> {
    /// The statement, call or branch that asserts it.
    pub(crate) node: Node<'a>,
    pub(crate) actual: Node<'a>,
    pub(crate) expected: Expected<'a>,
}

#[derive(Clone, Copy)]
pub(crate) enum Expected<'a> {
    Equal(Node<'a>),
    Truth(bool),
}

impl<'a> Expected<'a> {
    /// The value, if it is a literal.
    pub(crate) fn value(self, literals: &Literals<'a>) -> Option<Value> {
        match self {
            Self::Equal(expected) => literals.value(expected),
            Self::Truth(truth) => Some(vec![Atom::Bool(truth)]),
        }
    }
}

/// The assertion that this node makes, if it is one.
pub(crate) fn of<'a>(node: Node<'a>, literals: &Literals<'a>) -> Option<Assertion<'a>> {
    let (actual, expected) = match node.role() {
        Role::Assert => holds(node.parts().next()?.bare(), true, literals),
        Role::Call => call(node, literals)?,
        Role::Branch => {
            let (condition, consequence) = node.branch()?;
            // A branch on its own is too common to count as a test of truth.
            let stated = Some(holds(condition, false, literals));
            stated.filter(|(_, expected)| {
                matches!(expected, Expected::Equal(_)) && fails(consequence)
            })?
        }
        _ => return None,
    };
    Some(Assertion { node, actual, expected })
}

/// Whether a name says that it holds the expected value.
pub(crate) fn says_expected(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name.contains("expect") || name.starts_with("want") || name == "exp"
}

fn call<'a>(call: Node<'a>, literals: &Literals<'a>) -> Option<(Node<'a>, Expected<'a>)> {
    let (tests, name) = (&call.language().tests, call.called());
    if tests.matchers.has(name) {
        let chain = std::iter::successors(call.receiver(), |link| match link.role() {
            Role::Member => link.parts().next(),
            _ => None,
        });
        if let Some(subject) = chain.last().filter(|first| tests.subjects.has(first.called())) {
            let links = &call.callee()[subject.bytes().end - call.bytes().start..];
            let stated = (subject.arguments().next()?, Expected::Equal(call.arguments().next()?));
            return (!links.contains("not")).then_some(stated);
        }
    }

    let mut arguments = call.arguments().skip_while(|first| tests.context.has(first.text()));
    let (first, second, third) = (arguments.next()?, arguments.next(), arguments.next());
    let is_message = tests.message_first && is_text(first);
    if tests.equal.has(name) {
        // Only an assertion stands alone; `a.Equal(b)` in a condition is a comparison.
        let outer = call.ancestors().find(|outer| !outer.is(Role::Wrapper))?;
        if !matches!(outer.role(), Role::Block | Role::Function | Role::Other) {
            return None;
        }
        return match third {
            Some(third) if is_message && !is_text(third) => equal(second?, third, literals),
            // That is a tolerance, within which a spoiled value may lie.
            Some(third) if tests.message_first && !is_text(third) => None,
            _ => equal(first, second?, literals),
        };
    }
    let condition = match second {
        Some(second) if is_message => second,
        // Either may be the message.
        Some(second) if tests.message_first && !is_text(second) => return None,
        _ => first,
    };
    let truth = tests.truth.has(name);
    (truth || tests.falsehood.has(name)).then(|| holds(condition, truth, literals))
}

/// Whether an expression is a string, or is joined from one.
fn is_text(node: Node) -> bool {
    node.is(Role::String)
        || node.is(Role::Binary) && node.operator() == "+" && node.parts().any(is_text)
}

/// What it takes for a condition to have this truth.
fn holds<'a>(
    condition: Node<'a>,
    truth: bool,
    literals: &Literals<'a>,
) -> (Node<'a>, Expected<'a>) {
    if let Some(inner) = condition.negated() {
        return holds(inner, !truth, literals);
    }
    let sides = match (condition.role(), condition.operator(), truth) {
        (Role::Binary, "==" | "===" | "is", true) | (Role::Binary, "!=" | "!==", false) => {
            condition.sides()
        }
        // Each side must then have that truth too. Go tests the error first, and the value last.
        (Role::Binary, "and" | "&&", true) | (Role::Binary, "||", false) => {
            let last = condition.sides().map(|(_, right)| holds(right, truth, literals));
            return last.unwrap_or((condition, Expected::Truth(truth)));
        }
        (Role::Call, _, true) if is_equality(condition.called()) => {
            let mut operands: Vec<_> = condition.receiver().into_iter().collect();
            operands.extend(condition.arguments());
            operands.last_chunk().map(|&[left, right]| (left, right))
        }
        _ => None,
    };
    let equality = sides.and_then(|(left, right)| equal(left, right, literals));
    equality.unwrap_or((condition, Expected::Truth(truth)))
}

fn is_equality(name: &str) -> bool {
    matches!(name, "equals" | "Equal" | "Equals" | "DeepEqual")
}

/// Tells which of two equal expressions is the expected one.
fn equal<'a>(
    a: Node<'a>,
    b: Node<'a>,
    literals: &Literals<'a>,
) -> Option<(Node<'a>, Expected<'a>)> {
    let rank = |side: Node<'a>| {
        let named = matches!(side.role(), Role::Name | Role::Member);
        let literal = literals.value(side).is_some();
        match side.names().next_back() {
            _ if literal && !named => 3,
            Some(name) if named && says_expected(name) => 2,
            _ => u8::from(literal),
        }
    };
    match (rank(a), rank(b)) {
        (0, 0) => None,
        (first, second) if first > second => Some((b, Expected::Equal(a))),
        _ => Some((a, Expected::Equal(b))),
    }
}

/// Whether this code fails the test outright.
fn fails(code: Node) -> bool {
    let code = code.bare();
    match code.role() {
        Role::Block => code.parts().any(fails),
        Role::Throw => true,
        _ => code.language().tests.fail.has(code.called()),
    }
}
