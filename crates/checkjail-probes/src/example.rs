//! The examples that tests give: these inputs must lead to that value.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use checkjail_model::Line;

use crate::assertion::{Assertion, says_expected};
use crate::language::Role;
use crate::syntax::{Node, Syntax};
use crate::value::{Atom, Literals, Value};

/// How many variables are followed back from an assertion.
const VARIABLES: usize = 8;

#[derive(Debug)]
pub(crate) struct Example {
    pub(crate) inputs: Vec<Value>,
    /// Missing where it is no literal.
    pub(crate) expected: Option<Value>,
    /// The names of the functions that may be given the inputs.
    pub(crate) callees: Rc<BTreeSet<String>>,
    pub(crate) line: Line,
}

/// The example in an assertion.
pub(crate) fn asserted<'a>(assertion: &Assertion<'a>, literals: &Literals<'a>) -> Option<Example> {
    let (mut inputs, mut callees) = (Vec::new(), BTreeSet::new());
    let mut pending = vec![assertion.actual];
    let mut variables = 0;
    while let Some(node) = pending.pop() {
        let is_argument = node != assertion.actual && !callees.is_empty();
        if let Some(value) = literals.value(node).filter(|_| is_argument) {
            inputs.push(value);
        } else if node.is(Role::Call) {
            callees.insert(node.called().to_owned());
            let operands: Vec<_> = node.receiver().into_iter().chain(node.arguments()).collect();
            pending.extend(operands.into_iter().rev());
        } else if let Some(definition) = literals.definition(node) {
            variables += 1;
            pending.extend(Some(definition).filter(|_| variables <= VARIABLES));
        } else if node.is(Role::Member) {
            pending.extend(node.parts().next());
        } else if !matches!(node.role(), Role::Function | Role::String) {
            pending.extend(node.parts().collect::<Vec<_>>().into_iter().rev());
        }
    }
    let (expected, line) = (assertion.expected.value(literals), assertion.node.line());
    (!inputs.is_empty()).then(|| Example { inputs, expected, callees: callees.into(), line })
}

/// The examples in tables of cases, and in calls of a helper such as `check("abc", 3)`.
pub(crate) fn tabled<'a>(
    syntax: &'a Syntax<'a>,
    literals: &Literals<'a>,
    is_test_code: impl Fn(Node) -> bool,
) -> Vec<Example> {
    let helpers: HashMap<&str, Node> = syntax
        .nodes()
        .filter(|node| node.is(Role::Function) && is_test_code(*node))
        .filter_map(|function| Some((function.function_name()?, function)))
        .collect();
    let mut callees = HashMap::new();
    let mut examples = Vec::new();
    for node in syntax.nodes().filter(|&node| is_test_code(node)) {
        let (rows, user) = match (node.role(), helpers.get(node.called())) {
            (Role::Call, Some(&helper)) => (vec![node], helper),
            (Role::Attribute, _) if node.language().tests.row_attributes.matches(node.text()) => {
                examples.extend(in_attribute(node, literals));
                continue;
            }
            (Role::List | Role::Call, _) if is_table(node) => {
                let Some(rows) = literals.items(node) else { continue };
                (rows, user_of_table(node))
            }
            _ => continue,
        };
        let callees = callees.entry(user.index).or_insert_with(|| calls_in(user));
        examples.extend(rows.into_iter().filter_map(|row| of_row(row, callees, literals)));
    }
    examples
}

/// The examples in `#[case(1, 2)]`, or in the strings of `@CsvSource({"1, 2"})`.
fn in_attribute<'a>(attribute: Node<'a>, literals: &Literals<'a>) -> Vec<Example> {
    let test = attribute
        .functions()
        .next()
        .or_else(|| attribute.following().find(|next| next.is(Role::Function)));
    let callees = test.map(calls_in).unwrap_or_default();
    let atoms = attribute
        .subtree()
        .filter(|node| matches!(node.role(), Role::String | Role::Number | Role::Constant));
    let atoms: Value = atoms.filter_map(|node| literals.value(node)).flatten().collect();
    let rows: Vec<Value> = match attribute.text().contains("Csv") {
        true => atoms.iter().map(Atom::cells).collect(),
        false => vec![atoms],
    };
    let examples = rows.into_iter().filter_map(|mut row| {
        let expected = Some(vec![row.pop().filter(|_| !row.is_empty())?]);
        let inputs = row.into_iter().map(|atom| vec![atom]).collect();
        Some(Example { inputs, expected, callees: Rc::clone(&callees), line: attribute.line() })
    });
    examples.collect()
}

fn calls_in(code: Node) -> Rc<BTreeSet<String>> {
    let calls = code.subtree().filter(|node| node.is(Role::Call));
    Rc::new(calls.map(|call| call.called().to_owned()).collect())
}

/// Whether a collection may be a table of cases, rather than a part of one or an argument.
fn is_table(list: Node) -> bool {
    let Some(outer) =
        list.ancestors().find(|outer| !matches!(outer.role(), Role::Wrapper | Role::Values))
    else {
        return false;
    };
    match outer
        .parent()
        .filter(|call| call.is(Role::Call) && call.field("arguments") == Some(outer))
    {
        Some(call) => list.language().tests.tables.has(call.called()),
        None => !matches!(outer.role(), Role::List | Role::Pair | Role::Binary),
    }
}

/// The code that may run a table's rows: the function around or below it, or else the whole file.
fn user_of_table(table: Node) -> Node {
    let decorator = table.ancestors().find(|outer| outer.is(Role::Attribute));
    let function = table.functions().last().or_else(|| decorator?.parent());
    function.or_else(|| table.ancestors().last()).unwrap_or(table)
}

fn of_row<'a>(
    row: Node<'a>,
    callees: &Rc<BTreeSet<String>>,
    literals: &Literals<'a>,
) -> Option<Example> {
    let cells: Vec<Node> = match row.role() {
        Role::Call => row.arguments().collect(),
        Role::List => row.parts().map(Node::bare).collect(),
        Role::Pair => match row.sides()? {
            // In `"name": {input: 1, want: 2}`, the value is the row.
            (_, value)
                if value.parts().any(|cell| label(cell.bare()).is_some_and(says_expected)) =>
            {
                return of_row(value, callees, literals);
            }
            (key, value) => vec![key, value],
        },
        _ => return None,
    };
    let describes = |cell: &Node| {
        label(*cell).is_some_and(|name| matches!(name, "id" | "name" | "desc" | "description"))
    };
    let mut cells: Vec<(Node, Value)> = cells
        .into_iter()
        .filter(|cell| !describes(cell))
        .filter_map(|cell| Some((cell, literals.value(cell)?)))
        .collect();
    let named = cells.iter().position(|&(cell, _)| label(cell).is_some_and(says_expected));
    let (_, expected) = cells.remove(named.or(cells.len().checked_sub(1))?);
    let inputs: Vec<Value> = cells.into_iter().map(|(_, value)| value).collect();
    let (expected, callees) = (Some(expected), Rc::clone(callees));
    (!inputs.is_empty()).then(|| Example { inputs, expected, callees, line: row.line() })
}

/// The `want` of `want: 5`.
pub(crate) fn label(cell: Node<'_>) -> Option<&str> {
    let (key, _) = cell.sides().filter(|_| cell.is(Role::Pair))?;
    key.is(Role::Name).then(|| key.text())
}
