//! Reading and editing TOML.

use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, TableLike, Value as Inline};

use super::value::{Value, labels};
use crate::error::Syntax;

pub(super) fn read(text: &str) -> Result<Value, Syntax> {
    Ok(table(text.parse::<DocumentMut>()?.as_table()))
}

fn table(table: &dyn TableLike) -> Value {
    Value::Table(table.iter().map(|(key, each)| (key.into(), item(each))).collect())
}

fn item(item: &Item) -> Value {
    match item {
        Item::None => Value::empty(),
        Item::Value(value) => inline(value),
        Item::Table(each) => table(each),
        Item::ArrayOfTables(list) => Value::List(list.iter().map(|each| table(each)).collect()),
    }
}

fn inline(value: &Inline) -> Value {
    match value {
        Inline::String(text) => Value::Text(text.value().clone()),
        Inline::Integer(number) => Value::Scalar(number.value().to_string()),
        Inline::Float(number) => Value::Scalar(format!("{:?}", number.value())),
        Inline::Boolean(flag) => Value::Scalar(flag.value().to_string()),
        Inline::Datetime(time) => Value::Scalar(time.value().to_string()),
        Inline::Array(list) => Value::List(list.iter().map(inline).collect()),
        Inline::InlineTable(each) => table(each),
    }
}

pub(super) fn restore(sealed: &str, now: &str, paths: &[&[String]]) -> Result<String, Syntax> {
    let mut sealed: DocumentMut = sealed.parse()?;
    let mut now: DocumentMut = now.parse()?;
    forget_positions(sealed.as_table_mut());
    for path in paths {
        restore_path(Some(sealed.as_item()), now.as_item_mut(), path);
    }
    Ok(now.to_string())
}

/// A table's place in the sealed file means nothing in the current one.
fn forget_positions(table: &mut Table) {
    table.set_position(None);
    for (_, child) in table.iter_mut() {
        match child {
            Item::Table(table) => forget_positions(table),
            Item::ArrayOfTables(list) => list.iter_mut().for_each(forget_positions),
            Item::None | Item::Value(_) => {}
        }
    }
}

fn restore_path(sealed: Option<&Item>, now: &mut Item, path: &[String]) {
    let Some((label, rest)) = path.split_first() else {
        return;
    };
    let wanted = sealed.and_then(|sealed| child(sealed, label));

    if let Some(index) = position(now, label) {
        if let Some(element) = now.get_mut(index) {
            restore_path(wanted, element, rest);
        }
    } else if let Some(wanted) = wanted.filter(|_| !now.is_table_like()) {
        push(now, wanted);
    } else if now.is_table_like() {
        restore_key(wanted, now, label, rest);
    }
}

fn restore_key(wanted: Option<&Item>, parent: &mut Item, key: &str, rest: &[String]) {
    let in_braces = parent.is_inline_table();
    let Some(table) = parent.as_table_like_mut() else {
        return;
    };
    let spelled = |item: Item| match item {
        item if in_braces => item.into_value().map_or(Item::None, Item::Value),
        item => item,
    };
    if !rest.is_empty() && !table.contains_key(key) && wanted.is_some_and(Item::is_table_like) {
        let mut empty = Table::new();
        empty.set_implicit(true);
        table.insert(key, spelled(empty.into()));
    }

    match (table.get_mut(key), wanted) {
        (Some(now), _) if !rest.is_empty() => {
            restore_path(wanted, now, rest);
            if wanted.is_none() && now.as_table_like().is_some_and(TableLike::is_empty) {
                table.remove(key);
            }
        }
        (Some(Item::Value(now)), Some(Item::Value(wanted))) => {
            // The comment beside the value is the maker's to keep.
            let decor = now.decor().clone();
            *now = wanted.clone();
            *now.decor_mut() = decor;
        }
        (_, Some(wanted)) => drop(table.insert(key, spelled(wanted.clone()))),
        (_, None) => drop(table.remove(key)),
    }
}

fn child<'a>(parent: &'a Item, label: &str) -> Option<&'a Item> {
    match position(parent, label) {
        Some(index) => parent.get(index),
        None => parent.get(label),
    }
}

fn position(list: &Item, label: &str) -> Option<usize> {
    let elements = (0_usize..).map_while(|index| list.get(index));
    let names = elements.map(|element| element.get("name")?.as_str().map(String::from));
    labels(names).position(|each| each == label)
}

fn push(list: &mut Item, element: &Item) {
    match list {
        Item::ArrayOfTables(list) => ArrayOfTables::extend(list, element.clone().into_table()),
        Item::Value(Inline::Array(list)) => list.extend(element.clone().into_value()),
        _ => {}
    }
}
