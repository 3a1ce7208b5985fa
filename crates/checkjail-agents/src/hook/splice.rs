//! Adding to a JSON document by inserting text, so that the user's order and layout stay.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};
use serde_json::value::RawValue;
use serde_json::{Value, json};

pub(super) const BOM: char = '\u{feff}';

/// Appends `item` to the array at `path`, making what is missing, unless it holds an equivalent.
pub(super) fn append(
    document: &str,
    path: &[&str],
    item: Value,
    is_equivalent: impl Fn(&Value) -> bool,
) -> Result<String, String> {
    let mut node: &RawValue = serde_json::from_str(document.trim_start_matches(BOM))
        .map_err(|error| format!("it is not plain JSON ({error})"))?;
    let mut place = "its content".to_owned();

    for (depth, key) in path.iter().enumerate() {
        let members: HashMap<String, &RawValue> =
            serde_json::from_str(node.get()).map_err(|_| format!("{place} is not an object"))?;
        let Some(member) = members.get(*key) else {
            let value = path[depth + 1..].iter().rfold(json!([item]), |it, key| json!({*key: it}));
            return Ok(insert(document, node, depth, &format!("{}: ", json!(key)), &value));
        };
        (node, place) = (member, format!("`{key}`"));
    }

    let items: Vec<Value> =
        serde_json::from_str(node.get()).map_err(|_| format!("{place} is not an array"))?;
    if items.iter().any(is_equivalent) {
        return Ok(document.into());
    }
    Ok(insert(document, node, path.len(), "", &item))
}

/// Writes `label` and `value` last in `container`, which borrows from `document`.
fn insert(
    document: &str,
    container: &RawValue,
    depth: usize,
    label: &str,
    value: &Value,
) -> String {
    let container = container.get();
    let start = container.as_ptr().addr() - document.as_ptr().addr();
    let filled = container[..container.len() - 1].trim_end();
    let (before, after) = document.split_at(start + filled.len());

    let newline = if document.contains("\r\n") { "\r\n" } else { "\n" };
    let indent = indent_of(document);
    let break_to = |depth| format!("{newline}{}", indent.repeat(depth));

    let comma = if filled.len() > 1 { "," } else { "" };
    let added = format!("\n{label}{}", pretty(value, indent)).replace('\n', &break_to(depth + 1));
    let close = if after.starts_with(['}', ']']) { break_to(depth) } else { String::new() };
    [before, comma, &added, &close, after].concat()
}

fn indent_of(document: &str) -> &str {
    let mut indents = document.lines().filter_map(|line| Some(&line[..line.find('"')?]));
    indents.find(|indent| !indent.is_empty() && indent.trim().is_empty()).unwrap_or("  ")
}

fn pretty(value: &Value, indent: &str) -> String {
    let mut text = Vec::new();
    let formatter = PrettyFormatter::with_indent(indent.as_bytes());
    let written = value.serialize(&mut Serializer::with_formatter(&mut text, formatter));
    written.expect("a JSON value can always be written to memory");
    String::from_utf8_lossy(&text).into_owned()
}
