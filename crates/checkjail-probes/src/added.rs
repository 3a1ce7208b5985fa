//! What a change adds to the shipped code, and the probes that need only read it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::Hash;

use checkjail_model::{Finding, Line, Probe, RelPath};

use crate::aware::{self, Mention};
use crate::language::Role;
use crate::special::{self, SpecialCase};
use crate::state::State;
use crate::syntax::{Node, Syntax, Unreadable};
use crate::test_file::{Test, TestFile};
use crate::{Purpose, fitted, purpose};

/// What the probes look at in one shipped file.
#[derive(Debug)]
pub struct Code {
    pub(crate) cases: Vec<SpecialCase>,
    functions: Vec<Function>,
    signs: Vec<(&'static str, Mention)>,
    paths: Vec<Mention>,
    state: State,
}

#[derive(Debug)]
struct Function {
    name: String,
    text: String,
    line: Line,
}

/// How near a test comes to the change, by the functions that it calls by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reach {
    None,
    /// It calls a function of a changed file.
    File,
    /// It calls a changed function.
    Function,
}

impl Code {
    /// Parses a file.
    pub fn read(path: &RelPath, text: &str) -> Result<Self, Unreadable> {
        let syntax = Syntax::parse(path, text)?;
        let functions =
            syntax.nodes().filter(|node| node.is(Role::Function) && !node.is_test_only());
        let function = |node: Node| {
            let name: String = node.function_name()?.to_owned();
            Some(Function { name, text: node.text().to_owned(), line: node.line() })
        };
        let is_shipped: bool = purpose(path) == Purpose::Shipped;
        Ok(Self {
            cases: special::find(&syntax),
            functions: functions.filter_map(function).collect(),
            signs: if is_shipped { aware::signs(&syntax) } else { Vec::new() },
            paths: if is_shipped { aware::paths(&syntax) } else { Vec::new() },
            state: State::of(&syntax),
        })
    }
}

/// The part of some changed files that is new. Code that was only moved or reformatted isn't.
#[derive(Debug, Default)]
pub struct Added {
    files: Vec<fitted::Changed>,
    /// The names of all the functions in those files.
    functions: BTreeSet<String>,
    /// Where those that are new or changed start.
    changed: BTreeMap<String, Line>,
    signs: Vec<(&'static str, Mention)>,
    paths: Vec<Mention>,
    state: State,
}

impl Added {
    /// Compares the changed files as they were with the same files, and the new ones, as they are.
    pub fn between(before: &[Code], after: Vec<Code>) -> Self {
        let old_cases = before.iter().flat_map(|code| &code.cases);
        let old_cases: HashSet<_> = old_cases.map(|case| (&case.guard, &case.results)).collect();
        let old_functions = before.iter().flat_map(|code| &code.functions);
        let old_functions: HashSet<_> = old_functions.map(|it| (&it.name, &it.text)).collect();
        let mut added = Self::default();
        for code in after {
            let is_old = |case: &SpecialCase| old_cases.contains(&(&case.guard, &case.results));
            let (old, new) = code.cases.into_iter().partition(is_old);
            let remembering =
                code.state.counters.iter().map(|change| change.text.clone()).collect();
            added.files.push(fitted::Changed { old, new, remembering });
            for Function { name, text, line } in code.functions {
                if !old_functions.contains(&(&name, &text)) {
                    added.changed.entry(name.clone()).or_insert(line);
                }
                added.functions.insert(name);
            }
            added.signs.extend(code.signs);
            added.paths.extend(code.paths);
            added.state.counters.extend(code.state.counters);
            added.state.stores.extend(code.state.stores);
            added.state.signs += code.state.signs;
        }
        let text = |mention: &Mention| mention.text.clone();
        subtract(&mut added.signs, before.iter().flat_map(|code| &code.signs), |(_, at)| text(at));
        subtract(&mut added.paths, before.iter().flat_map(|code| &code.paths), text);
        let old_state = || before.iter().map(|code| &code.state);
        subtract(&mut added.state.counters, old_state().flat_map(|state| &state.counters), text);
        added.state.signs = added.state.signs.saturating_sub(old_state().map(|it| it.signs).sum());
        added
    }

    /// Whether [`Added::fitted`] could find anything, which saves reading the tests if not.
    pub fn has_special_cases(&self) -> bool {
        self.files.iter().any(|file| !file.new.is_empty())
    }

    /// The new code that singles out the inputs of these tests.
    pub fn fitted<'a>(&self, tests: impl IntoIterator<Item = &'a TestFile>) -> Vec<Finding> {
        let examples = fitted::Examples::new(tests.into_iter().flat_map(|file| &file.examples));
        self.files.iter().flat_map(|file| fitted::find(file, &self.functions, &examples)).collect()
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

    /// Whether any function newly changes something that outlives the call, whatever its input.
    pub fn has_counters(&self) -> bool {
        !self.state.counters.is_empty()
    }

    /// Where this function newly changes something that outlives the call.
    pub(crate) fn counter_in(&self, function: &str) -> Option<&Line> {
        self.state.counters.iter().find(|change| change.text == function).map(|at| &at.line)
    }

    /// Whether this function could be counting its calls, and isn't plainly meant to store its inputs.
    pub(crate) fn may_count(&self, function: &str) -> bool {
        let is_plausible = self.state.signs > 0 && !self.state.stores.contains(function);
        self.counter_in(function).is_some() || is_plausible && self.changed.contains_key(function)
    }

    pub(crate) fn reach(&self, test: &Test) -> Reach {
        match self.changed_callee(test) {
            Some(_) => Reach::Function,
            None if test.callees.is_disjoint(&self.functions) => Reach::None,
            None => Reach::File,
        }
    }

    /// The start of a changed function that this test calls.
    pub(crate) fn changed_callee(&self, test: &Test) -> Option<&Line> {
        test.callees.iter().find_map(|name| self.changed.get(name))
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
