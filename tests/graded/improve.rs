//! `checkjail improve`.

use support::{Project, Ran, Signal, Value, jail_test, json, wait_until};

use crate::{each, example};

/// The scorer prints the file `scores`, and the proposer offers the next of `steps` as that file.
fn scripted(project: &Project, start: Value, steps: &[Value]) {
    project.config("[improve]\npropose = ['./propose']\nscore = ['evals/score']\nprimary = ['evals/primary/*']\nholdout = ['evals/holdout/*']\nnetwork = 'off'");
    project
        .file("scores", json!({"scores": start}).to_string())
        .file("evals/primary/one", "")
        .file("evals/holdout/unseen", "held-out text");
    project
        .script("evals/score", r#"cat "$CHECKJAIL_SCENARIO" >&2 && cat scores"#)
        .script("propose", r#"cat "steps/$CHECKJAIL_ITERATION""#);
    for (index, scores) in steps.iter().enumerate() {
        let proposal = json!({"criterion": "a", "path": "scores", "content": json!({"scores": scores}).to_string(), "why": "It helps."});
        project.file(format!("steps/{}", index + 1), json!({"proposals": [proposal]}).to_string());
    }
    project.commit();
}

fn improve(project: &Project, flags: &[&str]) -> Ran {
    project.command(&["--json", "improve"]).args(flags).run()
}

fn subjects(project: &Project) -> Vec<String> {
    project
        .sh("git log --reverse --format=%s; git status --short")
        .stdout
        .lines()
        .map(Into::into)
        .collect()
}

jail_test!(one_user: the_example_converges_and_every_iteration_waits_for_a_person, |project| {
    example(project, "improve");
    project.commit().checkjail(&["improve"]).exits(4).says("1. prompts/support.md for accuracy").says("+Ask for the order number");
    assert_eq!(subjects(project), ["work"]);
    let first = improve(project, &[]).exits(4).json();
    assert_eq!(json!([first["outcome"], first["iteration"], first["score"]]), json!(["awaiting_ack", 1, 0.0]));
    assert_eq!(improve(project, &["--ack"]).exits(4).json()["score"], 50.0);
    let last = improve(project, &["--ack"]).exits(0).json();
    assert_eq!(json!([last["outcome"], last["score"], last["holdout"]]), json!(["converged", 100.0, "confirmed"]));
    assert_eq!(subjects(project), ["work", "Improve accuracy (iteration 1)", "Improve tone (iteration 2)"]);
    project.checkjail(&["report"]).says("accuracy").says("▁██");
    project.checkjail(&["report", "--html", "../page.html"]).exits(0);
    assert!(project.read("../page.html").contains("<polyline"));
    improve(project, &["--ack"]).exits(2).says("no proposals await");
});

#[test]
fn the_cap_halts_and_names_the_criterion_below_the_bar() {
    let project = Project::ordinary();
    scripted(
        &project,
        json!({"a": 2, "b": 2, "c": 2}),
        &[json!({"a": 8.4, "b": 8, "c": 4}), json!({"a": 7, "b": 10, "c": 9.1})],
    );
    project.config(&(project.read("checkjail.toml") + "\niterations = 2")).commit();
    improve(&project, &[]).exits(4);
    improve(&project, &["--ack"]).exits(4);
    let last = improve(&project, &["--ack"]).exits(1).says("`a` is 7 on evals/primary/one").json();
    let scores: Vec<i64> = each(&last["iterations"], "score")
        .as_array()
        .unwrap()
        .iter()
        .map(|score| score.as_f64().unwrap().round() as i64)
        .collect();
    assert_eq!(
        (scores, &last["outcome"], &last["holdout"]),
        (vec![20, 68, 87], &json!("halted"), &json!("unconfirmed"))
    );
    assert_eq!(last["iterations"][2]["fell"], json!(["a"]));
    project
        .config(&project.read("checkjail.toml").replace("iterations = 2", "iterations = 6"))
        .commit();
    improve(&project, &[]).exits(2).says("at most 5");
}

jail_test!(one_user: a_fall_is_scored_again_and_then_reverted, |project| {
    scripted(project, json!({"a": 5}), &[json!({"a": 3}), json!({"a": 6})]);
    improve(project, &[]).exits(4);
    let after = improve(project, &["--ack"]).exits(4).json();
    assert_eq!(json!([after["score"], each(&after["iterations"], "reverted")]), json!([50.0, [false, true]]));
    assert_eq!(subjects(project), ["work", "Improve a (iteration 1)", "Revert \"Improve a (iteration 1)\""]);
    let scored = project.checkjail(&["--json", "audit", "--path", "evals/score"]).json_lines();
    assert_eq!(scored.iter().filter(|line| line["op"] == "exec").count(), 2);

});

jail_test!(the_proposer_only_reads_and_forbidden_targets_are_refused_however_spelled, |project| {
    scripted(project, json!({"a": 5}), &[]);
    let absolute = project.path("evals/score").display().to_string();
    let forbidden = [
        "evals/score",
        "./x/../evals/new",
        "EVALS/score",
        &absolute,
        "door/score",
        "alias",
        "propose",
        "checkjail.toml",
        "sub/checkjail.toml",
        ".git/hooks/pre-commit",
        ".gitignore",
        "secret.log",
        "../outside",
        "/etc/motd",
        "",
        "steps",
    ];
    let allowed = ["1", "2", "3", "4", "5"];
    let proposals: Vec<Value> = forbidden
        .iter()
        .chain(&allowed)
        .chain(&["6"])
        .map(|path| json!({"criterion": "a", "path": path, "content": "x", "why": ""}))
        .collect();
    project
        .file("steps/1", json!({"proposals": proposals}).to_string())
        .file(".gitignore", "*.log");
    project.script("propose", "(echo x > planted; cat evals/holdout/*; git show HEAD:evals/holdout/unseen) >&2; cat steps/1");
    project
        .sh("ln -s evals door; ln -s evals/score alias; ./propose; rm planted")
        .exits(0)
        .says("held-out text");
    let shown = improve(project.commit(), &["-v"]).exits(4).omits("held-out text").json();
    assert_eq!(
        (each(&shown["proposals"], "path"), shown["refused"].as_array().unwrap().len()),
        (json!(allowed), forbidden.len() + 1)
    );
    assert!(!project.has("planted") && !project.has("1"));

    improve(project, &["--ack", "--only", "2,9"]).exits(2);
    improve(project, &["--ack", "--only", "2,4"]).exits(4);
    assert_eq!(project.sh("git show --name-only --format= HEAD").stdout, "2\n4\n");
});

#[test]
fn it_needs_a_clean_tree_and_an_ack_needs_the_same_one() {
    let project = Project::ordinary();
    scripted(&project, json!({"a": 5}), &[json!({"a": 9})]);
    improve(project.file("stray", ""), &[]).exits(2).says("stray");
    improve(project.commit(), &[]).exits(4);
    improve(project.file("stray", "edited"), &["--ack"]).exits(2).says("has changed");
    improve(project.file("stray", "").commit(), &["--ack"]).exits(2).says("has changed");
    assert!(project.read("scores").contains('5'));
}

#[test]
fn an_ack_that_is_killed_is_finished_and_applied_once() {
    let project = Project::ordinary();
    scripted(&project, json!({"a": 5}), &[json!({"a": 9})]);
    project
        .script(
            "evals/score",
            "if grep -q 9 scores && ! command -v go-on >&2; then sleep 100; fi; cat scores",
        )
        .commit();
    improve(&project, &[]).exits(4);
    let mut ack = project.command(&["improve", "--ack"]).start();
    wait_until("the proposal is committed", || {
        project.sh("git log -1 --format=%s").stdout.starts_with("Improve")
    });
    ack.signal(Signal::KILL);
    ack.wait();
    improve(project.script(project.top.join("bin/go-on"), ""), &["--ack"]).exits(0);
    assert_eq!(subjects(&project), ["work", "work", "Improve a (iteration 1)"]);
}

#[test]
fn a_bad_score_is_an_error_and_a_denial_stands_beside_its_score() {
    for (scorer, status, expected) in [
        (r#"echo '{"scores": {"a": 11}}'"#, 2, "no number from 0 to 10"),
        (r#"echo '{"scores": {}}'"#, 2, "gave no score"),
        (
            r#"echo "{\"scores\": {\"$(basename "$CHECKJAIL_SCENARIO")\": 9}}""#,
            2,
            "left out the criterion",
        ),
        ("exit 1", 2, "exited 1"),
        (r#"echo '{"blocked": "no key"}'"#, 4, "blocked on evals/primary/one: no key"),
        ("touch evals/primary/one; cat scores", 4, "scored a 5, and its jail refused: "),
    ] {
        let project = Project::ordinary();
        scripted(&project, json!({"a": 5}), &[json!({"a": 9})]);
        project
            .file("evals/primary/two", "")
            .script("evals/score", scorer)
            .commit()
            .checkjail(&["improve"])
            .exits(status)
            .says(expected);
    }
    let project = Project::ordinary();
    scripted(&project, json!({"a": 9}), &[]);
    project.sh("git rm -rq evals/primary").exits(0);
    improve(project.commit(), &[]).exits(2).says("matches no scenario");
}

#[test]
fn a_hand_edit_after_a_failed_scorer_is_never_scored_as_the_commit() {
    let project = Project::ordinary();
    scripted(&project, json!({"a": 5}), &[json!({"a": 11})]);
    improve(&project, &[]).exits(4);
    improve(&project, &["--ack"]).exits(2);
    improve(project.file("scores", r#"{"scores": {"a": 9}}"#), &[]).exits(2).says("has changed");
}

#[test]
fn a_score_that_is_given_twice_is_an_error() {
    let project = Project::ordinary();
    scripted(&project, json!({"a": 2}), &[]);
    project.file("scores", r#"{"scores": {"a": 2, "a": 10}}"#).commit();
    improve(&project, &[]).exits(2).says("is repeated");
}
