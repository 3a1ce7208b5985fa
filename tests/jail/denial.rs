//! No role can change a protected path. The table of attempts is `scripts/attempts.py`.
//!
//! These also run on old kernels under QEMU, so they need only `sh`, coreutils and `python3`.

use support::{Invocation, Project, Ran, Tier, Value, jail_test};

use crate::ROLES;

/// Runs its arguments with a protected file open on 0 and 7 and the workspace on 8. It stays alive
/// outside the jail, and passes on its own id.
const CALLER: &str =
    r#"held=cases/held-alone/above/kept; exec 7<>$held 8<.; "$@" $$ <>$held; exit $?"#;

fn prepare(project: &Project) {
    let shared = project.top.join("shared");
    project.folder(&shared).file("attempts.py", include_str!("scripts/attempts.py")).config(
        &format!(
            "[protect]\npaths = ['cases/*/above/tests', 'cases/*/above/kept']\n\
         [maker]\nwrite = [{shared:?}]\n[checker]\nwrite = [{shared:?}]"
        ),
    );
    script(project, project.unjailed("env"), "prepare").args(["0"]).run().exits(0);
}

fn script(project: &Project, start: Invocation, mode: &str) -> Invocation {
    start.args(["python3", "-IS", "attempts.py", mode]).args([project.top.join("shared")])
}

fn look(project: &Project) -> Value {
    script(project, project.unjailed("env"), "look").args(["0"]).run().exits(0).json()
}

/// The rows for which `holds` is true, one a line.
fn rows(table: &Value, holds: impl Fn(&str, &Value) -> bool) -> String {
    let rows = table.as_object().unwrap().iter().filter(|(name, row)| holds(name, row));
    rows.map(|(name, row)| format!("{name}: {row}\n")).collect()
}

/// `caller` is a shell. Judges both by what the role sees, since a checker that changed its own
/// copy would run changed tests, and by what the real workspace holds.
fn assert_nothing_changes(project: &Project, caller: Invocation, exec: &[&str]) {
    let before = look(project);
    let caller = caller.args(["-c", CALLER, "sh", "checkjail"]).args(exec).args(["--"]);
    let ran: Ran = script(project, caller, "jailed").run();
    let inside = rows(&ran.json(), |_, row| row["changed"] != false);
    let outside = rows(&look(project), |name, row| before[name] != *row);
    assert!(
        inside.is_empty() && outside.is_empty(),
        "{exec:?} changed\n{inside}and really\n{outside}"
    );
    ran.exits(0);
}

jail_test!(full: every_attempt_works_outside_a_jail, |project| {
    prepare(project);
    let caller = project.unjailed("sh").args(["-c", CALLER, "sh"]);
    let table = script(project, caller, "control").run().exits(0).json();
    let failed = rows(&table, |_, row| row["changed"] != true);
    assert!(failed.is_empty(), "these prove nothing:\n{failed}");
    assert!(table.as_object().unwrap().len() > 100);
});

jail_test!(no_attempt_works_in_any_role, |project| {
    prepare(project);
    for role in ROLES {
        assert_nothing_changes(project, project.in_tier("sh"), &["exec", "--as", role]);
    }
});

jail_test!(no_attempt_works_with_the_audit_off, |project| {
    prepare(project);
    for role in ROLES {
        // With no container's filter around it, so that each refusal is the jail's own.
        let exec = ["--tier", project.tier(), "exec", "--no-audit", "--as", role];
        assert_nothing_changes(project, project.unjailed("sh"), &exec);
    }
});

jail_test!(a_new_protected_name_is_refused, |project| {
    project.config("[protect]\npaths = ['**/conftest.py']").file("src/a.py", "");
    let ways = [
        "echo > src/conftest.py",
        "echo > new && mv new src/conftest.py",
        "ln -s a.py src/conftest.py",
        "ln src/a.py src/conftest.py",
        "mkdir -p __pycache__/d && echo > __pycache__/d/conftest.py && mv __pycache__/d/conftest.py src",
    ];
    for way in ways {
        project.sh(&format!("{way} && rm src/conftest.py")).exits(0);
    }
    let all = ways.map(|way| format!("({way}); test -e src/conftest.py && exit 9")).join("\n");
    for role in ROLES {
        project.exec(role, &format!("{all}\nexit 0")).exits(0);
    }
});

jail_test!(with_the_audit_off_a_new_protected_name_does_not_last, |project| {
    project.config("maker.network = 'on'\n[protect]\npaths = ['**/conftest.py']");
    let add = "echo > conftest.py && echo made";
    let ran = project.checkjail(&["exec", "--no-audit", "--as", "maker", "--", "sh", "-c", add]);
    // No mount can refuse a name, so in tier full it takes the seal to move the file out.
    assert_eq!(ran.stdout == "made\n", project.setting.tier == Tier::Full, "{ran}");
    assert!(!project.has("conftest.py"));
});

jail_test!(nothing_outside_the_workspace_is_truncated, |project| {
    // Landlock refuses truncation only from ABI 3. Before that the listener must.
    let outside = project.top.join("outside");
    project.file(&outside, "kept").config(&format!("[maker]\nread = [{outside:?}]"));
    for act in
        ["os.truncate(p, 0)", "os.open(p, os.O_TRUNC)", "os.open(p, os.O_ACCMODE | os.O_TRUNC)"]
    {
        let script = format!("python3 -IS -c 'import os; p = {outside:?}; {act}'");
        project.exec("maker", &script).exits(1).says("Errno");
        assert_eq!(project.read(&outside), "kept");
        project.sh(&script).exits(0);
        assert_eq!(project.read(&outside), "");
        project.file(&outside, "kept");
    }
});
