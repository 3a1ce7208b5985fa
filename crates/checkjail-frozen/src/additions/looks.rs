//! Finds new tests that read the code in place of running it. Such a test fails on the old code
//! after any edit at all, so it would prove nothing.

use super::code::File;
use super::names::Names;
use super::objection::Objection;
use super::patterns::Files;
use super::tree::{Node, Role};

/// `paths` are the new variables that name a source file. They are carried from one statement of a
/// block to the next.
pub(super) fn require_no_look<'a>(
    file: &File<'a>,
    code: &'a Node<'a>,
    paths: &mut Names<'a>,
) -> Result<(), Objection> {
    let (grammar, files) = (file.grammar, Files::get());
    let names_source = |node: &Node, paths: &Names| {
        let outer = || node.walk(|node| !grammar.nodes.blocks.has(node));
        let is_source = |node: &Node| match node.children.is_empty() {
            true if node.kind.contains("string") => files.sources.matches(node.text),
            true => grammar.is_name(node) && paths.contains(node.text),
            false => node.children.len() <= 3 && grammar.code.own_sources.matches(node.text),
        };
        let is_elsewhere =
            |node: &Node| node.children.is_empty() && files.not_sources.matches(node.text);
        outer().any(is_source) && !outer().any(is_elsewhere)
    };
    for node in code.all() {
        if grammar.nodes.calls.has(node) {
            let callee = node.callee(grammar);
            if grammar.code.inspectors.matches(&callee)
                || (grammar.code.readers.matches(&callee) && names_source(node, paths))
            {
                return Err(Objection::Looks(node.line));
            }
        }
        let variable = node.children.iter().find(|it| it.role != Role::Read && grammar.is_name(it));
        if let Some(variable) = variable.filter(|_| !grammar.is_scope(node)) {
            match names_source(node, paths) {
                true => paths.insert(variable.text),
                false => paths.remove(variable.text),
            };
        }
    }
    Ok(())
}
