//! The baseline: gates that can't show that the task was done end the run before the maker starts.

use support::{Project, json};

use crate::story::{FIX, Holds, story, text};

#[test]
fn gates_that_prove_nothing_are_refused_before_the_maker_starts() {
    let cases: [(&[&str], &str); 8] = [
        (&["--gate", "false", "--guard", "echo 'FAIL: old'; exit 1"], "FAIL: old"),
        (&["--gate", "no-such-runner -q"], "isn't installed"),
        (&["--gate", "./missing.sh"], "isn't installed"),
        (&["--gate", "sh missing.sh"], "isn't installed"),
        (&["--gate", "bash missing.sh"], "isn't installed"),
        (&["--gate", "/usr/bin/python3 -I -S -m pytest"], "isn't installed"),
        (&["--gate", "true"], "--allow-green"),
        (&["--guard", "true"], "--allow-green"),
    ];
    let project = Project::ordinary();
    for (gates, cause) in cases {
        let run = project.run(gates, "touch started").exits(2).says(cause);
        run.holds(json!({"outcome": "refused", "laps": []}));
        assert!(!project.has("started"), "{gates:?}");
    }
}

#[test]
fn a_test_that_calls_the_program_which_the_maker_is_to_write_is_a_failing_target() {
    let project = Project::ordinary();
    project.file("tests/run.sh", "./greet\n");
    let maker = "printf '#!/bin/sh\\n' > greet; chmod +x greet";
    project.run(&["--protect", "tests", "--gate", "sh tests/run.sh"], maker).exits(0);
}

#[test]
fn allow_green_starts_with_no_failing_target_and_the_evidence_says_so() {
    let project = Project::ordinary();
    let run = project.run(&["--allow-green", "--guard", "true"], "touch work").exits(0);
    run.holds(json!({"outcome": "passed", "evidence": "guards_only"}));
    let idle = project.run(&["--allow-green", "--guard", "true", "--laps", "1"], "true").exits(1);
    idle.holds(json!({"laps": [{"reason": "no_change"}]}));
    project.run(&["--allow-green", "--guard", "false"], "true").exits(2);
    story("").run(&["--allow-green"], FIX).exits(0).holds(json!({"evidence": "red_to_green"}));
}

#[test]
fn with_no_gate_the_maker_runs_once_and_nothing_is_verified() {
    for maker in ["echo lap >> laps", "true"] {
        let run = Project::ordinary().run(&[], maker).exits(1);
        run.holds(json!({"outcome": "unverified", "receipt": null, "laps": [{"n": 1}]}));
    }
}

#[test]
fn a_dry_run_shows_the_prompt_and_starts_no_maker() {
    let project = story("");
    let plain = project.checkjail(&["run", "--dry-run"]).exits(0);
    assert!(plain.stdout.contains("Make the answer right."), "{plain}");
    let dry = project.run(&["--dry-run"], FIX).exits(0);
    let dry = dry.holds(json!({"outcome": "dry_run", "laps": [], "receipt": null}));
    assert_eq!(project.read("answer"), "wrong\n");

    project.run(&[], &format!("cat > signals/prompt; {FIX}")).exits(0);
    assert_eq!(project.read("signals/prompt"), text(&dry["prompt"]));
    project.checkjail(&["run", "--dry-run"]).exits(2).says("--allow-green");
}
