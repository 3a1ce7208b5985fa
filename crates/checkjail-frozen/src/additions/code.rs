//! Reviews a draft in a language that has a parser.

use std::collections::{HashMap, HashSet};

use super::Draft;
use super::align::{Added, Growth, align};
use super::imports::{Import, imports};
use super::names::Names;
use super::neighbours::words;
use super::objection::Objection;
use super::patterns::Grammar;
use super::tree::{Builder, Node, Parsed, Role};
use super::{statements, tables};
use crate::syntax::Language;

/// Which sealed tests the top level of a file can reach.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    /// The file's own, or those that load it.
    Sealed,
    /// A new file of tests: only those that run in the same process.
    Process,
    /// A new file that is a program of its own.
    Nothing,
}

/// What is known of the whole file.
pub(super) struct File<'a> {
    pub(super) draft: Draft<'a>,
    pub(super) grammar: &'a Grammar,
    pub(super) reach: Reach,
    /// Every sealed import, at any depth.
    pub(super) imports: HashSet<Import<'a>>,
    pub(super) modules: HashSet<String>,
    /// What sealed code looks up on values.
    pub(super) members: Names<'a>,
    /// The variables that sealed code runs through.
    pub(super) tables: Names<'a>,
    /// The sealed classes, by name.
    pub(super) classes: HashMap<&'a str, &'a Node<'a>>,
    /// The names that the draft declares and the sealed text doesn't.
    pub(super) new_names: Names<'a>,
    /// Whether the draft has code that undoes stubs.
    pub(super) restores: bool,
}

pub(super) fn review(draft: Draft, language: Language, grammar: &Grammar) -> Result<(), Objection> {
    let path = draft.path.to_string_lossy();
    if draft.sealed.is_none() {
        require_fresh_module(draft, &path, grammar)?;
    }
    let old = Parsed::new(language, draft.sealed.unwrap_or_default())?;
    let new = Parsed::new(language, draft.drafted)?;
    new.require_valid()?;
    let mut builder = Builder::new(grammar);
    let (mut sealed, mut drafted) = (builder.build(&old)?, builder.build(&new)?);
    if !grammar.files.whole.matches(&path) && has_test_module(&sealed, grammar) {
        for root in [&mut sealed, &mut drafted] {
            root.children.retain(|item| grammar.code.test_items.matches(item.text));
        }
    }

    let file = File::new(draft, grammar, &sealed, &drafted);
    let growths = match draft.sealed {
        Some(_) => align(grammar, &sealed, &drafted)?,
        None => {
            let all = drafted.children.iter().filter(|node| !grammar.nodes.imports.has(node));
            let added = all.map(|node| Added { node, before: None }).collect();
            vec![Growth { ancestors: Vec::new(), sealed: &sealed, drafted: &drafted, added }]
        }
    };
    let mut scopes = statements::Scopes::default();
    growths.iter().try_for_each(|growth| match grammar.nodes.blocks.has(growth.sealed) {
        true => statements::review(&file, growth, &mut scopes),
        false => tables::review(&file, growth),
    })
}

/// Whether the tests are set apart. If they aren't, all of the file is taken for test code.
fn has_test_module(root: &Node, grammar: &Grammar) -> bool {
    let heads: Vec<_> = root.children.iter().map(|item| item.head(grammar)).collect();
    heads.iter().any(|head| grammar.code.test_modules.matches(head))
        && !heads.iter().any(|head| grammar.code.tests.matches(head))
}

/// Objects to a new file that an import in a sealed test could find in place of the real module.
fn require_fresh_module(draft: Draft, path: &str, grammar: &Grammar) -> Result<(), Objection> {
    let rules = &grammar.files;
    let Some(module) = rules.module.find(path) else { return Ok(()) };
    let neighbours = || draft.neighbours.code(grammar);
    let is_imported = neighbours()
        .any(|neighbour| words(module).all(|word| neighbour.has(word, |names| &names.modules)));
    // With no sealed file beside it, nothing shows what the tests of other folders import.
    let is_unknown = rules.searched.matches(path)
        && !rules.helpers.matches(module)
        && !draft.drafted.trim().is_empty()
        && !neighbours().any(|neighbour| neighbour.is_beside);
    if rules.standard_modules.matches(module) || is_imported || is_unknown {
        return Err(Objection::Shadows(module.into()));
    }
    Ok(())
}

impl<'a> File<'a> {
    fn new(
        draft: Draft<'a>,
        grammar: &'a Grammar,
        sealed: &'a Node<'a>,
        drafted: &'a Node<'a>,
    ) -> Self {
        let path = draft.path.to_string_lossy();
        let reach = match draft.sealed {
            None if grammar.files.programs.matches(&path) => Reach::Nothing,
            None if grammar.files.tests.matches(&path) => Reach::Process,
            _ => Reach::Sealed,
        };
        let imports: HashSet<_> = sealed
            .all()
            .flat_map(|node| imports(node, grammar))
            .map(|(import, _)| import)
            .collect();
        let classes = sealed.all().filter(|node| grammar.nodes.classes.has(node));
        let names = sealed.all().filter(|node| grammar.is_name(node));
        let sealed_names: Names = names.map(|node| node.text).collect();
        let declared = drafted.all().filter(|node| node.role == Role::Declared);
        let is_restore =
            |node: &Node| grammar.nodes.names.has(node) && grammar.code.restores.matches(node.text);
        Self {
            draft,
            grammar,
            reach,
            modules: imports.iter().map(|import| import.module.clone()).collect(),
            imports,
            members: grammar.members_in(sealed),
            tables: tables::iterated_names(grammar, sealed),
            classes: classes.filter_map(|class| Some((class.child("name")?.text, class))).collect(),
            new_names: declared.map(|it| it.text).filter(|it| !sealed_names.contains(it)).collect(),
            restores: drafted.all().any(is_restore),
        }
    }
}
