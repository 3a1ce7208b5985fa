//! `init`, and what is protected with no file at all.

use support::{Project, jail_test};

use crate::{check, counts};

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
    project.checkjail(&["init"]).exits(0).says("pytest in api").says("node in web");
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
