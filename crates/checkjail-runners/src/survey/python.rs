//! Python projects: which runner their tests are written for, and which interpreter has it.

use std::collections::BTreeMap;

use super::tree::{Tree, way_up};
use super::{Gate, Report, Survey, uv};
use crate::detect::marked;
use crate::folder::Folder;
use crate::shell::{quote, unique};

#[rustfmt::skip]
const MANIFESTS: &[&str] = &[
    "pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "requirements.txt",
];

struct TestFile<'a> {
    folder: &'a Folder,
    name: &'a str,
    text: String,
}

pub(super) fn find(tree: &Tree, survey: &mut Survey) {
    for (folder, tests) in projects(tree) {
        let python = interpreter(tree, &folder, survey);
        let is_marked = marked(&tree.workspace, &folder).any(|name| name == "pytest");
        if !is_marked && tests.iter().all(TestFile::suits_unittest) {
            for start in discovery_starts(tree, &folder, &tests) {
                let run = format!("{python} -m unittest discover -v{start}");
                survey.gates.push(Gate::new("unittest", &folder, run).report(Report::Unittest));
            }
        } else {
            // With `-m`, a project that isn't installed can still be imported.
            // Without the first option, one file that doesn't load hides the tests of all others.
            let options = r#"--continue-on-collection-errors --junitxml="$CHECKJAIL_REPORT""#;
            let run = format!("{python} -m pytest {options}");
            survey.gates.push(Gate::new("pytest", &folder, run).report(Report::Junit));
        }
    }
}

/// Test files, by the nearest folder above them that has a manifest.
fn projects(tree: &Tree) -> BTreeMap<Folder, Vec<TestFile<'_>>> {
    let roots = tree.projects(MANIFESTS);
    let mut projects: BTreeMap<Folder, Vec<TestFile>> = BTreeMap::new();
    for (folder, name) in tree.files(&Folder::ROOT).filter(|(_, name)| is_test_name(name)) {
        let text = tree.text(folder, name);
        if text.contains("def test") {
            let root = folder.ancestors().find(|folder| roots.contains(&folder));
            let tests = projects.entry(root.unwrap_or_default()).or_default();
            tests.push(TestFile { folder, name, text });
        }
    }
    projects
}

fn is_test_name(name: &str) -> bool {
    name.strip_suffix(".py").is_some_and(|stem| {
        stem.starts_with("test_") || stem.ends_with("_test") || matches!(stem, "test" | "tests")
    })
}

impl TestFile<'_> {
    /// Whether unittest would find all of its tests. It passes over plain functions in silence.
    fn suits_unittest(&self) -> bool {
        let needs_pytest = |line: &str| {
            ["def test", "async def test", "import pytest", "from pytest"]
                .iter()
                .any(|start| line.starts_with(start))
                || (line.starts_with("class Test") && !line.contains('('))
        };
        self.name.starts_with("test") && !self.text.lines().any(needs_pytest)
    }
}

/// The options for each run of discovery that is needed, since it enters only packages.
fn discovery_starts(tree: &Tree, project: &Folder, tests: &[TestFile]) -> Vec<String> {
    let is_start = |folder: &Folder| folder == project || !tree.has(folder, "__init__.py");
    let starts = tests.iter().filter_map(|test| test.folder.ancestors().find(is_start));
    unique(starts.map(|start| {
        let below: Vec<&str> = start.names().skip(project.names().count()).collect();
        match below.as_slice() {
            [] => String::new(),
            names => format!(" -s {}", quote(&format!("./{}", names.join("/")))),
        }
    }))
}

/// The command for the project's Python. A uv project also gets its `[setup]`.
fn interpreter(tree: &Tree, folder: &Folder, survey: &mut Survey) -> String {
    if let Some(root) = tree.nearest(folder, &["uv.lock"]) {
        let project = uv::Project::read(tree, &root);
        survey.install(project.install());
        return format!(
            "{}{}.venv/bin/python",
            project.environment(tree, folder),
            way_up(folder, &root)
        );
    }
    for venv in [".venv", "venv"] {
        if let Some(root) = tree.nearest(folder, &[&format!("{venv}/pyvenv.cfg")]) {
            if root != *folder {
                survey.paths.push(root.pattern(venv));
            }
            return format!("{}{venv}/bin/python", way_up(folder, &root));
        }
    }
    match tree.nearest(folder, &["poetry.lock"]) {
        Some(_) => "poetry run python".to_owned(),
        None => "python3".to_owned(),
    }
}
