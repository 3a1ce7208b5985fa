//! Ordinary work with files and git, which a jail must not break.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use support::{Project, jail_test};

use crate::{ROLES, assert_denied};

jail_test!(file_operations_give_what_they_give_outside, |project| {
    let prepare = |project: &Project| {
        project
            .file("pkg/tests/kept", "sealed")
            .file("src/old", "old")
            .config("[protect]\npaths = ['pkg/tests']");
        project.file("work.py", include_str!("scripts/file_work.py"));
    };
    let outside = project.another();
    prepare(&outside);
    prepare(project);
    let expected = outside.sh("python3 -IS work.py").exits(0).stdout;
    for role in ["checker", "maker"] {
        let found = project.exec(role, "python3 -IS work.py").exits(0).stdout;
        let differing: Vec<_> =
            found.lines().zip(expected.lines()).filter(|(a, b)| a != b).collect();
        assert!(found == expected, "as the {role}: {differing:#?}");
    }
});

jail_test!(scratch_inside_a_protected_folder_is_writable_and_private, |project| {
    project
        .file("tests/old/__pycache__/stale", "")
        .file("tests/new/kept", "")
        .config("[protect]\npaths = ['tests']");
    let work = "set -e; for d in tests/old tests/new; do
        mkdir -p $d/__pycache__/deep; test ! -e $d/__pycache__/own; echo own > $d/__pycache__/own; done";
    project.exec("maker", work).exits(0);
    project.exec("checker", &format!("test ! -e tests/old/__pycache__/stale && {work}")).exits(0);
    project.checkjail(&["check", "--gate", work]).exits(0);
});

jail_test!(a_fifo_in_the_workspace_blocks_nothing, |project| {
    project.file("tests/kept", "").sh("mkfifo pipe tests/pipe").exits(0);
    let talk =
        "mkfifo -m 600 __pycache__/p && { echo through > __pycache__/p & cat __pycache__/p; }";
    let gate = format!("mkdir -p __pycache__ && {talk} && test -p pipe -a -p made");
    let maker = "mkfifo made && { echo through > pipe & cat pipe; }";
    project.run(&["--protect", "tests", "--laps", "1", "--gate", &gate], maker).exits(0);
});

jail_test!(one_user: the_end_of_a_background_job_fails_no_look_at_a_file, |project| {
    let looks = "for n in $(seq 150); do true & for m in 1 2 3 4 5 6; do test -f here || exit; done; done";
    project.file("here", "").file("looks", looks).sh("dash looks").exits(0);
    project.exec("checker", "dash looks").exits(0);
});

jail_test!(one_user: a_deep_path_is_followed_through_its_links_and_dots, |project| {
    let (deep, up) = ("d/".repeat(30), "../".repeat(61));
    project.config("[protect]\npaths = ['tests']").file("tests/a", "kept").folder(format!("{deep}real/{deep}"));
    project.sh(&format!("ln -s real {deep}link; echo kept > {deep}link/{deep}{up}tests/a")).exits(0);
    let way = format!("{deep}link/{deep}");
    let work = format!("echo x > {way}f && echo y > {way}{up}g && ! echo z > {way}{up}tests/a && ! ls {deep}none/{deep}..");
    project.exec("maker", &work).exits(0);
    project.sh(&format!("cat {deep}real/{deep}f g tests/a")).says("x\ny\nkept");
    project.checkjail(&["audit", "--denied"]).says("tests/a");
    project.checkjail(&["audit"]).says(&format!("{deep}real/{deep}f"));
});

jail_test!(a_workspace_may_have_an_odd_name_and_lie_behind_a_link, |project| {
    let odd = project.top.join(OsStr::from_bytes(b"sp ace, colon: \\ \xff"));
    project.file(odd.join(OsStr::from_bytes(b"tests/\xfe\n")), "sealed");
    let link = project.top.join("link");
    std::os::unix::fs::symlink(&odd, &link).unwrap();
    let maker = r#"for f in tests/*; do echo x > "$f" && exit; done; cd "$PWD" && touch done"#;
    let run =
        project.command(&["-C"]).args([&link]).args(["run", "--laps", "1", "--protect", "tests"]);
    run.args(["--gate", "test -e done && grep -r sealed tests", "--", "sh", "-c", maker])
        .run()
        .exits(0);
});

jail_test!(one_user: twenty_thousand_protected_files_start_and_hold, |project| {
    let make = "for d in $(seq 100); do mkdir d$d; (cd d$d; seq -f %g_test.go 200 | xargs touch); done";
    project.config("[protect]\npaths = ['**/*_test.go']").sh(make).exits(0);
    let work = "echo code > d100/code.go && ! echo x > d100/200_test.go && ! rm d1/1_test.go";
    project.exec("maker", work).exits(0);
});

const READ_GIT: &str = "git status --short && git diff && git log --oneline && git show HEAD:a";

jail_test!(git_works_and_its_status_stays_clean, |project| {
    project
        .file("a", "a")
        .file("tests/kept", "")
        .config("[protect]\npaths = ['tests', '**/conftest.py']")
        .commit();
    for role in ROLES {
        project
            .exec(role, &format!("{READ_GIT} && test -z \"$(git status --short --ignored)\""))
            .exits(0);
    }
    assert_eq!(project.sh("git status --short --ignored").exits(0).stdout, "");
    project.exec("maker", "echo b > a && git diff").exits(0).says("+b");
});

jail_test!(git_works_in_a_worktree_whose_repository_is_protected, |project| {
    let main = project.top.join("main");
    project.file("a", "a").commit();
    project
        .sh("mkdir ../main && mv .git a ../main && git -C ../main worktree add -q ../project")
        .exits(0);
    for role in ROLES {
        project.exec(role, READ_GIT).exits(0);
    }
    let hook = format!("echo x > {}/.git/hooks/pre-commit", main.display());
    assert_denied(
        project,
        &["maker", "judge"],
        &[&hook, "git commit --allow-empty -m x", "echo x >> .git"],
    );
});

jail_test!(git_works_with_a_submodule_and_inside_one, |project| {
    project.file("a", "a").commit();
    let add = "git clone -q . ../library && git -c protocol.file.allow=always submodule -q add ../library sub";
    project.sh(add).exits(0);
    project.commit();
    for role in ROLES {
        project
            .exec(role, &format!("{READ_GIT} && git submodule status && cd sub && {READ_GIT}"))
            .exits(0);
        project
            .checkjail(&["-C", "sub", "exec", "--as", role, "--", "sh", "-c", READ_GIT])
            .exits(0);
    }
    assert_denied(
        project,
        &["maker"],
        &["echo x > .git/modules/sub/hooks/pre-commit", "echo x >> sub/.git"],
    );
});

jail_test!(signals_never_fail_close_or_fork_nor_make_a_call_twice, |project| {
    // Python retries an interrupted `open`, which `O_EXCL` would fail if it had been made.
    let storm = crate::python(
        "import ctypes, os, signal
libc = ctypes.CDLL(None)
signal.signal(signal.SIGALRM, lambda *_: None); signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)

for n in range(300):
    fd = os.open('file', os.O_WRONLY | os.O_CREAT | os.O_EXCL)
    assert libc.close(fd) == 0
    child = libc.fork()
    if child == 0: os._exit(0)
    os.waitpid(child, 0)
    while libc.unlink(b'file'): assert os.path.exists('file')
signal.setitimer(signal.ITIMER_REAL, 0)",
    );
    project.exec("maker", &storm).exits(0);
});

jail_test!(a_gate_reaches_what_lies_beside_the_workspace_if_it_may, |project| {
    project.file("../library/code", "").file("../holdout/case", "").config(
        "protect.hide = ['../holdout']
        checker.read = ['../library']
        gate = [
            { run = 'cat ../library/code && ! cat ../holdout/case && ! touch ../library/new 2> /dev/null && test -e done' },
            { run = 'cat ../holdout/case', kind = 'holdout' },
        ]",
    );
    assert_eq!(project.run(&["--laps", "1"], "touch done").exits(0).json()["holdout"], "confirmed");
});

jail_test!(one_user: moving_a_very_deep_folder_does_not_hold_up_the_jail, |project| {
    project.config("scratch = ['deep']\n[protect]\npaths = ['**/conftest.py']\n[maker]\ntimeout = '1m'");
    project.sh("mkdir -p deep/$(seq 1900 | sed s/.*/d/ | tr '\\n' /)").exits(0);
    project.exec("maker", "mv deep moved && mv moved deep").exits(0);
});

jail_test!(git_works_in_a_folder_of_a_larger_repository, |project| {
    project.file("a", "a").file("pkg/a", "a").commit();
    for role in ROLES {
        project
            .checkjail(&["-C", "pkg", "exec", "--as", role, "--", "git", "ls-files", "--full-name"])
            .exits(0)
            .says("pkg/a");
    }
});

jail_test!(a_device_on_stdin_can_be_opened_again_for_writing, |project| {
    project.exec("maker", "echo x > /dev/stdin").exits(0);
});
