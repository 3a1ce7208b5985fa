//! No process outlives its lap.

use std::fs::File;

use support::{Project, Signal, jail_test, wait_until};

/// Leaves a child, a daemon and an orphan that ignore polite signals. They hold a lock on `lock`,
/// which is free only when all of them have ended.
const STRAGGLERS: &str = r#"
    exec 9<lock; flock 9; trap '' TERM HUP INT; echo $$ >> started
    stay='echo; exec sleep 90 >/dev/null 2>&1'
    { sh -c "$stay" & setsid sh -c "$stay" & (setsid sh -c "($stay) &" &) ; } 2>&- | head -3"#;

fn any_lives(project: &Project) -> bool {
    File::open(project.path("lock")).unwrap().try_lock().is_err()
}

jail_test!(stragglers_end_with_the_command, |project| {
    project.file("lock", "").exec("maker", STRAGGLERS).exits(0);
    assert!(project.has("started") && !any_lives(project));

    // Outside a jail they stay, here until their input ends.
    let waiting = STRAGGLERS.replace("sleep 90", "cat <&8");
    let mut start = project.unjailed("sh").args(["-c", &format!("exec 8<&0; {waiting}")]);
    let (input, keep_open) = std::io::pipe().unwrap();
    start.command.stdin(input);
    start.run().exits(0);
    assert!(any_lives(project));
    drop(keep_open);
});

jail_test!(stragglers_are_gone_before_the_check_begins, |project| {
    project.file("lock", "");
    // The checker's own `lock` is a copy, or lies behind a layer, so it is given the real one.
    let shown = project.top.join("lock");
    std::fs::hard_link(project.path("lock"), &shown).unwrap();
    project.config(&format!("[checker]\nread = [{shown:?}]"));
    let gate = format!("test -e started && flock -n {} true", shown.display());
    project.run(&["--laps", "1", "--gate", &gate], STRAGGLERS).exits(0);
});

jail_test!(stragglers_end_with_the_supervisor, |project| {
    project.file("lock", "");
    for signal in [Signal::KILL, Signal::TERM] {
        let script = format!("{STRAGGLERS}; touch ready; sleep 90");
        let mut supervisor =
            project.command(&["exec", "--as", "maker", "--", "sh", "-c", &script]).start();
        wait_until("they have started", || project.has("ready"));
        assert!(any_lives(project));
        supervisor.signal(signal);
        wait_until("they have ended", || !any_lives(project));
        supervisor.wait();
        std::fs::remove_file(project.path("ready")).unwrap();
    }
});

jail_test!(stragglers_end_when_the_time_is_up, |project| {
    project.file("lock", "").config("[maker]\ntimeout = '1s'");
    project.exec("maker", &format!("{STRAGGLERS}; sleep 90")).exits(124);
    assert!(!any_lives(project));
});
