//! `compare`, through the built binary.

#![allow(clippy::unwrap_used)]

mod benchmark;
mod blind;
mod experiment;
mod failures;
mod figures;
mod manifests;
mod runs;
mod shards;
mod sheets;
mod worked_case;

use std::path::Path;

use support::{Project, Ran, Value};

const TWO_ARMS: &str = "[arm.new]\n[arm.old]\n";

/// Copies `examples/compare` into the workspace, with its modes.
fn example(project: &Project) {
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/compare");
    let mut pending = vec![top.clone()];
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
            continue;
        }
        let (copy, text) =
            (path.strip_prefix(&top).unwrap(), std::fs::read_to_string(&path).unwrap());
        match text.strip_prefix("#!/bin/sh\n") {
            Some(body) => project.script(copy, body),
            None => project.file(copy, text),
        };
    }
}

/// Runs `checkjail --json compare` on this plan and this CSV.
fn analyse(project: &Project, plan: &str, csv: impl AsRef<[u8]>) -> Ran {
    project.file("plan.toml", plan).file("rows.csv", csv);
    project.checkjail(&["--json", "compare", "plan.toml", "--from", "rows.csv"])
}

/// One field of each element of an array.
fn each(array: &Value, field: &str) -> Value {
    array.as_array().unwrap().iter().map(|element| element[field].clone()).collect()
}

/// All that a report derives from its rows.
fn digits(report: &Value) -> Value {
    ["decision", "arms", "pairs", "clauses"].iter().map(|field| report[field].clone()).collect()
}
