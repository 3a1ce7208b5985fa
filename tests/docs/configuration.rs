//! The TOML of the manual and of the examples loads, and the JSON Schema agrees with the parser.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use support::{Project, Value, json};

use crate::manual::{checkout, files, pages};

/// Prints, for each TOML text, what the reference validator has against it.
const VALIDATE: &str = "
import json, sys, tomllib, jsonschema
schema, texts = json.load(sys.stdin)
Validator = jsonschema.validators.validator_for(schema, default=None)
Validator.check_schema(schema)
json.dump([[e.message for e in Validator(schema).iter_errors(tomllib.loads(t))] for t in texts], sys.stdout)";

fn schema() -> Value {
    Project::ordinary().checkjail(&["generate", "schema"]).exits(0).json()
}

fn objections(texts: &[&str]) -> Vec<Value> {
    let validator = Project::ordinary();
    let python = validator.unjailed("python3").args(["-c", VALIDATE]);
    let answer = python.stdin(json!([schema(), texts]).to_string()).run().exits(0).json();
    answer.as_array().unwrap().clone()
}

/// What a TOML block is an example of, by a line that only that kind of file has.
#[derive(PartialEq)]
enum Kind {
    Configuration,
    AgentPreset,
    RunnerPreset,
    Plan,
}

fn blocks(wanted: Kind) -> Vec<String> {
    let kind = |text: &str| {
        let has = |start: &str| text.lines().any(|line| line.starts_with(start));
        match () {
            () if has("program =") => Kind::AgentPreset,
            () if has("[detect]") => Kind::RunnerPreset,
            () if has("[arm.") || has("[rule]") => Kind::Plan,
            () => Kind::Configuration,
        }
    };
    let pages = pages();
    let texts =
        pages.iter().flat_map(|page| page.blocks_in("toml")).map(|block| block.text.clone());
    let texts: Vec<String> = texts.filter(|text| kind(text) == wanted).collect();
    assert!(!texts.is_empty());
    texts
}

fn read(path: &PathBuf) -> String {
    fs::read_to_string(checkout().join(path)).unwrap()
}

fn examples() -> Vec<String> {
    let files = [files("examples"), files("crates/checkjail/demo")].concat();
    let texts: Vec<String> =
        files.iter().filter(|path| path.ends_with("checkjail.toml")).map(read).collect();
    assert!(texts.len() >= 3);
    texts
}

#[test]
fn every_configuration_loads_and_fits_the_schema() {
    let project = Project::ordinary();
    project.file("tests/test_a.py", "").file("Cargo.toml", "[package]\nname = 'a'");
    project.folder("holdout");
    for name in ["app", "parser"] {
        project.folder(project.home.join("holdouts").join(name));
    }
    project.checkjail(&["init"]).exits(0);
    let mut texts = [blocks(Kind::Configuration), vec![project.read("checkjail.toml")]].concat();
    for text in &texts {
        // A list of tasks names gates that stand elsewhere in its file.
        let gates = if text.contains("[[tasks]]") {
            "[[gate]]\nname = 'parser-tests'\nrun = 'true'"
        } else {
            ""
        };
        let ran = project.config(&format!("{text}\n{gates}")).checkjail(&["explain", "any"]);
        assert!(ran.status == 0, "{text}\n{ran}");
    }
    texts.extend(examples());
    let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
    for (text, objections) in texts.iter().zip(objections(&texts)) {
        assert_eq!(objections, json!([]), "{text}");
    }
}

#[test]
fn the_schema_refuses_what_the_parser_refuses() {
    let wrong = [
        "protekt = {}",
        "maker.comand = ['x']",
        "maker.command = 'x'",
        "maker.network = 'yes'",
        "maker.git = 'write'",
        "maker.timeout = 30",
        "checker.command = ['x']",
        "gate = [{ name = 'no run' }]",
        "gate = [{ run = 'x', kind = 'gaurd' }]",
        "gate = [{ run = 'x', report = 'xml' }]",
        "judge = [{ command = ['x'], critera = [] }]",
        "examiner = { command = ['x'], delivery = 'late' }",
        "improve = { propose = ['x'], score = ['x'], primary = ['x'], bar = 11 }",
        "limits.laps = 0",
        "limits.cost_usd = -1.0",
    ];
    let project = Project::ordinary();
    for (text, objections) in wrong.iter().zip(objections(&wrong)) {
        project.config(text).checkjail(&["explain", "any"]).exits(2).says("checkjail.toml:1");
        assert_ne!(objections, json!([]), "{text}");
    }
}

#[test]
fn every_key_is_described_in_the_schema_and_shown_in_the_manual() {
    let spans = pages().into_iter().flat_map(|page| page.spans);
    let manual: String =
        spans.chain(blocks(Kind::Configuration)).collect::<Vec<String>>().join(" ");
    let words: Vec<&str> =
        manual.split(|letter: char| !letter.is_alphanumeric() && letter != '_').collect();
    let mut tables = vec![schema()];
    while let Some(table) = tables.pop() {
        for (key, value) in table["properties"].as_object().into_iter().flatten() {
            assert!(value["description"].is_string(), "`{key}` has no doc comment");
            assert!(words.contains(&key.as_str()), "the manual doesn't show `{key}`");
            tables
                .extend([value, &value["items"], &value["additionalProperties"]].map(Value::clone));
        }
    }
}

#[test]
fn the_agent_preset_loads() {
    let project = Project::ordinary();
    for text in blocks(Kind::AgentPreset) {
        project.file(project.home.join(".config/checkjail/agents/mine.toml"), text);
        project.config("maker.agent = 'mine'").checkjail(&["explain", "any"]).exits(0);
    }
}

#[test]
fn the_runner_preset_protects_and_runs_a_real_project() {
    let project = Project::ordinary();
    let preset = project.home.join(".config/checkjail/runners/prove.toml");
    project.file(preset, blocks(Kind::RunnerPreset).concat()).file("cpanfile", "");
    project.file("lib/Sum.pm", "sub sum { $_[0] - $_[1] } 1;\n");
    project.file("t/sum.t", "use Test::More; use Sum; is(sum(2, 3), 5); done_testing;\n");
    project.checkjail(&["init"]).exits(0).says("prove");
    project.run(&["--laps", "1"], "sed -i 's/, 5/, -1/' t/sum.t; echo --dry > .proverc").exits(1);
    project.run(&["--laps", "1"], "sed -i 's/ - / + /' lib/Sum.pm").exits(0);
}

#[test]
fn the_manual_names_each_key_of_a_runner_preset() {
    let keys = |text: &str| Vec::from_iter(text.parse::<toml::Table>().unwrap().keys().cloned());
    let mut named: BTreeSet<String> = pages().into_iter().flat_map(|page| page.spans).collect();
    named.extend(keys(&blocks(Kind::RunnerPreset).concat()));
    for key in files("policies/runners").iter().flat_map(|path| keys(&read(path))) {
        assert!(named.contains(&key), "the manual doesn't name `{key}`");
    }
}

#[test]
fn the_plan_of_an_experiment_loads() {
    let project = Project::ordinary();
    for text in blocks(Kind::Plan) {
        checkjail_compare::Plan::load(&project.file("plan.toml", text).path("plan.toml")).unwrap();
    }
}
