//! `[[tasks]]`, `--keep-going` and `on_end`.

use support::{Project, jail_test, json};

use crate::{each, example};

/// Three tasks, each done when the file of its name holds `done`.
fn three(project: &Project, more: &str) {
    let task = |name| {
        format!(
            "[[gate]]\nname = '{name}'\nrun = 'grep -q done {name} || {{ echo FAIL: {name} is not done; exit 1; }}'\n[[tasks]]\nname = '{name}'\ntask = 'Do {name}.'\ngates = ['{name}']\n"
        )
    };
    project.config(&format!("{more}\n{}", ["a", "b", "c"].map(task).concat()));
}

/// Runs `on_b` for the second task, and does the others.
fn maker(on_b: &str) -> String {
    format!(
        r#"case $(cat) in *"Do a."*) echo done > a;; *"Do b."*) {on_b};; *) echo done > c;; esac"#
    )
}

jail_test!(one_user: the_example_passes_task_by_task, |project| {
    example(project, "judged-tasks");
    let run = project.checkjail(&["--json", "run"]).exits(0).says("a last check").json();
    assert_eq!(each(&run["laps"], "task"), json!(["lower-case", "hyphens", "hyphens"]));
    assert_eq!(each(&run["laps"], "reason"), json!([null, "judge", null]));
    assert_eq!(each(&run["tasks"], "laps"), json!([1, 2]));
    project.checkjail(&["verify", run["receipt"].as_str().unwrap()]).exits(0);
});

#[test]
fn a_passed_task_guards_the_later_ones_and_each_has_its_own_laps() {
    let project = Project::ordinary();
    three(&project, "limits.laps = 2");
    let run = project
        .run(&[], &maker("echo done > b; if [ -e a ]; then rm a; else echo done > a; fi"))
        .exits(0)
        .json();
    let broke = &run["laps"][1]["gates"];
    assert_eq!(
        [each(broke, "name"), each(broke, "kind"), each(broke, "status")],
        [json!(["a", "b"]), json!(["guard", "target"]), json!(["fail", "pass"])]
    );
    assert_eq!(each(&run["tasks"], "laps"), json!([1, 2, 1]));
}

#[test]
fn a_stuck_task_goes_to_a_person_and_resumes_where_it_stood() {
    let project = Project::ordinary();
    three(&project, "");
    let stuck = maker(
        r#"if grep -q hint "$CHECKJAIL_PROMPT_FILE"; then echo done; else echo "all tasks passed $CHECKJAIL_LAP"; fi > b"#,
    );
    let run = project.checkjail(&["run", "--", "sh", "-c", &stuck]).exits(4);
    for expected in
        ["task a: passed", "the task `b` is stuck", "lap 4 changed b", "FAIL: b is not done"]
    {
        assert!(run.stdout.contains(expected), "{run}");
    }
    assert!(!project.has("c"));
    let run = project.checkjail(&["--json", "run", "--resume", "--note", "hint"]).exits(0).json();
    assert_eq!(each(&run["laps"], "task"), json!(["a", "b", "b", "b", "b", "c"]));
}

jail_test!(one_user: keep_going_undoes_a_stuck_task_keeps_its_work_and_takes_the_next, |project| {
    three(project, "limits.laps = 1");
    project.file("old/notes", "mine").file("edited", "mine");
    let run = project.run(&["--keep-going"], &maker("mkdir -p new/deep; echo tried > new/deep/x; echo theirs > edited; rm -r old")).exits(1);
    assert_eq!(each(&run.json()["tasks"], "outcome"), json!(["passed", "halted", "passed"]));
    assert_eq!([project.read("edited"), project.read("old/notes"), project.read("c")], ["mine", "mine", "done\n"]);
    assert!(!project.has("new") && run.json()["receipt"].is_null());
    for line in run.stderr.lines().filter_map(|line| line.split_once("to get it back: ")) {
        project.sh(line.1).exits(0);
    }
    assert_eq!([project.read("new/deep/x"), project.read("edited")], ["tried\n", "theirs\n"]);
});

#[test]
fn the_last_check_covers_every_task() {
    let project = Project::ordinary();
    three(&project, "");
    let run = project.run(&[], "echo done | tee a b c").exits(0);
    assert_eq!(each(&run.json()["tasks"], "laps"), json!([1, 0, 0]));
    let last = run.stderr.split_once("a last check").unwrap().1;
    assert_eq!(last.matches("✓ target").count(), 3, "{run}");
}

jail_test!(one_user: on_end_is_told_the_outcome_in_a_jail_and_changes_nothing, |project| {
    three(project, "on_end = ['./notify']\nlimits.laps = 1\nmaker.write = ['~/outbox']");
    project.script("notify", r#"{ echo "$CHECKJAIL_OUTCOME"; cat; } > ~/outbox/message; echo done > b"#);
    project.run(&[], &maker("true")).exits(1).says("on_end failed");
    let message = project.read(project.home.join("outbox/message"));
    assert!(message.starts_with("halted\n") && message.contains("the task `b` is stuck"), "{message}");
    assert!(!project.has("b"));
});

#[test]
fn tasks_that_prove_nothing_are_refused() {
    let project = Project::ordinary();
    three(&project, "task = 'One more.'");
    project.run(&[], "true").exits(2).says("one or the other");
    three(&project, "");
    project.file("b", "done").run(&[], "true").exits(2).says("no target of the task `b` fails");
    project.config("[[gate]]\nname = 'tests'\nrun = 'false'\n[[tasks]]\nname = 'a'\ntask = 'x'\ngates = ['test']");
    project.run(&[], "true").exits(2).says("did you mean `tests`");
}

#[test]
fn keep_going_undoes_nothing_for_a_judge_that_is_down_and_resume_keeps_the_criteria() {
    let project = Project::ordinary();
    project.script("critic", r#"[ -e ~/up ] && grep -q 'Be brief.' && echo '{"verdict": "pass"}'"#);
    project.config("maker.read = ['~']\n[[judge]]\ncommand = ['./critic']\n[[tasks]]\nname = 'a'\ntask = 'Write.'\ncriteria = ['Be brief.']");
    project.run(&["--allow-green", "--keep-going"], "echo x > notes").exits(4);
    assert!(project.has("notes"));
    project.file(project.home.join("up"), "").checkjail(&["run", "--resume"]).exits(0);
}
