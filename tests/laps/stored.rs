//! What the first release left in the middle of some work is taken up where it stood.

use support::{Project, Value, json};

use crate::story::{Holds, latest_run, state};

fn one_test_fails() -> Project {
    let project = Project::ordinary();
    project.config("[[gate]]\nrun = 'cat report'\nreport = 'tap'");
    project.file("report", "1..2\nok 1 - adds\nnot ok 2 - carries\n");
    project
}

/// Puts `fixture` in place of the state's file `name`, except for the fields that tie it to a time.
fn swap(project: &Project, name: &str, fixture: &str, own_fields: &[&str]) {
    let file = state(project).join(name);
    let [mut old, new] = [fixture, &project.read(&file)].map(|it| it.parse::<Value>().unwrap());
    own_fields.iter().for_each(|field| old[field] = new[field].clone());
    project.file(file, old.to_string());
}

#[test]
fn version_1_known_tests_may_not_vanish() {
    let project = one_test_fails();
    project.file("report", "1..1\nok 1 - adds\n").checkjail(&["check"]).exits(0);
    swap(&project, "learnt.json", include_str!("../fixtures/v1/learnt.json"), &["seal"]);
    project.checkjail(&["check"]).exits(1).says("vanished: carries");

    let file = state(&project).join("learnt.json");
    project.file(&file, project.read(&file).replace(r#""version":1"#, r#""version":2"#));
    project.checkjail(&["check"]).exits(5).says("newer checkjail");
}

#[test]
fn a_run_resumes_with_version_1_flags() {
    let project = one_test_fails();
    project.run(&["--task", "Carry.", "--guard", "true", "--laps", "1"], "true").exits(1);
    project
        .file(latest_run(&project).join("flags.json"), include_str!("../fixtures/v1/flags.json"));
    let resumed = project.checkjail(&["--json", "run", "--resume", "--laps", "2"]).exits(0);
    resumed.holds(json!({"laps": [{"reason": "no_change"}, {"verdict": "pass"}]}));
}

#[test]
fn version_1_proposals_still_await_their_answer() {
    let project = Project::ordinary();
    let proposal = json!({"criterion": "a", "path": "notes", "content": "new", "why": "Why not."});
    project
        .config("[improve]\npropose = ['cat', 'proposal']\nscore = ['cat', 'scores']\nprimary = ['evals/*']")
        .file("evals/one", "")
        .file("scores", r#"{"scores": {"a": 2}}"#)
        .file("proposal", json!({"proposals": [proposal]}).to_string());
    project.commit().checkjail(&["improve"]).exits(4);
    let stored = include_str!("../fixtures/v1/improve.json");
    swap(&project, "improve.json", stored, &["head", "tree"]);
    project.checkjail(&["improve"]).exits(4).says("It helps.").says("+stored");
    swap(&project, "improve.json", &stored.replace(r#""version":1"#, r#""version":2"#), &[]);
    project.checkjail(&["improve"]).exits(2).says("later release");
}
