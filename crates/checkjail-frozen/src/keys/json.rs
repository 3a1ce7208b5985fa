//! Reading and editing JSON, with the comments and trailing commas of `tsconfig.json`.

use std::collections::BTreeMap;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};

use super::value::{Value, labels};
use crate::error::Syntax;

const JSONC: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_bare_decimal_point_numbers: false,
    allow_extended_string_escapes: false,
    allow_hexadecimal_numbers: false,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_non_finite_numbers: false,
    allow_single_quoted_strings: false,
    allow_unary_plus_numbers: false,
};

pub(super) fn read(text: &str) -> Result<Value, Syntax> {
    let root = CstRootNode::parse(text, &JSONC)?;
    root.value().map_or(Ok(Value::empty()), |node| value(&node))
}

fn value(node: &CstNode) -> Result<Value, Syntax> {
    if let Some(object) = node.as_object() {
        table(&object)
    } else if let Some(array) = node.as_array() {
        array.elements().iter().map(value).collect::<Result<_, _>>().map(Value::List)
    } else if let Some(text) = node.as_string_lit() {
        text.decoded_value().map(Value::Text).map_err(|_| bad_escape())
    } else {
        let word = node.to_string();
        Ok(Value::Scalar(word.parse().map_or(word, |number: f64| number.to_string())))
    }
}

fn table(object: &CstObject) -> Result<Value, Syntax> {
    let mut table: BTreeMap<String, Vec<Value>> = BTreeMap::new();
    for property in object.properties() {
        let (name, node) = property.decoded_name().zip(property.value()).ok_or_else(bad_escape)?;
        table.entry(name).or_default().push(value(&node)?);
    }
    let merge = |values| <[Value; 1]>::try_from(values).map_or_else(Value::Repeated, |[only]| only);
    Ok(Value::Table(table.into_iter().map(|(name, values)| (name, merge(values))).collect()))
}

fn bad_escape() -> Syntax {
    Syntax("a string holds an invalid escape".into())
}

pub(super) fn restore(sealed: &str, now: &str, paths: &[&[String]]) -> Result<String, Syntax> {
    let sealed = CstRootNode::parse(sealed, &JSONC)?;
    let now = CstRootNode::parse(now, &JSONC)?;
    if let Some(root) = now.value() {
        for path in paths {
            restore_path(sealed.value(), &root, path);
        }
    }
    Ok(now.to_string())
}

fn restore_path(sealed: Option<CstNode>, now: &CstNode, path: &[String]) {
    let Some((label, rest)) = path.split_first() else {
        return;
    };
    let wanted = sealed.and_then(|sealed| child(&sealed, label));
    if let Some(object) = now.as_object() {
        restore_key(wanted, &object, label, rest);
    } else if let Some(element) = child(now, label) {
        restore_path(wanted, &element, rest);
    } else if let Some((array, wanted)) = now.as_array().zip(wanted) {
        array.append(verbatim(&wanted));
    }
}

fn restore_key(wanted: Option<CstNode>, object: &CstObject, key: &str, rest: &[String]) {
    let mut copies = properties(object, key);
    let mut property = copies.next();
    copies.for_each(CstObjectProp::remove);
    if !rest.is_empty()
        && property.is_none()
        && wanted.as_ref().and_then(CstNode::as_object).is_some()
    {
        property = Some(object.append(key, CstInputValue::Object(Vec::new())));
    }

    match (property, wanted) {
        (Some(property), wanted) if !rest.is_empty() => {
            let was_absent = wanted.is_none();
            if let Some(now) = property.value() {
                restore_path(wanted, &now, rest);
            }
            if was_absent
                && property.object_value().is_some_and(|left| left.properties().is_empty())
            {
                property.remove();
            }
        }
        (Some(property), Some(wanted)) => property.set_value(verbatim(&wanted)),
        (Some(property), None) => property.remove(),
        (None, Some(wanted)) => drop(object.append(key, verbatim(&wanted))),
        (None, None) => {}
    }
}

fn properties(object: &CstObject, key: &str) -> impl Iterator<Item = CstObjectProp> {
    let all = object.properties().into_iter();
    all.filter(move |property| property.decoded_name().as_deref() == Some(key))
}

fn child(parent: &CstNode, label: &str) -> Option<CstNode> {
    if let Some(object) = parent.as_object() {
        return properties(&object, label).last()?.value();
    }
    let elements = parent.as_array()?.elements();
    let names = elements.iter().map(|element| value(element).ok()?.name());
    let index = labels(names).position(|each| each == label)?;
    elements.into_iter().nth(index)
}

/// A number is the one input that is written out untouched, which keeps the sealed spelling.
fn verbatim(node: &CstNode) -> CstInputValue {
    CstInputValue::Number(node.to_string())
}
