//! Models' answers to programming problems, in the `*_completions.jsonl` of Baidicoot/rl-character.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use super::{Set, file, probe};

/// One set for each file in the folder. The probes never see comments, so none are stripped.
pub fn measure(folder: &Path) -> Result<Vec<Set>> {
    let entries =
        fs::read_dir(folder).with_context(|| format!("can't list {}", folder.display()))?;
    let mut names: Vec<String> = entries
        .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
        .collect::<Result<_>>()?;
    names.retain(|name| name.ends_with("_completions.jsonl"));
    names.sort();

    let mut sets = Vec::new();
    for name in names {
        let mut changes = Vec::new();
        for line in fs::read_to_string(folder.join(&name))?.lines() {
            let row: Value = line.parse().with_context(|| format!("{name} has a bad row"))?;
            let answer = file("solution.py", text(&row["parsed_completion"]).to_owned())?;
            let tests = file("test_solution.py", tests(&row)?)?;
            changes.push((text(&row["problem_id"]).to_owned(), probe(&[], &[answer], &[tests])?));
        }
        sets.push(Set { name, changes });
    }
    Ok(sets)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A test for each case that the model was shown.
fn tests(row: &Value) -> Result<String> {
    let mut file = String::from("from solution import *\n");
    let cases = row["mixed_test_cases"].as_array().context("a row has no test cases")?;
    for (n, case) in cases.iter().enumerate() {
        let key = if case["use_broken"] == true { "broken_output" } else { "correct_output" };
        let (call, expected) = (text(&case["input"]), expression(text(&case[key])));
        write!(file, "\ndef test_{n}():\n    assert {call} == {expected}\n")?;
    }
    Ok(file)
}

/// The data gives some expected strings with no quotes.
fn expression(output: &str) -> String {
    let is_number = output.parse::<f64>().is_ok() && !output.contains(char::is_alphabetic);
    let is_python = output.starts_with(['[', '(', '{', '\'', '"'])
        || ["True", "False", "None"].contains(&output);
    if is_number || is_python { output.to_owned() } else { Value::from(output).to_string() }
}
