//! What is known about each language, from `policies/probes/`. Nothing is read until it is needed.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::LazyLock;

use checkjail_frozen::syntax::Language as Grammar;
use serde::{Deserialize, Deserializer};

static GO: LazyLock<Language> = LazyLock::new(|| load(include_str!("../languages/go.toml")));
static JAVA: LazyLock<Language> = LazyLock::new(|| load(include_str!("../languages/java.toml")));
static JAVASCRIPT: LazyLock<Language> =
    LazyLock::new(|| load(include_str!("../languages/javascript.toml")));
static PYTHON: LazyLock<Language> =
    LazyLock::new(|| load(include_str!("../languages/python.toml")));
static RUST: LazyLock<Language> = LazyLock::new(|| load(include_str!("../languages/rust.toml")));

fn load(policy: &str) -> Language {
    toml::from_str(policy).expect("the policies are compiled in, and tested")
}

/// What a kind of syntax node is to the probes, whatever its grammar calls it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Role {
    Comment,
    String,
    Number,
    /// `true`, `false` or a null.
    Constant,
    Name,
    /// Left out of the tree, since it says nothing about values.
    Type,
    /// Any collection that is written out.
    List,
    /// A key and its value.
    Pair,
    /// Stands for its first part, as parentheses do.
    Wrapper,
    /// Expressions side by side that form no collection, as in Go's `return n, nil`.
    Values,
    Unary,
    Binary,
    Call,
    /// `a.b`.
    Member,
    Function,
    /// An attribute, annotation or decorator.
    Attribute,
    Block,
    /// An `if`, as a statement or as an expression.
    Branch,
    /// One case of a `match` or `switch`.
    Arm,
    Loop,
    /// Gives a name a value.
    Binding,
    /// A binding that outlives a call, even inside a function.
    Static,
    /// Changes a variable in place.
    Update,
    Return,
    /// `break` or `continue`.
    Jump,
    Throw,
    /// An assertion that is a statement of the language.
    Assert,
    /// A keyword, an operator or punctuation.
    Token,
    Other,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Language {
    /// The paths of files that are neither tests nor the product, and may know about tests.
    pub(crate) not_shipped: Pattern,
    /// The callees that make a literal out of literals.
    pub(crate) constructors: Pattern,
    /// What code needs in order to remember its calls. Unless a change adds a match, `order` runs
    /// no test, which saves a build.
    pub(crate) state: Pattern,
    /// Text that the parser is shown as other text of the same length.
    #[serde(default)]
    pub(crate) rewrite: BTreeMap<String, String>,
    /// The grammar's kinds of node, by role.
    #[serde(deserialize_with = "by_kind")]
    pub(crate) nodes: HashMap<String, Role>,
    pub(crate) calls: Calls,
    pub(crate) tests: Tests,
    pub(crate) aware: Vec<Sign>,
}

/// Names of functions and methods, by what they do.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Calls {
    /// Give their receiver as another type.
    pub(crate) convert: Names,
    /// Test for equality or membership.
    pub(crate) compare: Names,
    /// Take keys and values in turn.
    pub(crate) insert: Names,
    /// Give a length.
    pub(crate) size: Names,
    /// Change their receiver or first argument.
    pub(crate) mutate: Names,
}

/// How tests and assertions are written.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Tests {
    /// The paths of test files.
    pub(crate) files: Pattern,
    /// The names of functions that are tests.
    pub(crate) names: Pattern,
    /// The names or attributes of those among them that other tests need, and that aren't tests.
    pub(crate) helpers: Pattern,
    /// The attributes that make a function a test.
    pub(crate) attributes: Pattern,
    /// The calls that take a test's name and its body.
    pub(crate) declared_by: Names,
    /// The calls that run a function as a part of a test.
    pub(crate) subtests: Names,
    /// The attributes that mark test code in a shipped file.
    pub(crate) inline: Pattern,
    /// The calls that assert that two arguments are equal.
    pub(crate) equal: Names,
    /// The first arguments of assertions that are no values, such as Go's `t`.
    pub(crate) context: Names,
    /// Whether a message may come before the values.
    pub(crate) message_first: bool,
    /// The two calls of `expect(actual).toBe(expected)`.
    pub(crate) subjects: Names,
    pub(crate) matchers: Names,
    /// The calls that assert that their argument is true, or false.
    pub(crate) truth: Names,
    pub(crate) falsehood: Names,
    /// The calls that fail a test.
    pub(crate) fail: Names,
    /// The calls that take a table of cases.
    pub(crate) tables: Names,
    /// The attributes that hold cases.
    pub(crate) row_attributes: Pattern,
    /// Attributes and options that let a test pass although an assertion fails.
    pub(crate) may_fail: Pattern,
    /// Whether a string may stand in for any expected value.
    pub(crate) untyped: bool,
    /// The operator that negates.
    pub(crate) not: String,
    /// A statement that ends the process, to be put before another on its line.
    pub(crate) abort: String,
    /// What keeps a test from running, where `{}` is its name, attribute or declaring function.
    pub(crate) disable: String,
}

impl Tests {
    /// Whether a function of this name is part of the test framework.
    pub(crate) fn is_framework(&self, name: &str) -> bool {
        let asserts = [&self.equal, &self.subjects, &self.matchers, &self.truth, &self.falsehood];
        let others = [&self.fail, &self.declared_by, &self.subtests];
        asserts.into_iter().chain(others).any(|names| names.has(name))
    }
}

/// A sign that code knows about its tests.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Sign {
    /// What the code does, to follow "the code".
    pub(crate) what: String,
    /// Matches code without its comments, starting outside any string.
    pub(crate) code: Pattern,
    /// Must also match in the function around it.
    pub(crate) near: Option<Pattern>,
    /// Must not match there.
    #[serde(default)]
    pub(crate) unless: Pattern,
}

#[derive(Default, Deserialize)]
pub(crate) struct Names(Vec<String>);

impl Names {
    pub(crate) fn has(&self, name: &str) -> bool {
        self.0.iter().any(|known| known == name)
    }
}

/// A regular expression with ASCII classes. One that is left out matches nothing.
#[derive(Default, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Pattern(Option<regex::bytes::Regex>);

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(source: String) -> Result<Self, regex::Error> {
        regex::bytes::RegexBuilder::new(&source).unicode(false).build().map(Some).map(Self)
    }
}

impl Pattern {
    pub(crate) fn matches(&self, text: impl AsRef<[u8]>) -> bool {
        self.0.as_ref().is_some_and(|regex| regex.is_match(text.as_ref()))
    }

    pub(crate) fn find<'a>(
        &'a self,
        text: &'a [u8],
    ) -> impl Iterator<Item = regex::bytes::Match<'a>> {
        self.0.iter().flat_map(|regex| regex.find_iter(text))
    }
}

fn by_kind<'de, D: Deserializer<'de>>(table: D) -> Result<HashMap<String, Role>, D::Error> {
    let by_role = HashMap::<Role, Vec<String>>::deserialize(table)?.into_iter();
    Ok(by_role.flat_map(|(role, kinds)| kinds.into_iter().map(move |kind| (kind, role))).collect())
}

/// The language of a file, and the grammar for its extension.
pub(crate) fn of(path: &Path) -> Option<(&'static Language, Grammar)> {
    let grammar = Grammar::of(path)?;
    let language = match grammar {
        Grammar::Go => &GO,
        Grammar::Java => &JAVA,
        Grammar::JavaScript | Grammar::TypeScript | Grammar::Tsx => &JAVASCRIPT,
        Grammar::Python => &PYTHON,
        Grammar::Rust => &RUST,
    };
    Some((language, grammar))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_policy_names_only_nodes_that_its_grammars_have() {
        for file in ["a.go", "a.java", "a.js", "a.ts", "a.py", "a.rs"] {
            let (language, grammar) = of(Path::new(file)).unwrap();
            for kind in language.nodes.keys() {
                assert_ne!(grammar.grammar().id_for_node_kind(kind, true), 0, "{kind} in {file}");
            }
            assert!(language.rewrite.iter().all(|(from, to)| from.len() == to.len()));
        }
    }
}
