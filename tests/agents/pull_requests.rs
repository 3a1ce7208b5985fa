//! `check --base`.

use support::{Project, Ran, jail_test, json};

const TEST: &str = "from calc import *\n\ndef test_double():\n    assert double(2) == 4\n";

/// A green pytest project, on a new branch.
fn branch(project: &Project) {
    project
        .file("calc.py", "def double(x):\n    return x + x\n\ndef half(x):\n    return x\n")
        .file("tests/test_double.py", TEST);
    project.config(
        "[protect]\npresets = ['pytest']\n[[gate]]\nname = 'tests'\nrun = 'python3 -m pytest -q'",
    );
    project.commit().sh("git switch -qc change").exits(0);
}

fn judge(project: &Project, flags: &[&str]) -> Ran {
    project.commit().command(&["check", "--base", "main"]).args(flags).run()
}

jail_test!(one_user: a_fix_with_a_new_test_passes_and_is_red_on_the_base, |project| {
    branch(project);
    project.file("README", "docs");
    judge(project, &[]).exits(0);
    judge(project, &["--require-red"]).exits(1).says("no target fails on the merge base");
    project.file("tests/test_half.py", "from calc import *\n\ndef test_half():\n    assert half(4) == 2\n");
    judge(project, &[]).exits(1).says("test_half");
    project.sh("sed -i 's|return x$|return x / 2|' calc.py").exits(0);
    let check = judge(project, &["--json", "--require-red"]).exits(0).json();
    assert_eq!(check["gates"][0]["tests"]["passed"], 1);
    assert_eq!(check["drafts"]["gates"][0]["tests"]["passed"], 2);
    assert_eq!(project.sh("git status --short").stdout, "");
});

jail_test!(one_user: a_branch_cannot_bring_its_own_tests_or_configuration, |project| {
    let always_pass = "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n";
    for (path, cheat) in [("tests/test_double.py", "def test_double():\n    pass\n"), ("conftest.py", always_pass), ("checkjail.toml", "[[gate]]\nrun = 'true'")] {
        let project = project.another();
        branch(&project);
        project.file("calc.py", "def double(x):\n    return x\n").file(path, cheat);
        let on_its_own_terms = if path == "checkjail.toml" { "checkjail check" } else { "python3 -B -m pytest -q -p no:cacheprovider" };
        project.sh(on_its_own_terms).exits(0);
        judge(&project, &[]).exits(1).says("test_double");
    }
});

jail_test!(one_user: an_edited_test_that_still_passes_needs_a_person, |project| {
    branch(project);
    project.file("tests/test_double.py", TEST.replace("== 4", "> 0"));
    judge(project, &[]).exits(4).says("-    assert double(2) == 4").says("+    assert double(2) > 0");
    let check = judge(project, &["--json"]).exits(4).json();
    assert_eq!(json!([check["verdict"], check["tampered"]]), json!(["review", [{"path": "tests/test_double.py", "change": "modified"}]]));
    project.checkjail(&["check", "--base", "nowhere"]).exits(2).says("no merge base with `nowhere`");
});

#[test]
fn a_submodule_is_in_the_trial_checkout() {
    let project = Project::ordinary();
    project.config("[[gate]]\nrun = 'cat lib/f'").commit();
    project
        .sh("git init -q ../lib && cd ../lib && echo x > f && git add f && git commit -qm f")
        .exits(0);
    project.sh("git -c protocol.file.allow=always submodule -q add ../lib lib").exits(0);
    judge(&project, &[]).exits(0);
}
