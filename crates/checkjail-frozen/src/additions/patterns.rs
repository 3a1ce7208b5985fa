//! The data of `policies/additions/`. Each file is read, and each pattern compiled, at first use.

use std::sync::{LazyLock, OnceLock};

use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::tree::Node;
use crate::syntax::Language;

macro_rules! policy {
    ($kind:ty, $name:literal) => {{
        static POLICY: LazyLock<$kind> =
            LazyLock::new(|| read(include_str!(concat!("../../additions/", $name, ".toml"))));
        &*POLICY
    }};
}

fn read<T: DeserializeOwned>(text: &str) -> T {
    toml::from_str(text).expect("the tests read every file of policies/additions")
}

/// Regular expressions over ASCII, of which any may match.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub(super) struct Patterns {
    sources: Vec<String>,
    #[serde(skip)]
    compiled: OnceLock<Regex>,
}

impl Patterns {
    fn regex(&self) -> Option<&Regex> {
        let compile = || {
            let each: Vec<_> = self.sources.iter().map(|source| format!("(?:{source})")).collect();
            let regex = RegexBuilder::new(&each.join("|")).unicode(false).build();
            regex.expect("the tests compile every pattern of policies/additions")
        };
        (!self.sources.is_empty()).then(|| self.compiled.get_or_init(compile))
    }

    pub(super) fn matches(&self, text: &str) -> bool {
        self.regex().is_some_and(|regex| regex.is_match(text.as_bytes()))
    }

    /// The first group that takes part in the first match, or else all of that match.
    pub(super) fn find<'a>(&self, text: &'a str) -> Option<&'a str> {
        let groups = self.regex()?.captures(text.as_bytes())?;
        let group = groups.iter().skip(1).flatten().next().or(groups.get(0))?;
        Some(text.get(group.range()).unwrap_or(text))
    }

    pub(super) fn count(&self, text: &str) -> usize {
        self.regex().map_or(0, |regex| regex.find_iter(text.as_bytes()).count())
    }

    /// `text` without its matches.
    pub(super) fn remove(&self, text: &str) -> String {
        let Some(regex) = self.regex() else { return text.into() };
        String::from_utf8_lossy(&regex.replace_all(text.as_bytes(), b"")).into()
    }
}

/// Kinds of syntax node, each written as `kind`, `parent>kind` or `parent.field`.
#[derive(Default, Deserialize)]
#[serde(from = "String")]
pub(super) struct Kinds(Vec<Selector>);

enum Selector {
    Kind(String),
    Child { parent: String, kind: String },
    Field { parent: String, field: String },
}

impl From<String> for Kinds {
    fn from(words: String) -> Self {
        let selector = |word: &str| match (word.split_once('>'), word.split_once('.')) {
            (Some((parent, kind)), _) => {
                Selector::Child { parent: parent.into(), kind: kind.into() }
            }
            (_, Some((parent, field))) => {
                Selector::Field { parent: parent.into(), field: field.into() }
            }
            _ => Selector::Kind(word.into()),
        };
        Self(words.split_whitespace().map(selector).collect())
    }
}

impl Kinds {
    pub(super) fn has(&self, node: &Node) -> bool {
        self.0.iter().any(|selector| match selector {
            Selector::Kind(kind) => node.kind == kind,
            Selector::Child { parent, kind } => node.kind == kind && node.parent == parent,
            Selector::Field { parent, field } => node.field == field && node.parent == parent,
        })
    }
}

/// What is known of a language that has a parser.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Grammar {
    pub(super) files: FileRules,
    pub(super) nodes: Nodes,
    pub(super) code: CodeRules,
}

impl Grammar {
    pub(super) fn of(language: Language) -> &'static Self {
        match language {
            Language::Python => policy!(Grammar, "python"),
            Language::JavaScript | Language::TypeScript | Language::Tsx => {
                policy!(Grammar, "javascript")
            }
            Language::Rust => policy!(Grammar, "rust"),
            Language::Go => policy!(Grammar, "go"),
            Language::Java => policy!(Grammar, "java"),
        }
    }
}

/// Patterns for paths, and for the names of modules.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct FileRules {
    /// Files whose hooks apply only to their own tests.
    pub(super) tests: Patterns,
    /// New files that may run any statement while they load.
    pub(super) scripts: Patterns,
    /// New files that are built into a program of their own.
    pub(super) programs: Patterns,
    /// Files whose top-level names the others in the folder can see.
    pub(super) shared: Patterns,
    /// Files whose definitions the others get without an import, and can override.
    pub(super) providers: Patterns,
    /// Files that hold nothing but test code, even if they have a test module.
    pub(super) whole: Patterns,
    /// The name by which a file is imported, as a group.
    pub(super) module: Patterns,
    /// Modules that a new file would shadow.
    pub(super) standard_modules: Patterns,
    /// Modules that need review in a folder with no sealed files, unless they match `helpers`.
    pub(super) searched: Patterns,
    pub(super) helpers: Patterns,
}

/// What the parser's kinds of node are for.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Nodes {
    /// Left out, unless they match `directives`.
    pub(super) ignored: Kinds,
    /// Replaced by their named children.
    pub(super) wrappers: Kinds,
    /// Compared as text, though they have children.
    pub(super) atoms: Kinds,
    /// Compared without their quotation marks.
    pub(super) quotes: Kinds,
    /// Joined to the node after them.
    pub(super) attributes: Kinds,
    /// Runs of tokens, which are grouped at their commas.
    pub(super) token_lists: Kinds,
    /// Lists of statements or definitions.
    pub(super) blocks: Kinds,
    /// Lists that may be tables of cases.
    pub(super) lists: Kinds,
    /// What a loop runs through.
    pub(super) iterated: Kinds,
    pub(super) loops: Kinds,
    /// The key of an entry in a list.
    pub(super) keys: Kinds,
    /// Entries that may override any key.
    pub(super) spreads: Kinds,
    pub(super) imports: Kinds,
    pub(super) functions: Kinds,
    pub(super) classes: Kinds,
    /// The type that a definition adds methods to.
    pub(super) extended: Kinds,
    /// Statements that hold blocks, and run them at once.
    pub(super) compounds: Kinds,
    /// Those of them whose variables end with them.
    pub(super) block_scoped: Kinds,
    /// Keywords that leave a block, or its scope.
    pub(super) exits: Kinds,
    pub(super) calls: Kinds,
    pub(super) arguments: Kinds,
    /// Such as `a.b` and `a[b]`.
    pub(super) accesses: Kinds,
    pub(super) names: Kinds,
    /// Names that are looked up on a value, not in a scope.
    pub(super) members: Kinds,
    pub(super) declared: Kinds,
    pub(super) assigned: Kinds,
    /// Declared names that are looked up too, as the parameters of a pytest test are.
    pub(super) injected: Kinds,
    /// Pass being declared or assigned on to their children.
    pub(super) destructuring: Kinds,
}

/// Patterns for code. A *head* is a statement without its blocks, comments, commas, quotation marks
/// and needless spaces. A *callee* is a name, access or call, with `()` for any arguments.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct CodeRules {
    /// Comments that have an effect.
    pub(super) directives: Patterns,
    /// Attributes that have none.
    pub(super) harmless: Patterns,
    /// The text of the items that matter in a file that holds the maker's code too.
    pub(super) test_items: Patterns,
    /// The head of the item that sets such a file's tests apart.
    pub(super) test_modules: Patterns,
    /// Heads of tests.
    pub(super) tests: Patterns,
    /// Heads of groups of tests.
    pub(super) groups: Patterns,
    /// Heads of assertions, and of other statements that change nothing.
    pub(super) checks: Patterns,
    /// Heads under which a failure is expected or caught.
    pub(super) catchers: Patterns,
    /// Heads of statements that may load a new test file, but not a sealed one.
    pub(super) preludes: Patterns,
    /// Heads of definitions that apply to the tests around them.
    pub(super) marks: Patterns,
    /// Heads of definitions that apply to the tests of other files too.
    pub(super) global_marks: Patterns,
    /// Names that apply to the tests around them.
    pub(super) hooks: Patterns,
    /// Members of a class that apply to its tests.
    pub(super) member_hooks: Patterns,
    /// Names that apply to the tests of other files too.
    pub(super) global_hooks: Patterns,
    /// Modules that bring hooks with them.
    pub(super) hooked_imports: Patterns,
    /// Callees that skip, end or wrap the tests around them.
    pub(super) stops: Patterns,
    /// Callees that reach every test of the file, from wherever they are.
    pub(super) file_wide: Patterns,
    /// Callees that reach other files too.
    pub(super) global: Patterns,
    /// Callees that change what they are called on.
    pub(super) mutators: Patterns,
    /// Callees that change their first argument.
    pub(super) setters: Patterns,
    /// Callees that patch something until it is restored.
    pub(super) stubs: Patterns,
    /// Names that restore it.
    pub(super) restores: Patterns,
    /// Callees that give a whole module.
    pub(super) loaders: Patterns,
    /// Targets that a test may set.
    pub(super) settable: Patterns,
    /// Targets that it may not, even for a while.
    pub(super) libraries: Patterns,
    /// Targets that define a member, whose name is the group.
    pub(super) own_members: Patterns,
    /// Callees that give the text of code.
    pub(super) inspectors: Patterns,
    /// Callees that read a file, or its size or time.
    pub(super) readers: Patterns,
    /// Expressions that give the path of a module.
    pub(super) own_sources: Patterns,
    /// Callees that run through a table.
    pub(super) table_calls: Patterns,
    /// Callees whose arguments are the rows of a table.
    pub(super) row_calls: Patterns,
    /// Heads of statements whose outer list may grow.
    pub(super) open_lists: Patterns,
    /// Attributes that add a case to a test.
    pub(super) cases: Patterns,
}

/// What holds whatever the language.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Files {
    /// Paths that take effect just by being there.
    pub(super) loaded: Patterns,
    /// Names of lists in which a new entry weakens a test.
    pub(super) excuses: Patterns,
    /// Paths of the data files that are such a list.
    pub(super) excuse_files: Patterns,
    /// Strings that name a source file.
    pub(super) sources: Patterns,
    /// Strings and names which show that it isn't one of the project's.
    pub(super) not_sources: Patterns,
    /// Names of lists in which a new entry is a new case.
    pub(super) tables: Patterns,
    /// Entries that turn other cases off, with the key as the group.
    pub(super) switches: Patterns,
    /// Paths of the data files in which a repeated entry replaces the first.
    pub(super) keyed: Patterns,
    /// The lines that start such an entry, with its key as the group.
    pub(super) entries: Patterns,
}

impl Files {
    pub(super) fn get() -> &'static Self {
        policy!(Files, "files")
    }

    /// The rules for a program in a language that has no parser.
    pub(super) fn script(&self, path: &str, first_line: &str) -> Option<&'static Script> {
        [policy!(Script, "shell"), policy!(Script, "other")]
            .into_iter()
            .find(|script| script.paths.matches(path) || script.first_lines.matches(first_line))
    }
}

/// Patterns for the lines of a language that has no parser. They see no indentation.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Script {
    paths: Patterns,
    first_lines: Patterns,
    pub(super) comments: Patterns,
    /// Strings and comments, in which brackets don't count.
    pub(super) quoted: Patterns,
    /// What is left of a string or comment that doesn't end on its line.
    pub(super) unclosed: Patterns,
    pub(super) opens: Patterns,
    pub(super) closes: Patterns,
    /// Lines that the next one continues.
    pub(super) continued: Patterns,
    /// Lines that depend on the one before them.
    pub(super) continuing: Patterns,
    /// Lines that may stand among sealed ones.
    pub(super) checks: Patterns,
    /// Lines that start a test or a function.
    pub(super) tests: Patterns,
    /// Lines that define a name, which is the group.
    pub(super) definitions: Patterns,
    /// Lines that are refused outside a new test or function.
    pub(super) stops: Patterns,
    /// Lines that are refused anywhere in a sealed file.
    pub(super) file_wide: Patterns,
    /// Lines that are refused in new files too.
    pub(super) global: Patterns,
    /// Lines that read a source file.
    pub(super) looks: Patterns,
    /// Lines that test nothing, at the end of a script.
    pub(super) endings: Patterns,
    /// Lines whose status only counts if they come last.
    pub(super) unchecked: Patterns,
    /// Lines that act on a failure themselves, or can't fail.
    pub(super) checked: Patterns,
    /// Lines after which any failing command ends the script.
    pub(super) strict: Patterns,
    /// Commands that even then don't.
    pub(super) never_fatal: Patterns,
    /// Lines that end a function or a branch, and so pass on the status of the last command.
    pub(super) block_ends: Patterns,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_compiles() {
        fn compile(value: &toml::Value) {
            match value {
                toml::Value::Table(table) => table.values().for_each(compile),
                toml::Value::Array(_) => _ = value.clone().try_into::<Patterns>().unwrap().regex(),
                _ => {}
            }
        }
        for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/additions")).unwrap() {
            compile(&read(&std::fs::read_to_string(file.unwrap().path()).unwrap()));
        }
    }
}
