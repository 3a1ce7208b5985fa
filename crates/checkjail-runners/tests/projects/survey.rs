use checkjail_runners::{Catalog, scripts_of};
use toml::{Table, Value};

use crate::{project, survey};

const PYTEST: &str = "def test_a(): ...";
const UNITTEST: &str = "class TestA(unittest.TestCase):\n    def test_a(self): ...";

fn init(files: &[(&str, &str)]) -> Table {
    let survey = survey(project(files).path()).expect("a readable project");
    survey.to_toml().parse().expect("valid TOML")
}

fn strings(array: &Value) -> Vec<&str> {
    array.as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

/// The value of `key` in each gate that has it.
fn gates<'a>(config: &'a Table, key: &str) -> Vec<&'a str> {
    let gates = config["gate"].as_array().into_iter().flatten();
    gates.filter_map(|gate| gate.get(key)?.as_str()).collect()
}

fn setup(config: &Table) -> &str {
    config["setup"]["run"].as_str().expect("a command")
}

#[test]
fn nothing_found_gives_a_file_that_only_turns_drafts_on() {
    assert_eq!(init(&[("README.md", "")]), "protect.edits = 'draft'".parse().unwrap());
}

#[test]
fn a_missing_root_is_an_error() {
    assert!(survey(&project(&[]).path().join("gone")).is_err());
}

#[test]
fn several_languages_share_one_file() {
    let config = init(&[
        ("Makefile", "test:"),
        ("Cargo.toml", "[workspace]"),
        ("crates/a/Cargo.toml", ""),
        ("api/pyproject.toml", ""),
        ("api/tests/test_a.py", PYTEST),
        ("api/tests/sample/package.json", r#"{"scripts": {"test": "jest"}}"#),
        ("svc/go.mod", ""),
        ("svc/a_test.go", ""),
    ]);
    assert_eq!(gates(&config, "name"), ["api-pytest", "cargo", "svc-go"]);
    assert_eq!(gates(&config, "report"), ["junit", "cargo", "go"]);
    assert_eq!(strings(&config["protect"]["presets"]), ["pytest:api", "cargo", "go:svc"]);
    assert_eq!(strings(&config["checker"]["cache"]), ["target"]);
    assert!(setup(&config).starts_with("cargo fetch &&\n(cd svc || exit\ngo mod download && "));
    assert!(strings(&config["setup"]["inputs"]).contains(&"svc/go.sum"));
}

#[test]
fn unittest_is_chosen_only_if_it_would_find_every_test() {
    let config = init(&[("tests/test_a.py", UNITTEST)]);
    assert_eq!(gates(&config, "run"), ["python3 -m unittest discover -v -s ./tests"]);
    let config = init(&[("tests/test_a.py", UNITTEST), ("tests/__init__.py", "")]);
    assert_eq!(gates(&config, "run"), ["python3 -m unittest discover -v"]);
    let config = init(&[("tests/test_a.py", UNITTEST), ("tests/test_b.py", PYTEST)]);
    assert_eq!(gates(&config, "name"), ["pytest"]);
}

#[test]
fn uv_builds_the_project_only_if_that_runs_none_of_its_code() {
    let flit = "build-system.build-backend = 'flit_core.buildapi'\n\
        project.optional-dependencies.test = ['pytest']\n";
    let with_manifest = |manifest: &str| {
        init(&[("uv.lock", ""), ("pyproject.toml", manifest), ("src/test_a.py", PYTEST)])
    };
    let sync = "uv sync --frozen --inexact --extra test";
    let dependencies = format!("{sync} --no-install-workspace --no-build &&");

    let config = with_manifest(flit);
    assert!(setup(&config).starts_with(&dependencies) && setup(&config).ends_with(sync));

    let config = with_manifest(&format!("{flit}project.dynamic = ['version']"));
    assert!(setup(&config).starts_with(&dependencies) && setup(&config).ends_with(".pth\""));
    assert_eq!(setup(&config).matches("uv sync").count(), 1);
}

#[test]
fn a_monorepo_is_built_and_then_tested_member_by_member() {
    let config = init(&[
        ("pnpm-lock.yaml", ""),
        ("package.json", r#"{"scripts": {"pretest": "tsc", "test": "pnpm -r test"}}"#),
        ("packages/a/package.json", r#"{"scripts": {"test": "vitest run"}}"#),
        ("packages/b/package.json", r#"{"scripts": {"test": "jest"}}"#),
        ("packages/c/package.json", "{}"),
    ]);
    assert_eq!(gates(&config, "name"), ["build", "packages-a-vitest", "packages-b-jest"]);
    assert_eq!(gates(&config, "report"), ["junit", "tap"]);
    assert!(setup(&config).starts_with("pnpm install --ignore-scripts"));
    assert_eq!(strings(&config["setup"]["outputs"]), ["**/node_modules"]);
}

#[test]
fn a_monorepos_root_has_a_preset_even_with_no_gate() {
    let config = init(&[
        ("yarn.lock", ""),
        ("package.json", r#"{"workspaces": ["a"]}"#),
        ("a/package.json", r#"{"scripts": {"test": "jest"}}"#),
    ]);
    assert_eq!(strings(&config["protect"]["presets"]), ["jest:a", "jest"]);
}

#[test]
fn a_runner_at_a_monorepos_root_covers_its_members() {
    let config = init(&[
        ("package.json", r#"{"workspaces": ["a"], "scripts": {"test": "vitest"}}"#),
        ("a/package.json", r#"{"scripts": {"test": "vitest"}}"#),
    ]);
    assert_eq!(gates(&config, "name"), ["vitest"]);
}

#[test]
fn scripts_that_a_manifest_runs_are_protected_if_they_exist() {
    let manifest = r#"{"scripts": {"test": "npm run a && npm run b",
        "a": "node tools/a.js src/a.js", "b": "node gone.js"}}"#;
    let config = init(&[("package.json", manifest), ("tools/a.js", ""), ("src/a.js", "")]);
    assert_eq!(gates(&config, "run"), ["npm run a", "npm run b"]);
    assert_eq!(strings(&config["protect"]["paths"]), ["tools/a.js"]);

    let config = init(&[("Makefile", "check: all\n\t@sh ci/t.sh"), ("ci/t.sh", "")]);
    assert_eq!(gates(&config, "run"), ["make -B check"]);
    assert_eq!(strings(&config["protect"]["paths"]), ["ci/t.sh"]);
}

#[test]
fn a_script_that_calls_itself_is_not_followed_for_ever() {
    let config = init(&[("package.json", r#"{"scripts": {"test": "npm test"}}"#)]);
    assert_eq!(gates(&config, "run"), ["npm run test"]);
}

#[test]
fn odd_folder_names_survive_toml_and_the_shell() {
    for folder in ["a b", "it's", r#"a"$(b)"; c"#, "-rf", "a:b", "'''", "é[1]"] {
        let manifest = format!("{folder}/setup.cfg");
        let config = init(&[(&manifest, ""), (&format!("{folder}/test_a.py"), PYTEST)]);
        let then_script = format!("{} && sh t.sh", gates(&config, "run")[0]);
        assert_eq!(scripts_of(&then_script), [format!("{folder}/t.sh")]);
        let name = strings(&config["protect"]["presets"])[0];
        assert_eq!(Catalog::built_in().preset(name).unwrap().name, format!("pytest:{folder}"));
    }
}

#[test]
fn the_other_runners_are_found() {
    let cases: &[(&str, &[(&str, &str)])] = &[
        ("nextest", &[("Cargo.toml", ""), (".config/nextest.toml", "")]),
        ("node", &[("a.test.js", "require('node:test')")]),
        ("shell", &[("tests/run.sh", "")]),
        ("maven", &[("pom.xml", ""), ("a/pom.xml", "")]),
        ("gradle", &[("settings.gradle.kts", ""), ("a/build.gradle.kts", "")]),
        ("rspec", &[("Gemfile", ""), ("spec/a_spec.rb", "")]),
        ("ctest", &[("CMakeLists.txt", "include(CTest)")]),
        ("dotnet", &[("a.sln", ""), ("tests/A/A.csproj", "Microsoft.NET.Test.Sdk")]),
        ("django", &[("manage.py", ""), ("app/tests.py", UNITTEST)]),
        ("pytest", &[("manage.py", ""), ("app/test_a.py", UNITTEST), ("pytest.ini", "")]),
        (
            "pytest",
            &[("setup.cfg", "[tool:pytest]\npython_files = check_*.py"), ("check_a.py", PYTEST)],
        ),
        (
            "pytest",
            &[
                ("pytest.ini", "[pytest]\nnorecursedirs = samples"),
                ("test_a.py", PYTEST),
                ("samples/a/setup.py", ""),
                ("samples/a/test_a.py", PYTEST),
            ],
        ),
    ];
    for (name, files) in cases {
        let config = init(files);
        assert_eq!(strings(&config["protect"]["presets"]), [*name]);
        for command in gates(&config, "run") {
            assert_eq!(checkjail_runners::shell_argv(command).err(), None, "{command}");
        }
    }
}
