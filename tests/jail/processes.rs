//! What a jailed process starts with, and what it can do to processes outside.

use std::os::unix::fs::MetadataExt;

use support::{ORDINARY_USER, Project, Setting, Tier, User, jail_test};

use crate::{ROLES, assert_denied, python};

const IOPRIO_SET: u32 = if cfg!(target_arch = "x86_64") { 251 } else { 30 };

jail_test!(the_environment_holds_only_what_is_named, |project| {
    project.config("[maker]\nenv = ['MY_*']\nset_env = { SET = 'here' }");
    let env = |role: &str| {
        let start = project.command(&[
            "exec",
            "--as",
            role,
            "--",
            "sh",
            "-c",
            "env; cat /proc/$PPID/environ; :",
        ]);
        start.env("MY_KEY", "passed").env("OTHER_TOKEN", "withheld").env("TZ", "UTC").run().exits(0)
    };
    env("maker").says("MY_KEY=passed").says("SET=here").says("TZ=UTC").omits("withheld");
    env("checker").says("TZ=UTC").omits("passed").omits("SET=").omits("withheld");
});

jail_test!(no_descriptor_is_inherited, |project| {
    let list = python(
        "import os; print([fd for fd in range(10) if os.path.exists(f'/proc/self/fd/{fd}')])",
    );
    let holding = |command: &str| {
        project.in_tier("sh").args(["-c", &format!("{command} 5</dev/null")]).run().stdout
    };
    assert_eq!(holding(&list), "[0, 1, 2, 5]\n");
    for role in ROLES {
        assert_eq!(holding(&format!("checkjail exec --as {role} -- {list}")), "[0, 1, 2]\n");
    }
});

jail_test!(no_role_has_a_capability_or_can_gain_one, |project| {
    for role in ROLES {
        let status = project.exec(role, "cat /proc/self/status").exits(0).says("NoNewPrivs:\t1");
        ["CapInh", "CapPrm", "CapEff", "CapAmb"]
            .iter()
            .fold(status, |status, set| status.says(&format!("{set}:\t0000000000000000")));
    }
});

jail_test!(the_hosts_processes_are_out_of_reach, |project| {
    let mut outsider = project.unjailed("sleep").args(["600"]).env("MARK", "outsider").start();
    let pid = outsider.child().id();
    let ways = [
        format!("kill -CONT {pid}"),
        python(&format!(
            "import os, signal; signal.pidfd_send_signal(os.pidfd_open({pid}), signal.SIGCONT)"
        )),
        python(&format!("import resource; resource.prlimit({pid}, resource.RLIMIT_CORE, (0, 0))")),
        format!("grep -a outsider /proc/{pid}/environ"),
        format!("echo 500 > /proc/{pid}/oom_score_adj"),
        python(&format!("import os; os.setpriority(os.PRIO_PROCESS, {pid}, 19)")),
        python(&format!("import os; os.sched_setaffinity({pid}, os.sched_getaffinity(0))")),
        python(&format!(
            "import os; os.sched_setscheduler({pid}, os.SCHED_IDLE, os.sched_param(0))"
        )),
        python(&format!(
            "import ctypes; assert ctypes.CDLL(None).syscall({IOPRIO_SET}, 1, {pid}, 3 << 13) == 0"
        )),
    ];
    assert_denied(project, &ROLES, &ways);
});

jail_test!(a_role_cannot_end_its_keeper, |project| {
    for role in ROLES {
        project.exec(role, "kill -STOP $PPID; kill -KILL $PPID; touch ~/still && exit 7").exits(7);
    }
});

jail_test!(a_role_signals_and_schedules_its_own_processes, |project| {
    let own = "sleep 600 & renice -n 19 -p $! && taskset -p $(taskset -p $$ | cut -d: -f2) $! && ionice -c 3 -p $! \
               && nice true && kill $!; wait $!; test $? = 143 && { timeout 0.01 sleep 600; test $? = 124; }";
    project.exec("maker", own).exits(0);
});

#[test]
fn in_another_users_workspace_it_runs_as_the_owner_when_started_as_root() {
    for tier in [Tier::Full, Tier::Landlock] {
        let root = Project::new(Setting { tier, user: User::Root });
        let owner = Project::new(Setting { tier, user: User::Ordinary });
        owner.file("tests/kept", "sealed").config("[protect]\npaths = ['tests']");
        let work = "id -u; touch made; ! echo changed > tests/kept";
        let start = root.command(&["-C"]).args([&owner.workspace]).env("HOME", &owner.home);
        let ran = start.args(["exec", "--as", "maker", "--", "sh", "-c", work]).run().exits(0);
        assert_eq!(ran.stdout.trim(), ORDINARY_USER.to_string());
        assert_eq!(owner.path("made").metadata().unwrap().uid(), ORDINARY_USER);
        // The owner's own checkjail shares the seal that root's made.
        owner.file("tests/kept", "edited").exec("maker", "true").exits(3);
    }
}
