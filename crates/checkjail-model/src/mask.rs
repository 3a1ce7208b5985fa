//! Keeping the values of passed variables out of the record.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use aho_corasick::{AhoCorasick, MatchKind};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::OsText;

/// A shorter value, such as `1` or `true`, is no secret, and masking it would garble all output.
const SHORTEST: usize = 6;
const LABEL: &str = "[masked $";
/// Fields that checkjail fills in itself and reads back: hashes, ids, and paths in its own state.
const OWN_FIELDS: [&str; 8] =
    ["at", "commit", "hash", "patch", "receipt", "seal", "tree", "workspace"];

/// Replaces secret values with the names of their variables.
#[derive(Default)]
pub struct Mask(RwLock<Secrets>);

#[derive(Default)]
struct Secrets {
    values: Vec<Vec<u8>>,
    /// What stands for each secret.
    labels: Vec<String>,
    finder: Option<AhoCorasick>,
}

impl Secrets {
    /// Adds a value as it is, as a path spells it, and as JSON does.
    fn add(&mut self, value: &[u8], name: &str) {
        let spelled: String = OsText::from_bytes(value).spelled().into();
        let [in_json, spelled_in_json] = [&*String::from_utf8_lossy(value), &spelled].map(|text| {
            let quoted: String = Value::from(text).to_string();
            quoted[1..quoted.len() - 1].to_owned()
        });
        let forms = [value, spelled.as_bytes(), in_json.as_bytes(), spelled_in_json.as_bytes()];
        for form in forms.into_iter().filter(|_| value.len() >= SHORTEST) {
            if !self.values.iter().any(|known| known == form) {
                self.values.push(form.into());
                self.labels.push(format!("{LABEL}{name}]"));
            }
        }
    }
}

impl Mask {
    /// A mask for the values of these variables.
    pub fn new(variables: BTreeMap<OsString, OsString>) -> Self {
        let mask = Self::default();
        mask.add(variables);
        mask
    }

    /// Masks the values of these variables too, from now on.
    pub fn add(&self, variables: impl IntoIterator<Item = (OsString, OsString)>) {
        let mut secrets = self.0.write().unwrap_or_else(PoisonError::into_inner);
        let known: usize = secrets.values.len();
        for (name, value) in variables {
            let (name, value) = (name.display(), value.as_encoded_bytes());
            secrets.add(value, &name.to_string());
            // A diff or a logger puts something before each line of a key.
            if value.contains(&b'\n') {
                for (line, n) in value.split(|byte| *byte == b'\n').zip(1..) {
                    secrets.add(line.trim_ascii(), &format!("{name} line {n}"));
                }
            }
        }
        if secrets.values.len() > known {
            let mut builder = AhoCorasick::builder();
            let built = builder.match_kind(MatchKind::LeftmostLongest).build(&secrets.values);
            secrets.finder = Some(built.expect("variables are far below the automaton's limits"));
        }
    }

    fn secrets(&self) -> RwLockReadGuard<'_, Secrets> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Masks bytes.
    pub fn bytes(&self, bytes: &[u8]) -> Vec<u8> {
        let Secrets { finder, labels, .. } = &*self.secrets();
        match finder {
            Some(finder) => finder.replace_all_bytes(bytes, labels),
            None => bytes.into(),
        }
    }

    /// Masks a text.
    pub fn text(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.bytes(text.as_bytes())).into_owned()
    }

    /// Masks every text in a record, however deep, so that no new field can be forgotten.
    pub fn record<'a, T>(&self, record: &'a T) -> serde_json::Result<Cow<'a, T>>
    where
        T: Clone + Serialize + DeserializeOwned,
    {
        let Some(finder) = &self.secrets().finder.clone() else { return Ok(Cow::Borrowed(record)) };
        if !finder.is_match(&serde_json::to_vec(record)?) {
            return Ok(Cow::Borrowed(record));
        }
        let mut json: Value = serde_json::to_value(record)?;
        let mut found: Vec<(String, String)> = Vec::new();
        find_texts(&json, "", finder, &mut found);
        for (pointer, text) in &found {
            set(&mut json, pointer, self.text(text));
        }
        if let Ok(masked) = T::deserialize(&json) {
            return Ok(Cow::Owned(masked));
        }
        // A variable holds one of checkjail's own words, as `MODE=target` does. Those must stay.
        json = serde_json::to_value(record)?;
        for (pointer, text) in found {
            set(&mut json, &pointer, self.text(&text));
            if T::deserialize(&json).is_err() {
                set(&mut json, &pointer, text);
            }
        }
        T::deserialize(&json).map(Cow::Owned)
    }

    /// Masks the next piece of a stream. What may be the start of a value waits in `held`.
    pub fn stream(&self, held: &mut Vec<u8>, piece: &[u8]) -> Vec<u8> {
        held.extend(piece);
        let mut ready: Vec<u8> = self.bytes(held);
        let begun = |value: &Vec<u8>| {
            (1..value.len()).rev().find(|length| ready.ends_with(&value[..*length]))
        };
        let longest = self.secrets().values.iter().filter_map(begun).max().unwrap_or(0);
        *held = ready.split_off(ready.len() - longest);
        ready
    }

    /// Undoes [`Self::bytes`], for a run that is resumed with the same variables.
    pub fn unmask(&self, text: &[u8]) -> Vec<u8> {
        let Secrets { values, labels, .. } = &*self.secrets();
        match AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(labels) {
            Ok(labels) => labels.replace_all_bytes(text, values),
            Err(_) => text.into(),
        }
    }

    /// The first variable whose value is masked in `text`.
    pub fn variable_in(text: &str) -> Option<&str> {
        text.split_once(LABEL)?.1.split([']', ' ']).next()
    }
}

/// Adds the JSON pointer and the text of each string that holds a secret.
fn find_texts(
    json: &Value,
    pointer: &str,
    finder: &AhoCorasick,
    found: &mut Vec<(String, String)>,
) {
    match json {
        Value::String(text) if finder.is_match(text) => found.push((pointer.into(), text.clone())),
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                find_texts(item, &format!("{pointer}/{index}"), finder, found);
            }
        }
        Value::Object(fields) => {
            for (key, field) in fields.iter().filter(|(key, _)| !OWN_FIELDS.contains(&key.as_str()))
            {
                let key: String = key.replace('~', "~0").replace('/', "~1");
                find_texts(field, &format!("{pointer}/{key}"), finder, found);
            }
        }
        _ => {}
    }
}

fn set(json: &mut Value, pointer: &str, text: String) {
    if let Some(place) = json.pointer_mut(pointer) {
        *place = text.into();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Gate, GateKind};

    fn mask(value: &str) -> Mask {
        Mask::new([("KEY".into(), value.into()), ("DEBUG".into(), "1".into())].into())
    }

    #[test]
    fn a_value_is_masked_wherever_the_stream_is_cut() {
        let (mask, output) = (mask("s3cr3t-s3"), b"1 s3cr s3cr3t-s3 s");
        for cut in 0..output.len() {
            let mut held = Vec::new();
            let pieces = [
                mask.stream(&mut held, &output[..cut]),
                mask.stream(&mut held, &output[cut..]),
                held,
            ];
            assert_eq!(pieces.concat(), b"1 s3cr [masked $KEY] s");
        }
    }

    #[test]
    fn a_record_is_masked_whatever_the_value_looks_like() {
        for value in ["s3cr3t-s3", r#"a"b\c\xd"#, "target"] {
            let gate = Gate {
                name: "tests".into(),
                run: format!("run {value}"),
                kind: GateKind::Target,
                timeout_ms: 1,
                report: None,
                repeat: 1,
            };
            let masked = mask(value).record(&gate).unwrap().into_owned();
            assert_eq!(mask(value).unmask(masked.run.as_bytes()), gate.run.as_bytes());
            assert_eq!(masked, Gate { run: "run [masked $KEY]".into(), ..gate });
        }
    }
}
