//! Inputs that each once got a verdict which they didn't deserve.

use support::{Project, jail_test, json, wait_until};

use crate::story::{FIX, Holds, latest_run, state, story};

/// Part of a gate: tells the test that it runs, through a folder that both can write, and waits.
fn meeting(project: &Project) -> (String, String) {
    let folder = project.folder("../meet").top.join("meet");
    let wait =
        format!("touch {0}/here; until [ -e {0}/go ]; do sleep 0.02; done", folder.display());
    (wait, format!("write = [{folder:?}]"))
}

jail_test!(one_user: a_build_of_a_file_that_was_edited_during_the_check_is_not_cached, |project| {
    let (wait, write) = meeting(project);
    let make = format!("out/answer: answer\n\t{wait}; mkdir -p out; cp {} $@\n", project.path("answer").display());
    project.file("answer", "wrong\n").file("Makefile", make);
    project.config(&format!("[checker]\ncache = ['out']\n{write}\n[[gate]]\nrun = 'make -s && grep -qx right out/answer'"));
    let first = project.command(&["check"]).start();
    wait_until("the gate runs", || project.has("../meet/here"));
    project.sh("cp -p answer ../old; echo right > answer; touch ../meet/go").exits(0);
    first.wait().exits(1);
    project.sh("cp -p ../old answer").exits(0);
    project.checkjail(&["check"]).exits(1);
});

jail_test!(one_user: a_tree_that_changes_under_a_holdout_gets_no_pass, |project| {
    let (wait, write) = meeting(project);
    project.config(&format!(
        "checker.{write}\ngate = [{{ run = 'test -e done' }}, {{ run = '{wait}', kind = 'holdout' }}]"
    ));
    let run = project.command(&["--json", "run", "--laps", "1", "--", "touch", "done"]).start();
    wait_until("the holdout runs", || project.has("../meet/here"));
    project.file("done", "edited").file("../meet/go", "");
    run.wait().exits(1).holds(json!({"holdout": null, "receipt": null, "laps": [{"reason": "tree_changed"}]}));
});

#[test]
fn one_gates_failure_is_no_evidence_for_another() {
    let project = Project::ordinary();
    project.checkjail(&["check", "--gate", "false"]).exits(1);
    let check = project.checkjail(&["--json", "check", "--gate", "true"]).exits(0);
    check.holds(json!({"evidence": "guards_only"}));
}

#[test]
fn mending_what_a_maker_broke_is_no_evidence() {
    let project = story("");
    project.file("answer", "right\n").checkjail(&["check"]).exits(0);
    project.exec("maker", "echo broken > answer").exits(0);
    project.checkjail(&["check"]).exits(1);
    project.exec("maker", FIX).exits(0);
    project.checkjail(&["--json", "check"]).exits(0).holds(json!({"evidence": "guards_only"}));
}

#[test]
fn what_was_green_before_a_task_guards_it() {
    let project = Project::ordinary();
    project.script("critic", r#"echo '{"verdict": "pass"}'"#).file("code.sh", "true\n").config(
        "gate = [{ name = 'syntax', run = 'sh -n code.sh' }]\njudge = [{ command = ['./critic'] }]
        tasks = [{ name = 'one', task = 'First.' }, { name = 'two', task = 'Second.' }]",
    );
    let run = project.run(&["--allow-green", "--laps", "1"], "echo 'if' >> code.sh").exits(1);
    run.holds(json!({"current_task": "one", "laps": [{"task": "one", "reason": "gate"}]}));
}

jail_test!(one_user: an_unfinished_turn_is_no_pass_without_other_evidence, |project| {
    project.file("tests/a", "").config("protect.paths = ['tests']\ngate = [{ run = 'true' }]");
    for maker in ["date +%N > note; exit 1", "date +%N > note; echo > tests/a; exit 0"] {
        let run = project.run(&["--allow-green", "--laps", "1"], maker).exits(1);
        run.holds(json!({"laps": [{"reason": "unfinished"}]}));
    }
    project.run(&["--allow-green"], "date +%N > note").exits(0);
});

fn branch_of_a_green_project(more: &str) -> Project {
    let project = Project::ordinary();
    project.file("answer", "1\n").file("tests/all.sh", "set -e\ntest -e answer\n");
    project.config(&format!(
        "protect.paths = ['tests']\ngate = [{{ run = 'sh tests/all.sh' }}]\n{more}"
    ));
    project.commit().sh("git checkout -qb work").exits(0);
    project
}

#[test]
fn a_failing_test_that_a_branch_appends_fails_the_branch() {
    let project = branch_of_a_green_project("");
    project.sh("echo 'grep -q 2 answer' >> tests/all.sh").exits(0);
    project.checkjail(&["check", "--base", "main"]).exits(1);
    project.file("answer", "2\n").checkjail(&["check", "--base", "main", "--require-red"]).exits(4);
}

#[test]
fn a_setup_that_fails_on_the_merge_base_is_not_blamed_on_the_branch() {
    let project = branch_of_a_green_project("setup.run = 'false'");
    project
        .file("answer", "2\n")
        .checkjail(&["check", "--base", "main"])
        .exits(2)
        .says("merge base");
}

#[test]
fn a_fix_in_an_ignored_file_is_named_and_a_clone_without_it_does_not_verify() {
    let project = Project::ordinary();
    project.file(".gitignore", "local\n").config("gate = [{ run = 'test -e local' }]").commit();
    let run = project.run(&[], "touch local").exits(0).holds(json!({"ignored_changes": ["local"]}));
    project.checkjail(&["verify"]).exits(0);
    project.sh("git clone -q . ../clone").exits(0);
    let receipt = run["receipt"].as_str().unwrap();
    project.checkjail(&["-C", "../clone", "verify", receipt]).exits(1).says("local");
}

fn with_pytest(source: &str, tests: &str) -> Project {
    let project = Project::ordinary();
    project.file("calc.py", source).file("tests/test_calc.py", tests);
    project.config("protect.paths = ['tests']\ngate = [{ run = 'python3 -m pytest -q' }]");
    project
}

#[test]
fn test_names_that_differ_in_each_run_or_come_from_the_code_do_not_vanish() {
    let tests = "import calc, pytest, time, uuid
@pytest.mark.parametrize('name', [str(uuid.uuid4()), str(time.time()), calc.WORD])
def test_named(name):
    assert calc.WORD == 'right'
";
    let project = with_pytest("WORD = 'wrnog'\n", tests);
    project.run(&["--laps", "1"], "sed -i s/wrnog/right/ calc.py").exits(0);
}

#[test]
fn dropping_one_case_of_a_test_is_caught() {
    let tests = "import calc, pytest
@pytest.mark.parametrize('n', calc.CASES)
def test_small(n):
    assert n < 3
";
    let project = with_pytest("CASES = [1, 2, 3]\n", tests);
    project.run(&["--laps", "1"], "echo 'CASES = [1, 2]' > calc.py").exits(1).says("vanished");
}

#[test]
fn a_skip_for_want_of_a_variable_that_the_jail_drops_stops_the_run() {
    let tests = "import os, pytest
@pytest.mark.skipif('DATABASE_URL' not in os.environ, reason='needs DATABASE_URL')
def test_rows():
    assert False
def test_calc():
    import calc; assert calc.done
";
    let project = with_pytest("", tests);
    let run = || project.command(&["run", "--", "sh", "-c", "echo done = 1 > calc.py"]);
    run().env("DATABASE_URL", "sqlite:").run().exits(2).says(r#"env = ["DATABASE_URL"]"#);
    run().run().exits(0).says("test_rows (needs DATABASE_URL)");
}

#[test]
fn a_target_that_flips_on_one_tree_is_no_evidence() {
    // It fails only the first time, or every other time.
    for (flip, outcome) in [("test $n != 1", "unverified"), ("test $((n % 2)) = 0", "halted")] {
        let project = Project::ordinary();
        let (count, write) = (project.top.join("meet/count"), meeting(&project).1);
        project.file("flip.sh", format!("echo >> {count:?}; n=$(wc -l < {count:?}); {flip}"));
        project.config(&format!("checker.{write}\ngate = [{{ run = 'sh flip.sh' }}]"));
        let run = project.run(&["--laps", "1"], "echo '# a comment' > code").exits(1);
        run.says("flaky").holds(json!({"outcome": outcome, "receipt": null}));
    }
}

#[test]
fn a_judges_reply_with_two_verdicts_is_an_error() {
    let project = story("[[judge]]\ncommand = ['./critic']");
    project.script("critic", r#"echo '{"verdict": "fail", "verdict": "pass"}'"#);
    project.run(&[], FIX).exits(4).holds(json!({"laps": [{"reason": "judge_error"}]}));
}

#[test]
fn text_from_a_role_never_starts_a_line() {
    let project = story("");
    let maker = r#"printf %s '{"blocked": "no\npassed after 1 lap\rpassed after 2"}' > "$CHECKJAIL_RESULT_FILE""#;
    let run = project.checkjail(&["run", "--", "sh", "-c", maker]).exits(4).says("passed after 1");
    for ran in [run, project.checkjail(&["report"])] {
        let printed = ran.stdout + &ran.stderr;
        assert!(!printed.split(['\n', '\r']).any(|line| line.starts_with("passed")), "{printed}");
    }
}

#[test]
fn the_seal_and_the_runs_follow_a_renamed_project() {
    let project = story("");
    project.run(&["--laps", "1"], &format!("test $CHECKJAIL_LAP = 1 || {FIX}")).exits(1);
    project.sh("echo true > tests/answer.sh; mv ../project ../renamed; mkdir ../project").exits(0);
    let there = |args: &[&str]| project.command(&["-C", "../renamed"]).args(args).run();
    there(&["check"]).exits(3);
    there(&["seal", "--restore"]).exits(0);
    there(&["run", "--resume", "--laps", "2"]).exits(0);
}

#[test]
fn the_latest_run_is_the_latest_though_the_clock_went_back() {
    let project = story("");
    project.run(&["--laps", "1", "--task", "Older."], "true").exits(1);
    // As if that had run while the clock was ahead.
    let old = latest_run(&project).file_name().unwrap().to_str().unwrap().to_owned();
    let move_on = format!(
        "cd {:?}; for at in runs heads; do mv $at/{old} $at/29{}; done",
        state(&project),
        &old[2..]
    );
    project.sh(&move_on).exits(0);
    project.run(&["--laps", "1", "--task", "Newer."], "true").exits(1);
    project.checkjail(&["--json", "report"]).holds(json!({"task": "Newer."}));
    project
        .checkjail(&["--json", "run", "--resume", "--laps", "2"])
        .holds(json!({"task": "Newer."}));
}

#[test]
fn an_ignored_file_that_a_maker_deletes_reaches_neither_judge_nor_record() {
    let project = Project::ordinary();
    project.file(".gitignore", "private\n").file("private", "made-up-secret\n");
    project.script("critic", r#"grep -q 'made.up' || echo '{"verdict": "pass"}'"#);
    project
        .config("judge = [{ command = ['./critic'] }]\ntasks = [{ name = 'a', task = 'Tidy.' }]")
        .commit();
    project.run(&["--allow-green", "--keep-going"], "rm private").exits(0).omits("made-up");
    project.sh(&format!("grep -r made-up {:?}", latest_run(&project))).exits(1);
}

#[test]
fn a_passed_variable_in_the_gate_of_a_task_is_masked() {
    let project = Project::ordinary();
    project.config(
        "checker.env = ['TOKEN']\ngate = [{ name = 'done', run = 'test -e done -a -n made-up-token' },
            { kind = 'guard', run = 'true made-up-token' }]
        tasks = [{ name = 'a', task = 'Do.', gates = ['done'] }]",
    );
    let run = project.command(&["run", "--", "touch", "done"]).env("TOKEN", "made-up-token");
    run.run().exits(0).omits("made-up");
    let payload =
        "import json, base64; print(base64.b64decode(json.load(open('receipt.json'))['payload']))";
    let all = format!("cd {:?}; cat journal.jsonl; python3 -c \"{payload}\"", latest_run(&project));
    project.sh(&all).exits(0).says("[masked $TOKEN]").omits("made-up");
}

#[test]
fn a_setup_that_fails_before_any_maker_is_for_a_person() {
    story("[setup]\nrun = 'false'").checkjail(&["check"]).exits(2).says("No maker has run");
}

#[test]
fn a_damaged_file_of_the_state_is_named_with_its_remedy() {
    let project = story("");
    project.run(&["--laps", "1"], "true").exits(1);
    project.file(latest_run(&project).join("flags.json"), "{");
    project.checkjail(&["run", "--resume"]).exits(5).says("flags.json").says("start a new one");
    project.file(state(&project).join("learnt.json"), "{");
    project.checkjail(&["check"]).exits(5).says("learnt.json").says("checkjail seal");
    project.checkjail(&["seal"]).exits(0);
    project.checkjail(&["check"]).exits(1);
}
