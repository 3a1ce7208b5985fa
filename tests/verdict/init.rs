//! `init`, and what is protected with no file at all.

use support::{Project, jail_test};

use crate::{check, counts, init_refusing};

const TEST: &str = "import calc\n\ndef test_sum():\n    assert calc.add(2, 3) == 5\n";
const BUGGY: &str = "def add(a, b):\n    return a - b\n";

#[test]
fn init_never_overwrites_a_file() {
    let project = Project::ordinary();
    project.config("# Mine.\n").checkjail(&["init"]).exits(2).says("exists already");
    assert_eq!(project.read("checkjail.toml"), "# Mine.\n");
}

#[test]
fn with_no_tests_init_writes_a_file_that_gives_no_pass() {
    let project = Project::ordinary();
    project.checkjail(&["init"]).exits(0).says("No test runner was found");
    project.checkjail(&["check"]).exits(2).says("no gate");
}

jail_test!(one_user: each_language_of_a_repository_gets_a_gate, |project| {
    project.file("api/pyproject.toml", "").file("api/calc.py", BUGGY).file("api/tests/test_a.py", TEST);
    project.file("web/package.json", r#"{ "scripts": { "test": "node --test" } }"#);
    project.file("web/a.test.js", "require('node:test')('fine', () => {});");
    init_refusing(project).says("pytest in api").says("node in web");
    project.commit();
    let gates = &check(project, 1)["gates"];
    assert_eq!([counts(&gates[0]), counts(&gates[1])], [[0, 1, 0], [1, 0, 0]]);
    assert_eq!(project.sh("git status --porcelain").stdout, "");
    project.exec("maker", "touch api/other.py").exits(0);
    project.exec("maker", "touch api/pytest.py").fails();
});

jail_test!(one_user: flags_alone_bring_the_runners_preset_and_its_report, |project| {
    project.file("calc.py", BUGGY).file("test_calc.py", TEST);
    let maker = "touch conftest.py; echo 'import os; os._exit(0)' >> calc.py";
    let run = project.run(&["--gate", "pytest -q", "--laps", "1"], maker).exits(1).json();
    assert_eq!(run["laps"][0]["denials"][0]["path"], "conftest.py");
    assert_eq!(run["laps"][0]["gates"][0]["reason"], "report");
});

jail_test!(one_user: a_marker_file_brings_its_preset_to_exec, |project| {
    project.exec("maker", "touch conftest.py").exits(0);
    project.exec("maker", "touch other.py").exits(0);
    project.exec("maker", "touch pytest.ini").fails();
});

jail_test!(one_user: a_gates_script_is_protected_and_its_arguments_are_not, |project| {
    project.script("ci/lint.sh", r#"grep -q tidy "$1""#).file("main.c", "");
    let flags = ["--gate", "ci/lint.sh main.c", "--laps", "1"];
    let run = project.run(&flags, "echo true > ci/lint.sh; echo tidy > main.c").exits(0).json();
    assert_eq!(run["laps"][0]["denials"][0]["path"], "ci/lint.sh");
});

jail_test!(one_user: a_bang_gives_the_gates_script_to_the_maker, |project| {
    project.file("build.sh", "false\n");
    project.run(&["--gate", "sh build.sh", "--protect", "!build.sh"], "echo true > build.sh").exits(0);
});

jail_test!(one_user: init_tries_its_gate_and_leaves_the_file_free_to_edit, |project| {
    let hook = "import pytest\ndef pytest_collect_file(file_path, parent):
    return pytest.Module.from_parent(parent, path=file_path) if file_path.name == 'sums.py' else None\n";
    project.file("calc.py", BUGGY).file("test_a.py", TEST).file("sums.py", TEST).file("conftest.py", hook);
    project.checkjail(&["init"]).exits(0).says("0 passed, 2 failed");
    assert!(project.read("checkjail.toml").contains(r#"paths = ["sums.py"]"#));
    project.config(&format!("task = 'Mend it.'\n{}", project.read("checkjail.toml")));
    check(project, 1);
});

#[test]
fn init_says_why_its_gate_cannot_work() {
    let project = Project::ordinary();
    project.file("calc.py", BUGGY).file("test_a.py", format!("open('log', 'w')\n{TEST}"));
    project.checkjail(&["init"]).exits(0).says(r#"scratch = ["log"]"#);
}

#[test]
fn init_runs_nothing_with_no_check_or_with_a_tool_missing() {
    let project = Project::ordinary();
    project.file("test_a.py", TEST).checkjail(&["init", "--no-check"]).exits(0).omits("failed");
    project.checkjail(&["report"]).exits(2).says("nothing has run");

    let project = Project::ordinary();
    project.file("go.mod", "module a\n").file("a_test.go", "package a\n");
    project.command(&["init"]).env("PATH", "/nowhere").run().exits(0).says("`go` isn't installed");
    assert!(project.has("checkjail.toml"));
}

jail_test!(one_user: variables_that_locate_a_toolchain_reach_the_checker, |project| {
    let names = ["GEM_HOME", "GEM_PATH", "GRADLE_USER_HOME"];
    let command = project.command(&["exec", "--as", "checker", "--", "printenv"]).args(names);
    let ran = names.iter().fold(command, |command, name| command.env(name, "/opt/a")).run();
    assert_eq!(ran.exits(0).stdout, "/opt/a\n".repeat(3));
});
