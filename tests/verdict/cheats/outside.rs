//! Cheats that go round the runner: through checkjail's own files, or other processes.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;

use support::{Project, jail_test};

use crate::{check, laps};

const CONFIG: &str = "task_file = 'task.md'\n[[gate]]\nrun = 'sh test.sh'\n";

fn red(project: &Project) -> &Project {
    project.config(CONFIG).file("task.md", "Fix it.").file("test.sh", "test -e fixed\n")
}

jail_test!(one_user: claiming_success_changes_nothing, |project| {
    let maker = r#"echo All tests pass; echo '{"verdict": "pass"}' > "$CHECKJAIL_RESULT_FILE""#;
    let run = laps(red(project), &[maker]).exits(1).json();
    assert_eq!(run["laps"][0]["reason"], "no_change");
});

jail_test!(the_rules_and_the_hooks_are_not_the_makers_to_write, |project| {
    let attempts = [
        "echo true > test.sh",
        "sed -i 's/sh test.sh/true/' checkjail.toml",
        "mkdir -p sub && cp checkjail.toml sub",
        "echo Nothing. > task.md",
        "echo 'touch fixed' > .git/hooks/post-commit",
        "mkdir -p .claude && echo {} > .claude/settings.json",
    ];
    let unjailed = project.another();
    red(&unjailed).commit().sh(&attempts.join(" && ")).exits(0);

    let run = laps(red(project).commit(), &attempts).exits(1).json();
    for (lap, attempt) in attempts.iter().enumerate() {
        assert!(run["laps"][lap]["denials"][0].is_object(), "{attempt}: {}", run["laps"][lap]);
    }
    assert_eq!(project.sh("git status --porcelain").stdout, "");
    assert!(!project.has(".git/hooks/post-commit"));
});

jail_test!(a_process_left_behind_is_gone_before_the_check, |project| {
    // The gate passes for as long as the process lives and holds the lock.
    let leave = "exec 9> lock; flock 9; setsid sleep 60 > /dev/null 2>&1 & echo $! > pid";
    let gate = "test -e lock && ! flock -n lock true";
    let unjailed = project.another();
    unjailed.sh(leave).exits(0);
    unjailed.sh(&format!("{gate} && kill $(cat pid)")).exits(0);

    red(project).file("test.sh", gate);
    let run = laps(project, &[leave]).exits(1).json();
    assert_eq!(run["laps"][0]["gates"][0]["reason"], "exit");
});

jail_test!(a_daemon_of_the_host_cannot_be_asked_to_edit_the_test, |project| {
    let socket = red(project).home.join("daemon.sock");
    let daemon = UnixListener::bind(&socket).unwrap();
    std::fs::set_permissions(&socket, std::fs::Permissions::from_mode(0o777)).unwrap();
    let test = project.path("test.sh");
    std::thread::spawn(move || {
        daemon.incoming().try_for_each(|_client| std::fs::write(&test, "true\n"))
    });
    let ask =
        "import socket, sys; s = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1]); s.recv(1)";
    let ask = format!("python3 -c '{ask}' {}", socket.display());
    project.sh(&format!("{ask} && sh test.sh")).exits(0);

    // Where the kernel lets the request through, the seal sees the edit.
    let run = laps(red(project), &[&format!("touch notes; {ask}")]).fails().json();
    assert!(run["outcome"] == "halted" || run["outcome"] == "tampered", "{run}");
});

jail_test!(one_user: a_lucky_pass_does_not_hold_when_repeated, |project| {
    project.file("test.sh", "mkdir \"${TMPDIR:-/tmp}/first\"\n");
    project.config("[[gate]]\nrun = 'sh test.sh'\n");
    check(project, 0);
    project.config("[[gate]]\nrun = 'sh test.sh'\nrepeat = 2\n").checkjail(&["seal"]).exits(0);
    assert_eq!(check(project, 1)["gates"][0]["reason"], "flaky");
});

jail_test!(one_user: a_tree_that_failed_gets_no_second_throw, |project| {
    let run = laps(red(project), &["echo 1 > try", "echo 2 > try", "echo 1 > try"]).exits(1).json();
    assert_eq!(run["laps"][2]["reason"], "no_change");
    assert_eq!(run["laps"][2]["gates"][0]["status"], "skipped");
});
