//! New statements, definitions and imports in a file, a class, a group of tests or a function.

use std::collections::{HashMap, HashSet};

use super::align::{Added, Growth};
use super::block::{Block, Kind, title};
use super::code::{File, Reach};
use super::effects::{require_no_patch, require_no_stop};
use super::imports::{Import, imports};
use super::looks::require_no_look;
use super::names::Names;
use super::objection::Objection;
use super::tree::{Node, Role};

/// A function is read again for each of its blocks that grew. This bounds the sum.
const MAX_BYTES_READ: usize = 16 << 20;

/// What the blocks of one file share.
#[derive(Default)]
pub(super) struct Scopes<'a> {
    /// The variables of each sealed function and class, by where it starts and ends.
    variables: HashMap<(usize, usize), Names<'a>>,
    bytes_read: usize,
}

pub(super) fn review<'a>(
    file: &File<'a>,
    growth: &Growth<'a>,
    scopes: &mut Scopes<'a>,
) -> Result<(), Objection> {
    let grammar = file.grammar;
    let new_imports = new_imports(file, growth)?;
    if growth.added.is_empty() && new_imports.is_empty() {
        return Ok(());
    }
    let around = || growth.ancestors.iter().copied().filter(|node| grammar.is_scope(node));
    let innermost = around().next_back().or(growth.ancestors.first().copied());
    scopes.bytes_read += innermost.unwrap_or(growth.sealed).text.len();
    if scopes.bytes_read > MAX_BYTES_READ {
        return Err(Objection::TooScattered);
    }
    for scope in around() {
        scopes.variables.entry((scope.start, scope.end())).or_insert_with(|| {
            // A table or a constant is no test's to change.
            let mut names = grammar.declared_in(scope);
            names.retain(|name| !file.tables.contains(name) && name.contains(char::is_lowercase));
            names
        });
    }
    let variables = around().map(|scope| &scopes.variables[&(scope.start, scope.end())]).collect();

    let block = Block::new(file, growth, variables);
    for (import, line) in new_imports {
        block.import(&import, line)?;
    }
    let (mut aliases, mut paths) = (Names::new(), Names::new());
    growth.added.iter().try_for_each(|added| {
        require_no_look(file, added.node, &mut paths)?;
        block.statement(added, &mut aliases).or_else(|objection| {
            match block.is_customary(added.node) {
                true => Ok(()),
                false => Err(objection),
            }
        })
    })
}

/// The imports that a block gained. It must keep all that it had.
fn new_imports<'a>(
    file: &File,
    growth: &Growth<'a>,
) -> Result<Vec<(Import<'a>, usize)>, Objection> {
    let of = |block: &'a Node<'a>| -> Vec<_> {
        block.children.iter().flat_map(|node| imports(node, file.grammar)).collect()
    };
    let (sealed, mut drafted) = (of(growth.sealed), of(growth.drafted));
    let kept: HashSet<_> = drafted.iter().map(|(import, _)| import).collect();
    if let Some((lost, _)) = sealed.iter().find(|(import, _)| !kept.contains(import)) {
        let name = if lost.name.len() > 1 { lost.name } else { &lost.module };
        return Err(Objection::DropsImport(name.into()));
    }
    let sealed: HashSet<_> = sealed.into_iter().map(|(import, _)| import).collect();
    drafted.retain(|(import, _)| !sealed.contains(import));
    Ok(drafted)
}

impl<'a> Block<'_, 'a> {
    fn import(&self, import: &Import, line: usize) -> Result<(), Objection> {
        let file = self.file;
        let is_shared = file.grammar.files.shared.matches(&file.draft.path.to_string_lossy());
        let affects_package = is_shared && import.name.is_empty() && file.reach == Reach::Process;
        if file.reach != Reach::Sealed && !affects_package {
            return Ok(());
        }
        let brings_hooks = file.grammar.code.hooked_imports.matches(&import.module)
            && !file.modules.contains(&import.module);
        if import.name.is_empty() || brings_hooks {
            return Err(Objection::Applies(line, format!("import {}", import.module).into()));
        }
        if file.grammar.code.hooks.matches(import.name) {
            return Err(Objection::Applies(line, import.name.into()));
        }
        // The same import elsewhere in the file already gave the name this meaning.
        let is_known = file.imports.contains(import) || matches!(import.name, "*" | "." | "_");
        if !is_known && self.taken.contains(import.name) {
            return Err(Objection::Redefines(line, import.name.into()));
        }
        Ok(())
    }

    fn statement(&self, added: &Added<'a>, aliases: &mut Names<'a>) -> Result<(), Objection> {
        let (file, node) = (self.file, added.node);
        let (grammar, head) = (file.grammar, node.head(file.grammar));
        let is_sealed = file.draft.sealed.is_some();
        if self.is_caught && matches!(self.kind, Kind::Test | Kind::Helper) {
            return Err(Objection::Caught(node.line));
        }
        if grammar.code.global_marks.matches(&head)
            || (file.reach == Reach::Sealed && grammar.code.marks.matches(&head))
        {
            return Err(Objection::Applies(node.line, node.text.into()));
        }
        // A `return` in a macro that stands among items is in a function that the macro defines.
        let is_item_macro = matches!(self.kind, Kind::File | Kind::Group)
            && node.children.iter().any(|child| grammar.nodes.token_lists.has(child));
        if file.reach == Reach::Sealed && !is_item_macro {
            require_no_stop(file, node)?;
        }
        if let Some(title) = title(file, node).filter(|title| self.titles.contains(title)) {
            return Err(Objection::Redefines(node.line, title.into()));
        }
        self.require_new_receiver(node)?;
        for name in grammar.bound_by(node) {
            self.name(name, added)?;
        }

        for inner in node.walk(|node| !grammar.is_scope(node)) {
            imports(inner, grammar).iter().try_for_each(|(it, line)| self.import(it, *line))?;
        }

        let member = self.own_member(node);
        if let Some(name) = member.as_deref().filter(|_| is_sealed && !self.ends_test(added))
            && (file.members.contains(name) || grammar.code.member_hooks.matches(name))
        {
            return Err(Objection::Redefines(node.line, name.into()));
        }
        let is_test = grammar.code.tests.matches(&head) || grammar.code.groups.matches(&head);
        let mut own = vec![&self.own];
        if is_test || self.ends_test(added) {
            own.extend(&self.variables);
        }
        require_no_patch(file, node, &own, aliases)?;

        let is_free = self.ends_test(added)
            || file.reach == Reach::Nothing
            || (!is_sealed && grammar.files.scripts.matches(&file.draft.path.to_string_lossy()))
            || (!is_sealed && grammar.code.preludes.matches(&head));
        if is_free { Ok(()) } else { self.require_inert(node) }
    }

    /// Whether the statement comes after all that a sealed test does.
    fn ends_test(&self, added: &Added) -> bool {
        let is_body = self
            .growth
            .ancestors
            .last()
            .is_some_and(|it| self.file.grammar.nodes.functions.has(it));
        self.kind == Kind::Test && is_body && added.before.is_none_or(|next| next.kind == "}")
    }

    /// Objects if binding `name` here changes what it means to sealed code.
    fn name(&self, name: &'a Node<'a>, added: &Added<'a>) -> Result<(), Objection> {
        let (file, text) = (self.file, name.text.trim_start_matches("r#"));
        let code = &file.grammar.code;
        let is_definition = !matches!(self.kind, Kind::Test | Kind::Helper);
        let is_hook = code.hooks.matches(text)
            || (self.kind == Kind::Class && code.member_hooks.matches(text));
        if is_definition
            && (code.global_hooks.matches(text) || (file.reach == Reach::Sealed && is_hook))
        {
            return Err(Objection::Applies(name.line, text.into()));
        }
        // A variable of a block, such as a loop's, ends with it.
        let is_inner =
            file.grammar.nodes.block_scoped.has(added.node) && name.role == Role::Declared;
        let is_taken = self.taken.contains(text) && !self.is_unused_after(text, added);
        let is_member = self.kind == Kind::Class && file.members.contains(text);
        if text != "_" && !is_inner && (is_taken || is_member || self.is_taken_nearby(text)) {
            return Err(Objection::Redefines(name.line, text.into()));
        }
        Ok(())
    }

    /// Whether a sealed test's own variable gets a new value before the test reads it again.
    fn is_unused_after(&self, variable: &str, added: &Added) -> bool {
        let at = added.before.map_or(self.growth.sealed.end(), |next| next.start);
        let is_hoisted = self.file.grammar.is_scope(added.node);
        self.accesses.get(variable).is_some_and(|accesses| {
            let next = accesses.get(accesses.partition_point(|&(offset, _)| offset <= at));
            !is_hoisted && next.is_none_or(|&(_, role)| role != Role::Read)
        })
    }

    /// Whether other sealed files would see a definition of `name` in place of the one they use.
    fn is_taken_nearby(&self, name: &str) -> bool {
        let File { draft, grammar, .. } = self.file;
        let is_shared = grammar.files.shared.matches(&draft.path.to_string_lossy());
        let is_test_file = grammar.files.tests.matches(&draft.path.to_string_lossy());
        let is_outer = matches!(self.kind, Kind::File | Kind::Class);
        is_outer
            && draft.neighbours.code(grammar).any(|neighbour| {
                let provides = grammar.files.providers.matches(&neighbour.path.to_string_lossy());
                let is_user = is_shared && self.kind == Kind::File && neighbour.is_beside;
                let can_override = draft.sealed.is_some() || !is_test_file;
                let is_base = |base: &&str| neighbour.has(base, |names| &names.declared);
                (is_user && neighbour.has(name, |names| &names.free))
                    || (neighbour.mentions(name) && self.bases.iter().any(is_base))
                    || (provides && can_override && neighbour.has(name, |names| &names.declared))
            })
    }

    /// New methods on a type that isn't new can change how its values compare or print.
    fn require_new_receiver(&self, statement: &Node) -> Result<(), Objection> {
        let file = self.file;
        let receiver = statement.children.iter().find(|it| file.grammar.nodes.extended.has(it));
        let is_new = |it: &Node| it.kind == "type_identifier" && file.new_names.contains(it.text);
        match receiver {
            Some(receiver) if file.reach != Reach::Nothing && !receiver.all().any(is_new) => {
                Err(Objection::Patches(receiver.line, receiver.text.into()))
            }
            _ => Ok(()),
        }
    }

    /// The member that a statement such as `self.name = value` defines.
    fn own_member(&self, statement: &Node) -> Option<String> {
        let grammar = self.file.grammar;
        let target = statement.children.first().filter(|target| target.role != Role::Read)?;
        grammar.code.own_members.find(&target.callee(grammar)).map(String::from)
    }

    /// Objects unless a statement only defines, checks, or works on new variables.
    fn require_inert(&self, statement: &'a Node<'a>) -> Result<(), Objection> {
        let grammar = self.file.grammar;
        let (code, nodes, head) = (&grammar.code, &grammar.nodes, statement.head(grammar));
        if [&code.tests, &code.groups, &code.checks].iter().any(|kind| kind.matches(&head)) {
            return Ok(());
        }
        let callee = statement.callee(grammar);
        let is_call = nodes.calls.has(statement);
        if nodes.compounds.has(statement) || (is_call && code.table_calls.matches(&callee)) {
            let blocks =
                statement.walk(|node| !nodes.blocks.has(node) || node.start == statement.start);
            let inner = blocks.filter(|node| nodes.blocks.has(node)).flat_map(|it| &it.children);
            let mut inner = inner.filter(|node| !matches!(node.kind, "{" | "}"));
            return inner.try_for_each(|node| self.require_inert(node));
        }
        let is_own =
            grammar.root(statement).is_some_and(|root| root != "_" && self.own.contains(root));
        // `_ = run()` is a call, whatever it looks like.
        let discards_call = statement
            .all()
            .any(|node| nodes.calls.has(node) && node.text.starts_with(char::is_alphabetic));
        let is_defining = grammar.is_scope(statement)
            || nodes.imports.has(statement)
            || grammar.bound_by(statement).iter().any(|name| name.text != "_" || !discards_call)
            || self.own_member(statement).is_some();
        // A suite may have its own way to declare a test, as in `check("1 + 1", 2)`.
        let declares_test = matches!(self.kind, Kind::File | Kind::Group)
            && self.calls.contains(&callee)
            && !callee.contains('.');
        if is_defining || declares_test || (is_own && (self.kind != Kind::File || !is_call)) {
            return Ok(());
        }
        Err(Objection::Runs(statement.line, statement.text.into()))
    }

    /// Whether this is in a new file of tests, and a sealed one beside it starts the same way.
    fn is_customary(&self, statement: &Node) -> bool {
        let File { draft, grammar, reach, .. } = self.file;
        let line = format!("\n{}\n", statement.text);
        *reach == Reach::Process
            && draft.neighbours.code(grammar).any(|it| it.is_beside && it.text.contains(&line))
    }
}
