//! What scripts rely on: exit statuses, JSON fields, and which stream gets what.

use support::{Project, Tier, jail_test, json};

use crate::story::{FIX, FLAIL, Holds, story, text, wrong_answer};

jail_test!(one_user: the_documents_of_check_and_run_have_their_fields, |project| {
    wrong_answer(project, "");
    let failed = json!({
        "name": "tests", "kind": "target", "status": "fail", "reason": "exit", "exit_code": 1,
    });
    let check = project.checkjail(&["--json", "check"]).exits(1).holds(json!({
        "schema": 1, "verdict": "fail", "tier": project.tier(), "gates": [failed], "tampered": [],
    }));
    assert_eq!(check["gates"][0]["first_failing_line"], "FAIL: the answer is wrong");
    assert!(check["gates"][0]["duration_ms"].is_u64());

    let maker = format!("{FLAIL}; touch new; [ $CHECKJAIL_LAP = 1 ] || {{ {FIX}; rm new; }}");
    let change = |path: &str, change: &str| json!({"path": path, "change": change, "role": "maker"});
    let run = project.run(&[], &maker).exits(0).holds(json!({
        "schema": 1, "outcome": "passed", "tier": project.tier(), "holdout": null,
        "evidence": "red_to_green", "cost": {"usd": null, "complete": false},
        "laps": [
            {"n": 1, "verdict": "fail", "reason": "gate", "gates": [failed], "judges": [], "cost": {},
             "changes": [change("answer", "modified"), change("new", "added")]},
            {"n": 2, "verdict": "pass", "reason": null, "gates": [{"status": "pass", "reason": null}],
             "changes": [change("answer", "modified"), change("new", "deleted")]},
        ],
    }));
    for who in ["maker", "checker", "judge", "supervisor"] {
        assert!(run["laps"][0]["time_ms"][who].is_u64(), "{who}");
    }
    assert!(project.has(text(&run["receipt"])));
    assert_eq!(project.checkjail(&["--json", "report", text(&run["run"])]).exits(0).json(), run);
});

jail_test!(one_user: exec_leaves_the_status_and_the_streams_to_its_command, |project| {
    project.file("not-executable", "").config("maker.timeout = '1s'");
    let cases: [(&[&str], i32); 7] = [
        (&["true"], 0),
        (&["sh", "-c", "exit 42"], 42),
        (&["sh", "-c", "kill -TERM $$"], 128 + 15),
        (&["sleep", "600"], 124),
        (&[], 125),
        (&["./not-executable"], 126),
        (&["no-such-program"], 127),
    ];
    for (command, status) in cases {
        project.command(&["exec", "--as", "maker", "--"]).args(command).run().exits(status);
    }
    let cat = project.command(&["--json", "exec", "--as", "checker", "--", "cat"]);
    assert_eq!(cat.stdin("as it is").run().exits(0).stdout, "as it is");
    project.checkjail(&["exec", "--as", "nobody", "--", "true"]).exits(125);
    project.config("typo = 1").exec("maker", "true").exits(125);
});

#[test]
fn a_jail_that_cannot_be_built_runs_nothing() {
    let project = Project::ordinary_in(Tier::Landlock);
    wrong_answer(&project, "");
    let commands: [&[&str]; 3] = [
        &["check"],
        &["run", "--", "touch", "ran"],
        &["exec", "--as", "maker", "--", "touch", "ran"],
    ];
    for command in commands {
        project.command(&["--tier", "full"]).args(command).run().exits(125).says("user namespace");
    }
    assert!(!project.has("ran"));
}

#[test]
fn an_error_is_json_too_and_a_check_needs_a_gate() {
    let project = Project::ordinary();
    let check = project.checkjail(&["--json", "check"]).exits(2).says("--gate");
    check.holds(json!({"schema": 1, "status": 2}));
    project.file(project.home.join("file"), "");
    let broken = project.command(&["--json", "check", "--gate", "true"]);
    let broken = broken.env("XDG_STATE_HOME", project.home.join("file")).run().exits(5);
    broken.holds(json!({"schema": 1, "verdict": "error"}));
}

#[test]
fn a_pipe_gets_plain_lines_with_the_result_on_stdout() {
    let run =
        story("").checkjail(&["run", "--", "sh", "-c", FIX]).exits(0).omits("\x1b").omits("\r");
    assert!(run.stdout.starts_with("passed") && run.stderr.contains("lap 1"), "{run}");
    let quiet = story("").checkjail(&["-q", "run", "--", "sh", "-c", FIX]).exits(0);
    assert!(quiet.stdout.starts_with("passed") && quiet.stderr.is_empty(), "{quiet}");
}

jail_test!(one_user: a_shell_loop_of_check_and_exec_comes_to_a_pass, |project| {
    wrong_answer(project, "");
    project.script("agent", &format!("echo lap >> laps; [ $(wc -l < laps) = 1 ] || {FIX}"));
    let script = "while checkjail check; [ $? -eq 1 ]; do checkjail exec --as maker -- ./agent; done";
    project.in_tier("sh").args(["-c", script]).run().exits(0);
    assert_eq!(project.read("laps"), "lap\nlap\n");
    project.checkjail(&["--json", "check"]).exits(0).holds(json!({"evidence": "red_to_green"}));
});
