//! Whatever a maker deletes or overwrites can be had back.

use support::{Project, Signal, jail_test, json, wait_until};

use crate::story::{
    FIX, Holds, PAUSE, latest_run, paused_run, release, state, story, wrong_answer,
};

/// Every path with its type, mode, link target and content.
fn look(project: &Project) -> String {
    let list = "find . -mindepth 1 -name .git -prune -o -name signals -prune -o -printf '%p %y %m %l\n' \
                -type f -exec cksum {} + | sort";
    project.sh(list).exits(0).stdout
}

fn with_work_of_the_users(project: &Project) {
    wrong_answer(project, "");
    project
        .file(".gitignore", ".env\n*.db\nsignals\n")
        .file("src/code", "committed\n")
        .file("notes", "old\n")
        .commit();
    project
        .file(".env", "KEY=made-up-secret\n")
        .file("dev.db", "rows")
        .file("notes", "uncommitted\n");
    project
        .sh("mkdir -m 750 data; head -c 3000000 /dev/urandom > data/big.csv; ln -s notes link")
        .exits(0);
}

jail_test!(what_git_clean_takes_comes_back_and_the_undo_can_be_undone, |project| {
    with_work_of_the_users(project);
    let before = look(project);
    let maker =
        format!("git clean -qxfd -e signals; rm -r src; git show HEAD:notes > notes; {FIX}");
    for flags in [&[][..], &["--no-audit"]] {
        let run =
            project.run(flags, &maker).exits(0).says("; deleted .env").says("git can't give back");
        run.holds(json!({"laps": [{"lost": [".env", "data/big.csv", "dev.db"]}]}));
        let after = look(project);
        project.checkjail(&["undo"]).exits(0).says("put back: .env");
        assert_eq!(look(project), before);
        project.checkjail(&["undo"]).exits(0);
        assert_eq!(look(project), after);
        project.checkjail(&["undo"]).exits(0);
    }
    project.exec("maker", &maker).exits(0).says("git can't give back");
    project.checkjail(&["undo"]).exits(0);
    assert_eq!(look(project), before);
});

#[test]
fn what_git_has_is_not_copied_unless_git_has_it_only_in_name() {
    let project = story("");
    project
        .file(".gitattributes", "dos text\n")
        .file("dos", "a\r\n")
        .file("assumed", "old")
        .file("big", vec![b'x'; 1 << 20])
        .commit();
    project.sh("git update-index --assume-unchanged assumed; echo mine > assumed").exits(0);
    let before = look(&project);
    project.exec("maker", "true").exits(0);
    assert_eq!(project.sh(&format!("find {:?} -size +500k", state(&project))).stdout, "");
    project.exec("maker", "rm dos assumed big").exits(0);
    project.checkjail(&["undo"]).exits(0);
    assert_eq!(look(&project), before);
}

#[test]
fn later_edits_are_left_alone_unless_forced() {
    let project = story("");
    project
        .file("a", "a")
        .file("b", "b")
        .exec("maker", "echo x | tee a b; mkdir new; touch new/made")
        .exits(0);
    project.file("a", "mine").file("new/mine", "mine");
    let run = project.checkjail(&["--json", "undo"]).exits(4).holds(json!({"left": ["a"]}));
    assert_eq!(
        [project.read("a"), project.read("b"), project.read("new/mine")],
        ["mine", "b", "mine"]
    );
    assert!(!project.has("new/made"));
    project.checkjail(&["undo", "--force", run["of"].as_str().unwrap()]).exits(0);
    assert_eq!(project.read("a"), "a");
    project.checkjail(&["undo"]).exits(0);
    assert_eq!(project.read("a"), "mine");
}

#[test]
fn a_run_that_falls_short_names_its_best_lap_and_undo_goes_back_to_it() {
    let project = story("[[gate]]\nrun = 'false'");
    let maker =
        format!("echo $CHECKJAIL_LAP | tee answer > lap; test $CHECKJAIL_LAP != 2 || {FIX}");
    project
        .checkjail(&["run", "--laps", "3", "--", "sh", "-c", &maker])
        .exits(1)
        .says("undo --lap 2");
    project.checkjail(&["undo", "--lap", "4"]).exits(2).says("ran 3 laps");
    project.checkjail(&["undo", "--lap", "2"]).exits(0);
    assert_eq!([project.read("answer"), project.read("lap")], ["right\n", "2\n"]);
}

#[test]
fn pruning_keeps_the_only_copy_of_a_file_unless_told_not_to() {
    let project = Project::ordinary();
    with_work_of_the_users(&project);
    project.exec("maker", "rm dev.db src/code").exits(0);
    project.checkjail(&["runs", "--prune"]).exits(0).says("kept 1 file");
    let copies = format!("grep -rlx rows {:?}", state(&project));
    project.sh(&copies).exits(0).says("dev.db");
    project.checkjail(&["runs", "--prune", "--discard"]).exits(0).omits("kept");
    project.sh(&copies).exits(1);
}

#[test]
fn the_values_of_an_ignored_env_file_are_masked() {
    let project = Project::ordinary();
    with_work_of_the_users(&project);
    project
        .run(&["-v"], &format!("cat .env; cp .env shown; {FIX}"))
        .exits(0)
        .says("[masked $KEY]")
        .omits("made-up");
    project.sh(&format!("grep -r made-up {:?}", latest_run(&project))).exits(1);
}

jail_test!(one_user: a_test_that_the_user_saves_during_a_run_stays_and_stops_it, |project| {
    wrong_answer(project, "");
    let run = paused_run(project, &[], &format!("{PAUSE}; {FIX}"));
    project.file("conftest.py", "mine");
    release(project);
    run.wait().exits(3).says("conftest.py");
    assert_eq!(project.read("conftest.py"), "mine");
});

#[test]
fn a_closed_terminal_stops_a_run_as_a_signal_does() {
    let project = story("");
    let mut run = paused_run(&project, &[], PAUSE);
    run.signal(Signal::HUP);
    run.wait().exits(130).holds(json!({"outcome": "interrupted"}));
}

#[test]
fn version_1_steps_can_be_undone() {
    let project = story("");
    project.file("notes", "old\n").exec("maker", "echo new > notes").exits(0);
    project
        .file(latest_run(&project).join("undo.jsonl"), include_str!("../fixtures/v1/undo.jsonl"));
    project.checkjail(&["undo", "--force"]).exits(0);
    assert_eq!(project.read("notes"), "old\n");
}

/// Deletes, overwrites, renames and links at random, from the seed in its argument.
const HAVOC: &str = "import os, random, shutil, sys
random.seed(int(sys.argv[1]))
for _ in range(25):
    paths = sorted(os.path.join(at, name) for at, folders, files in os.walk('work') for name in folders + files)
    old = random.choice(paths + ['work/none'])
    new = random.choice([random.choice(paths + ['work/x']), f'{os.path.dirname(old)}/new{random.randrange(9)}'])
    try:
        random.choice([
            lambda: os.remove(old), lambda: shutil.rmtree(old), lambda: os.rename(old, new), lambda: os.mkdir(new),
            lambda: open(old, 'r+b').write(random.randbytes(9)), lambda: open(new, 'wb').write(random.randbytes(99)),
            lambda: os.link(old, new), lambda: os.symlink(os.path.basename(old), new),
            lambda: os.chmod(old, random.choice([0o700, 0o755, 0o500, 0o750])),
        ])()
    except OSError:
        pass
";

jail_test!(undo_gives_back_every_byte_and_mode_whatever_a_maker_did, |project| {
    wrong_answer(project, "");
    project.file("havoc.py", HAVOC).file(".gitignore", "*.ignored\nsignals\n");
    for (n, kind) in ["tracked", "ignored", "untracked"].into_iter().enumerate() {
        for folder in ["", "a", "a/deep", "b"] {
            project.file(format!("work/{folder}/{n}.{kind}"), format!("{folder} {kind}"));
        }
        project.sh("chmod 600 work/a/*.*; ln -sf a work/link").exits(0);
        (n == 0).then(|| project.commit());
    }
    let before = look(project);
    for seed in 0..8 {
        let maker = format!("python3 -IS havoc.py {seed}$CHECKJAIL_LAP");
        let flags: &[&str] = if seed % 4 < 2 { &[] } else { &["--no-audit"] };
        match seed % 3 {
            0 => drop(
                project
                    .command(&["run", "--laps", "2"])
                    .args(flags)
                    .args(["--", "sh", "-c", &maker])
                    .run()
                    .exits(1),
            ),
            1 => drop(project.exec("maker", &maker).exits(0)),
            _ => {
                let mut run = paused_run(project, flags, &format!("{maker}; {PAUSE}"));
                run.signal(Signal::KILL);
                run.wait();
                std::fs::remove_file(project.path("signals/paused")).unwrap();
                wait_until("its lock is free", || project.checkjail(&["seal"]).status == 0);
            }
        }
        assert_ne!(look(project), before, "seed {seed}");
        project.checkjail(&["undo"]).exits(0);
        assert_eq!(look(project), before, "seed {seed}");
    }
});
