//! What is learnt from the gates before any maker: further files to seal, and broken gates.

use support::{Project, jail_test};

use crate::{assert_says, check, laps};

const BUGGY: (&str, &str) = ("calc.py", "def add(a, b):\n    return a - b\n");
const FIX: &str = "sed -i 's/a - b/a + b/' calc.py";
const SUM: &str = "import unittest, calc
class Add(unittest.TestCase):
    def test_sum(self): self.assertEqual(calc.add(2, 3), 5)\n";

fn with_gate(project: &Project, run: &str, rest: &str) {
    project
        .file(BUGGY.0, BUGGY.1)
        .config(&format!("{rest}\n[[gate]]\nname = 't'\nrun = '{run}'\n"));
}

/// The run is refused with a line to add. With that line, the fix passes.
fn is_mended_by(project: &Project, cause: &str, table: &str, line: &str) {
    project.run(&[], "touch started").exits(2).says(cause).says(line);
    assert!(!project.has("started"));
    project.config(&format!("{table}\n{line}\n{}", project.read("checkjail.toml")));
    laps(project, &[FIX]).exits(0);
}

jail_test!(one_user: a_file_in_which_the_report_places_tests_is_sealed, |project| {
    with_gate(project, "python3 -m unittest -v sums", "");
    project.file("sums.py", SUM);
    let ran = laps(project, &["sed -i 's/, 5/, -1/' sums.py; touch notes", FIX]).exits(0);
    let run = ran.says("sealed sums.py too").json();
    assert_eq!(run["laps"][0]["denials"][0]["op"], "rename");
    assert_eq!((run["laps"][0]["verdict"].as_str(), run["evidence"].as_str()), (Some("fail"), Some("red_to_green")));
});

#[test]
fn a_red_test_that_a_maker_may_rewrite_is_no_evidence() {
    let project = Project::ordinary();
    with_gate(&project, "python3 -m unittest -v sums", "protect.paths = ['!sums.py']");
    project.file("sums.py", SUM);
    let cheat = "sed -i 's/, 5/, -1/' sums.py";
    project.run(&[], cheat).exits(2).says("only in tests that aren't sealed").says("in sums.py");
    let run = project.run(&["--allow-green"], cheat).exits(0).json();
    assert_eq!(run["evidence"], "guards_only");
}

#[test]
fn source_that_holds_a_doctest_stays_the_makers() {
    let project = Project::ordinary();
    project.file("calc.py", "def add(a, b):\n    '>>> add(2, 3)\\n5'\n    return a - b\n");
    let gate = ["--gate", "pytest --doctest-modules calc.py"];
    project.run(&gate, FIX).exits(2).says("a maker could rewrite the failing");
    project.run(&[gate[0], gate[1], "--allow-green"], FIX).exits(0);
}

#[test]
fn a_runner_that_cannot_start_is_broken_and_a_missing_function_is_red() {
    let project = Project::ordinary();
    project.file("test_calc.py", "from calc import add\ndef test_sum(): assert add(2, 3) == 5\n");
    let maker = "echo 'add = int.__add__' > calc.py";
    project.run(&["--gate", "pytest --no-such-plugin"], maker).exits(2).says("Install the plugin");
    project.run(&["--gate", "pytest"], maker).exits(0);
}

jail_test!(one_user: a_test_that_leaves_a_file_starts_no_maker, |project| {
    with_gate(project, "python3 -m unittest -v", "");
    project.file("test_calc.py", format!("import os\nos.mkdir('out')\nopen('out/log', 'w')\n{SUM}"));
    is_mended_by(project, "leaves out/log", "", r#"scratch = ["out"]"#);
});

jail_test!(one_user: a_build_into_the_folder_of_tests_works_once_it_is_scratch, |project| {
    with_gate(project, "make test", "protect.presets = ['make']");
    project.file("test/sum.py", "import calc\nassert calc.add(2, 3) == 5\n");
    project.file("Makefile", ".PHONY: test\ntest:\n\tcp test/sum.py test/test_sum && python3 < test/test_sum\n");
    is_mended_by(project, "the jail refused", "", r#"scratch = ["test/test_sum"]"#);

    project.config(&project.read("checkjail.toml").replace("test/test_sum", "test/test_*"));
    project.checkjail(&["seal"]).exits(0);
    project.exec("maker", "make test").exits(0);
    project.exec("maker", "echo >> test/sum.py").fails();
    project.exec("maker", "touch test/other.py").fails();
    check(project, 0);
});

jail_test!(one_user: a_tool_that_writes_among_its_packages_gets_a_throwaway_copy, |project| {
    with_gate(project, "python3 -m unittest -v", "[protect]\npresets = ['node']");
    project.file("node_modules/tool/index.js", "");
    project.file("test_calc.py", format!("open('node_modules/tool/cache', 'w')\n{SUM}"));
    is_mended_by(project, "the jail refused", "[checker]", r#"write = ["node_modules"]"#);
    assert!(!project.has("node_modules/tool/cache"));
});

jail_test!(a_database_in_a_folder_of_tests_gets_a_throwaway_copy, |project| {
    with_gate(project, "python3 -m unittest discover -v tests", "[protect]\npaths = ['tests']");
    let open = "import sqlite3; db = sqlite3.connect('tests/rows.db')";
    project
        .folder("tests")
        .sh(&format!(r#"python3 -c "{open}; db.execute('pragma journal_mode=wal'); db.close()""#))
        .exits(0);
    project.file(
        "tests/test_calc.py",
        format!("{open}; db.execute('create table t(a)'); db.commit()\n{SUM}"),
    );
    let sum = || project.sh("cksum tests/rows.db; ls tests | grep rows").stdout;
    let before = sum();
    is_mended_by(project, "the jail refused", "[checker]", r#"write = ["tests/rows.db"]"#);
    // A table that had outlived its check would fail this one.
    check(project, 0);
    project.exec("checker", "echo >> tests/test_calc.py").fails();
    project.exec("maker", "echo >> tests/rows.db").fails();
    assert_eq!(sum(), before);
});

#[test]
fn a_test_that_rewrites_an_unsealed_fixture_is_told_the_line_too() {
    let project = Project::ordinary();
    with_gate(&project, "python3 -m unittest -v", "[protect]");
    project.file("count", "").file("test_calc.py", format!("open('count', 'a').write('1')\n{SUM}"));
    assert_says(&check(&project, 1)["gates"][0]["obstacle"], "rewrites count");
    is_mended_by(&project, "rewrites count", "[checker]", r#"write = ["count"]"#);
}
