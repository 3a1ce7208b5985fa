//! `run --resume`, the morning after.

use support::{Project, Ran, Signal, json};

use crate::story::{FIX, FLAIL, Holds, PAUSE, latest_run, paused_run, story};

const BLOCKED: &str = r#"echo '{"blocked": "the test is wrong"}' > "$CHECKJAIL_RESULT_FILE""#;

fn resume(project: &Project, flags: &[&str]) -> Ran {
    project.command(&["--json", "run", "--resume"]).args(flags).run()
}

#[test]
fn a_blocked_or_escalated_run_goes_on_with_a_note() {
    for (stuck, outcome, laps) in [(BLOCKED, "blocked", 2), (FLAIL, "escalated", 4)] {
        let project = story("");
        let maker = format!("if grep -q 'Write right.'; then {FIX}; else {stuck}; fi");
        let first = project.run(&[], &maker).exits(4).holds(json!({"outcome": outcome}));
        resume(&project, &["--note", "Write right."]).exits(0).holds(json!({
            "run": first["run"], "evidence": "red_to_green", "blocked": null,
            "baseline": first["baseline"], "laps": vec![json!({}); laps],
        }));
        resume(&project, &[]).exits(2).says("has ended `passed`");
    }
}

#[test]
fn a_halted_run_keeps_its_budgets_until_they_are_raised() {
    let project = story("");
    resume(&project, &[]).exits(2).says("nothing to resume");
    project.run(&["--laps", "1"], FLAIL).exits(1);
    resume(&project, &[]).exits(1).holds(json!({"outcome": "halted", "laps": [{"n": 1}]}));
    resume(&project, &["--laps", "2"]).exits(1).holds(json!({"laps": [{"n": 1}, {"n": 2}]}));

    project.run(&["--time", "500ms"], "touch begun; sleep 600").exits(1);
    resume(&project, &["--", "sh", "-c", FIX]).exits(1).says("time limit");
    resume(&project, &["--time", "1h"]).exits(0);
}

#[test]
fn it_never_seals_but_takes_a_test_that_a_person_has_fixed_and_sealed() {
    let project = story("");
    project.run(&[], &format!("echo correct > answer; {BLOCKED}")).exits(4);
    project.file("tests/answer.sh", "grep -qx correct answer");
    resume(&project, &[]).exits(3).says("checkjail seal");
    project.checkjail(&["seal"]).exits(0);
    resume(&project, &[]).exits(0).holds(json!({"outcome": "passed", "laps": [{"n": 1}]}));
    project.checkjail(&["report"]).says("sealed anew");
}

#[test]
fn the_baseline_and_the_verdicts_so_far_still_stand() {
    let project = story("");
    project.run(&["--laps", "1"], FLAIL).exits(1);
    let back = "[ $CHECKJAIL_LAP = 2 ] && echo wrong > answer || echo guess-1 > answer";
    resume(&project, &["--laps", "3", "--", "sh", "-c", back]).holds(
        json!({"laps": [{"reason": "gate"}, {"reason": "no_change"}, {"reason": "no_change"}]}),
    );
}

#[test]
fn a_seal_that_no_longer_protects_what_the_run_did_is_refused() {
    let project = Project::ordinary();
    project.file("test.sh", "false");
    let rules = ["--protect", "test.sh", "--gate", "sh test.sh", "--laps", "1"];
    project.run(&rules, "echo true > test.sh").exits(1);
    project.checkjail(&["run", "--dry-run", "--gate", "false"]).exits(0);
    resume(&project, &["--laps", "2"]).exits(2).says("no longer protects `/test.sh`");

    project.command(&["check"]).args(&rules[..4]).run().exits(1);
    resume(&project, &["--laps", "2"]).exits(1);
    assert_eq!(project.read("test.sh"), "false");
}

#[test]
fn a_flag_that_would_make_it_another_run_is_refused_and_the_same_again_is_not() {
    let project = story("");
    let flags = ["--laps", "1", "--guard", "true", "--task", "Guess."];
    project.run(&flags, FLAIL).exits(1);
    for other in
        [["--gate", "false"], ["--guard", "false"], ["--protect", "answer"], ["--task", "Other."]]
    {
        resume(&project, &other).exits(2).says(other[0]);
    }
    resume(&project, &flags).exits(1);
}

#[test]
fn a_lap_that_was_cut_off_and_run_again_still_counts_towards_the_cost() {
    let project = story("");
    let pay = r#"echo '{"cost_usd": 1}' > "$CHECKJAIL_RESULT_FILE""#;
    let mut run = paused_run(&project, &[], &format!("{pay}; {PAUSE}; {FIX}"));
    run.signal(Signal::INT);
    run.wait().exits(130);
    crate::story::release(&project);
    resume(&project, &[]).exits(0).holds(json!({"laps": [{"n": 1}], "cost": {"usd": 2.0}}));
}

#[test]
fn an_edited_journal_is_not_resumed() {
    let project = story("");
    project.run(&["--laps", "1"], FLAIL).exits(1);
    let journal = latest_run(&project).join("journal.jsonl");
    project.file(&journal, project.read(&journal).replace("guess-1", "edited"));
    resume(&project, &["--laps", "2"]).exits(2).says("was edited");
}
