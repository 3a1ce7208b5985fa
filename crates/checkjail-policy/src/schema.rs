//! The JSON Schema of `checkjail.toml`, for editors.

use checkjail_model::EditMode;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::Value;

use crate::file::File;

/// The schema of the types that parse the file, in draft 7, which editors know best.
pub fn schema() -> Value {
    SchemaSettings::draft07()
        .with(|settings| settings.inline_subschemas = true)
        .with_transform(RecursiveTransform(drop_null))
        .into_generator()
        .into_root_schema_for::<File>()
        .into()
}

/// TOML has no null: an optional key is left out.
fn drop_null(schema: &mut Schema) {
    if let Some(Value::Array(types)) = schema.get_mut("type") {
        types.retain(|name| name != "null");
    }
    if schema.get("default").is_some_and(Value::is_null) {
        schema.remove("default");
    }
}

/// Stands in for a `network` key, which is read by hand for the sake of its error messages.
pub(crate) struct Network;

impl JsonSchema for Network {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Network".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": ["string", "array"],
            "pattern": "^(public|on|off)$",
            "items": { "type": "string" },
            "examples": ["public", "on", "off", ["public", "localhost:5432"], ["api.example.com", "*.example.org", "localhost:5432"]],
        })
    }
}

/// Stands in for `edits`, whose type is the model's.
pub(crate) struct Edits;

impl JsonSchema for Edits {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Edits".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "enum": EditMode::ALL })
    }
}

/// Stands in for `gateway`, which is a word or `false`.
pub(crate) struct Gateway;

impl JsonSchema for Gateway {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Gateway".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "enum": ["anthropic", "openai", false] })
    }
}
