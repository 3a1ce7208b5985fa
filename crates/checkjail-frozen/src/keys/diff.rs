//! Where two values differ under a pattern.

use std::collections::BTreeSet;

use super::pattern::{Pattern, Segment};
use super::value::Value;

pub(super) struct Difference {
    /// The narrowest path that differs. It may reach inside the frozen key.
    pub(super) path: Vec<String>,
    key_len: usize,
}

impl Difference {
    pub(super) fn prefix(&self, len: usize) -> &[String] {
        &self.path[..len.min(self.path.len())]
    }

    /// The frozen key, as a person would write it.
    pub(super) fn key(&self) -> String {
        let plain = |c: char| c.is_alphanumeric() || "-_:@/".contains(c);
        let spell = |segment: &String| {
            if !segment.is_empty() && segment.chars().all(plain) {
                segment.clone()
            } else {
                format!("{segment:?}")
            }
        };
        let segments: Vec<_> = self.prefix(self.key_len).iter().map(spell).collect();
        segments.join(".")
    }
}

/// Whether a frozen table or list may gain entries.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Additions {
    Frozen,
    Allowed,
}

pub(super) fn between(
    pattern: &Pattern,
    additions: Additions,
    sealed: &Value,
    now: &Value,
) -> Vec<Difference> {
    let paths = walk(&pattern.0, additions, &[], [Some(sealed), Some(now)]);
    let key_len = pattern.0.len();
    paths.into_iter().map(|path| Difference { path, key_len }).collect()
}

/// Whether `now` is new, or a list with all that `sealed` had. An entry like `!a` takes one away.
fn only_adds([sealed, now]: [Option<&Value>; 2]) -> bool {
    let excludes = |item: &Value| item.text().is_some_and(|text| text.starts_with('!'));
    match (sealed, now) {
        (Some(Value::List(sealed)), Some(Value::List(now))) => {
            sealed.iter().all(|item| now.contains(item))
                && now.iter().filter(|item| excludes(item)).all(|item| sealed.contains(item))
        }
        (None, Some(now)) => !matches!(now, Value::Repeated(_)),
        _ => false,
    }
}

fn walk(
    pattern: &[Segment],
    additions: Additions,
    path: &[String],
    sides: [Option<&Value>; 2],
) -> Vec<Vec<String>> {
    if sides[0] == sides[1]
        || (additions == Additions::Allowed && pattern.is_empty() && only_adds(sides))
    {
        return Vec::new();
    }
    let tables = matches!(sides, [Some(Value::Table(_)), Some(Value::Table(_))]);
    let repeated = sides.iter().any(|side| matches!(side, Some(Value::Repeated(_))));
    if repeated || (pattern.is_empty() && !tables) {
        return vec![path.to_vec()];
    }

    let [sealed, now] = sides.map(|side| side.map(Value::children).unwrap_or_default());
    let labels: BTreeSet<_> = sealed.keys().chain(now.keys()).collect();
    let rest = pattern.get(1..).unwrap_or_default();
    labels
        .into_iter()
        .filter(|label| pattern.first().is_none_or(|segment| segment.matches(label)))
        .flat_map(|label| {
            let path = [path, std::slice::from_ref(label)].concat();
            walk(rest, additions, &path, [&sealed, &now].map(|side| side.get(label).copied()))
        })
        .collect()
}
