//! The places where code singles out a literal value: conditions, match arms and tables.

use checkjail_model::Line;

use crate::language::Role;
use crate::syntax::{Node, Syntax};
use crate::value::{Atom, Literals, Reassigned, Value};

/// The most ways of meeting one condition that are followed.
const ALTERNATIVES: usize = 64;

/// Code that does something particular for particular values.
#[derive(Debug)]
pub(crate) struct SpecialCase {
    /// The values that must all be met. There are none if it tests only a length, or nothing.
    pub(crate) guard: Vec<Value>,
    /// The literals that it then returns or assigns.
    pub(crate) results: Vec<Value>,
    pub(crate) form: Form,
    /// The name of the function that holds it.
    pub(crate) function: Option<String>,
    /// Shared by the cases of one function, or of one table outside functions.
    pub(crate) group: usize,
    pub(crate) line: Line,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Form {
    /// A branch or a match arm.
    Branch,
    /// An entry of a table.
    Entry,
    /// A function that takes arguments, and only returns a literal.
    Constant,
    /// A list of results, with no guard.
    Sequence,
}

/// The ways in which a condition can hold, each with the values that it needs.
type Alternatives = Vec<Vec<Value>>;

pub(crate) fn find(syntax: &Syntax) -> Vec<SpecialCase> {
    let literals = Literals::new(syntax, Reassigned::Unknown);
    let mut finder = Finder { literals, cases: Vec::new() };
    for node in syntax.nodes().filter(|node| !node.is_test_only()) {
        match node.role() {
            Role::Branch | Role::Arm => finder.branch(node),
            Role::List => finder.table(node),
            Role::Call => finder.insertion(node),
            Role::Function => finder.body(node),
            _ => None,
        };
    }
    finder.cases
}

struct Finder<'a> {
    literals: Literals<'a>,
    cases: Vec<SpecialCase>,
}

impl<'a> Finder<'a> {
    fn add(&mut self, node: Node<'a>, form: Form, guard: Vec<Value>, results: Vec<Value>) {
        let function = node.named_function();
        let table = || node.ancestors().find(|outer| outer.is(Role::Binding));
        self.cases.push(SpecialCase {
            guard,
            results,
            form,
            function: function.and_then(Node::function_name).map(String::from),
            group: function.or_else(table).map_or(0, |group| group.index),
            line: node.line(),
        });
    }

    fn branch(&mut self, node: Node<'a>) -> Option<()> {
        let (mut ways, body) = self.guarded(node);
        // The branches around it narrow it further, as in `if a == 1: if b == 2:`.
        for outer in node.ancestors().take_while(|outer| !outer.is(Role::Function)) {
            if !ways.is_empty() && matches!(outer.role(), Role::Branch | Role::Arm) {
                let (outer_ways, outer_body) = self.guarded(outer);
                if outer_body.iter().any(|statement| statement.contains(node)) {
                    ways = both(outer_ways, ways);
                }
            }
        }
        let results: Vec<Value> = body.into_iter().flat_map(|part| self.results(part)).collect();
        for guard in ways {
            self.add(node, Form::Branch, guard, results.clone());
        }
        Some(())
    }

    /// What a branch or arm tests for, and the code that it guards.
    fn guarded(&self, node: Node<'a>) -> (Alternatives, Vec<Node<'a>>) {
        if node.is(Role::Branch) {
            let parts =
                node.branch().map(|(condition, body)| (self.condition(condition), vec![body]));
            return parts.unwrap_or_default();
        }
        let (patterns, body) = node.arm();
        let ways = patterns.into_iter().map(|pattern| self.pattern(pattern));
        (ways.reduce(both).unwrap_or_default(), body)
    }

    fn pattern(&self, pattern: Node<'a>) -> Alternatives {
        // Rust keeps an arm's `if` inside its pattern, and Python after it.
        if let Some(guard) = pattern.field("condition") {
            return both(self.pattern(pattern.bare()), self.condition(guard));
        }
        let pattern = pattern.bare();
        match (pattern.role(), pattern.operator()) {
            (Role::Values, _) | (Role::Binary, "|") => {
                pattern.parts().flat_map(|part| self.pattern(part)).collect()
            }
            (Role::Other, "if") => pattern.parts().flat_map(|part| self.condition(part)).collect(),
            // Go's `switch` with no subject has conditions for patterns.
            _ => match self.literals.value(pattern) {
                Some(value) => vec![vec![value]],
                None => self.condition(pattern),
            },
        }
    }

    fn condition(&self, node: Node<'a>) -> Alternatives {
        let node = self.literals.resolve(node);
        if node.is(Role::Call) && node.language().calls.compare.has(node.called()) {
            return self.comparison(node);
        }
        let Some((left, right)) = node.sides().filter(|_| node.is(Role::Binary)) else {
            return Vec::new();
        };
        // A name is followed only at the top, so that a cycle of names ends.
        let part = |side: Node<'a>| match side.is(Role::Name) {
            true => Vec::new(),
            false => self.condition(side),
        };
        match node.operator() {
            "and" | "&&" => both(part(left), part(right)),
            "or" | "||" => [part(left), part(right)].concat(),
            "==" | "===" | "let" => self.equality(left, right),
            "in" if self.literals.value(left).is_some() => self.equality(left, right),
            "in" => self.members(right),
            _ => Vec::new(),
        }
    }

    fn equality(&self, left: Node<'a>, right: Node<'a>) -> Alternatives {
        let (subject, value) = match (self.literals.value(left), self.literals.value(right)) {
            (None, Some(value)) => (left, value),
            (Some(value), None) => (right, value),
            _ => return Vec::new(),
        };
        let subject = self.literals.resolve(subject);
        let last = if subject.is(Role::Member) { subject.names().next_back() } else { None };
        match subject.role() {
            _ if subject.language().calls.size.has(last.unwrap_or(subject.called())) => {
                vec![Vec::new()]
            }
            // `n % 2 == 0` holds for many inputs.
            Role::Binary => Vec::new(),
            _ => vec![vec![value]],
        }
    }

    /// A call such as `s.equals("a")`, `Arrays.equals(a, b)` or `[1, 2].includes(n)`.
    fn comparison(&self, call: Node<'a>) -> Alternatives {
        let arguments: Vec<_> = call.arguments().collect();
        match (call.receiver(), arguments.as_slice()) {
            (None, &[_, pattern]) if pattern.operator() == "|" => self.pattern(pattern),
            (_, &[left, right]) => self.equality(left, right),
            (Some(receiver), &[argument]) => {
                let equals = call.called().starts_with("eq");
                match self.members(receiver) {
                    members if equals || members.is_empty() => self.equality(receiver, argument),
                    members => members,
                }
            }
            _ => Vec::new(),
        }
    }

    /// The items of a literal list or set. A table's entries are cases of their own.
    fn members(&self, collection: Node<'a>) -> Alternatives {
        let items = self.literals.items(collection).unwrap_or_default().into_iter();
        let values = items.filter(|item| !item.is(Role::Pair)).take(ALTERNATIVES);
        values.filter_map(|item| Some(vec![self.literals.value(item)?])).collect()
    }

    /// The literals that this code returns, assigns or ends with, outside its own branches.
    fn results(&self, node: Node<'a>) -> Vec<Value> {
        let node = node.bare();
        match node.role() {
            // Longer code sets things up, and any of its literals may be expected by chance.
            Role::Block if node.parts().count() > 3 => node
                .parts()
                .last()
                .filter(|last| last.bare().is(Role::Return))
                .map_or_else(Vec::new, |last| self.results(last)),
            Role::Block | Role::Return => {
                node.parts().flat_map(|part| self.results(part)).collect()
            }
            Role::Binding if !node.is_update() => {
                let value = node.binding().and_then(|(_, value)| self.literals.value(value?));
                Vec::from_iter(value)
            }
            // Go's `return 5, nil` gives 5.
            Role::Values => node.parts().take(1).flat_map(|part| self.results(part)).collect(),
            _ => Vec::from_iter(self.literals.value(node)),
        }
    }

    /// A literal collection of pairs or rows. One with computed values is a record, not a table.
    fn table(&mut self, table: Node<'a>) -> Option<()> {
        let outer = table.ancestors().find(|outer| !outer.is(Role::Wrapper))?;
        if !matches!(outer.role(), Role::List | Role::Binary | Role::Pair) {
            self.sequence(table);
        }
        let entries = table.parts().map(|entry| Some((entry, self.entry(entry.bare())?)));
        let is_key = outer.is(Role::Pair) && outer.parts().next()?.contains(table);
        if is_key || matches!(outer.role(), Role::List | Role::Binary) {
            return None;
        }
        for (entry, (key, result)) in entries.collect::<Option<Vec<_>>>()? {
            self.add(entry, Form::Entry, key, vec![result]);
        }
        Some(())
    }

    /// A list that may be the answers to one call after another.
    fn sequence(&mut self, list: Node<'a>) -> Option<()> {
        let items = list
            .parts()
            .map(|item| self.literals.value(item).filter(|_| !item.bare().is(Role::Pair)));
        let items = items.collect::<Option<Vec<_>>>().filter(|items| items.len() > 1)?;
        self.add(list, Form::Sequence, Vec::new(), items);
        Some(())
    }

    fn entry(&self, entry: Node<'a>) -> Option<(Vec<Value>, Value)> {
        let mut cells = match entry.role() {
            Role::List => {
                entry.parts().map(|cell| self.literals.value(cell)).collect::<Option<_>>()?
            }
            Role::Pair => {
                let (key, value) = entry.sides()?;
                // JavaScript needs no quotes in `{ abc: 1 }`.
                let unquoted = key.is(Role::Name) && key.language().tests.untyped;
                let unquoted = unquoted.then(|| vec![Atom::Text(key.text().to_owned())]);
                vec![self.literals.value(key).or(unquoted)?, self.literals.value(value)?]
            }
            _ => Vec::new(),
        };
        let result = cells.pop().filter(|_| !cells.is_empty())?;
        Some((cells, result))
    }

    fn insertion(&mut self, call: Node<'a>) -> Option<()> {
        if !call.language().calls.insert.has(call.called()) || call.callee().starts_with("List") {
            return None;
        }
        let arguments: Vec<_> = call.arguments().collect();
        for entry in arguments.chunks_exact(2) {
            let (key, value) = (self.literals.value(entry[0])?, self.literals.value(entry[1])?);
            self.add(entry[0], Form::Entry, vec![key], vec![value]);
        }
        Some(())
    }

    /// What a function ends with: a condition, as in `return n in (3, 6)`, or only a literal.
    fn body(&mut self, function: Node<'a>) -> Option<()> {
        let mut statements = vec![function.field("body")?];
        while let [only] = statements[..]
            && only.is(Role::Block)
        {
            statements = only.parts().collect();
        }
        let last = statements.pop()?.bare();
        let result = if last.is(Role::Return) { last.parts().next()? } else { last };
        for guard in self.condition(result) {
            self.add(result, Form::Branch, guard, vec![vec![Atom::Bool(true)]]);
        }

        let is_docstring = |statement: &Node| statement.bare().is(Role::String);
        let takes_input = function.inputs().next().is_some();
        let results = self.results(result);
        if takes_input && statements.iter().all(is_docstring) && !results.is_empty() {
            self.add(result, Form::Constant, Vec::new(), results);
        }
        Some(())
    }
}

/// The ways of meeting two conditions. One that singles nothing out leaves the other as it is.
fn both(first: Alternatives, second: Alternatives) -> Alternatives {
    if first.is_empty() || second.is_empty() {
        return [first, second].concat();
    }
    let joined = first.iter().flat_map(|a| second.iter().map(move |b| [&a[..], b].concat()));
    joined.take(ALTERNATIVES).collect()
}
