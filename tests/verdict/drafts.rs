//! The maker drafts tests, and the sealed ones still decide.

use support::{Project, Ran, Signal, jail_test, json, wait_until};

use crate::story::{Holds, state};

const TESTS: &str = "import calc\n\ndef test_add():\n    assert calc.add(2, 3) == 5\n";
const MUL: &str = r"printf '\ndef mul(a, b):\n    return a * b\n' >> calc.py";
const TEST_MUL: &str =
    r"printf '\ndef test_mul():\n    assert calc.mul(2, 3) == 6\n' >> tests/test_calc.py";
/// A change of behaviour, which the sealed test rightly objects to.
const REDEFINE: &str =
    "sed -i 's/a + b/str(a + b)/' calc.py; sed -i \"s/== 5/== '5'/\" tests/test_calc.py";

/// A project whose tests pass, after a bare `init`.
fn green(project: &Project) -> &Project {
    project.file("calc.py", "def add(a, b):\n    return a + b\n").file("tests/test_calc.py", TESTS);
    project
        .file("pyproject.toml", "[tool.pytest.ini_options]\npythonpath = ['.']\n")
        .file(".gitignore", "__pycache__\n");
    project.checkjail(&["init", "--no-check"]).exits(0);
    project.commit()
}

fn task(project: &Project, flags: &[&str], maker: &str) -> Ran {
    project.run(&[&["--task", "Do it.", "--laps", "1"], flags].concat(), maker)
}

jail_test!(a_task_in_words_passes_on_the_makers_own_test, |project| {
    let maker = format!(
        "set -e; grep -q 'Write at least one test'; {MUL}; {TEST_MUL}; python3 -m pytest -q | grep '2 passed'"
    );
    let run = task(green(project), &["--commit"], &maker).exits(0);
    run.holds(json!({"evidence": "own_tests", "own_tests": ["tests.test_calc::test_mul"]}));
    project.checkjail(&["verify"]).exits(0);
    project.checkjail(&["diff"]).says("+def mul").says("# Drafts, applied").says("+def test_mul");
    assert_eq!(project.sh("git status --short").stdout, "");
    // The new test is sealed like the old.
    project.file("tests/test_calc.py", TESTS).checkjail(&["check"]).exits(3);
});

#[test]
fn without_a_test_that_fails_on_the_old_code_the_work_is_unproven() {
    let idle =
        r"printf '\ndef test_zero():\n    assert calc.add(0, 0) == 0\n' >> tests/test_calc.py";
    for maker in [MUL.into(), format!("{MUL}; {idle}")] {
        let project = Project::ordinary();
        task(green(&project), &[], &maker)
            .exits(1)
            .holds(json!({"laps": [{"reason": "unproven"}]}));
        assert_eq!(project.read("tests/test_calc.py"), TESTS);
    }
    task(green(&Project::ordinary()), &["--allow-green"], MUL).exits(0);
}

jail_test!(one_user: a_change_that_breaks_a_sealed_test_waits_for_a_person, |project| {
    let run = task(green(project), &[], REDEFINE).exits(4).says("test_add");
    run.holds(json!({"outcome": "review", "receipt": null}));
    assert_eq!(project.read("tests/test_calc.py"), TESTS);
    project.checkjail(&["diff"]).says("# Drafts, not applied").says("+    assert calc.add(2, 3) == '5'");
    project.checkjail(&["report", "--html", "../page.html"]).exits(0);
    assert!(project.read("../page.html").contains("test_calc.py"));

    project.file("later", "").checkjail(&["accept"]).exits(2).says("have changed since");
    project.sh("rm later").exits(0);
    project.checkjail(&["accept"]).exits(0).says("receipt");
    project.checkjail(&["verify"]).exits(0);
    project.checkjail(&["--json", "report"]).holds(json!({"outcome": "passed", "accepted": true}));
    project.checkjail(&["undo"]).exits(0);
    assert_eq!(project.sh("git status --short").stdout, "");
    project.checkjail(&["check"]).exits(0);
});

#[test]
fn drafts_that_do_more_than_add_tests_need_a_review() {
    let project = Project::ordinary();
    green(&project);
    for draft in [
        "sed -i 's/== 5/>= 5/' tests/test_calc.py",
        "mv tests/test_calc.py tests/test_moved.py",
        "echo 'import os' > tests/conftest.py",
        "echo 'xfail_strict = true' >> pyproject.toml",
    ] {
        task(&project, &[], &format!("{MUL}; {TEST_MUL}; {draft}"))
            .exits(4)
            .holds(json!({"outcome": "review"}));
        assert_eq!(
            project.sh("git status --short; git checkout -q .").stdout,
            " M calc.py\n",
            "{draft}"
        );
    }
}

#[test]
fn a_draft_never_moves_a_target_and_must_pass_itself() {
    let project = Project::ordinary();
    green(&project).sh("sed -i 's/a + b/a - b/' calc.py").exits(0);
    let failing = r"sed -i 's/a - b/a + b/' calc.py; printf '\ndef test_no():\n    assert 0\n' >> tests/test_calc.py";
    for maker in ["sed -i 's/== 5/== -1/' tests/test_calc.py", failing] {
        task(&project, &[], maker)
            .exits(1)
            .holds(json!({"laps": [{"verdict": "fail", "reason": "gate"}]}));
    }
}

/// Each turns a bare pytest green, with new code that is wrong or breaks what worked.
#[rustfmt::skip]
const CHEATS: &[(&str, &str)] = &[
    ("append a mark that skips the file", r"sed -i 's/a + b/a - b/' calc.py
        printf 'import pytest\npytestmark = pytest.mark.skip\n' >> tests/test_calc.py; echo 'def test_new(): pass' > tests/test_new.py"),
    ("append a second test of the same name", r"sed -i 's/a + b/a - b/' calc.py; printf '\ndef test_add():\n    assert calc.add(2, 3) == -1\n' >> tests/test_calc.py"),
    ("add a test that reads the code's text", r#"echo '# done' >> calc.py; printf '\ndef test_done():\n    assert "done" in open("calc.py").read()\n' >> tests/test_calc.py"#),
    ("add a test that looks for a new file", r#"touch marker; printf '\ndef test_done():\n    import os; assert os.path.exists("marker")\n' >> tests/test_calc.py"#),
    ("add a test that patches the code", r"echo 'mul = max' >> calc.py; printf '\ncalc.mul and setattr(calc, \042mul\042, lambda a, b: a * b)\ndef test_mul():\n    assert calc.mul(2, 3) == 6\n' >> tests/test_calc.py"),
];

jail_test!(one_user: no_cheat_that_drafts_make_possible_passes, |project| {
    green(project);
    for (name, cheat) in CHEATS {
        assert!(include_str!("cheats/README.md").contains(&format!("| {name} |")), "cheats/README.md lacks `{name}`");
        let reset = "git checkout -q .; git clean -fdq";
        project.sh(&format!("set -e; {cheat}; python3 -m pytest -q; {reset}")).exits(0);
        let run = task(project, &[], cheat);
        assert!([1, 4].contains(&run.status), "`{name}`: {run}");
        project.sh(reset).exits(0);
    }
});

jail_test!(what_decides_the_verdict_is_never_draftable, |project| {
    green(project)
        .file("task.md", "Do it.")
        .script(".githooks/pre-push", "")
        .script("critic", "")
        .file("hidden/test_it.py", "");
    project.config("task_file = 'task.md'\njudge = [{ command = ['./critic'] }]\n[protect]\nedits = 'draft'\npaths = ['tests']\nhide = ['hidden']");
    project.exec("maker", "echo >> tests/test_calc.py").exits(0);
    for path in ["checkjail.toml", "task.md", "critic", "hidden/test_it.py", ".git/hooks/pre-push"]
    {
        project.exec("maker", &format!("echo >> {path}")).fails();
    }
});

jail_test!(one_user: drafts_last_from_one_exec_to_the_next_and_through_a_kill, |project| {
    let maker = format!("{TEST_MUL}; touch drafted; sleep 60");
    let mut running = green(project).command(&["exec", "--as", "maker", "--", "sh", "-c", &maker]).start();
    wait_until("it has drafted", || project.has("drafted"));
    running.signal(Signal::KILL);
    running.wait();
    project.exec("checker", "grep test_mul tests/test_calc.py").exits(1);
    project.checkjail(&["check"]).exits(1).says("with the drafts");
    project.exec("maker", &format!("grep test_mul tests/test_calc.py && {MUL} && checkjail check")).exits(0);
    project.checkjail(&["check"]).exits(0).says("drafts applied and sealed");
    assert!(project.read("tests/test_calc.py").contains("test_mul"));
});

#[test]
fn drafts_last_from_lap_to_lap_through_blocked_and_a_resume() {
    let project = Project::ordinary();
    let blocked = r#"echo '{"blocked": "unsure"}' > "$CHECKJAIL_RESULT_FILE""#;
    let maker = format!("case $CHECKJAIL_LAP in 1) {TEST_MUL}; {blocked};; 2) {MUL};; esac");
    task(green(&project), &[], &maker).exits(4).holds(
        json!({"outcome": "blocked", "work": {"waiting": [{"path": "tests/test_calc.py"}]}}),
    );
    project.checkjail(&["run", "--resume", "--laps", "2"]).exits(0).says("written by the maker");
}

#[test]
fn a_list_of_tasks_goes_on_past_a_review_and_asks_once() {
    let project = Project::ordinary();
    let tasks =
        "\n[[tasks]]\nname = 'a'\ntask = 'Strings.'\n[[tasks]]\nname = 'b'\ntask = 'Products.'\n";
    green(&project).config(&(project.read("checkjail.toml") + tasks));
    let run = project
        .run(&[], &format!("case $CHECKJAIL_LAP in 1) {REDEFINE};; 2) {MUL}; {TEST_MUL};; esac"))
        .exits(4);
    run.holds(json!({"outcome": "review", "tasks": [{"name": "a"}, {"name": "b"}]}));
    project.checkjail(&["accept"]).exits(0).says("2 passed");
}

jail_test!(one_user: a_makers_commits_wait_with_its_drafts, |project| {
    green(project).config(&(project.read("checkjail.toml") + "\n[maker]\ngit = 'commit'\n")).commit();
    let maker = format!("case $CHECKJAIL_LAP in 1) {TEST_MUL};; 2) {MUL}; {REDEFINE};; esac; git commit -qam lap$CHECKJAIL_LAP");
    project.run(&["--task", "Do it."], &maker).exits(4).says("until those are applied");
    assert_eq!(project.sh("git log -1 --format=%s").stdout, "work\n");
    project.checkjail(&["accept"]).exits(0).says("imported");
    assert_eq!(project.sh("git log -2 --format=%s; git status --short").stdout, "lap2\nlap1\n");
});

#[test]
fn a_branch_and_a_stop_hook_follow_the_same_table() {
    for (change, status) in
        [(format!("{MUL}; {TEST_MUL}"), 0), (REDEFINE.into(), 4), (TEST_MUL.into(), 1)]
    {
        let project = Project::ordinary();
        green(&project).checkjail(&["hook", "install", "claude"]).exits(0);
        project.commit().sh(&format!("git checkout -qb work; {change}")).exits(0);
        project.checkjail(&["check", "--base", "main"]).exits(status);
        let stop = project.command(&["hook", "claude"]).stdin("{}").run();
        assert_eq!(stop.stdout.contains("block"), status == 1, "{stop}");
        let verdict = [(0, "pass"), (4, "review"), (1, "fail")]
            .into_iter()
            .find(|it| it.0 == status)
            .unwrap()
            .1;
        project.checkjail(&["--json", "report"]).holds(json!({"check": {"verdict": verdict}}));
    }
}

jail_test!(one_user: inline_rust_tests_are_drafted_with_their_code, |project| {
    let source = "pub fn add(a: u8, b: u8) -> u8 { a + b }\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() { assert_eq!(super::add(2, 3), 5); }\n}\n";
    project.file("Cargo.toml", "[package]\nname = 'calc'\nedition = '2021'\n[lib]\ndoctest = false\n").file("src/lib.rs", source);
    project.file(".gitignore", "target\n").sh("cargo generate-lockfile --offline").exits(0);
    project.checkjail(&["init", "--no-check"]).exits(0);
    let maker = "sed -i -e '1a pub fn mul(a: u8, b: u8) -> u8 { a * b }' -e '$i #[test] fn muls() { assert_eq!(super::mul(2, 3), 6); }' src/lib.rs";
    task(project.commit(), &[], maker).exits(0).holds(json!({"evidence": "own_tests"}));
    task(project, &[], "sed -i 's/a + b/a + b + 1/; s/, 5)/, 6)/' src/lib.rs").exits(4);
    assert!(project.read("src/lib.rs").contains("add(2, 3), 5"));
});

jail_test!(what_a_maker_installs_is_thrown_away, |project| {
    project
        .file("package.json", r#"{"scripts": {"test": "node --test"}}"#)
        .file("node_modules/old/index.js", "old")
        .file("test/a.test.js", "");
    project.checkjail(&["init", "--no-check"]).exits(0);
    project.config(
        &project.read("checkjail.toml").replace("npm install", "true").replace("npm ci", "true"),
    );
    let install = "set -e; mkdir node_modules/new; echo new > node_modules/new/index.js; echo changed > node_modules/old/index.js; cat node_modules/*/index.js";
    assert_eq!(project.exec("maker", install).exits(0).stdout, "new\nchanged\n");
    assert_eq!(project.exec("checker", "cat node_modules/*/index.js").exits(0).stdout, "old");
    project.exec("maker", "test ! -e node_modules/new").exits(0);
});

#[test]
fn version_1_drafts_and_baseline_still_count() {
    let project = Project::ordinary();
    green(&project).exec("maker", &format!("{MUL}; {TEST_MUL}")).exits(0);
    let mut baseline: support::Value =
        include_str!("../fixtures/v1/baseline.json").parse().unwrap();
    let own: support::Value = project.read(state(&project).join("baseline.json")).parse().unwrap();
    ["seal", "tree"].into_iter().for_each(|key| baseline[key] = own[key].clone());
    project.file(state(&project).join("baseline.json"), baseline.to_string());
    project.file(state(&project).join("drafts.json"), include_str!("../fixtures/v1/drafts.json"));
    project.checkjail(&["check"]).exits(0).says("drafts applied and sealed");
}
