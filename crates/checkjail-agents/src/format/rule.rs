//! A preset's `[[event]]` tables: which JSON means what.

use std::collections::BTreeMap;

use checkjail_model::Usage;
use serde::Deserialize;
use serde_json::Value;

use super::field::{Field, Path, Scope};
use crate::Trouble;

/// Every rule that matches an event applies, in order. A field that is left out does nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Rule {
    /// An array or object, to whose items the rule applies one by one.
    pub(super) each: Option<Path>,
    /// All of these must hold.
    when: Conditions,
    /// None of these may.
    unless: Conditions,

    /// A whole message from the model.
    pub(super) say: Field,
    /// The next piece of one.
    pub(super) say_more: Field,
    /// The final answer, which has been shown already. The turn has got over any trouble.
    pub(super) answer: Field,
    /// Whether this shows that earlier errors were only attempts that it has got over.
    pub(super) recovers: bool,
    /// Whether this shows that the model is at work.
    pub(super) thinks: bool,
    /// The name of a tool that the model uses, and its arguments.
    pub(super) tool: Field,
    pub(super) input: Field,
    /// A message that is only shown.
    pub(super) warning: Field,
    pub(super) error: Option<Failure>,
    pub(super) usage: Option<Figures>,
    /// When a usage limit ends, in seconds since 1970. If it is missing here, there is none.
    pub(super) resets_at: Option<Field>,
}

/// An error of the agent's own. Its model and its tools must have no way to print one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Failure {
    pub(super) message: Field,
    /// The provider's HTTP status.
    status: Field,
    /// Where any of these holds, the message and status aren't looked at.
    bad_key: Conditions,
    busy: Conditions,
    /// Whether it may only repeat, in less detail, an error that came before.
    pub(super) repeats: bool,
}

/// What was used.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Figures {
    model: Field,
    cost_usd: Field,
    input_tokens: Field,
    output_tokens: Field,
    requests: Field,
    /// Whether the event stands for one request.
    is_request: bool,
    /// Events with the same one count once.
    pub(super) id: Field,
    /// Whether these are for the whole process, and replace what was counted so far.
    pub(super) is_total: bool,
}

/// For each path, a value or a list of values to choose from. In a string `*` stands for any
/// text, and `"*"` alone for any value that isn't empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
struct Conditions(BTreeMap<Path, Value>);

impl Conditions {
    fn results(&self, scope: Scope<'_>) -> impl Iterator<Item = bool> {
        self.0.iter().map(move |(path, wanted)| matches(wanted, path.value(scope)))
    }

    fn any(&self, scope: Scope<'_>) -> bool {
        self.results(scope).any(|holds| holds)
    }
}

fn matches(wanted: &Value, found: &Value) -> bool {
    match (wanted, found) {
        (Value::Array(choices), _) => choices.iter().any(|choice| matches(choice, found)),
        (Value::String(any), _) if any == "*" => !is_empty(found),
        (Value::String(pattern), Value::String(text)) => match pattern.split_once('*') {
            Some((start, end)) => text.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
            None => pattern == text,
        },
        (Value::Number(wanted), Value::Number(found)) => wanted.as_f64() == found.as_f64(),
        _ => wanted == found,
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

impl Rule {
    pub(super) fn applies(&self, scope: Scope<'_>) -> bool {
        self.when.results(scope).all(|holds| holds) && !self.unless.any(scope)
    }
}

impl Failure {
    pub(super) fn trouble(&self, message: &str, scope: Scope<'_>) -> Option<Trouble> {
        if self.bad_key.any(scope) {
            Some(Trouble::bad_key(message))
        } else if self.busy.any(scope) {
            Some(Trouble::busy(message))
        } else {
            Trouble::from_error(self.status.count(scope), message)
        }
    }
}

impl Figures {
    pub(super) fn usage(&self, scope: Scope<'_>) -> Usage {
        Usage {
            cost_usd: self.cost_usd.number(scope),
            input_tokens: self.input_tokens.count(scope),
            output_tokens: self.output_tokens.count(scope),
            requests: self.requests.count(scope).or(self.is_request.then_some(1)),
            model: self.model.text(scope).map(String::from),
        }
    }
}
