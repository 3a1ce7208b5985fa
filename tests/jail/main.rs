//! What each role's jail refuses, and the ordinary work that it must not break.

#![allow(clippy::unwrap_used)]

mod calls;
mod cgroup;
mod denial;
mod files;
mod home;
mod jobs;
mod lifetime;
mod limits;
mod machines;
mod network;
mod ordinary;
mod private_home;
mod processes;
mod race;
mod reach_as_root;
mod toolchains;

use support::Project;

/// The roles that `checkjail exec --as` takes.
const ROLES: [&str; 3] = ["maker", "checker", "judge"];

/// A shell command that runs Python code.
fn python(code: &str) -> String {
    format!("python3 -IS -c '{}'", code.replace('\'', r"'\''"))
}

/// Asserts that each shell command works outside a jail, and that none does in these roles' jails.
#[track_caller]
fn assert_denied(project: &Project, roles: &[&str], commands: &[impl AsRef<str>]) {
    let report = |command: &str| {
        format!("if ({command}) >/dev/null; then cat <<'END'\n{command}\nEND\nfi\n")
    };
    let script: String = commands.iter().map(|command| report(command.as_ref())).collect();
    for role in roles {
        let worked = project.exec(role, &script).exits(0).stdout;
        assert!(worked.is_empty(), "the {role} could:\n{worked}");
    }
    // Last, since it may change what the commands are aimed at.
    for command in commands {
        project.sh(command.as_ref()).exits(0);
    }
}
