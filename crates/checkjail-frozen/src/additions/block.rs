//! What is known of a sealed block that grew: what it is for, and which names it depends on.

use std::collections::{HashMap, HashSet};

use super::align::Growth;
use super::code::File;
use super::names::Names;
use super::tree::{Node, Role};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    File,
    Class,
    /// The body of a `describe` or a module.
    Group,
    /// The body of a test, or a block inside it.
    Test,
    Helper,
}

pub(super) struct Block<'b, 'a> {
    pub(super) file: &'b File<'a>,
    pub(super) growth: &'b Growth<'a>,
    pub(super) kind: Kind,
    /// Whether a failure here would be caught.
    pub(super) is_caught: bool,
    /// The names that a new definition here would take from sealed code.
    pub(super) taken: Names<'a>,
    /// Where the sealed function reads each variable (`Read`), or gives it a new value.
    pub(super) accesses: HashMap<&'a str, Vec<(usize, Role)>>,
    /// The variables of the sealed functions and classes around it.
    pub(super) variables: Vec<&'b Names<'a>>,
    /// The names that the new statements bind.
    pub(super) own: Names<'a>,
    /// If it is the body of a class, the names of those that it derives from.
    pub(super) bases: Vec<&'a str>,
    /// The callees and titles of its sealed calls.
    pub(super) calls: HashSet<String>,
    pub(super) titles: HashSet<String>,
}

impl<'b, 'a> Block<'b, 'a> {
    pub(super) fn new(
        file: &'b File<'a>,
        growth: &'b Growth<'a>,
        variables: Vec<&'b Names<'a>>,
    ) -> Self {
        let (grammar, ancestors) = (file.grammar, &growth.ancestors);
        let at = ancestors.iter().rposition(|node| grammar.is_scope(node));
        let scope = at.map(|at| ancestors[at]);
        // The statements that the block is inside of, from the outermost in.
        let statements = || ancestors.windows(2).filter(|pair| grammar.nodes.blocks.has(pair[0]));
        let owner = scope.and_then(|scope| statements().rfind(|pair| pair[1].start <= scope.start));
        let head = owner.map(|pair| pair[1].head(grammar)).unwrap_or_default();
        let kind = match scope {
            None => Kind::File,
            Some(_) if grammar.code.groups.matches(&head) => Kind::Group,
            Some(scope) if grammar.nodes.classes.has(scope) => Kind::Class,
            Some(_) if grammar.code.tests.matches(&head) => Kind::Test,
            Some(_) => Kind::Helper,
        };

        let scope = scope.or(ancestors.first().copied()).unwrap_or(growth.sealed);
        let mut taken = grammar.used_in(scope);
        taken.extend(grammar.declared_in(scope).into_iter().chain(grammar.imported_in(scope)));
        if kind == Kind::Class {
            taken.extend(scope.child("name").map(|name| name.text));
            taken.extend(inherited(file, scope));
        }
        let is_in_loop = ancestors[at.unwrap_or(0)..].iter().any(|it| grammar.nodes.loops.has(it));
        let may_reuse = kind == Kind::Test && !is_in_loop;
        let accesses = if may_reuse { accesses(file, scope) } else { HashMap::new() };
        let bound = growth.added.iter().flat_map(|added| grammar.bound_by(added.node));
        let own = bound.filter(|it| it.role == Role::Declared || accesses.contains_key(it.text));
        let calls = || growth.sealed.children.iter().filter(|node| grammar.nodes.calls.has(node));
        Self {
            file,
            growth,
            kind,
            is_caught: statements()
                .any(|pair| grammar.code.catchers.matches(&pair[1].head(grammar))),
            taken,
            variables,
            own: own.map(|name| name.text).collect(),
            accesses,
            bases: if kind == Kind::Class { bases(file, scope).collect() } else { Vec::new() },
            calls: calls().map(|call| call.callee(grammar)).collect(),
            titles: calls().filter_map(|call| title(file, call)).collect(),
        }
    }
}

/// The first argument of a call that declares a test.
pub(super) fn title(file: &File, call: &Node) -> Option<String> {
    let grammar = file.grammar;
    let title = call.child("arguments")?.children.get(1).filter(|it| it.kind.contains("string"))?;
    grammar.code.tests.matches(&call.callee(grammar)).then(|| title.head(grammar))
}

/// The names in a class's head, among which are those that it derives from.
fn bases<'a>(file: &File<'a>, class: &'a Node<'a>) -> impl Iterator<Item = &'a str> {
    let nodes = &file.grammar.nodes;
    let head = class.walk(|node| !nodes.blocks.has(node));
    head.filter(|node| nodes.names.has(node) && node.field != "name").map(|node| node.text)
}

/// The members of the sealed classes that `class` derives from.
fn inherited<'a>(file: &File<'a>, class: &'a Node<'a>) -> Names<'a> {
    let (mut members, mut seen, mut pending) = (Names::new(), Names::new(), vec![class]);
    while let Some(class) = pending.pop() {
        members.extend(file.grammar.declared_in(class));
        let unseen = bases(file, class).filter(|base| seen.insert(base));
        pending.extend(unseen.filter_map(|base| file.classes.get(base)));
    }
    members
}

/// Where a function reads and sets its own variables, in the order in which that happens.
fn accesses<'a>(file: &File, function: &'a Node<'a>) -> HashMap<&'a str, Vec<(usize, Role)>> {
    let grammar = file.grammar;
    let mut found: HashMap<_, Vec<_>> =
        grammar.declared_in(function).into_iter().map(|name| (name, Vec::new())).collect();
    let mut note = |name: &str, access| found.get_mut(name).map(|all| all.push(access));
    for node in function.walk(|node| node.start == function.start || !grammar.is_scope(node)) {
        if node.start != function.start && grammar.is_scope(node) {
            // An inner function may be called at any time.
            grammar.free_in(node).iter().for_each(|name| _ = note(name, (usize::MAX, Role::Read)));
            continue;
        }
        for name in node.children.iter().filter(|child| grammar.is_name(child)) {
            // A value is worked out before it is stored, and `a += b` reads `a`.
            let replaces = name.role != Role::Read
                && node.children.iter().any(|token| matches!(token.kind, "=" | ":="));
            note(
                name.text,
                if replaces { (node.end(), name.role) } else { (name.end(), Role::Read) },
            );
        }
    }
    for accesses in found.values_mut() {
        accesses.sort_by_key(|&(offset, role)| (offset, role != Role::Read));
    }
    found
}
