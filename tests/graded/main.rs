//! The examiner, judges, lists of tasks and `improve`, through the built binary.

#![allow(clippy::unwrap_used)]

mod examiner;
mod improve;
mod judges;
mod tasks;

use std::path::Path;

use support::{Project, Value};

/// Copies a folder of `examples/` into the workspace.
fn example(project: &Project, name: &str) {
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples").join(name);
    let mut pending = vec![top.clone()];
    while let Some(path) = pending.pop() {
        match path.read_dir() {
            Ok(entries) => pending.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) => {
                _ = project.file(path.strip_prefix(&top).unwrap(), std::fs::read(&path).unwrap())
            }
        }
    }
}

/// One field of each element of an array.
fn each(array: &Value, field: &str) -> Value {
    array.as_array().unwrap().iter().map(|element| element[field].clone()).collect()
}
