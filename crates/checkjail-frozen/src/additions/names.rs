//! Which names a piece of code binds, and which it looks up.

use std::collections::HashSet;

use super::imports::imports;
use super::patterns::Grammar;
use super::tree::{Node, Role};

pub(super) type Names<'a> = HashSet<&'a str>;

impl Grammar {
    pub(super) fn is_name(&self, node: &Node) -> bool {
        self.nodes.names.has(node) && !self.nodes.members.has(node)
    }

    pub(super) fn is_scope(&self, node: &Node) -> bool {
        self.nodes.functions.has(node) || self.nodes.classes.has(node)
    }

    /// The names that a statement declares or assigns in the scope where it stands.
    pub(super) fn bound_by<'a>(&self, statement: &'a Node<'a>) -> Vec<&'a Node<'a>> {
        let outer = statement.walk(|node| !self.is_scope(node));
        let names = outer.filter_map(|node| match self.is_scope(node) {
            true => node.child("name"),
            false => Some(node),
        });
        names.filter(|node| node.role != Role::Read && self.nodes.names.has(node)).collect()
    }

    /// The names that are declared directly in a function, class or block, without its imports.
    pub(super) fn declared_in<'a>(&self, scope: &'a Node<'a>) -> Names<'a> {
        let inside = scope.children.iter().filter(|child| child.field != "name");
        let (declared, assigned): (Vec<_>, Vec<_>) = inside
            .flat_map(|child| self.bound_by(child))
            .partition(|name| name.role == Role::Declared);
        // Python's `global` takes a name out of the scope.
        let global = assigned.iter().filter(|name| name.parent == "global_statement");
        let global: Names = global.map(|name| name.text).collect();
        declared.iter().map(|name| name.text).filter(|name| !global.contains(name)).collect()
    }

    /// The names that are imported directly in a function, class or block.
    pub(super) fn imported_in<'a>(&self, scope: &'a Node<'a>) -> Names<'a> {
        let own = scope.children.iter().flat_map(|child| child.walk(|node| !self.is_scope(node)));
        own.flat_map(|node| imports(node, self)).map(|(import, _)| import.name).collect()
    }

    /// The names that the code in `scope` looks up, there or further out.
    pub(super) fn used_in<'a>(&self, scope: &'a Node<'a>) -> Names<'a> {
        let enter = |node: &Node| !self.nodes.functions.has(node) && !self.nodes.imports.has(node);
        let mut used = Names::new();
        for node in scope.children.iter().flat_map(|child| child.walk(enter)) {
            if self.nodes.functions.has(node) {
                used.extend(self.free_in(node));
            } else if self.is_name(node) && node.role != Role::Declared {
                used.insert(node.text);
            }
        }
        used
    }

    /// The names that the code in `scope` looks up further out.
    pub(super) fn free_in<'a>(&self, scope: &'a Node<'a>) -> Names<'a> {
        let (declared, imported) = (self.declared_in(scope), self.imported_in(scope));
        let mut free = self.used_in(scope);
        free.retain(|name| !declared.contains(name) && !imported.contains(name));
        let parameters = scope.child("parameters").into_iter().flat_map(Node::all);
        let injected = parameters.filter(|node| self.nodes.injected.has(node));
        free.extend(injected.map(|node| node.text));
        free
    }

    /// The names that are looked up on a value anywhere in `node`.
    pub(super) fn members_in<'a>(&self, node: &'a Node<'a>) -> Names<'a> {
        node.all().filter(|node| self.nodes.members.has(node)).map(|node| node.text).collect()
    }

    /// The name that `a.b[c]` or `a.b()` starts from.
    pub(super) fn root<'a>(&self, node: &'a Node<'a>) -> Option<&'a str> {
        let is_outer = |node: &Node| !self.nodes.arguments.has(node) && !self.nodes.lists.has(node);
        node.walk(is_outer).find(|node| self.is_name(node)).map(|node| node.text)
    }
}
