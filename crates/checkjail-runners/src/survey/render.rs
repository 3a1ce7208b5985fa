//! Writes a survey as `checkjail.toml`.

use std::collections::BTreeSet;

use checkjail_model::List;

use super::{Gate, Install, Survey, in_folder};
use crate::Preset;
use crate::shell::unique;

const WIDTH: usize = 100;

const HEAD: &str = r#"# Try the gates with `checkjail check`, then start the loop with `checkjail run`.

# task = "What the maker is to do."   # or pass --task
"#;

const MAKER: &str = r#"# [maker]
# agent = "claude"   # or command = ["./my-agent", "{prompt_file}"]
"#;

const PROTECT: &str = r#"[protect]
# The maker may draft changes to tests, while the sealed ones decide. "refuse" forbids that.
edits = "draft"
"#;

const NO_TESTS: &str = r#"# No tests were found. Name what the maker may not change.
# paths = ["tests"]
"#;

const NO_GATE: &str = r#"# No test runner was found. Name a command that fails until the task is done.
# [[gate]]
# name = "tests"
# run = "sh tests/run.sh"
"#;

impl Survey {
    /// A commented `checkjail.toml` for the project.
    pub fn to_toml(&self) -> String {
        let mut sections = vec![HEAD.to_owned()];
        if !self.scratch.is_empty() {
            sections.push(list("scratch", self.scratch.clone()));
        }
        sections.push(MAKER.to_owned());
        sections.push(self.protect_table());
        sections.extend(checker(&self.presets));
        sections.extend(setup(&self.installs()));
        let mut taken = BTreeSet::new();
        sections.extend(self.gates.iter().map(|gate| gate.to_toml(&mut taken)));
        sections.extend(self.is_empty().then(|| NO_GATE.to_owned()));
        sections.join("\n")
    }

    fn protect_table(&self) -> String {
        let mut text = String::from(PROTECT);
        if self.presets.is_empty() && self.paths.is_empty() {
            return text + NO_TESTS;
        }
        text += "# Tests, and what their runner loads. `checkjail explain PATH` shows the rule.\n";
        if !self.presets.is_empty() {
            text += &list("presets", self.presets.iter().map(|preset| preset.name.clone()));
        }
        if !self.paths.is_empty() {
            text += &list("paths", self.paths.clone());
        }
        let rules = self.presets.iter().flat_map(|preset| &preset.rules);
        let tests = rules.filter(|pattern| pattern.list == List::Tests);
        let tests: Vec<String> = tests.map(|pattern| pattern.text.clone()).collect();
        if !tests.is_empty() {
            text += "# Tests that the maker may add even with \"refuse\".\n";
            text += &list("allow_new", tests);
        }
        text
    }
}

fn checker(presets: &[Preset]) -> Option<String> {
    let cache: Vec<String> = presets.iter().flat_map(|preset| preset.cache.clone()).collect();
    (!cache.is_empty()).then(|| format!("[checker]\n{}", list("cache", cache)))
}

fn setup(installs: &[&Install]) -> Option<String> {
    let steps: Vec<String> = match installs {
        [] => return None,
        [only] => vec![in_folder(&only.folder, &only.run)],
        several => several.iter().map(|install| install.step()).collect(),
    };
    let mut text =
        String::from("# Runs with network, and again whenever an input changes.\n[setup]\n");
    text += &entry("run", &steps.join(" &&\n"));
    text += &list("inputs", installs.iter().flat_map(|install| install.inputs.clone()));
    let outputs: Vec<String> = installs.iter().flat_map(|it| it.outputs.clone()).collect();
    if !outputs.is_empty() {
        text += &list("outputs", outputs);
    }
    Some(text)
}

impl Install {
    /// The command, in a form that leaves the next one in the root.
    fn step(&self) -> String {
        if self.folder.is_root() && !self.run.contains(['\n', ';', '|']) {
            self.run.clone()
        } else {
            format!("({})", in_folder(&self.folder, &self.run))
        }
    }
}

impl Gate {
    fn to_toml(&self, taken: &mut BTreeSet<String>) -> String {
        let mut text = String::from("[[gate]]\n");
        text += &entry("name", &self.name(taken));
        text += &entry("run", &self.command());
        text += &entry("kind", "target");
        text += &match &self.report {
            Some(report) => entry("report", report),
            None => {
                "# Only the exit status counts. If it prints TAP, add: report = \"tap\"\n".into()
            }
        };
        text
    }

    /// A name that no earlier gate has, and that needs no quoting.
    fn name(&self, taken: &mut BTreeSet<String>) -> String {
        let words = format!("{} {}", self.folder.as_str(), self.label);
        let words = words.split(|c: char| !c.is_ascii_alphanumeric());
        let stem = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
        let mut name = stem.clone();
        let mut count = 1;
        while !taken.insert(name.clone()) {
            count += 1;
            name = format!("{stem}-{count}");
        }
        name
    }
}

fn entry(key: &str, value: &str) -> String {
    format!("{key} = {}\n", toml::Value::from(value))
}

/// An array without repeats, on as few lines as fit.
fn list(key: &str, items: impl IntoIterator<Item = String>) -> String {
    let items = unique(items).into_iter().map(|item| toml::Value::from(item).to_string());
    let items: Vec<String> = items.collect();
    let line = format!("{key} = [{}]\n", items.join(", "));
    if line.len() <= WIDTH {
        return line;
    }
    let mut rows: Vec<String> = Vec::new();
    for item in items {
        match rows.last_mut() {
            Some(row) if row.len() + item.len() + 2 <= WIDTH => *row += &format!(" {item},"),
            _ => rows.push(format!("  {item},")),
        }
    }
    format!("{key} = [\n{}\n]\n", rows.join("\n"))
}
