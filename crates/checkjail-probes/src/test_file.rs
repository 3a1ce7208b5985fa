//! A file's tests: their examples, and copies of the file in which they are changed.

use std::collections::{BTreeMap, BTreeSet};

use checkjail_model::{Line, RelPath};

use crate::assertion::{self, Assertion, Expected};
use crate::example::{self, Example};
use crate::language::Role;
use crate::spoil::{self, Edit};
use crate::syntax::{Node, Syntax, Unreadable};
use crate::value::{Literals, Reassigned, Value};
use crate::{Purpose, purpose};

/// The tests in a file. In a file that is shipped, those are its inline tests.
#[derive(Debug)]
pub struct TestFile {
    /// Where it is.
    pub path: RelPath,
    /// In the order of the text. Assertions outside any test count as one with no name.
    pub tests: Vec<Test>,
    pub(crate) examples: Vec<Example>,
    text: String,
}

/// One test function.
#[derive(Debug)]
pub struct Test {
    /// As the source spells it.
    pub name: String,
    /// The assertion that must fail once the test is [`Treatment::Spoil`]ed.
    pub canary: Option<Line>,
    /// Where it starts.
    pub(crate) line: Line,
    /// The names of the classes, modules and groups around it.
    scopes: Vec<String>,
    /// The names of the functions that it calls, but for its framework's.
    pub(crate) callees: BTreeSet<String>,
    /// The functions whose result for literal arguments it asserts, with what it first expects.
    pub(crate) literal_calls: BTreeMap<String, Option<Value>>,
    /// Whether the canary asserts an equality, rather than a truth.
    spoils_equality: bool,
    spoil: Vec<Edit>,
    abort: Vec<Edit>,
    disable: Vec<Edit>,
}

/// What becomes of a test in a copy of its file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Treatment {
    /// Nothing.
    Keep,
    /// It doesn't run.
    Disable,
    /// It expects wrong values.
    Spoil,
    /// It ends the process with status 3, at its first assertion that could be spoiled.
    Abort,
}

impl TestFile {
    /// Parses a file.
    pub fn read(path: &RelPath, text: &str) -> Result<Self, Unreadable> {
        let syntax = Syntax::parse(path, text)?;
        let literals = Literals::new(&syntax, Reassigned::Latest);
        let all_tests = purpose(path) == Purpose::Test;
        let is_test_code = |node: Node| all_tests || node.is_test_only();

        let called = syntax.nodes().filter(|node| node.is(Role::Call)).map(Node::called);
        let by_name = |name: &&str| syntax.language.tests.names.matches(name);
        let mentioned: BTreeSet<&str> = called.filter(by_name).collect();

        let (mut tests, mut examples) = (Vec::<Test>::new(), Vec::new());
        let (mut outside, mut current) = (None::<Test>, None::<Node>);
        for node in syntax.nodes().filter(|&node| is_test_code(node)) {
            current = current.filter(|test| test.contains(node));
            if current.is_none()
                && let Some(mut test) = declared(node)
            {
                // A test that another one calls must keep its name.
                test.disable.retain(|_| !mentioned.contains(test.name.as_str()));
                tests.push(test);
                current = Some(node);
            }
            let assertion = assertion::of(node, &literals);
            if assertion.is_none() && !node.is(Role::Call) {
                continue;
            }
            let test = match tests.last_mut().filter(|_| current.is_some()) {
                Some(test) => test,
                None => outside.get_or_insert_with(|| Test::new("", node, Vec::new())),
            };
            if node.is(Role::Call) && !syntax.language.tests.is_framework(node.called()) {
                test.callees.insert(node.called().to_owned());
            }
            let Some(assertion) = assertion else { continue };
            test.add_literal_call(&assertion, &literals);
            examples.extend(example::asserted(&assertion, &literals));
            if is_decisive(node, current, &literals) {
                test.add_canary(&assertion, &literals);
            }
        }
        tests.extend(outside.filter(|test| test.canary.is_some()));
        examples.extend(example::tabled(&syntax, &literals, is_test_code));
        Ok(Self { path: path.clone(), tests, examples, text: text.to_owned() })
    }

    /// The file's text with each test treated as asked, unless that changes nothing.
    pub fn treated(&self, treatment: impl Fn(&Test) -> Treatment) -> Option<String> {
        let edits = self.tests.iter().flat_map(|test| match treatment(test) {
            Treatment::Keep => &[][..],
            Treatment::Disable => &test.disable,
            Treatment::Spoil => &test.spoil,
            Treatment::Abort => &test.abort,
        });
        let edits: Vec<&Edit> = edits.collect();
        (!edits.is_empty()).then(|| spoil::apply(&self.text, edits))
    }
}

impl Test {
    fn new(name: &str, start: Node, disable: Vec<Edit>) -> Self {
        Self {
            name: name.to_owned(),
            canary: None,
            line: start.line(),
            scopes: start.ancestors().filter_map(scope_name).map(String::from).collect(),
            callees: BTreeSet::new(),
            literal_calls: BTreeMap::new(),
            spoils_equality: false,
            spoil: Vec::new(),
            abort: Vec::new(),
            disable,
        }
    }

    /// Whether a runner's report may call this test, or one of its cases, by that name.
    pub fn is_reported_as(&self, reported: &str) -> bool {
        let separates = |c: char| matches!(c, ' ' | '.' | ':' | '#' | '>');
        !self.name.is_empty()
            && reported.match_indices(&self.name).any(|(start, name)| {
                let (before, after) = (&reported[..start], &reported[start + name.len()..]);
                (before.is_empty() || before.ends_with(separates))
                    && (after.is_empty() || after.starts_with(['[', '(']))
            })
    }

    /// Whether a reported name mentions everything around this test. That tells namesakes apart.
    pub(crate) fn is_in_scope_of(&self, reported: &str) -> bool {
        self.scopes.iter().all(|scope| reported.contains(scope))
    }

    fn add_literal_call<'a>(&mut self, assertion: &Assertion<'a>, literals: &Literals<'a>) {
        let call: Node = literals.resolve(assertion.actual);
        let mut arguments = call.arguments().peekable();
        if arguments.peek().is_some() && arguments.all(|it| literals.value(it).is_some()) {
            let expected = || assertion.expected.value(literals);
            self.literal_calls.entry(call.called().to_owned()).or_insert_with(expected);
        }
    }

    /// Only the last equality is spoiled: a test ends at its first failure, and an honest
    /// assertion would otherwise hide all that follow it.
    fn add_canary<'a>(&mut self, assertion: &Assertion<'a>, literals: &Literals<'a>) {
        let edits = spoil::spoil(assertion, literals);
        if edits.is_empty() {
            return;
        }
        let is_equality = matches!(assertion.expected, Expected::Equal(_));
        if is_equality || !self.spoils_equality {
            (self.spoil, self.spoils_equality) = (edits, is_equality);
            self.canary = Some(assertion.node.line());
        }
        let abort = &assertion.node.language().tests.abort;
        self.abort.push(Edit::insert(assertion.node.bytes().start, abort));
    }
}

/// The name of a class or module, or the title of a group such as `describe`.
fn scope_name(node: Node<'_>) -> Option<&str> {
    match node.role() {
        Role::Call => title(node),
        _ => node.field("name").map(Node::text),
    }
}

/// A call's first argument, if that is a string.
fn title(call: Node<'_>) -> Option<&str> {
    let quoted: &str = call.arguments().next().filter(|first| first.is(Role::String))?.text();
    quoted.get(1..quoted.len() - 1)
}

/// The test that this node declares, if any.
fn declared(node: Node) -> Option<Test> {
    let rules = &node.language().tests;
    let (name, marker) = match node.role() {
        Role::Function => {
            let name = node.field("name")?;
            let is_helper = std::iter::once(name)
                .chain(node.attributes())
                .any(|mark| rules.helpers.matches(mark.text()));
            let by_name = rules.names.matches(name.text()) && !is_helper;
            let attribute = node.attributes().find(|mark| rules.attributes.matches(mark.text()));
            (name.text(), attribute.or(by_name.then_some(name))?)
        }
        Role::Call if rules.declared_by.has(node.callee()) => {
            (title(node)?, node.field("function")?)
        }
        _ => return None,
    };
    let disable = vec![Edit::replace(marker, rules.disable.replace("{}", marker.text()))];
    Some(Test::new(name, node, disable))
}

/// Whether a test that passes must have met this assertion: nothing can skip it or catch it.
fn is_decisive<'a>(assertion: Node<'a>, test: Option<Node<'a>>, literals: &Literals<'a>) -> bool {
    let mut between = assertion.ancestors().take_while(|&outer| Some(outer) != test);
    let unconditional = between.all(|outer| match outer.role() {
        Role::Block | Role::Wrapper => true,
        Role::Loop => has_rounds(outer, literals),
        Role::Function => is_test_body(outer),
        // The file itself, or the arguments that hold a test's body.
        Role::Other => outer.parent().is_none_or(|call| call.field("arguments") == Some(outer)),
        Role::Call => test.is_some() && outer.language().tests.subtests.has(outer.called()),
        _ => false,
    });
    let Some(test) = test else { return unconditional };
    let leaves = |node: Node| matches!(node.role(), Role::Return | Role::Jump);
    let may_fail = |node: Node| test.language().tests.may_fail.matches(node.text());
    unconditional
        && !test.subtree().take_while(|&node| node != assertion).any(leaves)
        && !test.attributes().any(may_fail)
        && !test.arguments().filter(|options| options.is(Role::List)).any(may_fail)
}

/// Whether a loop goes over a table that is written out, and so can't be empty.
fn has_rounds<'a>(repeat: Node<'a>, literals: &Literals<'a>) -> bool {
    // Go keeps the collection in a clause of its own.
    let mut heads = std::iter::once(repeat).chain(repeat.parts().next());
    let collection = heads.find_map(|head| head.field("right").or_else(|| head.field("value")));
    collection.and_then(|table| literals.items(table)).is_some_and(|rows| !rows.is_empty())
}

/// Whether a function is given to `it` or to Go's `t.Run`, which call it.
fn is_test_body(function: Node) -> bool {
    function.ancestors().nth(1).is_some_and(|call| {
        let rules = &call.language().tests;
        rules.subtests.has(call.called()) || rules.declared_by.has(call.called())
    })
}
