//! How a file's tests differ from the sealed ones, and the edit that undoes each difference.

use std::collections::HashSet;
use std::ops::Range;

use super::attribute::Attribute;
use super::canonical::canonical;
use super::import::Import;
use super::item::{Content, Item, Scope};
use super::lexer::Tokens;
use super::pairing::Pairing;
use super::shadow::Names;
use super::{Owner, Tests};
use crate::text::Edit;

pub(super) struct Finding {
    pub(super) name: String,
    pub(super) undo: Edit,
}

pub(super) fn compare(sealed: &Tokens, now: &Tokens, tests: &Tests) -> Vec<Finding> {
    let owner = tests.owner;
    let (old, new) = (Scope::of_file(sealed, owner), Scope::of_file(now, owner));
    let mut comparison = Comparison {
        sealed,
        now,
        sealed_imports: old.descendants().into_iter().flat_map(Item::imports).cloned().collect(),
        names: Names::used_in(sealed, &old),
        findings: Vec::new(),
    };
    if old.holds_tests() || !tests.modules.is_empty() {
        comparison.attributes(
            "the file's attributes",
            &old.attributes,
            &new.attributes,
            new.bytes.start,
        );
    }
    if old.holds_tests() {
        comparison.scope("", "mod", &old, &new);
    }
    for name in &tests.modules {
        comparison.declarations(name, &old, &new);
    }
    comparison.macros();
    comparison.findings
}

struct Comparison<'t, 'a> {
    sealed: &'t Tokens<'a>,
    now: &'t Tokens<'a>,
    sealed_imports: Vec<Import<'a>>,
    /// What the sealed tests of the whole file look up.
    names: Names<'a>,
    findings: Vec<Finding>,
}

impl<'a> Comparison<'_, 'a> {
    fn found(&mut self, name: impl Into<String>, undo: Edit) {
        self.findings.push(Finding { name: name.into(), undo });
    }

    fn removal(&self, tokens: &Range<usize>) -> Edit {
        Edit::remove(self.now.source, self.now.bytes(tokens))
    }

    /// Compares the insides of a file or of an item of some `kind`.
    fn scope(&mut self, path: &str, kind: &str, old: &Scope<'a>, new: &Scope<'a>) {
        let pairing = Pairing::new(old, new);
        // Order matters to macros. In a test module an item goes back after its neighbour;
        // elsewhere it goes last, below whatever it may use.
        let mut at = match (old.owner, new.attributes.last()) {
            (Owner::Maker, _) => {
                new.bytes.start
                    + self.now.source[new.bytes.clone()].trim_end_matches([' ', '\t']).len()
            }
            (Owner::Tests, Some(attribute)) => self.now.bytes(&attribute.tokens).end,
            (Owner::Tests, None) => new.bytes.start,
        };
        for &(item, partner) in &pairing.sealed {
            match partner {
                Some(partner) => {
                    self.item(path, item, partner);
                    if old.owner == Owner::Tests {
                        at = self.now.bytes(&partner.tokens).end;
                    }
                }
                None => self.missing(path, item, new, at),
            }
        }

        let names = Names::used_in(self.sealed, old);
        let is_type = |item: &&&Item| matches!(item.kind, "struct" | "enum" | "union");
        let new_types: HashSet<_> =
            pairing.added.iter().filter(is_type).map(|item| item.name.as_str()).collect();
        for item in &pairing.added {
            if let Content::Imports(..) = item.content {
                self.new_imports(path, item, &names, old);
            } else if item.owner == Owner::Tests
                && names.shadowed_by(self.now, item, kind, &new_types)
            {
                self.found(shadowing(&item.label(path)), self.removal(&item.tokens));
            } else if let Some(scope) = item.scope() {
                for nested in scope.descendants() {
                    self.new_imports(path, nested, &Names::default(), old);
                }
            }
        }
    }

    /// Without its `mod` line, or with a `#[path]` on it, a file's tests could be swapped for
    /// namesakes. Its visibility and its place in the file are free.
    fn declarations(&mut self, name: &str, old: &Scope<'a>, new: &Scope<'a>) {
        let label = format!("mod {name} (which leads to sealed tests)");
        let mut partners = new.items.iter().filter(|item| item.declares(name));
        for item in
            old.items.iter().filter(|item| item.owner == Owner::Maker && item.declares(name))
        {
            if let Some(partner) = partners.next() {
                let at = self.now.start_of(partner.tokens.start);
                self.attributes(&label, &item.attributes, &partner.attributes, at);
            } else {
                let line = format!("\n{}\n", self.sealed.text(&item.tokens));
                self.found(&label, Edit::insert(new.bytes.end, line));
            }
        }
    }

    fn item(&mut self, path: &str, old: &Item<'a>, new: &Item<'a>) {
        let label = old.label(path);
        match (&old.content, &new.content) {
            (Content::Tokens(old), Content::Tokens(new)) if old == new => {}
            (Content::Scope(before), Content::Scope(after)) => {
                self.attributes(
                    &label,
                    &old.attributes,
                    &new.attributes,
                    self.now.start_of(new.tokens.start),
                );
                self.attributes(&label, &before.attributes, &after.attributes, after.bytes.start);
                self.scope(&format!("{label}::"), old.kind, before, after);
            }
            _ => self.found(
                label,
                Edit::replace(self.now.bytes(&new.tokens), self.sealed.text(&old.tokens)),
            ),
        }
    }

    /// Reports a sealed item that has no partner, to be put back at the byte `at`.
    fn missing(&mut self, path: &str, old: &Item<'a>, scope: &Scope<'a>, at: usize) {
        let indent = indent(self.sealed, old);
        let end = if self.now.source[at..].starts_with('\n') { "" } else { "\n" };
        let Content::Imports(attributes, imports) = &old.content else {
            let text = format!("\n\n{indent}{}{end}", self.sealed.text(&old.tokens));
            let extra_line = usize::from(self.now.source[..at].ends_with('\n'));
            return self.found(old.label(path), Edit::insert(at, &text[extra_line..]));
        };
        for import in imports {
            let holds_it = |item: &Item<'a>| match &item.content {
                Content::Imports(theirs, list) => theirs == attributes && list.contains(import),
                Content::Tokens(_) | Content::Scope(_) => false,
            };
            if !scope.items.iter().any(holds_it) {
                let text = format!("\n{indent}{}{import};{end}", prefix(self.sealed, old));
                self.found(format!("{path}{import}"), Edit::insert(at, text));
            }
        }
    }

    /// Compares the attributes of something that holds tests. Missing ones go back at `at`.
    fn attributes(&mut self, label: &str, old: &[Attribute], new: &[Attribute], at: usize) {
        let spell = |tokens, attribute: &Attribute| canonical(tokens, attribute.tokens.clone());
        let before: Vec<_> = old.iter().map(|each| spell(self.sealed, each)).collect();
        let after: Vec<_> = new.iter().map(|each| spell(self.now, each)).collect();
        for (attribute, spelling) in old.iter().zip(&before) {
            if !spelling.is_empty() && !after.contains(spelling) {
                self.found(
                    label,
                    Edit::insert(at, format!("{}\n", self.sealed.text(&attribute.tokens))),
                );
            }
        }
        for (attribute, spelling) in new.iter().zip(&after) {
            if !spelling.is_empty() && !before.contains(spelling) {
                self.found(label, self.removal(&attribute.tokens));
            }
        }
    }

    /// Reports the imports of `item` that capture a name, and keeps its others.
    fn new_imports(&mut self, path: &str, item: &Item<'a>, names: &Names, old: &Scope<'a>) {
        let (bad, good): (Vec<_>, Vec<_>) = item.imports().iter().partition(|import| {
            let reserved = self.names.reserves_import(import);
            let shadows = item.owner == Owner::Tests && names.shadowed_by_import(import);
            // An import that the tests saw through `super::*` may move down to them. A relative
            // one would mean something else there.
            let stayed = old.items.iter().any(|each| each.imports().contains(import));
            let known = self.sealed_imports.contains(import);
            let moved_down = known && !matches!(import.path[0], "self" | "super");
            (reserved && !known) || (shadows && !stayed && !moved_down)
        });
        if bad.is_empty() {
            return;
        }
        let undo = if good.is_empty() {
            self.removal(&item.tokens)
        } else {
            let line = |import: &&Import| format!("{}{import};", prefix(self.now, item));
            let lines: Vec<_> = good.iter().map(line).collect();
            let separator = format!("\n{}", indent(self.now, item));
            Edit::replace(self.now.bytes(&item.tokens), lines.join(&separator))
        };
        let names: Vec<_> = bad.iter().map(|import| format!("{path}{import}")).collect();
        self.found(shadowing(&names.join(", ")), undo);
    }

    /// Reports new definitions of standard macros, however deep: `#[macro_export]` lifts one out.
    fn macros(&mut self) {
        let sealed: HashSet<_> =
            definitions(self.sealed).map(|(_, range)| canonical(self.sealed, range)).collect();
        for (name, range) in definitions(self.now) {
            if self.names.reserves_macro(name)
                && !sealed.contains(&canonical(self.now, range.clone()))
            {
                self.found(shadowing(name), self.removal(&range));
            }
        }
    }
}

/// The name and tokens of each `macro_rules!`, with its attributes.
fn definitions<'a>(tokens: &Tokens<'a>) -> impl Iterator<Item = (&'a str, Range<usize>)> {
    let mut index = 0;
    std::iter::from_fn(move || {
        while index < tokens.len() {
            let start = index;
            while let Some(attribute) = Attribute::at(tokens, index).filter(|each| !each.is_inner())
            {
                index = attribute.tokens.end;
            }
            let [keyword, bang, name, open] = [0, 1, 2, 3].map(|offset| tokens.at(index + offset));
            index += 1;
            if (keyword, bang) == ("macro_rules", "!") && matches!(open, "{" | "(" | "[") {
                let end = tokens.skip(index + 2);
                return Some((name, start..end + usize::from(tokens.at(end) == ";")));
            }
        }
        None
    })
}

fn shadowing(label: &str) -> String {
    format!("{label} (new, and may shadow a name that sealed tests use)")
}

/// The text before an item's keyword: its attributes and visibility.
fn prefix<'a>(tokens: &Tokens<'a>, item: &Item) -> &'a str {
    &tokens.source[tokens.start_of(item.tokens.start)..tokens.start_of(item.head)]
}

fn indent<'a>(tokens: &Tokens<'a>, item: &Item) -> &'a str {
    let before = &tokens.source[..tokens.bytes(&item.tokens).start];
    &before[before.trim_end_matches([' ', '\t']).len()..]
}
