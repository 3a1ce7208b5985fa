//! New entries in a sealed list. A row in a table of cases is an addition; a new argument, or one
//! more value that an assertion accepts, is a change.

use std::collections::HashSet;

use super::align::Growth;
use super::code::File;
use super::effects::{require_no_patch, require_no_stop};
use super::names::Names;
use super::objection::Objection;
use super::patterns::{Files, Grammar};
use super::tree::{ATTRIBUTES, Node, Role};

pub(super) fn review<'a>(file: &File<'a>, growth: &Growth<'a>) -> Result<(), Objection> {
    let grammar = file.grammar;
    let key = |row: &'a Node<'a>| row.children.iter().find(|it| grammar.nodes.keys.has(it));
    let spelling = |row| key(row).unwrap_or(row).head(grammar);
    let is_keyed = growth.sealed.children.iter().any(|row| key(row).is_some());
    let rows = growth.sealed.children.iter().filter(|_| is_keyed);
    let keys: HashSet<String> = rows.map(spelling).collect();
    let is_table = is_table(file, growth);

    for row in growth.added.iter().map(|added| added.node) {
        let head = row.head(grammar);
        let is_case = match growth.sealed.kind {
            ATTRIBUTES => grammar.code.cases.matches(&head),
            // One declaration gains names, as in `const { a, b } = require("c"), d = 1`.
            _ if growth.sealed.role == Role::Declared || row.kind == "variable_declarator" => {
                require_fresh(file, row).map(|()| true)?
            }
            _ => is_table,
        };
        if !is_case {
            return Err(Objection::Changes(row.line));
        }
        let is_spread =
            || row.walk(|it| it.start == row.start).any(|it| grammar.nodes.spreads.has(it));
        if is_keyed && (keys.contains(&spelling(row)) || is_spread()) {
            return Err(Objection::Redefines(row.line, key(row).unwrap_or(row).text.into()));
        }
        if Files::get().switches.find(&head) == Some("only") {
            return Err(Objection::Stops(row.line, "only".into()));
        }
        require_no_stop(file, row)?;
        require_no_patch(file, row, &[], &mut Names::new())?;
    }
    Ok(())
}

fn require_fresh<'a>(file: &File<'a>, pattern: &'a Node<'a>) -> Result<(), Objection> {
    let names = file.grammar.bound_by(pattern);
    match names.iter().find(|name| !file.new_names.contains(name.text)) {
        Some(name) => Err(Objection::Redefines(name.line, name.text.into())),
        None => Ok(()),
    }
}

/// The variables that a loop or a parametrized test runs through.
pub(super) fn iterated_names<'a>(grammar: &Grammar, root: &'a Node<'a>) -> Names<'a> {
    let is_outer = |node: &Node| !grammar.is_scope(node) && !grammar.nodes.lists.has(node);
    let sources = root.all().filter(|node| is_iterated(grammar, node));
    let names = sources.flat_map(|source| source.walk(is_outer));
    names.filter(|node| grammar.nodes.names.has(node)).map(|node| node.text).collect()
}

fn is_iterated(grammar: &Grammar, node: &Node) -> bool {
    grammar.nodes.iterated.has(node)
        || (grammar.nodes.calls.has(node)
            && grammar.code.table_calls.matches(&node.callee(grammar)))
}

fn is_table(file: &File, growth: &Growth) -> bool {
    let (grammar, files) = (file.grammar, Files::get());
    let block = growth.ancestors.iter().rposition(|node| grammar.nodes.blocks.has(node));
    let within = &growth.ancestors[block.map_or(0, |index| index + 1)..];
    let (Some(statement), Some(parent)) = (within.first(), within.last()) else { return false };
    let head = statement.callee(grammar);
    // In an assertion, a loop may look for any one match.
    let iterates = |node| is_iterated(grammar, node) && !grammar.code.checks.matches(&head);

    let mut is_table = grammar.code.open_lists.matches(&head);
    for node in within {
        if grammar.nodes.lists.has(node) || grammar.nodes.functions.has(node) {
            // What is inside a row belongs to that row's case.
            is_table = false;
            continue;
        }
        is_table |= iterates(node);
        for label in &node.children {
            let is_variable = label.role != Role::Read && !grammar.is_scope(node);
            if is_variable || grammar.nodes.keys.has(label) {
                let name = label.head(grammar);
                if files.excuses.matches(&name) {
                    return false;
                }
                is_table |= files.tables.matches(&name);
                is_table |= is_variable && file.tables.contains(name.as_str());
            }
        }
    }
    if grammar.nodes.lists.has(growth.sealed) {
        is_table || iterates(growth.sealed)
    } else {
        is_table && grammar.code.row_calls.matches(&parent.callee(grammar))
    }
}
