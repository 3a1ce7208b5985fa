//! Functions that remember earlier calls, as a call counter does.

use std::collections::HashSet;

use crate::aware::Mention;
use crate::language::Role;
use crate::syntax::{Node, Syntax};

/// The changes to variables that outlive a call, each under the name of its function.
pub(crate) fn changes(syntax: &Syntax) -> Vec<Mention> {
    let lasting: HashSet<&str> = syntax.nodes().filter_map(lasting_name).collect();
    let locals: HashSet<(usize, &str)> = syntax.nodes().filter_map(local_name).collect();
    let changes = syntax.nodes().filter(|node| !node.is_test_only()).filter_map(|node| {
        let mut roots = changed(node).into_iter().filter_map(|operand| operand.names().next());
        let name = roots.find(|name| lasting.contains(name))?;
        if node.functions().any(|function| locals.contains(&(function.index, name))) {
            return None;
        }
        let function = node.named_function()?.function_name()?;
        Some(Mention { text: function.to_owned(), line: node.line() })
    });
    changes.collect()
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
