//! Which files are sealed after a bare `init`.

use checkjail_model::{Classifier, List, Pattern, RelPath};
use checkjail_runners::{Catalog, Preset, Reach};
use toml::{Table, Value};

use crate::{project, survey};

const PYTEST: &str = "def test_a(): ...";
const SCRIPT: &str = "it('a', () => {});";

/// A path that starts with `+` must be sealed, and one that starts with `-` must not.
#[track_caller]
fn seals(marked: &[(&str, &str)]) {
    let files: Vec<(&str, &str)> =
        marked.iter().map(|(path, text)| (path.trim_start_matches(['+', '-']), *text)).collect();
    let root = project(&files);
    let written = survey(root.path()).expect("a readable project").to_toml();
    let config: Table = written.parse().expect("valid TOML");
    let items =
        |value: Option<&Value>| value.and_then(Value::as_array).cloned().unwrap_or_default();
    let [presets, paths] = ["presets", "paths"].map(|key| items(config["protect"].get(key)));
    let gates = items(config.get("gate"));

    let catalog = Catalog::built_in();
    let presets: Vec<Preset> =
        presets.iter().filter_map(|it| catalog.preset(it.as_str()?)).collect();
    let commands: Vec<&str> = gates.iter().filter_map(|gate| gate["run"].as_str()).collect();
    let mut rules = catalog.rules(&presets, &Reach::of(root.path(), &commands).expect("a folder"));
    rules.extend(
        paths.iter().filter_map(Value::as_str).map(|it| Pattern::new(List::Protect, it, "")),
    );
    let classifier = Classifier::new(rules).expect("valid patterns");
    for (marked, _) in marked.iter().filter(|(path, _)| path.starts_with(['+', '-'])) {
        let marks = classifier.marks(&RelPath::new(&marked[1..]).expect("a path"), || false);
        assert_eq!(marks.class().is_sealed(), marked.starts_with('+'), "{marked}\n{written}");
    }
}

#[test]
fn pytest_is_asked_in_each_of_its_configuration_files() {
    for config in [
        ("pytest.ini", "[pytest]\npython_files = tests.py check_*.py"),
        ("tox.ini", "[pytest]\r\npython_files =\r\n  tests.py\r\n  check_*.py\r\n"),
        ("setup.cfg", "\u{feff}[tool:pytest]\npython_files = tests.py check_*.py"),
        ("pyproject.toml", "[tool.pytest.ini_options]\npython_files = 'tests.py check_*.py'"),
        ("pyproject.toml", "[tool.pytest]\npython_files = ['tests.py', 'check_*.py']"),
        ("pytest.toml", "[pytest]\npython_files = ['tests.py', 'check_*.py']"),
    ] {
        seals(&[config, ("+app/tests.py", PYTEST), ("+check_a.py", PYTEST), ("-app/views.py", "")]);
    }
}

#[test]
fn a_pattern_for_every_file_seals_only_where_the_runner_searches() {
    let config = ("pytest.ini", "[pytest]\npython_files = *.py\ntestpaths = checks");
    seals(&[config, ("+checks/sums.py", PYTEST), ("-calc.py", "")]);
}

#[test]
fn what_a_script_or_its_runners_configuration_names_is_sealed() {
    let with = |script: &str, config: (&str, &str)| {
        let manifest = format!(r#"{{"scripts": {{"test": "{script}"}}}}"#);
        seals(&[
            ("package.json", &manifest),
            config,
            ("+src/a.check.js", SCRIPT),
            ("-src/a.js", ""),
        ]);
    };
    with("mocha --require ./boot.js src/*.check.js", ("+boot.js", ""));
    with("c8 mocha 'src/**/*.check.{js,ts}' --watch-files src/a.js", ("a", ""));
    with("mocha", (".mocharc.yml", "spec: src/*.check.js"));
    with("ava", ("ava.config.js", "export default { files: ['**/*.check.js', '!src/a.js'] };"));
    with(
        "jest",
        ("jest.config.js", "module.exports = { testMatch: ['<rootDir>/**/?(*.)check.[jt]s'] };"),
    );
    with(
        "vitest",
        (
            "vite.config.ts",
            "test: { coverage: { include: ['src/*'] }, include: ['src/*.check.js'] }",
        ),
    );
    with("node --test src/a.check.js", ("a", ""));
}

#[test]
fn a_folder_named_test_is_sealed_unless_the_product_imports_it() {
    seals(&[
        ("+pkg/test/m_test.py", "from . import util\ndef test_a(): ..."),
        ("+pkg/test/util.py", ""),
        ("-pkg/m.py", "from web.test import client"),
        ("-pkg/testing.py", ""),
        ("-web/test/client.py", ""),
        ("+web/test/client_test.py", "import pkg.testing, pkg.testutils\ndef test_a(): ..."),
        ("+pkg/testutils.py", ""),
    ]);
    seals(&[
        ("go.mod", "module m"),
        ("+a/a_test.go", "import (\n\t\"m/internal/testutil\"\n)"),
        ("+internal/testutil/same.go", ""),
        ("-a/a.go", ""),
    ]);
}

#[test]
fn source_that_is_only_named_like_a_test_is_left_to_the_maker() {
    seals(&[
        ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
        ("-src/index.ts", "export * from './test-base.js';\nexport * from './test';"),
        ("-src/test-base.ts", ""),
        ("-src/test/index.ts", ""),
        ("+src/test-data.ts", ""),
        ("+src/a.test.ts", "import './test-data';\ntest('a', () => {});"),
        ("+test/util.ts", ""),
    ]);
}

#[test]
fn the_tests_of_an_unknown_runner_are_sealed() {
    seals(&[("+spec/a_spec.lua", ""), ("+spec/data.txt", ""), ("-src/a.lua", "")]);
    seals(&[("+Tests/CalcTests/Add.swift", ""), ("+src/add_test.cc", ""), ("-src/add.cc", "")]);
}
