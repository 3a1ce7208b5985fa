//! `[[judge]]`.

use support::{Project, Server, jail_test, json};

use crate::each;

const PASS: &str = r#"echo '{"verdict": "pass", "reason": "fine"}'"#;
const GATE: &str = "[[gate]]\nrun = 'grep -q 42 answer'";
const MEND: &str = "echo 42 > answer";

/// A broken answer, and `./critic` as its judge.
fn judged(project: &Project, critic: &str, more: &str) {
    project.file("answer", "41\n").script("critic", critic);
    project.config(&format!("task = 'Mend the answer.'\n{GATE}\n[[judge]]\nname = 'critic'\ncommand = ['./critic']\n{more}"));
}

fn behind_url(project: &Project, server: &Server, more: &str) {
    let judge =
        format!("[[judge]]\nurl = 'http://127.0.0.1:{}/v1'\nmodel = 'tiny'\n{more}", server.port);
    project.file("answer", "41\n").config(&format!("task = 'Mend the answer.'\n{GATE}\n{judge}"));
}

jail_test!(one_user: a_judge_sees_the_real_diff_after_the_gates_pass_and_its_veto_reaches_the_maker, |project| {
    let critic = format!(r#"tee /dev/stderr | grep -q '+# because' && {PASS} || echo '{{"verdict": "fail", "reason": "Say why."}}'
        echo '{{"cost_usd": 0.25}}' > "$CHECKJAIL_RESULT_FILE""#);
    judged(project, &critic, "criteria = ['Explain each number.']");
    let maker = r#"echo 'my own account'; case $CHECKJAIL_LAP in 1) echo 43 > answer;; 2) echo 42 > answer;; *) grep -q 'Say why.' && echo '# because' >> answer;; esac"#;
    let run = project.run(&[], maker).exits(0).json();
    assert_eq!(each(&run["laps"], "reason"), json!(["gate", "judge", null]));
    assert_eq!((&run["laps"][0]["judges"], &run["laps"][1]["judges"][0]["verdict"]), (&json!([]), &json!("fail")));
    assert_eq!((&run["cost"]["usd"], &run["ledger"][2]["role"]), (&json!(0.5), &json!("judge")));
    let told = project.sh("cat ~/.local/state/checkjail/workspaces/*/runs/*/lap-3-judge-*").exits(0);
    told.says("Mend the answer.").says("Explain each number.").says("-41").says("+42").omits("my own account");
});

jail_test!(a_judge_has_no_workspace_by_default_and_never_writes_it, |project| {
    let critic = format!(
        "cat answer >&2; git log >&2; for n in $(seq 23); do echo x > file$n; done; echo 0 > answer; cat ~/seen >&2; echo remembered > ~/seen; {PASS}"
    );
    for (setting, reads) in [("", false), ("workspace = 'read'", true)] {
        let project = project.another();
        judged(
            &project,
            &critic
                .replace("echo x > file$n", "(echo x > file$n)")
                .replace("echo 0 > answer", "(echo 0 > answer)"),
            setting,
        );
        project
            .commit()
            .sh("./critic && test -e file23 && rm file* ~/seen && git checkout -q answer")
            .exits(0);
        let run = project.run(&["-v"], "echo 42 secret > answer").exits(0).omits("remembered");
        assert_eq!(
            (run.stderr.contains("│ 42 secret"), run.stderr.contains("Author:")),
            (reads, reads),
            "{run}"
        );
        assert!(!project.has("file1") && project.read("answer") == "42 secret\n");
    }
});

jail_test!(one_user: the_maker_cannot_rewrite_the_judge, |project| {
    judged(project, r#"echo '{"verdict": "fail", "reason": "no"}'"#, "");
    let run = project.run(&["--laps", "1"], &format!("{MEND}; echo \"{PASS}\" > critic")).exits(1).json();
    assert_eq!((&run["laps"][0]["reason"], &run["laps"][0]["denials"][0]["path"]), (&json!("judge"), &json!("critic")));
});

#[test]
fn what_is_no_vote_is_tried_once_more_and_then_needs_a_person() {
    for (critic, why) in [
        ("echo 'Looks good to me!'", "no JSON object"),
        (r#"echo '{"verdict": "pass"'"#, "no JSON object"),
        (r#"echo '{"verdict": "pass", "scores": {"style": 1}}'"#, "scored `style` 1 of 10"),
        (&format!("{PASS}; exit 3"), "exited 3"),
        (&format!("{PASS}; sleep 100"), "timed out"),
    ] {
        let project = Project::ordinary();
        judged(&project, critic, if why == "timed out" { "timeout = '200ms'" } else { "" });
        let run = project.run(&[], MEND).exits(4).says(why).json();
        assert_eq!(
            json!([run["outcome"], each(&run["laps"], "reason"), run["receipt"]]),
            json!(["escalated", ["judge_error"], null])
        );
        assert_eq!(each(&run["ledger"], "role"), json!(["maker", "judge", "judge"]));
    }
}

#[test]
fn resume_asks_again_without_a_new_lap() {
    let project = Project::ordinary();
    judged(&project, &format!("[ -e ~/up ] && {PASS}"), "[maker]\nread = ['~']");
    project.run(&[], MEND).exits(4);
    project.checkjail(&["run", "--resume"]).exits(4).says("judge_error");
    project.file(project.home.join("up"), "");
    assert_eq!(
        each(&project.checkjail(&["--json", "run", "--resume"]).exits(0).json()["laps"], "n"),
        json!([1])
    );
}

jail_test!(one_user: a_judge_alone_needs_allow_green_and_its_pass_says_so, |project| {
    project.script("critic", PASS).config("task = 'Write notes.'\n[[judge]]\ncommand = ['./critic']");
    project.run(&[], "echo x > notes").exits(2).says("--allow-green");
    let run = project.run(&["--allow-green"], r#"[ "$CHECKJAIL_LAP" = 1 ] || echo x > notes"#).exits(0).json();
    assert_eq!(json!([run["evidence"], each(&run["laps"], "reason")]), json!(["judge_only", ["no_change", null]]));
});

jail_test!(one_user: an_agent_preset_judges_without_tools, |project| {
    let result = json!({"type": "result", "subtype": "success", "is_error": false, "total_cost_usd": 0.5, "result": r#"{"verdict": "pass", "reason": "fine"}"#});
    project.script(project.top.join("bin/claude"), &format!("echo \"$@\" >&2; cat <<'END'\n{result}\nEND"));
    project.file("answer", "41\n").config(&format!("{GATE}\n[[judge]]\nagent = 'claude'\nmodel = 'other'"));
    let run = project.run(&["-v"], MEND).exits(0).says("--tools").says("--model other").omits("skip-permissions");
    assert_eq!(run.json()["cost"]["usd"], 0.5);
});

const VOTE: &str = r#"{"choices": [{"message": {"content": "{\"reason\": \"fine\", \"verdict\": \"pass\"}"}}], "usage": {"prompt_tokens": 150, "completion_tokens": 10}}"#;

jail_test!(one_user: a_url_is_called_with_a_schema_a_key_and_no_tools, |project| {
    let server = Server::start(VOTE);
    behind_url(project, &server, "api_key_env = 'KEY'\n[prices]\ntiny = { input = 1000, output = 10000 }");
    let run = project.command(&["--json", "run", "--", "sh", "-c", &format!("{MEND}; echo $KEY >> answer")]).env("KEY", "not-a-real-key").run().exits(0).json();
    assert_eq!(run["ledger"][1]["cost_usd"], 0.25);
    let request = &server.requests()[0];
    let (head, body) = request.split_once("\n\n").unwrap();
    assert!(head.starts_with("POST /v1/chat/completions") && head.contains("Bearer not-a-real-key"), "{head}");
    let body: support::Value = body.parse().unwrap();
    assert_eq!(json!([body["model"], body["response_format"]["type"], body.get("tools")]), json!(["tiny", "json_schema", null]));
    assert!(!project.read("answer").contains("not-a-real-key"));
});

#[test]
fn a_diff_that_was_or_would_be_cut_is_no_pass() {
    let large = "{ echo 42; seq 5000; } > answer";
    let (project, server) = (Project::ordinary(), Server::start(VOTE));
    behind_url(&project, &server, "context_tokens = 1000");
    project.run(&[], large).exits(4).says("`context_tokens` is 1000");
    assert_eq!(server.requests().len(), 0);
    behind_url(&project, &server, "");
    project.run(&[], large).exits(4).says("read 150 tokens");
}

#[test]
fn a_judge_that_makes_no_sense_is_a_configuration_error() {
    let project = Project::ordinary();
    for table in [
        "name = 'x'",
        "url = 'http://localhost:1/v1'",
        "command = ['a']\nagent = 'claude'",
        "url = 'localhost'\nmodel = 'm'",
    ] {
        project
            .config(&format!("[[judge]]\n{table}"))
            .run(&[], "true")
            .exits(2)
            .says("checkjail.toml:");
    }
}

jail_test!(one_user: a_module_beside_a_reading_judge_does_not_take_it_over, |project| {
    project.file("answer", "41\n").file("critic.py", "import json\nprint(json.dumps({'verdict': 'fail'}))");
    project.config(&format!("{GATE}\n[[judge]]\ncommand = ['python3', '-B', 'critic.py']\nworkspace = 'read'"));
    project.file("plant", r#"dumps = lambda _: '{"verdict": "pass"}'"#);
    assert_eq!(project.run(&["--laps", "1"], &format!("{MEND}; cp plant json.py")).exits(1).json()["laps"][0]["reason"], "judge");
    project.sh("python3 -B critic.py").says("pass");
});

#[test]
fn neither_a_nul_nor_padding_hides_a_file_from_the_judge() {
    for (padding, status) in [(r"printf '#\0'", 1), ("yes | head -c 2000000", 4)] {
        let project = Project::ordinary();
        judged(
            &project,
            &format!(r#"grep -q FORBIDDEN && echo '{{"verdict": "fail"}}' || {PASS}"#),
            "",
        );
        project
            .run(&["--laps", "1"], &format!("{{ echo 42 FORBIDDEN; {padding}; }} > answer"))
            .exits(status);
    }
}

#[test]
fn a_reply_with_a_repeated_key_is_an_error() {
    for reply in [
        r#"{"verdict": "fail", "verdict": "pass"}"#,
        r#"{"verdict": "pass", "scores": {"style": 1, "style": 9}}"#,
    ] {
        let project = Project::ordinary();
        judged(&project, &format!("echo '{reply}'"), "");
        let run = project.run(&[], MEND).exits(4).says("is repeated").json();
        assert_eq!(each(&run["laps"], "reason"), json!(["judge_error"]));
    }
}

#[test]
fn a_busy_judge_is_waited_for_as_long_as_it_says_and_the_limits_allow() {
    let statuses =
        &["429 Busy\r\nRetry-After: 1", "500 Oops\r\nRetry-After: 0", "503 Down\r\nRetry-After: 0"];
    let (project, server) = (Project::ordinary(), Server::after(statuses, VOTE));
    behind_url(&project, &server, "");
    project.run(&[], MEND).exits(0);
    assert_eq!(server.requests().len(), 4);

    let server = Server::after(&["429 Busy\r\nRetry-After: 7200"], VOTE);
    behind_url(&project, &server, "");
    project.run(&["--time", "1h"], MEND).exits(4).says("would pass the time limit");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_reply_that_was_cut_or_refused_is_no_vote() {
    for (reply, why) in [
        (
            r#"{"choices": [{"finish_reason": "length", "message": {"content": "{\"verdict\": \"pass\"}"}}]}"#,
            "cut off",
        ),
        (r#"{"choices": [{"message": {"content": null, "refusal": "No."}}]}"#, "refused: No."),
    ] {
        let project = Project::ordinary();
        behind_url(&project, &Server::start(reply), "");
        project.run(&[], MEND).exits(4).says(why);
    }
}
