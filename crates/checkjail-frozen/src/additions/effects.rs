//! Finds what new code changes outside itself, whenever it runs.

use std::collections::HashMap;

use super::code::{File, Reach};
use super::names::Names;
use super::objection::Objection;
use super::tree::{Node, Role};

/// Objects if `code` can skip or end what comes after it, as soon as it is reached.
pub(super) fn require_no_stop(file: &File, code: &Node) -> Result<(), Objection> {
    let grammar = file.grammar;
    let mut at_once = code.walk(|node| !grammar.is_scope(node));
    let stop = at_once.find(|node| {
        grammar.nodes.exits.has(node)
            || (is_path(file, node) && grammar.code.stops.matches(&node.callee(grammar)))
    });
    stop.map_or(Ok(()), |node| Err(Objection::Stops(node.line, node.text.into())))
}

/// Objects if `code` changes anything but its own variables and those in `own`.
///
/// `aliases` is carried from one statement of a block to the next.
pub(super) fn require_no_patch<'a>(
    file: &File<'a>,
    code: &'a Node<'a>,
    own: &[&Names<'a>],
    aliases: &mut Names<'a>,
) -> Result<(), Objection> {
    let mut scan = Scan { file, own, scopes: Vec::new(), aliases, stores: Vec::new() };
    scan.node(code)?;

    // A variable may be set for a while: to one value, and at last back to another, plain one.
    let mut values: HashMap<usize, Vec<&Node>> = HashMap::new();
    for (target, value) in &scan.stores {
        values.entry(target.shape).or_default().push(value);
    }
    let nodes = &file.grammar.nodes;
    let is_plain =
        |value: &&Node| !value.all().any(|node| nodes.functions.has(node) || nodes.calls.has(node));
    values.retain(|_, values| {
        values.iter().any(|value| value.shape != values[0].shape) && values.iter().any(is_plain)
    });
    let lasting = scan.stores.iter().find(|(target, _)| !values.contains_key(&target.shape));
    lasting.map_or(Ok(()), |(target, _)| Err(Objection::Patches(target.line, target.text.into())))
}

fn is_path(file: &File, node: &Node) -> bool {
    let nodes = &file.grammar.nodes;
    nodes.calls.has(node) || nodes.accesses.has(node) || file.grammar.is_name(node)
}

struct Scan<'s, 'a> {
    file: &'s File<'a>,
    own: &'s [&'s Names<'a>],
    /// The variables of the new functions around the current node.
    scopes: Vec<Names<'a>>,
    /// New variables that are only another name for something that isn't new.
    aliases: &'s mut Names<'a>,
    /// What is set outside the new code, and to what.
    stores: Vec<(&'a Node<'a>, &'a Node<'a>)>,
}

impl<'a> Scan<'_, 'a> {
    fn node(&mut self, node: &'a Node<'a>) -> Result<(), Objection> {
        let grammar = self.file.grammar;
        if grammar.nodes.imports.has(node) {
            return Ok(());
        }
        if is_path(self.file, node) {
            self.path(node)?;
        }
        let is_scope = grammar.is_scope(node);
        if is_scope {
            self.scopes.push(grammar.declared_in(node));
        }
        for target in node.children.iter().filter(|child| child.role != Role::Read) {
            self.store(target, node.children.last().unwrap_or(target))?;
        }
        node.children.iter().try_for_each(|child| self.node(child))?;
        if is_scope {
            self.scopes.pop();
        }
        Ok(())
    }

    fn path(&self, node: &'a Node<'a>) -> Result<(), Objection> {
        let (grammar, reach) = (self.file.grammar, self.file.reach);
        let (code, callee) = (&grammar.code, node.callee(grammar));
        if (reach != Reach::Nothing && code.global.matches(&callee))
            || (reach == Reach::Sealed && code.file_wide.matches(&callee))
        {
            return Err(Objection::Applies(node.line, node.text.into()));
        }
        if !grammar.nodes.calls.has(node) || reach == Reach::Nothing {
            return Ok(());
        }
        let first_argument = node.child("arguments").and_then(|list| list.children.get(1));
        let is_stub = code.stubs.matches(&callee);
        let subject = match first_argument.filter(|node| node.kind != ")") {
            Some(argument) if is_stub || code.setters.matches(&callee) => argument,
            _ if is_stub || code.mutators.matches(&callee) => node,
            _ => return Ok(()),
        };
        let name = subject.callee(grammar);
        let is_undone = is_stub && self.file.restores && !code.libraries.matches(&name);
        let is_foreign = self.is_foreign(subject) || (is_stub && subject.start == node.start);
        if is_foreign && !is_undone && !code.settable.matches(&name) {
            return Err(Objection::Patches(node.line, subject.text.into()));
        }
        Ok(())
    }

    fn store(&mut self, target: &'a Node<'a>, value: &'a Node<'a>) -> Result<(), Objection> {
        let grammar = self.file.grammar;
        let is_foreign = if grammar.nodes.names.has(target) {
            if target.start != value.start && value.field != "type" && self.is_alias(value) {
                self.aliases.insert(target.text);
            }
            target.role == Role::Assigned && target.text != "_" && !self.is_own(target.text)
        } else {
            grammar.nodes.accesses.has(target) && self.is_foreign(target)
        };
        if !is_foreign || self.file.reach == Reach::Nothing {
            return Ok(());
        }
        let name = target.callee(grammar);
        if grammar.code.libraries.matches(&name) {
            return Err(Objection::Patches(target.line, target.text.into()));
        }
        if !grammar.code.settable.matches(&name) {
            self.stores.push((target, value));
        }
        Ok(())
    }

    fn is_alias(&self, value: &'a Node<'a>) -> bool {
        let grammar = self.file.grammar;
        if !is_path(self.file, value) {
            return false;
        }
        let callee = value.callee(grammar);
        grammar.code.loaders.matches(&callee) || (!callee.contains('(') && self.is_foreign(value))
    }

    fn is_own(&self, name: &str) -> bool {
        self.scopes.iter().chain(self.own.iter().copied()).any(|names| names.contains(name))
    }

    /// Whether `a.b.c` is part of something that the new code didn't make.
    fn is_foreign(&self, path: &'a Node<'a>) -> bool {
        let root = self.file.grammar.root(path);
        root.is_some_and(|root| self.aliases.contains(root) || !self.is_own(root))
    }
}
