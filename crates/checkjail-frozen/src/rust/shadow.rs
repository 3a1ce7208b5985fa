//! Additions that would change what a sealed test means without touching it.

use std::collections::HashSet;
use std::ops::Range;

use super::Owner;
use super::import::Import;
use super::item::{Item, Scope};
use super::lexer::{Tokens, is_name, word_len};

/// Macros that no file may newly define: a definition reaches the modules declared after it.
pub(super) const ASSERTIONS: &[&str] = &["assert", "assert_eq", "assert_ne"];

/// Other macros that a verdict rests on. They are reserved once a sealed test uses them.
const VERDICTS: &[&str] = &[
    "matches",
    "panic",
    "proptest",
    "quickcheck",
    "rstest",
    "test_case",
    "todo",
    "unimplemented",
    "unreachable",
];

/// Standard macros that build expected values. Modules share these names, so imports are free.
const BUILDERS: &[&str] =
    &["concat", "format", "include_bytes", "include_str", "stringify", "vec", "write", "writeln"];

/// Macros that define only the names that are written in the call.
const TRANSPARENT: &[&str] = &["lazy_static", "proptest", "quickcheck", "thread_local"];

const DEFINERS: &[&str] = &[
    "as", "const", "enum", "fn", "mod", "mut", "ref", "static", "struct", "trait", "type", "union",
];

/// The names that the sealed tests of one scope look up.
#[derive(Default)]
pub(super) struct Names<'a> {
    /// Looked up in the scope, as `parse` is in `parse(x)`.
    free: HashSet<&'a str>,
    /// Looked up on a type or value, as in `x.parse()`.
    members: HashSet<&'a str>,
    macros: HashSet<&'a str>,
}

impl<'a> Names<'a> {
    pub(super) fn used_in(tokens: &Tokens<'a>, scope: &Scope<'a>) -> Self {
        let mut names = Self::default();
        for item in scope.descendants() {
            match item.scope() {
                Some(_) if item.kind == "!" => names.add(tokens, item.head..item.head + 1),
                None if item.owner == Owner::Tests => names.add(tokens, item.tokens.clone()),
                _ => {}
            }
        }
        names
    }

    fn add(&mut self, tokens: &Tokens<'a>, range: Range<usize>) {
        let binds = |&index: &usize| matches!(tokens.before(index), "let" | "mut" | "for" | "|");
        let is_variable = |name: &&str| !name.starts_with(char::is_uppercase);
        let locals: HashSet<_> =
            range.clone().filter(binds).map(|index| tokens.at(index)).filter(is_variable).collect();

        for index in range {
            let word = tokens.at(index);
            if !is_name(word) {
                // A format string looks up `LIMIT` in `"{LIMIT}"`.
                let captures = word.split('{').skip(1).map(|rest| &rest[..word_len(rest)]);
                self.free
                    .extend(captures.filter(|name| !name.is_empty() && !locals.contains(name)));
                continue;
            }
            let earlier = tokens.before(index.saturating_sub(1));
            let set = match (earlier, tokens.before(index), tokens.at(index + 1)) {
                (_, "fn", _) | (_, _, ":") => continue,
                (_, _, "!") if tokens.at(index + 2) != "=" => &mut self.macros,
                ("#", "[", "]" | "(") | ("macro_rules", "!", _) => &mut self.macros,
                ("self" | "super", "::", _) | (".", ".", _) => &mut self.free,
                (_, "." | "::", _) => &mut self.members,
                (_, _, "(" | "::") => &mut self.free,
                _ if locals.contains(word) => continue,
                _ => &mut self.free,
            };
            set.insert(word);
        }
    }

    /// Whether a new import, anywhere in the file, would replace a macro that decides a test.
    pub(super) fn reserves_import(&self, import: &Import) -> bool {
        // `std::panic` is a module too, and `rstest::rstest` is the real one.
        let genuine = match import.name {
            "panic" => import.is_plainly_from(&["std", "core"]),
            name => import.is_plainly_from(&[name]),
        };
        import.name == "test" || (self.decides(import.name) && !genuine)
    }

    /// Whether a new macro, anywhere in the file, would replace a well-known one.
    pub(super) fn reserves_macro(&self, name: &str) -> bool {
        let builds = BUILDERS.contains(&name) && self.macros.contains(name);
        ASSERTIONS.contains(&name) || builds || self.decides(name)
    }

    fn decides(&self, name: &str) -> bool {
        let plain = name.trim_start_matches("debug_").trim_start_matches("prop_");
        (ASSERTIONS.contains(&plain) || VERDICTS.contains(&name)) && self.macros.contains(name)
    }

    /// Whether a new test-only import would capture one of these names.
    pub(super) fn shadowed_by_import(&self, import: &Import) -> bool {
        let name = import.name;
        let used = self.free.contains(name) || self.macros.contains(name);
        used && name != "_" && !import.is_plainly_from(&["super"])
    }

    /// Whether a new test-only item would capture one of these names. `parent` is the kind of
    /// item that it is in, and `new_types` are the maker's own additions beside it.
    pub(super) fn shadowed_by(
        &self,
        tokens: &Tokens,
        item: &Item,
        parent: &str,
        new_types: &HashSet<&str>,
    ) -> bool {
        let name = item.name.as_str();
        let defines = |names: &HashSet<&str>| {
            item.tokens.clone().any(|index| {
                DEFINERS.contains(&tokens.before(index))
                    && tokens.at(index + 1) != "."
                    && names.contains(tokens.at(index))
            })
        };
        match item.kind {
            _ if parent == "impl" => item.kind == "!" || self.members.contains(name),
            "macro_rules" | "macro" => self.macros.contains(name),
            // What an unknown macro defines can't be seen from here.
            "!" if !TRANSPARENT.contains(&name) && !self.macros.contains(name) => true,
            "!" => match item.scope() {
                Some(scope) => {
                    scope.items.iter().any(|each| self.shadowed_by(tokens, each, "!", new_types))
                }
                None => defines(&self.free),
            },
            "impl" => {
                let target = name.rsplit(" for ").next().unwrap_or(name);
                !target.split(' ').any(|word| new_types.contains(word)) && defines(&self.members)
            }
            // An `extern` block, or a `use` too deep to flatten.
            "" | "use" => item.kind == "use" || defines(&self.free),
            _ => name != "_" && self.free.contains(name),
        }
    }
}
