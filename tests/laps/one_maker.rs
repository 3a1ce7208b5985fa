//! One maker: a workspace has one at a time, and a check beside it is only advice.

use support::{jail_test, json, wait_until};

use crate::story::{FIX, Holds, PAUSE, paused_run, release, story, wrong_answer};

#[test]
fn a_second_maker_in_the_same_folder_is_refused_with_the_holders_name() {
    let project = story("");
    let mut first = paused_run(&project, &[], &format!("{PAUSE}; {FIX}"));
    let holder = format!("pid {}", first.child().id());
    project.sh("ln -s project ../alias").exits(0);
    let seconds: [(&[&str], i32); 6] = [
        (&["run", "--", "touch", "second"], 2),
        (&["-C", "../alias/tests", "run", "--", "touch", "second"], 2),
        (&["run", "--resume"], 2),
        (&["seal"], 2),
        (&["seal", "--restore"], 2),
        (&["exec", "--as", "maker", "--", "touch", "second"], 125),
    ];
    for (second, status) in seconds {
        project.checkjail(second).exits(status).says("in use by `checkjail run").says(&holder);
    }
    release(&project);
    first.wait().exits(0);
    assert!(!project.has("second"));
}

jail_test!(one_user: two_worktrees_run_side_by_side, |project| {
    wrong_answer(project, "");
    project.commit().sh("git worktree add -q ../other && mkdir ../other/signals").exits(0);
    let maker = format!("git status --short && {PAUSE} && {FIX}");
    let first = paused_run(project, &[], &maker);
    let second = project.command(&["-C", "../other", "run", "--", "sh", "-c", &maker]).start();
    wait_until("both makers are at work", || project.has("../other/signals/paused"));

    project.file("../other/signals/go", "");
    second.wait().exits(0);
    assert_eq!(project.read("answer"), "wrong\n");
    release(project);
    first.wait().exits(0);
});

#[test]
fn a_check_inside_a_makers_jail_says_which_flags_it_ignores() {
    let project = story("");
    project.exec("maker", "checkjail check").exits(1).omits("is ignored");
    for flag in ["--gate true", "--guard true", "--protect answer", "--config other.toml"] {
        let name = flag.split(' ').next().unwrap();
        let asked = project.exec("maker", &format!("checkjail check {flag}"));
        asked.exits(1).says(&format!("{name} is ignored inside a maker's jail"));
    }
}

jail_test!(one_user: a_check_while_a_maker_lives_is_advice, |project| {
    wrong_answer(project, "");
    let maker = format!(
        "checkjail check > signals/red; echo $? >> signals/red; {FIX}
         checkjail --json check > signals/green; {PAUSE}; echo undone > answer"
    );
    let run = paused_run(project, &["--laps", "1"], &maker);
    let advice = json!({"verdict": "pass", "advice": true, "receipt": null});
    project.checkjail(&["--json", "check"]).exits(0).holds(advice.clone());
    project.read("signals/green").parse::<support::Value>().unwrap().holds(advice);
    assert!(project.read("signals/red").ends_with("\n1\n"));

    release(project);
    run.wait().exits(1).holds(json!({"outcome": "halted", "receipt": null}));
});
