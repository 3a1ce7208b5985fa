//! Reviews a changed file of data or snapshots.

use std::collections::HashSet;

use super::Draft;
use super::lines::{Line, insertions};
use super::objection::Objection;
use super::patterns::Files;
use crate::keys::{Format, Value};

pub(super) fn review(draft: Draft) -> Result<(), Objection> {
    let sealed = draft.sealed.unwrap_or_default();
    // Test data is often malformed on purpose. Then it is just lines.
    let parsed =
        Format::of(draft.path).and_then(|format| Some((format, format.read(sealed).ok()?)));
    match parsed {
        Some((format, sealed)) => {
            let drafted = format.read(draft.drafted).map_err(|_| Objection::Unreadable)?;
            grows(&sealed, &drafted, Place::Outside).map_err(|mut keys| {
                keys.reverse();
                Objection::ChangesEntry(keys.join(".").into())
            })
        }
        None => review_lines(draft, sealed),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Outside,
    /// In an element of a list, where a new key would change a sealed case.
    InRow,
}

/// Fails with the keys that lead to the change, from the innermost out.
fn grows(sealed: &Value, drafted: &Value, place: Place) -> Result<(), Vec<String>> {
    let files = Files::get();
    match (sealed, drafted) {
        (Value::Table(old), Value::Table(new)) => {
            let is_refused =
                |key: &&String| place == Place::InRow || files.switches.matches(&format!("{key}:"));
            if let Some(key) = new.keys().filter(|key| !old.contains_key(*key)).find(is_refused) {
                return Err(vec![key.clone()]);
            }
            old.iter().try_for_each(|(key, old)| {
                let result = match new.get(key) {
                    Some(new) if old == new => Ok(()),
                    Some(new) if files.tables.matches(key) => grows(old, new, Place::Outside),
                    Some(new) if !files.excuses.matches(key) => grows(old, new, place),
                    _ => Err(Vec::new()),
                };
                result.map_err(|keys| [keys, vec![key.clone()]].concat())
            })
        }
        (Value::List(old), Value::List(new)) if place == Place::Outside => {
            let mut candidates = new.iter();
            let mut is_kept = |old| candidates.any(|new| grows(old, new, Place::InRow).is_ok());
            old.iter().position(|old| !is_kept(old)).map_or(Ok(()), |at| Err(vec![at.to_string()]))
        }
        _ if sealed == drafted => Ok(()),
        _ => Err(Vec::new()),
    }
}

fn review_lines(draft: Draft, sealed: &str) -> Result<(), Objection> {
    if sealed.contains('\0') || draft.drafted.contains('\0') {
        return Err(Objection::NotText);
    }
    let files = Files::get();
    let (old, new): (Vec<_>, Vec<_>) =
        (Line::all(sealed).collect(), Line::all(draft.drafted).collect());
    let is_keyed = files.keyed.matches(&draft.path.to_string_lossy());
    let key = |line: &Line| files.entries.find(line.text).filter(|_| is_keyed).map(String::from);
    let keys: HashSet<String> = old.iter().filter_map(key).collect();
    for run in insertions(&old, &new)? {
        let lines = &new[run];
        if let Some((line, key)) =
            lines.iter().find_map(|line| Some((line, key(line).filter(|key| keys.contains(key))?)))
        {
            return Err(Objection::Redefines(line.number, key.into()));
        }
        // The first line of a run still belongs to the sealed entry above it.
        let switch = files.switches.find(lines[0].text);
        let only = lines.iter().find(|line| files.switches.find(line.text) == Some("only"));
        if let Some(line) = only.or(switch.map(|_| &lines[0])) {
            return Err(Objection::Stops(line.number, line.text.into()));
        }
    }
    Ok(())
}
