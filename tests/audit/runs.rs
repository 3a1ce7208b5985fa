//! `checkjail runs`, and what `--prune` never removes.

use support::{Project, json};

use crate::story::{FIX, FLAIL, Holds, PAUSE, latest_run, paused_run, release, state, story, text};

fn runs(project: &Project) -> support::Ran {
    project.checkjail(&["--json", "runs"]).exits(0)
}

#[test]
fn every_run_check_and_exec_is_listed_with_how_it_ended() {
    let project = story("");
    runs(&project).holds(json!({"runs": []}));
    project.checkjail(&["check"]).exits(1);
    project.exec("maker", "exit 7").exits(7);
    let run = paused_run(&project, &[], &format!("{PAUSE}; {FIX}"));
    runs(&project).holds(json!({"runs": [
        {"kind": "check", "state": "fail"},
        {"kind": "exec", "state": "exit 7"},
        {"kind": "run", "state": "running", "task": "Make the answer right."},
    ]}));
    project.checkjail(&["runs", "--prune"]).exits(0).says("removed 2 runs");
    release(&project);
    run.wait().exits(0);
    runs(&project).holds(json!({"runs": [{"outcome": "passed", "laps": 1}]}));
}

#[test]
fn pruning_keeps_the_seal_a_resumable_run_kept_files_and_receipts() {
    let project = story("");
    let passed = project.run(&[], FIX).exits(0).json();
    project.file("tests/answer.sh", "an edit");
    let restored = project.checkjail(&["--json", "seal", "--restore"]).exits(0).json();
    project.file("answer", "wrong\n").run(&["--laps", "1"], FLAIL).exits(1);
    project.checkjail(&["check"]).exits(1);
    project.exec("maker", "true").exits(0);

    project.checkjail(&["runs", "--prune", "--keep", "1"]).exits(0);
    runs(&project).holds(json!({"runs": [{"state": "halted"}, {"kind": "exec"}]}));
    project.checkjail(&["runs", "--prune"]).exits(0);
    runs(&project).holds(json!({"runs": [{"state": "halted"}]}));

    assert_eq!(project.read(text(&restored["kept"][0]["at"])), "an edit");
    project.sh("rm -r tests && checkjail seal --restore").exits(0);
    project.checkjail(&["run", "--resume", "--laps", "2", "--", "sh", "-c", FIX]).exits(0);
    let receipt = state(&project).join(format!("receipts/{}.json", text(&passed["run"])));
    project.checkjail(&["verify", receipt.to_str().unwrap()]).exits(0);
}

#[test]
fn a_damaged_run_is_listed_as_such_and_can_be_pruned() {
    let project = story("");
    project.run(&["--laps", "1"], FLAIL).exits(1);
    let journal = latest_run(&project).join("journal.jsonl");
    project.file(&journal, project.read(&journal).replace("guess-1", "edited"));
    runs(&project).holds(json!({"runs": [{"state": "damaged"}]}));
    project.checkjail(&["runs", "--prune"]).exits(0).says("removed 1 run");
}
