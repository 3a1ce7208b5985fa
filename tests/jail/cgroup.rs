//! `memory` and `processes` in a delegated cgroup. These make cgroups at the top of the
//! hierarchy, so only `cargo xtask kernels` runs them, in its guests.

use std::fs;
use std::os::unix::fs::chown;
use std::path::{Path, PathBuf};

use support::{Project, Ran, Setting, Tier, User};

/// Makes a cgroup and hands it to the project's user, as systemd's `Delegate=yes` does.
fn delegate(project: &Project) -> PathBuf {
    let name = project.top.file_name().unwrap().to_str().unwrap();
    let mut cgroups = (0..).map(|n| Path::new("/sys/fs/cgroup").join(format!("{name}-{n}")));
    let cgroup = cgroups.find(|cgroup| !cgroup.exists()).unwrap();
    fs::create_dir(&cgroup).unwrap();
    for name in [".", "cgroup.procs", "cgroup.subtree_control"] {
        chown(cgroup.join(name), project.other_user(), project.other_user()).unwrap();
    }
    cgroup
}

/// Runs a shell command that starts alone in `cgroup`.
fn run_in(project: &Project, cgroup: &Path, script: &str) -> Ran {
    let (moved, say_moved) = std::io::pipe().unwrap();
    let mut shell = project.in_tier("sh").args(["-c", &format!("read moved; {script}")]);
    shell.command.stdin(moved);
    let mut shell = shell.start();
    fs::write(cgroup.join("cgroup.procs"), shell.child().id().to_string()).unwrap();
    drop(say_moved);
    shell.wait()
}

fn limits_row(doctor: &Ran) -> String {
    let doctor = doctor.json();
    let mut rows = doctor["protections"].as_array().unwrap().iter();
    rows.find(|row| row["name"] == "memory and process limits").unwrap()["status"].to_string()
}

#[test]
#[ignore = "needs cgroup v2 controllers; `cargo xtask kernels` runs it"]
fn the_kernel_stops_a_gate_that_runs_out() {
    // Polling sees neither: a file in memory is no process's, and the crowd is gone at once.
    let config = r#"
        checker = { memory = "32M", processes = 8 }
        gate = [
            { name = "file", run = "f=/dev/shm/$$; exec >$f; rm $f; head -c 64M /dev/zero" },
            { name = "within", run = "head -c 8M /dev/zero | wc -c" },
            { name = "crowd", run = "(for n in 1 2 3 4 5 6 7 8 9; do sleep 60 & done); true" },
            { name = "escape", run = "! echo max > /sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)/pids.max" },
        ]"#;
    for (tier, user) in
        [(Tier::Full, User::Ordinary), (Tier::Landlock, User::Ordinary), (Tier::Full, User::Root)]
    {
        let project = Project::new(Setting { tier, user });
        let cgroup = delegate(project.config(config));
        let check = run_in(&project, &cgroup, "exec checkjail --json check").exits(1).json();
        let gates = check["gates"].as_array().unwrap().iter();
        let found: Vec<&str> = gates
            .map(|gate| gate["reason"].as_str().or(gate["status"].as_str()).unwrap())
            .collect();
        assert_eq!(found, ["memory", "pass", "processes", "pass"], "{tier:?}, {user:?}: {check}");
        let mut left = fs::read_dir(&cgroup).unwrap().map(|entry| entry.unwrap().file_name());
        assert!(!left.any(|name| name.to_string_lossy().starts_with("jail-")));
    }
}

#[test]
#[ignore = "needs cgroup v2 controllers; `cargo xtask kernels` runs it"]
fn a_cgroup_that_holds_another_process_is_left_alone() {
    let project = Project::ordinary();
    let alone = run_in(&project, &delegate(&project), "exec checkjail --json doctor");
    assert_eq!(limits_row(&alone), r#""enforced""#);

    let shared = delegate(&project);
    let beside_a_shell = run_in(&project, &shared, "checkjail --json doctor; exit");
    assert_eq!(limits_row(&beside_a_shell), r#""partial""#);
    assert!(!fs::read_dir(shared).unwrap().any(|entry| entry.unwrap().path().is_dir()));
}
