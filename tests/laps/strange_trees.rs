//! Workspaces that could hang a walk or hide something from it.

use support::{Project, jail_test, json};

use crate::story::{FIX, Holds, state, wrong_answer};

/// Fills the folder `$1`.
const ODDITIES: &str = r#"mkdir -p "$1" && cd "$1" || exit
    mkfifo fifo
    /usr/bin/python3 -c 'import socket; socket.socket(socket.AF_UNIX).bind("socket")'
    ln -s ping pong; ln -s pong ping; ln -s . self
    truncate -s 100G sparse
    mkdir closed; touch closed/inner; chmod 0 closed
    touch unreadable; chmod 0 unreadable
    touch "$(printf 'caf\351')" "$(printf 'two\nlines')" ./-rf"#;

/// Makes 300 nested folders in `$1`: more than checkjail reads.
const NEST: &str = r#"mkdir -p "$1/$(printf 'd/%.0s' $(seq 300))""#;

/// Makes 5,000, far beyond the longest path that the kernel takes.
const ABYSS: &str = r#"mkdir abyss; cd abyss; /usr/bin/python3 -c '
import os
for _ in range(5000): os.mkdir("d"); os.chdir("d")'"#;

fn prepare(project: &Project, more: &str) {
    wrong_answer(project, more);
    project.script("oddities", ODDITIES).script("nest", NEST);
}

/// The fixture's own clean-up can do neither.
fn tidy(project: &Project) {
    project.sh("chmod -R u+rwx ..; rm -rf ../project ../home").exits(0);
}

jail_test!(odd_files_are_sealed_checked_and_made_like_any_others, |project| {
    prepare(project, "");
    project.sh("./oddities old && ./oddities tests/old").exits(0);
    let maker = format!("case $CHECKJAIL_LAP in 1) ./oddities new;; 3) {FIX};; esac");
    let run = project.run(&[], &maker).exits(0);
    run.holds(json!({"laps": [{"reason": "gate"}, {"reason": "no_change"}, {"verdict": "pass"}]}));

    project.checkjail(&["check", "--gate", "./oddities left"]).exits(1).says("changed or left");
    project.sh("printf x | dd of=tests/old/sparse bs=1 seek=50G conv=notrunc").exits(0);
    project.checkjail(&["check"]).exits(3).says("tests/old/sparse");
    project.checkjail(&["seal", "--restore"]).exits(0);
    project.checkjail(&["check"]).exits(0);
    tidy(project);
});

#[test]
fn nothing_can_be_changed_unseen_inside_a_closed_folder() {
    let project = Project::ordinary();
    prepare(&project, "");
    project.file("answer", "right\n").sh("./oddities tests/odd").exits(0);
    project.checkjail(&["check"]).exits(0);
    project.sh("cd tests/odd; chmod 700 closed; echo 1 > closed/inner; chmod 0 closed").exits(0);
    project.checkjail(&["check"]).exits(3).says("tests/odd/closed");

    project.checkjail(&["seal"]).exits(0);
    project.sh("mkdir blind; touch blind/conftest.py; chmod 100 blind").exits(0);
    project.checkjail(&["check"]).exits(2).says("blind").says("chmod u+r");
    tidy(&project);
}

jail_test!(one_user: odd_files_in_scratch_or_the_checkers_cache_stop_nothing, |project| {
    let guard = "[[gate]]\nkind = 'guard'\nrun = './oddities signals/$$ && ./oddities built/$$'";
    prepare(project, &format!("{guard}\n[checker]\ncache = ['built']"));
    project.run(&[], &format!("./oddities signals/made; {FIX}")).exits(0);
    project.checkjail(&["check"]).exits(0);
    tidy(project);
});

jail_test!(one_user: an_odd_file_cannot_stand_in_for_one_that_is_parsed, |project| {
    project.file("package.json", r#"{"scripts": {"test": "false"}}"#).file("a.rs", "#[test]\nfn a() {}");
    project.config("protect.keys = {'package.json' = ['scripts']}\nprotect.presets = ['cargo']");
    let run = |maker: &str| project.run(&["--laps", "1", "--gate", "test -e done"], maker);
    for make in ["mkfifo $f", "ln -s $f $f", "truncate -s 100G $f", "mkdir -m 0 $f"] {
        let maker = format!("touch done; for f in package.json a.rs; do rm $f; {make}; done");
        let undone = json!([{"path": "a.rs"}, {"path": "package.json"}]);
        run(&maker).exits(1).holds(json!({"laps": [{"reason": "tampered", "tampered": undone}]}));
        assert!(project.read("package.json").contains("false"), "{make}");
        project.sh("rm done").exits(0);
    }
    run("touch done; truncate -s 100G requirements.txt b.rs; mkfifo go.mod").exits(0);
    tidy(project);
});

jail_test!(one_user: a_tree_too_deep_to_read_is_refused_by_name, |project| {
    prepare(project, "");
    let run = project.run(&[], &format!("{FIX}; ./nest abyss")).exits(2).says("below abyss");
    run.holds(json!({"receipt": null}));
    project.sh(&format!("rm -rf abyss; {ABYSS}")).exits(0);
    project.checkjail(&["check"]).exits(2).says("below abyss");
    project.run(&[], FIX).exits(2).says("below abyss");
    project.sh("rm -rf abyss").exits(0);
    project.checkjail(&["run", "--resume"]).exits(0);

    project.checkjail(&["check", "--gate", "./nest abyss"]).fails().says("abyss");
    project.sh(&format!("cd signals; {ABYSS}")).exits(0);
    project.checkjail(&["check"]).exits(0);
    tidy(project);
});

#[test]
fn five_thousand_folders_from_a_gate_are_no_pass_and_go_with_its_layer() {
    let project = Project::ordinary();
    project.script("dig", ABYSS);
    project.checkjail(&["check", "--gate", "./dig"]).exits(2).says("below abyss");
    project.checkjail(&["check", "--gate", "test ! -e abyss"]).exits(0);
}

jail_test!(one_user: deep_folders_that_are_thrown_away_leave_nothing_behind, |project| {
    prepare(project, "[[gate]]\nkind = 'guard'\nrun = './nest signals/deep && ./nest $(mktemp -d)'");
    let maker = format!("./nest ~/deep; ./nest $(mktemp -d); {FIX}");
    let few_descriptors = r#"ulimit -n 256; exec checkjail run -- sh -c "$0""#;
    project.in_tier("sh").args(["-c", few_descriptors, &maker]).run().exits(0);
    assert_eq!(std::fs::read_dir(state(project).join("work")).unwrap().count(), 0);
    tidy(project);
});
