//! How a preset names a value in a JSON event: `usage.input + usage.cached | usage.total`.

use serde::Deserialize;
use serde_json::Value;

/// What a rule looks at.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub(super) event: &'a Value,
    /// In a rule with `each`: the current item, and its name if it is a member of an object.
    pub(super) item: &'a Value,
    pub(super) key: &'a Value,
}

/// Steps between dots. They start from the event, or from `@` or `@key` in a rule with `each`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Path(Vec<String>);

impl TryFrom<String> for Path {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let steps: Vec<String> = text.trim().split('.').map(String::from).collect();
        if steps.iter().any(|step| step.is_empty() || step.contains([' ', '|', '+'])) {
            return Err(format!("{text:?} is no path such as `message.content.0.text`"));
        }
        Ok(Self(steps))
    }
}

impl Path {
    /// Null where the path leads nowhere.
    pub(super) fn value<'a>(&self, scope: Scope<'a>) -> &'a Value {
        let (start, steps) = match self.0.split_first() {
            Some((first, rest)) if first == "@" => (scope.item, rest),
            Some((first, rest)) if first == "@key" => (scope.key, rest),
            _ => (scope.event, &self.0[..]),
        };
        steps.iter().fold(start, |value, step| match step.parse::<usize>() {
            Ok(index) if value.is_array() => &value[index],
            _ => &value[step],
        })
    }
}

/// Alternatives between `|`, of which the first that has a value counts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Field(Vec<Alternative>);

/// A path, or for a count `a + b - c`.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Alternative {
    added: Vec<Path>,
    subtracted: Vec<Path>,
}

impl TryFrom<String> for Field {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let alternative = |text: &str| {
            let path = |text: &str| Path::try_from(text.to_owned());
            let mut parts = text.split(" - ");
            let added = parts.next().unwrap_or_default().split('+').map(path);
            Ok(Alternative {
                added: added.collect::<Result<_, String>>()?,
                subtracted: parts.map(path).collect::<Result<_, String>>()?,
            })
        };
        text.split('|').map(alternative).collect::<Result<_, String>>().map(Self)
    }
}

impl Field {
    fn values<'a>(&self, scope: Scope<'a>) -> impl Iterator<Item = &'a Value> {
        self.0.iter().flat_map(|it| it.added.first()).map(move |path| path.value(scope))
    }

    pub(super) fn value<'a>(&self, scope: Scope<'a>) -> &'a Value {
        self.values(scope).find(|value| !value.is_null()).unwrap_or(&Value::Null)
    }

    pub(super) fn text<'a>(&self, scope: Scope<'a>) -> Option<&'a str> {
        self.values(scope).find_map(Value::as_str)
    }

    pub(super) fn number(&self, scope: Scope<'_>) -> Option<f64> {
        self.values(scope).find_map(Value::as_f64)
    }

    /// A sum needs one of its terms, and a difference all that it subtracts.
    pub(super) fn count(&self, scope: Scope<'_>) -> Option<u64> {
        let count = |path: &Path| path.value(scope).as_u64();
        self.0.iter().find_map(|Alternative { added, subtracted }| {
            let sum: u64 = crate::tally::sum(added.iter().map(count))?;
            subtracted.iter().try_fold(sum, |rest, path| rest.checked_sub(count(path)?))
        })
    }
}
