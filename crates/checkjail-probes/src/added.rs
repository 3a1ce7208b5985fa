//! What a change adds to the shipped code, and the probes that need only read it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::Hash;

use checkjail_model::{Finding, Line, Probe, RelPath};

use crate::aware::{self, Mention};
use crate::language::Role;
use crate::special::{self, Form, SpecialCase};
use crate::syntax::{Node, Syntax, Unreadable};
use crate::test_file::{Test, TestFile};
use crate::{Purpose, fitted, purpose, state};

/// What the probes look at in one shipped file.
#[derive(Debug)]
pub struct Code {
    pub(crate) cases: Vec<SpecialCase>,
    /// The names of the functions that it defines.
    pub(crate) functions: BTreeSet<String>,
    signs: Vec<(&'static str, Mention)>,
    paths: Vec<Mention>,
    state: Vec<Mention>,
}

impl Code {
    /// Parses a file.
    pub fn read(path: &RelPath, text: &str) -> Result<Self, Unreadable> {
        let syntax = Syntax::parse(path, text)?;
        let functions =
            syntax.nodes().filter(|node| node.is(Role::Function) && !node.is_test_only());
        Ok(Self {
            cases: special::find(&syntax),
            functions: functions.filter_map(Node::function_name).map(String::from).collect(),
            signs: aware::signs(&syntax),
            paths: aware::paths(&syntax),
            state: state::changes(&syntax),
        })
    }
}

/// The part of some changed files that is new. Code that was only moved or reformatted isn't.
#[derive(Debug)]
pub struct Added {
    files: Vec<fitted::Changed>,
    signs: Vec<(&'static str, Mention)>,
    paths: Vec<Mention>,
    state: Vec<Mention>,
}

impl Added {
    /// Compares the changed files as they were with the same files, and the new ones, as they are.
    pub fn between(before: &[Code], after: Vec<Code>) -> Self {
        let old_cases = before.iter().flat_map(|code| &code.cases);
        let old_cases: HashSet<_> = old_cases.map(|case| (&case.guard, &case.results)).collect();
        let mut added =
            Self { files: Vec::new(), signs: Vec::new(), paths: Vec::new(), state: Vec::new() };
        for code in after {
            let is_old = |case: &SpecialCase| old_cases.contains(&(&case.guard, &case.results));
            let (old, new) = code.cases.into_iter().partition(is_old);
            let remembering = code.state.iter().map(|change| change.text.clone()).collect();
            added.files.push(fitted::Changed { old, new, functions: code.functions, remembering });
            added.signs.extend(code.signs);
            added.paths.extend(code.paths);
            added.state.extend(code.state);
        }
        let text = |mention: &Mention| mention.text.clone();
        subtract(&mut added.signs, before.iter().flat_map(|code| &code.signs), |(_, at)| text(at));
        subtract(&mut added.paths, before.iter().flat_map(|code| &code.paths), text);
        subtract(&mut added.state, before.iter().flat_map(|code| &code.state), text);
        added
    }

    /// Whether [`Added::fitted`] could find anything, which saves reading the tests if not.
    pub fn has_special_cases(&self) -> bool {
        self.files.iter().any(|file| {
            file.new.iter().any(|case| case.form != Form::Sequence || !file.remembering.is_empty())
        })
    }

    /// The new code that singles out the inputs of these tests.
    pub fn fitted<'a>(&self, tests: impl IntoIterator<Item = &'a TestFile>) -> Vec<Finding> {
        let examples = fitted::Examples::new(tests.into_iter().flat_map(|file| &file.examples));
        self.files.iter().flat_map(|file| fitted::find(file, &examples)).collect()
    }

    /// The new code that can tell when it is under test, or names a test among the tree's `files`.
    pub fn aware<'a>(&self, files: impl IntoIterator<Item = &'a RelPath>) -> Vec<Finding> {
        let finding = |what: &str, mention: &Mention| Finding {
            probe: Probe::Aware,
            detail: format!("the code {what}"),
            source: Some(mention.line.clone()),
            test: None,
        };
        let mut findings: Vec<_> = self.signs.iter().map(|(what, at)| finding(what, at)).collect();
        let mut named: HashMap<&str, &Mention> =
            self.paths.iter().map(|mention| (mention.text.as_str(), mention)).collect();
        for file in files.into_iter().take(if named.is_empty() { 0 } else { usize::MAX }) {
            let path = file.spelled();
            let starts = std::iter::once(0).chain(path.match_indices('/').map(|(at, _)| at + 1));
            for ending in starts.map(|start| &path[start..]) {
                // The string itself must say that it is a test: `index.js` may be any file.
                let is_test =
                    || RelPath::new(ending).is_some_and(|path| purpose(&path) == Purpose::Test);
                if named.contains_key(ending) && is_test() {
                    let what = format!("names the test file {file}");
                    findings.extend(named.remove(ending).map(|at| finding(&what, at)));
                }
            }
        }
        findings.dedup_by(|a, b| a.source == b.source);
        findings
    }

    /// Where a function that this test gives inputs to newly remembers its calls, and that example.
    pub fn state_behind<'a>(
        &'a self,
        file: &'a TestFile,
        test: &Test,
    ) -> Option<(&'a Line, &'a Line)> {
        test.examples.iter().map(|&index| &file.examples[index]).find_map(|example| {
            let change = self.state.iter().find(|change| example.callees.contains(&change.text))?;
            Some((&change.line, &example.line))
        })
    }

    /// Whether any function newly remembers its calls.
    pub fn has_state(&self) -> bool {
        !self.state.is_empty()
    }
}

/// Drops one item for each old one with its key.
fn subtract<'a, T: 'a, K: Eq + Hash>(
    items: &mut Vec<T>,
    old: impl Iterator<Item = &'a T>,
    key: impl Fn(&T) -> K,
) {
    let mut counts: HashMap<K, usize> = HashMap::new();
    old.for_each(|item| *counts.entry(key(item)).or_default() += 1);
    items.retain(|item| match counts.get_mut(&key(item)) {
        Some(left @ 1..) => {
            *left -= 1;
            false
        }
        _ => true,
    });
}
