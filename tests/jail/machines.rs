//! Choosing a tier, and machines that give less than everything.

use support::{Project, Ran, Setting, Tier, User, Value, jail_test};

fn row(doctor: &Value, name: &str) -> Value {
    let mut rows = doctor["protections"].as_array().unwrap().iter();
    rows.find(|row| row["name"] == name).unwrap().clone()
}

jail_test!(doctor_and_check_name_the_tier_that_was_chosen, |project| {
    let doctor = project.checkjail(&["--json", "doctor"]).exits(0).json();
    assert_eq!(doctor["tier"], project.tier());
    assert_eq!(row(&doctor, "protected paths can't change")["status"], "enforced");
    assert_eq!(doctor["obstacle"].is_null(), project.setting.tier == Tier::Full);
    for row in doctor["protections"].as_array().unwrap() {
        assert!(row["status"] == "enforced" || row["note"].is_string(), "{row} gives no reason");
    }
    let check = project.checkjail(&["--json", "check", "--gate", "true"]).exits(0).json();
    assert_eq!(check["tier"], project.tier());
});

jail_test!(landlock: insisting_on_full_in_a_container_runs_nothing, |project| {
    let commands: [&[&str]; 4] = [
        &["exec", "--as", "maker", "--", "touch", "ran"],
        &["run", "--gate", "false", "--", "touch", "ran"],
        &["check", "--gate", "true"],
        &["doctor"],
    ];
    for command in commands {
        let ran = project.command(&["--tier", "full"]).args(command).run();
        ran.exits(125).says("user namespace").says("--security-opt");
    }
    assert!(!project.has("ran"));
});

#[test]
fn doctor_prints_the_apparmor_profile_for_this_binary() {
    let project = Project::ordinary();
    project
        .checkjail(&["doctor", "--apparmor"])
        .exits(0)
        .says("userns,")
        .says(project.binary.to_str().unwrap());
}

jail_test!(under_an_outer_listener_the_jail_holds_or_does_not_start, |project| {
    project
        .file("tests/kept", "sealed")
        .file("outer.py", include_str!("scripts/outer_listener.py"));
    let checkjail =
        |args: &[&str]| project.in_tier("python3").args(["outer.py", "checkjail"]).args(args).run();
    let maker = "touch ran; ! echo changed > tests/kept";
    let ran = checkjail(&["exec", "--as", "maker", "--protect", "tests", "--", "sh", "-c", maker]);
    match project.setting.tier {
        Tier::Full => {
            ran.exits(0).says("the audit is off");
            assert_eq!(
                row(&checkjail(&["--json", "doctor"]).json(), "the audit")["status"],
                "missing"
            );
        }
        Tier::Landlock => drop(ran.exits(125).says("an outer sandbox already has one")),
    }
    assert_eq!(project.has("ran"), project.setting.tier == Tier::Full);
    assert_eq!(project.read("tests/kept"), "sealed");
});

/// Runs `script` in a mount namespace of its own, after `mounts`.
fn with_mounts(project: &Project, mounts: &str, script: &str) -> Ran {
    let (unshare, leave): (&[&str], _) = match project.setting.user {
        User::Root => (&["--mount"], ""),
        User::Ordinary => (
            &["--mount", "--map-current-user", "--keep-caps"],
            "setpriv --inh-caps=-all --ambient-caps=-all",
        ),
    };
    let outer = format!("set -e; {mounts}; exec {leave} sh -ec \"$0\"");
    project.unjailed("unshare").args(unshare).args(["sh", "-c", &outer, script]).run()
}

/// A whole run in tier full, whose maker and gates each try what they may and what they may not.
fn assert_a_run_passes(project: &Project, mounts: &str) {
    project
        .file("tests/kept", "sealed")
        .file("below/file", "")
        .file(project.home.join("below/file"), "");
    project
        .file(project.home.join(".netrc"), "made-up secret")
        .file(project.home.join(".profile"), "real\n");
    let probe = "set -e; if (echo changed > tests/kept) 2> /dev/null || grep made-up ~/.netrc; then exit 9; fi
        echo own >> ~/.profile; grep real ~/.profile; echo own > ~/below/own; test -e below/file";
    project.config("maker.read = ['~']\nchecker.read = ['~']");
    project.script("maker", &format!("{probe}; touch ~/makers; echo done > below/work"));
    project.script(
        "gate",
        &format!("{probe}; test ! -e ~/makers; mkdir __pycache__; grep done below/work"),
    );
    let script = "checkjail --json run --laps 1 --protect tests --gate ./gate -- ./maker
        checkjail exec --as checker -- sh -c 'rm below/work && touch checkers'
        test -e below/work -a ! -e checkers -a ! -e ~/below/own";
    let run = with_mounts(project, mounts, script).exits(0).json();
    assert_eq!((&run["outcome"], &run["tier"]), (&"passed".into(), &"full".into()));
    assert_eq!(project.read("tests/kept"), "sealed");
    assert_eq!(project.read(project.home.join(".profile")), "real\n");
}

/// A function that puts an overlay on a folder, which keeps what it held.
const OVERLAY: &str = "overlay() { o=$(mktemp -dp ~/..); \
    mount -t tmpfs none $o; mkdir $o/upper $o/work; \
    mount -t overlay -o userxattr,lowerdir=$1,upperdir=$o/upper,workdir=$o/work none $1; cd $PWD; }";

jail_test!(full: with_a_mount_below_the_workspace, |project| {
    assert_a_run_passes(project, "mount -t tmpfs none below; touch below/file");
});

jail_test!(full: with_a_mount_below_the_home, |project| {
    assert_a_run_passes(project, "mount -t tmpfs none ~/below");
});

jail_test!(full: with_the_state_on_an_overlay, |project| {
    project.folder(project.top.join("state"));
    assert_a_run_passes(project, &format!("{OVERLAY}; export XDG_STATE_HOME=$(realpath ../state); overlay $XDG_STATE_HOME"));
});

jail_test!(full: where_no_overlay_can_be_mounted, |project| {
    // The kernel stacks file systems only two deep.
    let mounts = format!("{OVERLAY}; for at in $PWD $PWD ~ ~; do overlay $at; done");
    assert_a_run_passes(project, &mounts);
});

/// As a container engine does. A new /proc would uncover the file, so the kernel refuses one.
const MASK_PROC: &str = "mount --bind /dev/null /proc/uptime";

jail_test!(full: where_proc_cannot_be_replaced, |project| {
    assert_a_run_passes(project, MASK_PROC);
    let doctor = with_mounts(project, MASK_PROC, "checkjail --json doctor").exits(0).json();
    assert_eq!(row(&doctor, "the host's processes")["status"], "partial");

    let script = r#"sleep 60 & trap "kill $!" EXIT; kill -CONT $!
        checkjail exec --as maker -- sh -c "! kill -CONT $! && ! echo > /proc/$!/cwd/tests/kept &&
            exec 9<tests/kept && flock 9 && (setsid sleep 60 &)"
        flock -n tests/kept true"#;
    with_mounts(project, MASK_PROC, script).exits(0);
});

#[test]
fn a_workspace_with_files_of_another_owner_is_checked_in_a_copy_as_root() {
    let project = Project::new(Setting { tier: Tier::Full, user: User::Ordinary });
    let root = Project::new(Setting { tier: Tier::Full, user: User::Root });
    root.file(project.path("roots"), "old")
        .sh(&format!("chmod 666 {:?}", project.path("roots")))
        .exits(0);
    project.exec("checker", "echo new > roots && cat roots").exits(0).says("new");
    assert_eq!(project.read("roots"), "old");
}
