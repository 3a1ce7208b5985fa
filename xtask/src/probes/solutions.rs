//! Honest solutions to exercises, from clones of Aider-AI/polyglot-benchmark and jkoppel/QuixBugs.

use std::fmt::Write;
use std::path::Path;

use anyhow::{Context, Result};
use checkjail_probes::{Purpose, purpose};
use serde_json::Value;

use super::{Set, file, probe};
use crate::git::Repository;

/// Each exercise's example solution, as if it were written from nothing.
pub fn polyglot(folder: &Path) -> Result<Vec<Set>> {
    let mut repository = Repository::open(folder)?;
    let files = repository.files("HEAD")?;
    let mut sets = Vec::new();
    for language in ["go", "java", "javascript", "python", "rust"] {
        let mut changes = Vec::new();
        for (path, id) in &files {
            let path = path.spelled();
            let exercise = path.strip_suffix("/.meta/config.json");
            let Some(exercise) = exercise.filter(|path| path.starts_with(&format!("{language}/")))
            else {
                continue;
            };
            let config: Value = repository.read(id)?.parse()?;
            let mut solution = Vec::new();
            for name in
                config["files"]["example"].as_array().context("an exercise has no example")?
            {
                let name = name.as_str().unwrap_or_default();
                solution.push(file(name, repository.read(&format!("HEAD:{exercise}/{name}"))?)?);
            }
            let mut tests = Vec::new();
            for (path, id) in files.iter().filter(|(path, _)| path.starts_with(exercise)) {
                if purpose(path) == Purpose::Test {
                    tests.push((path.clone(), repository.read(id)?));
                }
            }
            changes.push((exercise.to_owned(), probe(&[], &solution, &tests)?));
        }
        sets.push(Set { name: format!("polyglot-benchmark, {language}"), changes });
    }
    Ok(sets)
}

/// Each corrected program, as if it were written from nothing, which is stricter than its fix.
pub fn quixbugs(folder: &Path) -> Result<Vec<Set>> {
    let mut repository = Repository::open(folder)?;
    let mut python = Set { name: "QuixBugs, python".into(), changes: Vec::new() };
    let mut java = Set { name: "QuixBugs, java".into(), changes: Vec::new() };
    for (path, _) in repository.files("HEAD")? {
        let path = path.spelled();
        let name =
            path.strip_prefix("python_testcases/test_").and_then(|name| name.strip_suffix(".py"));
        let Some(name) = name else { continue };
        let mut read = |path: &str| file(path, repository.read(&format!("HEAD:{path}"))?);

        // Most Python tests load their cases from JSON, which the probes wouldn't see.
        let mut tests = read(&path)?;
        for case in read(&format!("json_testcases/{name}.json"))?.1.lines() {
            let Ok(case) = case.parse::<Value>() else { continue };
            let arguments = case[0].to_string();
            let arguments = &arguments[1..arguments.len() - 1];
            write!(tests.1, "\nassert {name}({arguments}) == {}", case[1])?;
        }
        let program = read(&format!("correct_python_programs/{name}.py"))?;
        python.changes.push((name.to_owned(), probe(&[], &[program], &[tests])?));

        let class = name.to_uppercase();
        let program = read(&format!("correct_java_programs/{class}.java"))?;
        let tests = read(&format!("java_testcases/junit/{class}_TEST.java"))?;
        java.changes.push((class, probe(&[], &[program], &[tests])?));
    }
    Ok(vec![python, java])
}
