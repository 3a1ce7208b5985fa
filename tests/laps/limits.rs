//! Escalation, time-outs and Ctrl-C: every lap and every run ends.

use std::fs;

use support::{Project, Signal, jail_test, json};

use crate::story::{
    FIX, FLAIL, Holds, PAUSE, latest_run, lives, mark, paused_run, story, text, wrong_answer,
};

#[test]
fn a_pass_beats_every_limit_and_escalated_beats_halted() {
    let late = format!("{FLAIL}; [ $CHECKJAIL_LAP != 2 ] || {FIX}");
    let cases = [
        ("", FLAIL, "escalated", 4, 3),
        ("", "true", "escalated", 4, 3),
        ("laps = 2", FLAIL, "halted", 1, 2),
        ("laps = 2\nescalate_after = 2", FLAIL, "escalated", 4, 2),
        ("laps = 2\nescalate_after = 2", &late, "passed", 0, 2),
    ];
    for (limits, maker, outcome, status, laps) in cases {
        let run = story(&format!("[limits]\n{limits}")).run(&[], maker).exits(status);
        run.holds(json!({"outcome": outcome, "laps": vec![json!({}); laps]}));
    }
}

#[test]
fn only_a_lap_that_gets_further_than_all_before_it_resets_the_count() {
    let gates = ["--gate", "test -e a", "--gate", "test -e b", "--gate", "test -e c"];
    let maker = "touch lap-$CHECKJAIL_LAP
        case $CHECKJAIL_LAP in 2) touch a;; 4) touch b;; 5) rm b;; 6) touch b;; esac";
    let run = Project::ordinary().run(&[&gates[..], &["--escalate-after", "2"]].concat(), maker);
    run.exits(4).holds(json!({"outcome": "escalated", "laps": vec![json!({}); 6]}));
}

#[test]
fn more_sealed_tests_passing_is_progress_too() {
    let project = Project::ordinary();
    project.file(
        "tests/run.sh",
        "echo 1..3
         for n in 1 2 3; do [ -e $n ] && echo ok $n - t$n || echo not ok $n - t$n; done
         [ -e 3 ]",
    );
    project.config("protect.paths = ['tests']\n[[gate]]\nrun = 'sh tests/run.sh'\nreport = 'tap'");
    let run = project.run(&["--escalate-after", "1"], "touch $CHECKJAIL_LAP").exits(0);
    run.holds(
        json!({"laps": [{"gates": [{"tests": {"passed": 1, "failed": 2, "skipped": 0}}]}, {}, {}]}),
    );
}

#[test]
fn the_time_limit_cuts_a_maker_short_and_halts_the_run() {
    let run = story("").run(&["--time", "1s"], "sleep 600").exits(1);
    let run = run.holds(json!({"outcome": "halted"}));
    assert!(text(&run["detail"]).contains("time limit"), "{run}");
}

jail_test!(one_user: the_work_of_a_maker_that_timed_out_is_checked, |project| {
    wrong_answer(project, "[maker]\ntimeout = '2s'");
    let maker = format!("{FIX}; trap '' TERM INT HUP; sleep 600; : {}", mark(project));
    project.run(&[], &maker).exits(0).says("timed out");
    assert!(!lives(&mark(project)));
});

jail_test!(one_user: a_gate_that_times_out_fails_and_the_next_one_runs, |project| {
    project.config("[[gate]]\nrun = 'trap \"exit 0\" TERM; yes'\ntimeout = '300ms'\n[[gate]]\nrun = 'true'");
    project.checkjail(&["--json", "check"]).exits(1).holds(
        json!({"gates": [{"status": "fail", "reason": "timeout"}, {"status": "pass"}]}),
    );
});

jail_test!(children_that_keep_the_pipe_open_or_print_for_ever_end_with_their_parent, |project| {
    let mark = mark(project);
    let leave = format!("setsid sh -c \"sleep 600; : {mark}\" & (yes {mark} &) ; true");
    wrong_answer(project, &format!("[[gate]]\nkind = 'guard'\nrun = '{leave}'"));
    project.run(&[], &format!("{FIX}; {leave}")).exits(0);
    assert!(!lives(&mark));
});

#[test]
fn the_log_of_a_flood_keeps_its_start_and_its_end() {
    let project = story("");
    let maker = format!("echo first; yes flood | head -c 30000000; echo last; {FIX}");
    project.run(&[], &maker).exits(0);
    let logs = fs::read_dir(latest_run(&project)).unwrap().map(|file| file.unwrap().path());
    let log = logs.filter(|path| path.to_string_lossy().contains("lap-1-maker")).last().unwrap();
    let log = project.read(log);
    assert!(log.len() < 6 << 20 && log.starts_with("first\n") && log.ends_with("last\n"));
    assert!(log.contains("bytes are left out here"));
}

jail_test!(ctrl_c_ends_every_jailed_process_and_leaves_the_work, |project| {
    wrong_answer(project, "");
    let mark = mark(project);
    let maker = format!("trap '' INT TERM; {FIX}; setsid sh -c 'sleep 600; : {mark}' & {PAUSE}");
    let mut run = paused_run(project, &[], &maker);
    run.signal(Signal::INT);
    run.wait().exits(130).holds(json!({"outcome": "interrupted", "receipt": null}));
    assert!(!lives(&mark));
    assert_eq!(project.read("answer"), "right\n");

    let resumed = project.checkjail(&["--json", "run", "--resume"]).exits(0);
    resumed.holds(json!({"laps": [{"n": 1, "changes": [{"path": "answer"}]}]}));
});
