//! Adding to a JSON document through its syntax tree, so that the user's order and layout stay.

use checkjail_model::text;
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use serde_json::Value;

use crate::judge::read_json;

/// Appends `item` to the array `key` of the object `table`, making what is missing, unless the
/// array holds an equivalent.
pub(super) fn append(
    document: &str,
    [table, key]: [&str; 2],
    item: &Value,
    is_equivalent: impl Fn(&Value) -> bool,
) -> Result<String, String> {
    let unreadable = |error: &dyn std::error::Error| format!("it is not plain JSON ({error})");
    // The syntax tree would also take comments, which the agents don't.
    let settings: Value = read_json(document).map_err(|error| unreadable(&error))?;
    if settings[table][key].as_array().is_some_and(|items| items.iter().any(is_equivalent)) {
        return Ok(document.into());
    }
    let json = text::decode(document.as_bytes());
    let root =
        CstRootNode::parse(&json, &ParseOptions::default()).map_err(|error| unreadable(&error))?;
    root.object_value()
        .ok_or("its content is not an object")?
        .object_value_or_create(table)
        .ok_or(format!("`{table}` is not an object"))?
        .array_value_or_create(key)
        .ok_or(format!("`{key}` is not an array"))?
        .append(input(item));
    let mark = &document[..document.len() - json.len()];
    Ok(format!("{mark}{root}"))
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(members) => CstInputValue::Object(
            members.iter().map(|(key, value)| (key.clone(), input(value))).collect(),
        ),
    }
}
