//! Functions that remember earlier calls, as a call counter does.

use std::collections::{BTreeSet, HashSet};

use crate::aware::Mention;
use crate::language::Role;
use crate::syntax::{Node, Syntax};

/// What a file's functions keep from one call to the next.
#[derive(Debug, Default)]
pub(crate) struct State {
    /// The changes that depend on no input, each under the name of its function.
    pub(crate) counters: Vec<Mention>,
    /// The names of the functions that store their inputs, and so are meant to have a memory.
    pub(crate) stores: BTreeSet<String>,
    /// How many places match the language's `state`.
    pub(crate) signs: usize,
}

impl State {
    pub(crate) fn of(syntax: &Syntax) -> Self {
        let lasting: HashSet<&str> = syntax.nodes().filter_map(lasting_name).collect();
        let locals: HashSet<(usize, &str)> = syntax.nodes().filter_map(local_name).collect();
        let signs: usize = syntax.language.state.find(syntax.text.as_bytes()).count();
        let mut state = Self { signs, ..Self::default() };
        for node in syntax.nodes().filter(|node| !node.is_test_only()) {
            let is_lasting = |operand: Node| {
                operand.names().next().is_some_and(|name| {
                    lasting.contains(name)
                        && !node.functions().any(|outer| locals.contains(&(outer.index, name)))
                })
            };
            let counts: bool = changed(node).into_iter().any(is_lasting);
            if !counts && !written(node).is_some_and(is_lasting) {
                continue;
            }
            let Some(function) = node.named_function() else { continue };
            let text: String = function.function_name().unwrap_or_default().to_owned();
            let inputs: HashSet<&str> = function.inputs().collect();
            if inputs.is_empty() || node.names().any(|name| inputs.contains(name)) {
                state.stores.insert(text);
            } else if counts {
                state.counters.push(Mention { text, line: node.line() });
            }
        }
        state
    }
}

/// What an assignment, or a method call whose result isn't used, may write to.
fn written(node: Node) -> Option<Node> {
    match node.role() {
        Role::Binding => Some(node.binding()?.0),
        Role::Call if node.parent()?.is(Role::Wrapper) => node.receiver(),
        _ => None,
    }
}

/// The expressions that this node may change.
fn changed(node: Node) -> Vec<Node> {
    if node.is_update() || is_recurrence(node) {
        node.parts().take(1).collect()
    } else if node.language().calls.mutate.has(node.called()) {
        // The variable is the receiver of `calls.pop()`, and the argument of `next(calls)`.
        node.receiver().into_iter().chain(node.arguments().next()).collect()
    } else {
        Vec::new()
    }
}

/// Whether this is an assignment such as `n = n + 1`.
fn is_recurrence(node: Node) -> bool {
    let Some((target, Some(value))) = node.binding().filter(|_| node.is(Role::Binding)) else {
        return false;
    };
    let root = target.names().next();
    matches!(value.role(), Role::Binary | Role::Unary)
        && value.names().any(|name| Some(name) == root)
}

/// The name that this node declares, if it is of something that outlives a call.
fn lasting_name(node: Node<'_>) -> Option<&str> {
    match node.role() {
        Role::Static => node.binding()?.0.names().next(),
        Role::Binding if node.functions().next().is_none() => node.binding()?.0.names().next(),
        // A function can hold attributes, as in `f.calls += 1`.
        Role::Function => node.function_name(),
        _ => None,
    }
}

/// A name that each call of a function starts afresh, with that function's index.
fn local_name(node: Node<'_>) -> Option<(usize, &str)> {
    let (target, _) = node.binding().filter(|_| node.is(Role::Binding))?;
    let starts = target.is(Role::Name) && changed(node).is_empty();
    Some((node.functions().next().filter(|_| starts)?.index, target.text()))
}
