//! Fresh laps: what a maker gets, and what it may hand back.

use support::{jail_test, json};

use crate::story::{FIX, FLAIL, Holds, story, text, wrong_answer};

jail_test!(one_user: the_prompt_comes_in_four_ways, |project| {
    wrong_answer(project, "");
    let maker = format!(
        r#"cd signals; cat > stdin; cat "$CHECKJAIL_PROMPT_FILE" > variable; printf %s "$0" > word
           cat "${{1#--file=}}" > file; cd ..; {FIX}"#
    );
    let task = "Keep {prompt_file}, $HOME and `quotes` as they are.";
    let run = ["run", "--task", task, "--", "sh", "-c", &maker, "{prompt}", "--file={prompt_file}"];
    project.checkjail(&run).exits(0);
    let prompt = project.read("signals/stdin");
    assert!(prompt.contains(task), "{prompt}");
    for way in ["variable", "word", "file"] {
        assert_eq!(project.read(format!("signals/{way}")), prompt, "{way}");
    }
});

#[test]
fn a_prompt_longer_than_one_argument_still_arrives() {
    let project = story("");
    let task = "Mind every line.\n".repeat(20_000) + "The last one too.";
    project.file("task.md", &task);
    // It reads no stdin, and follows the argument to the file that it names.
    let maker = format!(r#"cat "$(echo "$0" | grep -o '/[^ ]*\.md')" > signals/prompt; {FIX}"#);
    project
        .checkjail(&["run", "--task-file", "task.md", "--", "sh", "-c", &maker, "{prompt}"])
        .exits(0);
    assert!(project.read("signals/prompt").contains(&task));
}

#[test]
fn each_prompt_has_the_task_the_gates_and_the_last_real_failure_and_no_transcript() {
    let project = story("");
    let maker =
        format!("cat > signals/$CHECKJAIL_LAP; echo chatter; [ $CHECKJAIL_LAP = 2 ] || {FLAIL}");
    project.run(&[], &maker).exits(4);
    for (lap, answer) in [(1, "wrong"), (2, "guess-1"), (3, "guess-1")] {
        let prompt = project.read(format!("signals/{lap}"));
        for part in [
            "Make the answer right.",
            "sh tests/answer.sh",
            &format!("FAIL: the answer is {answer}"),
        ] {
            assert!(prompt.contains(part), "no {part:?} in {prompt}");
        }
        assert!(!prompt.contains("chatter") && prompt.matches("# What failed").count() == 1);
    }
    assert!(project.read("signals/3").contains("no gate ran"));
}

jail_test!(one_user: blocked_ends_the_run_and_its_patch_is_kept_for_a_person, |project| {
    wrong_answer(project, "");
    project.file("tests/expected", "right\n").commit();
    let patch = "--- a/tests/expected\n+++ b/tests/expected\n@@ -1 +1 @@\n-right\n+wrong";
    project.file("signals/result", json!({"blocked": "the test is wrong", "patch": patch}).to_string());
    let run = project.run(&[], &format!(r#"{FIX}; cp signals/result "$CHECKJAIL_RESULT_FILE""#));
    let run = run.exits(4).holds(json!({"outcome": "blocked", "blocked": "the test is wrong", "receipt": null}));

    assert_eq!(project.read("tests/expected"), "right\n");
    project.unjailed("git").args(["apply", text(&run["patch"])]).run().exits(0);
    assert_eq!(project.read("tests/expected"), "wrong\n");
});

#[test]
fn usage_goes_to_the_ledger_and_an_unknown_cost_is_not_zero() {
    let usage = json!({"cost_usd": 0.25, "input_tokens": 9, "output_tokens": 4, "requests": 2, "model": "m"});
    let report = format!(r#"echo '{usage}' > "$CHECKJAIL_RESULT_FILE""#);
    let run = |maker: &str| story("").run(&["--laps", "2"], &format!("{FLAIL}; {maker}")).exits(1);
    run(&report).holds(json!({
        "cost": {"usd": 0.5, "complete": true},
        "laps": [{"usage": usage, "cost": {"usd": 0.25}}, {"usage": usage}],
    }));
    run(&format!("[ $CHECKJAIL_LAP = 2 ] || {report}"))
        .holds(json!({"cost": {"usd": 0.25, "complete": false}}));
    run("true").holds(json!({"cost": {"usd": null, "complete": false}}));
}

#[test]
fn a_result_file_that_cannot_be_read_is_named_and_changes_no_verdict() {
    let secret = |project: &support::Project| project.home.join(".ssh/result");
    for make in [
        "echo 'I am blocked' >",
        "echo '[1]' >",
        "mkfifo",
        "mkdir",
        "truncate -s 100G",
        "ln -s SECRET",
    ] {
        let project = story("");
        project.file(secret(&project), r#"{"blocked": "read through a link"}"#);
        let make = make.replace("SECRET", &secret(&project).to_string_lossy());
        let run = project.run(&[], &format!(r#"{FIX}; {make} "$CHECKJAIL_RESULT_FILE""#));
        run.exits(0).says("result file is ignored").omits("read through a link");
    }
}

jail_test!(one_user: a_maker_that_cannot_start_ends_the_run_at_once, |project| {
    wrong_answer(project, "");
    project.file("not-executable", "").script("no-interpreter", "");
    project.sh("echo '#!/no/such/shell' > no-interpreter").exits(0);
    for maker in ["no-such-agent", "./not-executable", "./no-interpreter"] {
        project.checkjail(&["run", "--", maker]).exits(2).says(maker).omits("lap 2");
    }
    project.checkjail(&["run"]).exits(2).says("there is no maker");
});
