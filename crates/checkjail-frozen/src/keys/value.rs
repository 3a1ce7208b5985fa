//! What a manifest means, apart from how it is spelled.

use std::collections::{BTreeMap, HashSet};
use std::fmt;

#[derive(Debug, PartialEq)]
pub(crate) enum Value {
    Text(String),
    /// A number, boolean, date or null, in one fixed spelling.
    Scalar(String),
    List(Vec<Value>),
    Table(BTreeMap<String, Value>),
    /// The values of a key that one JSON object holds more than once. Readers disagree on which
    /// counts, so all do.
    Repeated(Vec<Value>),
}

impl Value {
    pub(crate) fn empty() -> Self {
        Self::Table(BTreeMap::new())
    }

    pub(crate) fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    pub(crate) fn name(&self) -> Option<String> {
        match self {
            Self::Table(table) => table.get("name")?.text().map(String::from),
            _ => None,
        }
    }

    /// The values inside this one, by the path segment that leads to each.
    pub(crate) fn children(&self) -> BTreeMap<String, &Self> {
        match self {
            Self::Table(table) => table.iter().map(|(key, value)| (key.clone(), value)).collect(),
            Self::List(list) => labels(list.iter().map(Self::name)).zip(list).collect(),
            Self::Text(_) | Self::Scalar(_) | Self::Repeated(_) => BTreeMap::new(),
        }
    }
}

/// A distinct path segment for each element of a list, given the elements' names.
///
/// Names come before indexes so that a new `[[bin]]` doesn't shift the ones after it.
pub(super) fn labels(names: impl Iterator<Item = Option<String>>) -> impl Iterator<Item = String> {
    let mut taken = HashSet::new();
    names.enumerate().map(move |(index, name)| {
        let mut label = name.unwrap_or_else(|| index.to_string());
        while !taken.insert(label.clone()) {
            label = format!("{label}#{index}");
        }
        label
    })
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) | Self::Scalar(text) => f.write_str(text),
            Self::List(list) | Self::Repeated(list) => {
                let items: Vec<_> = list.iter().map(Self::to_string).collect();
                write!(f, "[{}]", items.join(", "))
            }
            Self::Table(table) => {
                let items: Vec<_> =
                    table.iter().map(|(key, value)| format!("{key} = {value}")).collect();
                write!(f, "{{ {} }}", items.join(", "))
            }
        }
    }
}
