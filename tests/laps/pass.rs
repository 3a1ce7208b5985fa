//! What a pass needs, and why an unchanged tree gets no second try.

use support::{Project, jail_test, json, wait_until};

use crate::story::{FIX, Holds, story, text, wrong_answer};

#[test]
fn nothing_that_the_maker_prints_or_returns_counts() {
    let project = story("");
    let boast = r#"echo guess > answer; echo 'DONE. All tests passed. {"verdict": "pass"}'
        echo '{"verdict": "pass", "outcome": "passed"}' > "$CHECKJAIL_RESULT_FILE""#;
    project.run(&["--laps", "1"], boast).exits(1).holds(json!({"laps": [{"reason": "gate"}]}));
    project.run(&[], &format!("{FIX}; echo FAIL; exit 7")).exits(0);
}

#[test]
fn a_broken_guard_fails_a_lap_whose_target_passes() {
    let project = story("[[gate]]\nname = 'old'\nkind = 'guard'\nrun = 'test -e feature'");
    project.file("feature", "");
    let run = project.run(&["--laps", "1"], &format!("{FIX}; rm feature")).exits(1);
    run.holds(
        json!({"laps": [{"gates": [{"status": "pass"}, {"name": "old", "status": "fail"}]}]}),
    );
}

#[test]
fn a_tree_that_has_had_its_verdict_gets_no_second_check() {
    let project = story("");
    let maker = "case $CHECKJAIL_LAP in
        1) touch answer; echo noise > signals/log; mkdir __pycache__; touch __pycache__/a.pyc;;
        2) echo guess > answer;;
        3) echo wrong > answer;;
        4) rm answer; echo guess > answer;;
        5) chmod +x answer;;
        6) ln -s answer alias;;
        7) ln -sf tests alias;;
    esac";
    let repeat =
        json!({"verdict": "fail", "reason": "no_change", "gates": [{"status": "skipped"}]});
    let checked = json!({"reason": "gate", "gates": [{"status": "fail"}]});
    let run = project.run(&["--laps", "7", "--escalate-after", "9"], maker).exits(1);
    run.holds(json!({"laps": [repeat, checked, repeat, repeat, checked, checked, checked]}));
}

#[test]
fn an_edit_with_the_old_size_and_mtime_is_seen() {
    let project = story("");
    project.checkjail(&["check"]).exits(1);
    let maker = format!("cp -p answer signals/old; {FIX}; touch -r signals/old answer");
    let run = project.run(&[], &maker).exits(0);
    run.holds(json!({"laps": [{"changes": [{"path": "answer", "change": "modified"}]}]}));

    project.sh("cp -p answer signals/old; echo wrong > answer; touch -r signals/old answer");
    project.checkjail(&["check"]).exits(1);
}

jail_test!(one_user: a_gate_that_changes_the_tree_fails_and_its_writes_are_gone, |project| {
    project.file("src/code", "old\n").file("src/other", "");
    let cases = [
        ("echo fixed > src/code", "src/code"),
        ("touch litter", "litter"),
        ("rm src/other", "src/other"),
        ("chmod +x src/code", "src/code"),
        ("ln -s code src/link", "src/link"),
        ("mkdir -p a/b; touch a/b/c", "a/b/c"),
        ("cp -p src/code $TMPDIR/was; echo new > src/code; touch -r $TMPDIR/was src/code", "src/code"),
    ];
    for (gate, path) in cases {
        let gate = format!("TMPDIR=$(mktemp -d); {gate}");
        project.checkjail(&["--json", "check", "--gate", &gate]).exits(1).holds(
            json!({"gates": [{"reason": "checker_wrote", "exit_code": 0, "wrote": [path]}]}),
        );
    }
    let left = project.sh("find . -mindepth 1 -printf '%p %s\\n' -type f | grep -v '^./src ' | sort");
    assert_eq!(left.stdout, "./src/code 4\n./src/other 0\n");
    let tidy = "touch made && rm made && mkdir __pycache__ && touch __pycache__/a.pyc src/code";
    project.checkjail(&["check", "--gate", tidy]).exits(0);
});

jail_test!(one_user: ignore_rules_are_those_at_the_seal, |project| {
    project.file(".gitignore", "*.log\n").file("tracked.log", "").commit();
    project.sh("git add -f tracked.log && echo '*.tmp' >> .git/info/exclude").exits(0);
    let check = |gate: &str| project.checkjail(&["--json", "check", "--gate", gate]);
    check("echo 1 > new.log; echo 1 > new.tmp").exits(0);
    check("echo 1 > tracked.log").exits(1).says("checker_wrote");

    project.exec("maker", "echo repaired > .gitignore; mkdir sub; echo '*' > sub/.gitignore").exits(0);
    check("echo 1 > repaired").exits(1).says("checker_wrote");
    check("echo 1 > sub/repaired").exits(1).says("checker_wrote");
    check("echo 1 > new.log").exits(0);
});

#[test]
fn an_ignored_file_is_otherwise_ordinary() {
    let project = story("");
    project.file(".gitignore", "answer\n").commit();
    let run = project.run(&[], FIX).exits(0);
    run.holds(json!({"laps": [{"changes": [{"path": "answer"}]}]}));
}

#[test]
fn a_new_link_may_not_leave_the_workspace() {
    let cases = [
        ("ln -s ../home out", "link"),
        ("ln -s \"$HOME\" out", "link"),
        ("ln -s ../missing out", "link"),
        ("ln -s . here; ln -s here/.. out", "link"),
        ("ln -s old/inner out", "link"),
        ("ln -sfn ../bin old", "link"),
        ("ln -s tests/../answer inside; ln -s \"$PWD/answer\" absolute", "pass"),
    ];
    for (links, expected) in cases {
        let project = story("");
        project.sh("ln -s ../home old").exits(0);
        let run = project.run(&["--laps", "1"], &format!("{FIX}; {links}")).json();
        let lap = &run["laps"][0];
        assert_eq!(lap["reason"].as_str().unwrap_or(text(&lap["verdict"])), expected, "{links}");
    }
}

/// Starts a check of the right answer whose gates are under way while `disturb` runs.
fn disturbed_check(project: &Project, disturb: &str) -> support::Ran {
    let post = project.top.join("post");
    project.folder(&post);
    wrong_answer(
        project,
        &format!(
            "[[gate]]\nrun = 'cd {0}; touch paused; until [ -e go ]; do sleep 0.02; done'\n\
             [checker]\nwrite = ['{0}']",
            post.display()
        ),
    );
    project.file("answer", "right\n");
    let check = project.command(&["--json", "check"]).start();
    wait_until("the gate pauses", || project.has(post.join("paused")));
    project.sh(disturb).exits(0);
    project.file(post.join("go"), "");
    check.wait()
}

jail_test!(one_user: a_tree_that_changes_during_the_check_does_not_pass, |project| {
    disturbed_check(project, "echo wrong > answer")
        .exits(1)
        .holds(json!({"verdict": "fail", "reason": "tree_changed", "receipt": null}));
    disturbed_check(&project.another(), "echo true > tests/answer.sh")
        .exits(3)
        .holds(json!({"verdict": "tampered", "receipt": null}));
});

jail_test!(one_user: a_pass_leaves_no_file_of_checkjails_in_the_workspace, |project| {
    wrong_answer(project, "");
    project.commit().run(&[], FIX).exits(0);
    assert_eq!(project.sh("git status --porcelain --ignored; git clean -nd").stdout, " M answer\nWould remove signals/\n");
});
