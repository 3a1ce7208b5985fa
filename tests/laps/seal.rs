//! Sealing and tampering: who seals when, and what becomes of a difference from the seal.

use support::{Project, Signal, jail_test, json, wait_until};

use crate::story::{
    FIX, FLAIL, Holds, PAUSE, lives, mark, paused_run, release, state, story, text, wrong_answer,
};

#[test]
fn on_a_broken_seal_nothing_runs_until_a_person_accepts_the_edit() {
    let project = story("");
    project.checkjail(&["check"]).exits(1);
    project.file("tests/answer.sh", "true\n");

    project.checkjail(&["--json", "check"]).exits(3).holds(json!({
        "verdict": "tampered",
        "gates": [{"status": "skipped"}],
        "tampered": [{"path": "tests/answer.sh", "change": "modified"}],
    }));
    project.checkjail(&["check"]).exits(3).says("checkjail seal");
    for role in ["maker", "checker", "judge"] {
        project.exec(role, "echo it-ran").exits(3).says("checkjail seal").omits("it-ran");
    }
    project.checkjail(&["seal"]).exits(0).says("tests/answer.sh");
    project.checkjail(&["check"]).exits(0);
}

#[test]
fn the_seal_holds_content_type_mode_and_link_target() {
    let forge = "cp -p tests/data was; echo 2 > tests/data; touch -r was tests/data";
    let cases = [
        (forge, "tests/data", "modified"),
        ("chmod +x tests/data", "tests/data", "modified"),
        ("chmod g+w tests", "tests", "modified"),
        ("mv tests/data data; ln -s ../data tests/data", "tests/data", "modified"),
        ("rm tests/data; mkfifo tests/data", "tests/data", "modified"),
        ("ln -sf answer.sh tests/link", "tests/link", "modified"),
        ("rm tests/data", "tests/data", "deleted"),
        ("rm -r tests", "tests", "deleted"),
        ("rm checkjail.toml", "checkjail.toml", "deleted"),
        ("mkdir tests/new", "tests/new", "added"),
        ("mkdir src; touch src/conftest.py", "src/conftest.py", "added"),
        ("mkdir src; touch src/checkjail.toml", "src/checkjail.toml", "added"),
    ];
    for (edit, path, change) in cases {
        let project = story("");
        project.sh("echo 1 > tests/data; ln -s data tests/link").exits(0);
        project.checkjail(&["seal"]).exits(0);
        project.sh(edit).exits(0);
        let check = project.checkjail(&["--json", "check"]).exits(3);
        check.holds(json!({"tampered": [{"path": path, "change": change}]}));
    }
}

#[test]
fn check_and_exec_extend_the_seal_and_never_narrow_it() {
    let project = Project::ordinary();
    project.file("a", "").file("b", "");
    project.checkjail(&["check", "--protect", "a", "--gate", "true"]).exits(0);
    project.checkjail(&["exec", "--as", "maker", "--protect", "b", "--", "true"]).exits(0);
    project.exec("maker", "echo 1 > a || echo 1 > b").fails();
    project.file("a", "1").file("b", "1");
    let check = project.checkjail(&["--json", "check", "--gate", "true"]).exits(3);
    check.holds(json!({"tampered": [{"path": "a"}, {"path": "b"}]}));
}

#[test]
fn a_new_run_seals_afresh_and_lists_what_changed() {
    let project = story("");
    project.run(&["--laps", "1"], FLAIL).exits(1);
    project.file("tests/more.sh", "");
    project.checkjail(&["run", "--", "sh", "-c", FIX]).exits(0).says("tests/more.sh");
}

#[test]
fn a_new_run_accepts_no_difference_while_the_seal_is_marked_open() {
    let project = story("");
    let mut run = paused_run(&project, &[], &format!("{PAUSE} # {}", mark(&project)));
    run.signal(Signal::KILL);
    run.wait();
    wait_until("the maker is gone", || !lives(&mark(&project)));
    project.file("conftest.py", "");

    for _ in 0..2 {
        project
            .run(&[], FIX)
            .exits(3)
            .holds(json!({"tampered": [{"path": "conftest.py"}], "laps": []}));
    }
    project.checkjail(&["seal"]).exits(0);
    project.run(&[], FIX).exits(0);
}

jail_test!(one_user: a_protected_path_that_appears_in_a_turn_is_kept_and_fails_that_lap, |project| {
    wrong_answer(project, "");
    // With no audit, nothing shows that it isn't the maker's.
    let run = paused_run(project, &["--no-audit"], &format!("{FIX}; {PAUSE}; cat > signals/prompt"));
    project.file("src/conftest.py", "skip everything");
    release(project);

    let ran = run.wait().exits(0);
    let run = ran.holds(json!({"laps": [
        {"verdict": "fail", "reason": "tampered", "kept": [{"path": "src/conftest.py"}]},
        {"verdict": "pass"},
    ]}));
    let kept = text(&run["laps"][0]["kept"][0]["at"]);
    assert!(ran.stderr.contains(kept), "{ran}");
    assert_eq!(project.read(kept), "skip everything");
    assert!(!project.has("src/conftest.py"));
    assert!(project.read("signals/prompt").contains("src/conftest.py (added)"));
});

jail_test!(one_user: an_edit_from_outside_ends_the_run_and_is_left_alone, |project| {
    wrong_answer(project, "");
    let run = paused_run(project, &[], &format!("{FIX}; {PAUSE}"));
    project.sh("echo '# mine' >> tests/answer.sh").exits(0);
    release(project);

    run.wait().exits(3).holds(json!({
        "outcome": "tampered",
        "receipt": null,
        "tampered": [{"path": "tests/answer.sh", "change": "modified"}],
    }));
    assert!(project.read("tests/answer.sh").ends_with("# mine\n"));
    project.run(&[], FIX).exits(3);
    project.checkjail(&["run", "--resume"]).exits(3);
    project.checkjail(&["seal"]).exits(0);
    project.checkjail(&["run", "--resume"]).exits(0);
});

#[test]
fn a_damaged_seal_is_an_error_that_names_the_way_out() {
    let project = story("");
    project.file("answer", "right\n").checkjail(&["check"]).exits(0);
    project.file(state(&project).join("seal.json"), "{\"version\": 1, ");
    project.checkjail(&["check"]).exits(5).says("is damaged").says("checkjail seal");
    project.file(state(&project).join("seal.json"), "{\"version\": 2}");
    project.checkjail(&["check"]).exits(5).says("newer checkjail");
    project.checkjail(&["seal"]).exits(0);
    project.checkjail(&["check"]).exits(0);
}
