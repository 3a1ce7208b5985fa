//! What a newcomer types first is answered with what to do next.

use support::Project;

use crate::unanswered;

#[test]
fn a_bare_word_after_run_is_shown_its_two_places() {
    let project = Project::ordinary();
    for args in [&["run", "Fix the parser"][..], &["run", "--task", "Fix it", "./my-agent"]] {
        project.checkjail(args).exits(2).says("--task").says("after `--`");
    }
    project.checkjail(&["check", "pytest"]).exits(2).says("--gate");
    project.checkjail(&["run", "--tsak", "x"]).exits(2).says("'--task'").omits("after `--`");
}

#[test]
fn only_a_mistake_in_exec_has_the_status_of_exec() {
    let project = Project::ordinary();
    project.checkjail(&["-C", ".", "exec", "--as", "nobody", "true"]).exits(125);
    project.checkjail(&["--tier", "none", "exec", "--as", "maker", "true"]).exits(125);
    project.checkjail(&["check", "--gate", "exec", "--nonsense"]).exits(2);
}

#[test]
fn json_is_answered_in_json_even_where_the_command_line_is_wrong() {
    let project = Project::ordinary();
    for args in [["--json", "check", "--nonsense"], ["check", "--nonsense", "--json"]] {
        let error = project.checkjail(&args).exits(2).json();
        assert_eq!((&error["verdict"], &error["status"]), (&"error".into(), &2.into()));
        assert!(error["error"].as_str().unwrap().starts_with("unexpected argument '--nonsense'"));
    }
    assert_eq!(project.checkjail(&["--json", "exec"]).exits(125).stdout, "");
    assert_eq!(
        project.checkjail(&["run", "--nonsense", "--", "agent", "--json"]).exits(2).stdout,
        ""
    );
}

#[test]
fn a_maker_that_cannot_start_is_explained() {
    let project = Project::ordinary();
    unanswered(&project).file("my-agent", "");
    let run = |maker: &str| project.checkjail(&["run", "--", maker]).exits(2);
    run("absent").says("Install it");
    run("./absent").says("Check the path");
    run("./my-agent").says("chmod +x");
    run("sh my-agent").says("a word of its own");
}

#[test]
fn init_in_a_sealed_workspace_says_to_seal_again() {
    let project = Project::ordinary();
    project
        .file("tests/test_a.py", "def test_a(): pass")
        .checkjail(&["check", "--gate", "true"])
        .exits(0);
    project.checkjail(&["init"]).exits(0).says("`checkjail seal`");
    project.checkjail(&["check"]).exits(3);
    project.checkjail(&["seal"]).exits(0);
    project.checkjail(&["check"]).exits(0);
    project.another().checkjail(&["init"]).exits(0).omits("seal");
}
