//! Python projects: where they are, and which runner their tests are written for.

use std::collections::BTreeMap;

use super::recipe::Recipe;
use super::tree::Tree;
use super::{Gate, Site};
use crate::folder::Folder;
use crate::glob::Glob;
use crate::shell::{quote, unique};
use crate::source::Listed;

#[rustfmt::skip]
const MANIFESTS: &[&str] = &[
    "pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "requirements.txt",
    "manage.py",
];

struct TestFile<'a> {
    folder: &'a Folder,
    name: &'a str,
    text: String,
}

/// What pytest's configuration in one folder says of where tests are.
struct Search {
    tests: Vec<Glob>,
    skipped: Vec<Glob>,
}

pub(super) fn gates(site: &Site<'_>) -> Vec<Gate> {
    let mut gates = Vec::new();
    for (folder, tests) in projects(site) {
        let is_marked = site
            .catalog
            .layers("pytest")
            .iter()
            .any(|source| source.file.detect.marks(&site.tree.workspace, &folder));
        if !is_marked && tests.iter().all(TestFile::suits_unittest) {
            for start in discovery_starts(&site.tree, &folder, &tests) {
                gates.extend(Recipe::new(site, "unittest", &folder).with("start", start).gate());
            }
        } else {
            gates.extend(Recipe::new(site, "pytest", &folder).gate());
        }
    }
    gates
}

/// Test files, by the nearest folder above them that has a manifest.
fn projects<'a>(site: &'a Site<'_>) -> BTreeMap<Folder, Vec<TestFile<'a>>> {
    let tree = &site.tree;
    let searches: BTreeMap<&Folder, Search> =
        tree.projects(MANIFESTS).into_iter().map(|it| (it, Search::read(site, it))).collect();
    let mut projects: BTreeMap<Folder, Vec<TestFile>> = BTreeMap::new();
    for (folder, name) in tree.files().filter(|(_, name)| name.ends_with(".py")) {
        let above: Vec<(&&Folder, &Search)> =
            folder.ancestors().filter_map(|it| searches.get_key_value(&it)).collect();
        let is_skipped = above.iter().any(|(root, search)| {
            let mut inside = folder.ancestors().take_while(|it| it != **root);
            inside.any(|it| search.skipped.iter().any(|glob| glob.matches(it.as_str())))
        });
        let is_configured = above.first().is_some_and(|(_, search)| {
            search.tests.iter().any(|glob| glob.matches(&folder.path(name)))
        });
        if is_skipped || !(is_configured || is_test_name(name)) {
            continue;
        }
        let text = tree.text(folder, name);
        if is_configured || text.contains("def test") {
            let root = above.first().map(|(root, _)| (**root).clone()).unwrap_or_default();
            projects.entry(root).or_default().push(TestFile { folder, name, text });
        }
    }
    projects
}

impl Search {
    fn read(site: &Site<'_>, folder: &Folder) -> Self {
        let globs = |list: Listed| {
            let settings = site.catalog.settings("pytest", &site.tree.workspace, folder, list);
            settings.iter().filter_map(|setting| Glob::new(&setting.value)).collect()
        };
        Self { tests: globs(Listed::Tests), skipped: globs(Listed::Skipped) }
    }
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
