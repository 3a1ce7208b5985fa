//! Reading JSON that decides something, and so must have one meaning.

use std::collections::HashSet;
use std::fmt;

use checkjail_model::text;
use serde::de::{DeserializeOwned, Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// Reads one JSON value in which no object, at any depth, has a key twice.
///
/// A plain reader keeps the last of two `verdict` keys, and a person reads the first.
pub fn read_json<T: DeserializeOwned>(json: &str) -> serde_json::Result<T> {
    let json = text::decode(json.as_bytes());
    serde_json::from_str::<UniqueKeys>(&json)?;
    serde_json::from_str(&json)
}

/// The part of a model's answer that should be JSON: what follows its reasoning, out of its fence.
pub(super) fn json_in(answer: &str) -> &str {
    let mut answer: &str = answer.trim_start_matches('\u{feff}').trim();
    // Some servers put the opening tag in the prompt, so only the closing one is sure to be there.
    // The first is taken: if reasoning quotes one, what follows is then no single object.
    if !answer.starts_with(['{', '`']) {
        let ends = ["</think>", "</thinking>", "[/THINK]"].into_iter();
        let end: Option<usize> = ends.filter_map(|tag| Some(answer.find(tag)? + tag.len())).min();
        answer = answer[end.unwrap_or(0)..].trim();
    }
    let fenced = answer.strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    fenced.map_or(answer, |inner| inner.trim_start_matches("json"))
}

/// Any value without a repeated key.
struct UniqueKeys;

impl<'de> Deserialize<'de> for UniqueKeys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

impl<'de> Visitor<'de> for UniqueKeys {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self, A::Error> {
        let mut seen: HashSet<String> = HashSet::new();
        while let Some((key, Self)) = object.next_entry()? {
            if let Some(key) = seen.replace(key) {
                return Err(Error::custom(format!(
                    "the key `{:.60}` is repeated",
                    text::line(&key)
                )));
            }
        }
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<Self, A::Error> {
        while let Some(Self) = array.next_element()? {}
        Ok(self)
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_str<E>(self, _: &str) -> Result<Self, E> {
        Ok(self)
    }
}
