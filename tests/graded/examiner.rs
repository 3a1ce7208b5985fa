//! `[examiner]` and `checkjail examine`.

use support::{Project, Server, Signal, Value, jail_test, json, wait_until};

use crate::each;

/// Writes `says` and `ends`, which both need `greeting`.
const TWO_CHECKS: &str = r#"check says greeting 'grep -q hello greeting || { echo "greeting lacks hello"; exit 1; } # SOURCE'
check ends greeting 'grep -q ! greeting || { echo "greeting lacks its mark"; exit 1; }'"#;

/// A task with no tests. In `examiner`, `check NAME NEEDS SCRIPT` writes a check.
fn examined(project: &Project, examiner: &str, more: &str) {
    let check = r#"check() { f="$CHECKJAIL_CHECKS_DIR/$1"; printf '#!/bin/sh\n%s\n' "$3" > "$f"; chmod +x "$f"; echo "$2" > "$f.needs"; }"#;
    project.script(project.top.join("bin/examiner"), &format!("{check}\n{examiner}"));
    project.config(&format!(
        "task = 'Write hello! into greeting.'\n[examiner]\ncommand = ['examiner']\n{more}"
    ));
}

/// Written, delivered, shown, and shown that passed in the end.
fn record(run: &Value) -> Value {
    ["written", "delivered", "shown", "shown_passed"].map(|key| run["examiner"][key].clone()).into()
}

jail_test!(advice_at_the_stop_earns_one_lap_and_never_a_pass, |project| {
    let broken = "check broken '' 'echo quoting SOURCE; exit 3'";
    let cost = r#"echo '{"cost_usd": 0.25, "requests": 3}' > "$CHECKJAIL_RESULT_FILE""#;
    examined(
        project,
        &format!("grep -q 'Write hello!' || exit 9\n{TWO_CHECKS}\n{broken}\n{cost}"),
        "",
    );
    let maker = "cat > prompt$CHECKJAIL_LAP; if [ $CHECKJAIL_LAP = 1 ]; then echo hi > greeting; else echo hello > greeting; fi";
    let run = project.run(&[], maker).exits(1).json();

    assert_eq!((&run["outcome"], &run["receipt"]), (&json!("unverified"), &json!(null)));
    assert_eq!(each(&run["laps"], "reason"), json!(["advice", "unverified"]));
    assert_eq!((record(&run), &run["examiner"]["errors"]), (json!([3, true, 2, 1]), &json!(1)));
    assert_eq!(
        (&run["cost"], &run["requests"]),
        (&json!({"usd": 0.25, "complete": false}), &json!({"total": 5, "with_usage": 3}))
    );
    let (first, second) = (project.read("prompt1"), project.read("prompt2"));
    assert!(!first.contains("lacks") && second.contains("greeting lacks hello"), "{first}{second}");
    assert!(!second.contains("SOURCE") && !second.contains("broken"), "{second}");
    project
        .checkjail(&["report"])
        .says("delivered after lap 1; 1 of the 2 shown passed in the end");
    project.checkjail(&["report", "--html", "../page.html"]).exits(0);
    assert!(project.read("../page.html").contains("1 of the 2 shown to the maker"));
});

jail_test!(the_examiner_cannot_write_and_the_maker_cannot_find_its_checks, |project| {
    examined(
        project,
        &format!("cat notes >&2; (echo mine > notes); (echo mine > ~/note)\n{TWO_CHECKS}"),
        "",
    );
    project.file("notes", "untouched");
    let search = format!(
        "grep -ls 'SOUR[C]E' $(find /run/checkjail $TMPDIR {} -name says) /dev/null",
        project.state.display()
    );
    let maker = format!("{search} > found; cat ~/note >> found; echo hello! > greeting");
    project.run(&["-v"], &maker).exits(1).says("│ untouched");
    assert_eq!((project.read("notes").as_str(), project.read("found").as_str()), ("untouched", ""));
    project.sh(&search).says("/exam/says");
    project.checkjail(&["audit", "--role", "examiner", "--denied"]).says("notes");
});

jail_test!(one_user: wrong_advice_never_stands_in_the_way_of_a_pass, |project| {
    examined(project, "check wrong '' 'echo wants goodbye; exit 1'", "[[gate]]\nrun = 'grep -q hello greeting'");
    let run = project.run(&["--escalate-after", "1"], "echo hello > greeting").exits(0).json();
    assert_eq!((each(&run["laps"], "reason"), record(&run)), (json!(["advice", null]), json!([1, true, 1, 0])));

    project.sh("rm greeting").exits(0);
    let run = project.run(&["--laps", "1"], "echo hello > greeting").exits(0).json();
    assert_eq!((each(&run["laps"], "reason"), record(&run)), (json!([null]), json!([1, false, 0, 0])));
});

jail_test!(early_advice_comes_once_when_the_files_exist_and_no_check_errors, |project| {
    let parses = "check parses notes 'grep -q done notes || exit 2'";
    examined(project, &format!("{TWO_CHECKS}\n{parses}"), "delivery = 'early'");
    let maker = r#"step() { checkjail hook 2>> ~/told; codes="$codes$?"; }
        step; echo hi > greeting; step; echo draft > notes; step; echo done > notes; step
        echo hello > greeting; step; echo "$codes" > codes; cp ~/told told"#;
    let then = project.top.join("then");
    let run = project.run(&["--trajectory", then.to_str().unwrap()], maker).exits(1).json();

    assert_eq!(project.read("codes"), "00020\n");
    assert_eq!(project.read("told").matches("greeting lacks").count(), 2);
    assert_eq!(
        (each(&run["laps"], "reason"), record(&run)),
        (json!(["unverified"]), json!([3, true, 2, 1]))
    );
    assert!(run["examiner"]["delivered_at"].is_string());
    assert_eq!(
        (project.read(then.join("greeting")), project.has(then.join("codes"))),
        ("hi\n".into(), false)
    );
});

#[test]
fn a_maker_that_calls_the_advice_wrong_still_gets_its_pass() {
    let project = Project::ordinary();
    examined(&project, "check wrong '' 'exit 1'", "[[gate]]\nrun = 'test -e greeting'");
    let maker = r#"[ -e greeting ] && echo '{"blocked": "wrong"}' > "$CHECKJAIL_RESULT_FILE"; touch greeting"#;
    assert_eq!(
        each(&project.run(&[], maker).exits(0).json()["laps"], "reason"),
        json!(["advice", null])
    );
}

#[test]
fn checks_that_all_end_in_an_error_are_no_delivery_and_a_stopped_examiner_has_no_whole_cost() {
    let project = Project::ordinary();
    let cost = r#"echo '{"cost_usd": 1}' > "$CHECKJAIL_RESULT_FILE""#;
    examined(&project, &format!("check broken '' 'exit 3'; {cost}; sleep 600"), "timeout = '2s'");
    let run = project.run(&[], cost).exits(1).json();
    assert_eq!(
        (record(&run), &run["cost"]),
        (json!([1, false, 0, 0]), &json!({"usd": 2.0, "complete": false}))
    );
    project.checkjail(&["report"]).says("each ended in an error");

    examined(&project, "echo started; sleep 600", "");
    let mut running = project.command(&["run", "--", "true"]).start();
    wait_until("the examiner starts", || {
        project
            .sh("grep -q started ~/.local/state/checkjail/workspaces/*/runs/*/lap-0-examiner-*")
            .status
            == 0
    });
    running.signal(Signal::INT);
    running.wait().exits(130);
    examined(&project, cost, "");
    let run = project.run(&["--resume"], cost).exits(1).json();
    assert_eq!(
        (&run["cost"]["complete"], &run["requests"]),
        (&json!(false), &json!({"total": 3, "with_usage": 2}))
    );
}

#[test]
fn a_file_that_goes_while_early_checks_run_stays_in_the_trajectory() {
    let project = Project::ordinary();
    let signals = project.top.join("signals");
    let check = format!(
        "touch {0}/begun; until [ -e {0}/removed ]; do sleep 0.01; done; exit 1",
        signals.display()
    );
    let more = format!("delivery = 'early'\n[checker]\nwrite = [{signals:?}]");
    examined(project.folder(&signals), &format!("check slow greeting '{check}'"), &more);
    let maker = "touch greeting draft; checkjail hook";
    let running =
        project.command(&["run", "--trajectory", "../then", "--", "sh", "-c", maker]).start();
    wait_until("the check begins", || project.has("../signals/begun"));
    project.sh("rm draft; touch ../signals/removed").exits(0);
    running.wait().exits(1).says("delivered early");
    assert!(project.has("../then/draft"));
}

#[test]
fn a_maker_that_never_calls_the_hook_gets_no_round_at_the_stop() {
    let project = Project::ordinary();
    examined(&project, TWO_CHECKS, "delivery = 'early'");
    let run = project.run(&["--trajectory", "../then"], "echo hi > greeting").exits(1).json();
    assert_eq!(
        (each(&run["laps"], "reason"), record(&run)),
        (json!(["unverified"]), json!([2, false, 0, 0]))
    );
    assert_eq!(project.read("../then/greeting"), "hi\n");
    project.checkjail(&["report"]).says("never ran `checkjail hook`");
    project.run(&["--trajectory", "../then"], "true").exits(2).says("exists");
    project.run(&["--trajectory", "inside"], "true").exits(2).says("in the workspace");
    project.checkjail(&["hook"]).exits(2).says("only in a maker's jail");
    project.checkjail(&["hook", "after-tool"]).exits(0);
}

#[test]
fn each_preset_with_an_after_tool_hook_hears_the_advice_in_its_own_protocol() {
    let last = r#"for last; do :; done"#;
    let gemini_extension =
        "cd ~/.gemini/extensions/* && test -f gemini-extension.json && cat hooks/hooks.json";
    let agents = [
        ("claude", format!(r#"{last}; cat "$last/hooks/hooks.json""#), "/hookSpecificOutput"),
        ("copilot", format!(r#"{last}; cat "$last/hooks.json""#), ""),
        ("codex", format!(r#"{last}; echo "$last""#), "/hookSpecificOutput"),
        ("gemini", gemini_extension.into(), "/hookSpecificOutput"),
    ];
    for (agent, settings, place) in agents {
        let project = Project::ordinary();
        examined(&project, TWO_CHECKS, "delivery = 'early'");
        let hook = format!(
            r#"hook=$({settings} | grep -o 'checkjail hook[^"]*'); echo '{{}}' | $hook > before"#
        );
        project.script(
            project.top.join("bin").join(agent),
            &format!("{hook}\necho hi > greeting; echo '{{}}' | $hook > after"),
        );
        project.checkjail(&["run", "--agent", agent]).exits(1).says("delivered early");
        let after: Value = project.read("after").parse().unwrap();
        let told = after.pointer(&format!("{place}/additionalContext")).unwrap().as_str().unwrap();
        assert!(
            project.read("before") == "{}\n" && told.contains("greeting lacks hello"),
            "{agent}"
        );
    }
}

jail_test!(binding_checks_are_gates_and_an_error_or_a_repair_is_no_pass, |project| {
    let more = "check parses '' 'if grep -q crash greeting; then echo SOURCE; exit 2; fi; sed -i s/helo/hello/ greeting 2>/dev/null; :'";
    examined(project, &format!("{TWO_CHECKS}\n{more}"), "binding = true");
    let maker = "cat >> ~/prompts; case $CHECKJAIL_LAP in 1) cp ~/prompts first; echo hello;; 2) echo crash hello!;; 3) echo helo hello!;; *) cp ~/prompts all; echo hello!;; esac > greeting";
    let run = project.run(&["--escalate-after", "9"], maker).exits(0).json();

    let reasons = |lap: usize| each(&run["laps"][lap]["gates"], "reason");
    assert_eq!(
        each(&run["laps"][0]["gates"], "name"),
        json!(["examiner/ends", "examiner/parses", "examiner/says"])
    );
    assert_eq!(
        [reasons(0), reasons(1), reasons(2)],
        [
            json!(["exit", null, null]),
            json!([null, "error", null]),
            json!([null, "checker_wrote", null])
        ]
    );
    assert_eq!((&run["evidence"], record(&run)), (&json!("red_to_green"), json!([3, true, 1, 1])));
    assert!(
        !project.read("first").contains("lacks") && project.read("all").contains("lacks its mark")
    );
    assert!(!project.read("all").contains("SOURCE"));
    project.checkjail(&["verify", run["receipt"].as_str().unwrap()]).exits(0);
});

#[test]
fn binding_checks_that_prove_nothing_stop_the_run_and_failed_advice_does_not() {
    let project = Project::ordinary();
    for (examiner, why) in [
        ("check green '' true", "no target fails"),
        ("echo 'exit 1' > $CHECKJAIL_CHECKS_DIR/plain", "no executable"),
        ("check red '' false; echo out of credit >&2; exit 1", "out of credit"),
        ("for n in $(seq 101); do check c$n '' false; done", "the limit is 100"),
        ("rmdir $CHECKJAIL_CHECKS_DIR; ln -s /usr/bin $CHECKJAIL_CHECKS_DIR", "no executable"),
    ] {
        examined(&project, examiner, "binding = true");
        project.run(&[], "touch ran").exits(2).says(why);
        assert!(!project.has("ran"));
    }
    examined(&project, "exit 7", "");
    let run =
        project.run(&[], "touch ran").exits(1).says("the examiner failed: it exited 7").json();
    assert_eq!(record(&run), json!([0, false, 0, 0]));

    project.config("[examiner]\ncommand = ['examiner']").run(&[], "true").exits(2).says("--task");
    project.config("[examiner]").run(&[], "true").exits(2).says("the examiner has one of");
    examined(&project, "", "[[tasks]]\nname = 'a'\ntask = 'b'");
    project.run(&[], "true").exits(2).says("[[tasks]]");
}

#[test]
fn a_resumed_run_keeps_its_checks_and_refuses_ones_that_were_edited() {
    let project = Project::ordinary();
    examined(&project, TWO_CHECKS, "");
    let maker = "if [ $CHECKJAIL_LAP = 1 ]; then echo hi > greeting; else grep -c lacks > told; fi";
    let stalling =
        format!("[ $CHECKJAIL_LAP = 1 ] || {{ mkdir __pycache__; sleep 600; }}; {maker}");
    let mut running = project.command(&["run", "--", "sh", "-c", &stalling]).start();
    wait_until("the second lap starts", || project.has("__pycache__"));
    running.signal(Signal::KILL);
    running.wait();

    examined(&project, "exit 1", "");
    let run = project.run(&["--resume"], maker).exits(1).json();
    assert_eq!((project.read("told"), record(&run)), ("2\n".into(), json!([2, true, 2, 0])));

    examined(&project, TWO_CHECKS, "binding = true");
    project.run(&["--laps", "1"], "echo ho > greeting").exits(1);
    project.sh("for f in ~/.local/state/checkjail/workspaces/*/runs/*/exam/????; do echo '#!/bin/true' > $f; done").exits(0);
    project
        .run(&["--resume", "--laps", "2"], "echo hu > greeting")
        .exits(2)
        .says("changed since they were sealed");
}

#[test]
fn a_model_behind_a_url_sees_the_files_but_no_secret_and_its_scripts_become_checks() {
    let server = Server::start(
        r##"{"usage": {"prompt_tokens": 900, "completion_tokens": 40}, "choices": [{"message": {"content":
        "{\"checks\": [{\"name\": \"../says\", \"needs\": [\"greeting\"], \"script\": \"#!/bin/sh\\ngrep -q hello greeting || exit 1\"}]}"}}]}"##,
    );
    let project = Project::ordinary();
    project
        .file("README", "Greets people.")
        .file(".gitignore", ".env")
        .file(".env", "hunter2")
        .file("holdout/a", "unseen");
    let examiner = format!(
        "[examiner]\nurl = 'http://127.0.0.1:{}/v1'\nmodel = 'tiny'\nbinding = true",
        server.port
    );
    project.config(&format!("task = 'Greet.'\n[protect]\nhide = ['holdout']\n{examiner}")).commit();
    let run = project.run(&[], "echo hello > greeting").exits(0).json();
    let check = &run["examiner"]["checks"][0];
    assert_eq!((&check["name"], &check["needs"]), (&json!("01____says"), &json!(["greeting"])));
    let sent = &server.requests()[0];
    assert!(
        sent.contains("Greets people.") && !sent.contains("hunter2") && !sent.contains("unseen"),
        "{sent}"
    );
}

jail_test!(one_user: examine_writes_checks_that_a_person_can_adopt_as_printed, |project| {
    examined(project, &format!("{TWO_CHECKS}\necho 1 > $CHECKJAIL_CHECKS_DIR/data; check 'sti ll' '' 'cat $CHECKJAIL_CHECKS_DIR/data'"), "");
    project.sh("rm checkjail.toml").exits(0);
    let examine = ["examine", "--task", "Write hello! into greeting.", "--", "examiner"];
    let printed = project.checkjail(&examine).exits(0).says("greeting lacks hello").stdout;
    project.checkjail(&examine).exits(2).says("--out");
    project.checkjail(&["examine"]).exits(2).says("there is no examiner");
    project.checkjail(&["examine", "--task", "x", "--out", "none", "--", "true"]).exits(1).says("no executable");

    project.config(printed.split_once("checkjail.toml:").unwrap().1);
    let run = project.run(&[], "echo hello! > greeting; echo > checks/says").exits(0).json();
    assert_eq!(each(&run["laps"][0]["gates"], "kind"), json!(["target", "target", "guard"]));
    assert_eq!(run["laps"][0]["denials"][0]["path"], "checks/says");
});

#[test]
fn a_runners_failure_reaches_the_maker_and_a_check_that_crashes_does_not() {
    let project = Project::ordinary();
    let checks = r#"check cargo '' 'echo the sum is wrong; exit 101'
        check asserts '' 'python3 -c "assert 0, \"the mean is wrong\""'
        check crashes '' 'python3 -c misspelt'"#;
    examined(&project, checks, "");
    let run = project.run(&[], "cat > prompt$CHECKJAIL_LAP").exits(1).json();
    assert_eq!(run["examiner"]["errors"], 1);
    let prompt = project.read("prompt2");
    assert!(
        prompt.contains("the sum is wrong") && prompt.contains("the mean is wrong"),
        "{prompt}"
    );
    assert!(!prompt.contains("misspelt"), "{prompt}");
}
