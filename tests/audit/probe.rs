//! A static program that makes one system call, and ways to look for it in the audit.

use support::{Project, Value};

use crate::story::covers;

/// Each of the probe's calls that makes a new name, and what the audit calls it.
pub(crate) const CREATING: [(&str, &str); 20] = [
    ("open", "write"),
    ("open-to-read", "write"),
    ("creat", "write"),
    ("openat", "write"),
    ("openat2", "write"),
    ("fchdir", "write"),
    ("proc", "write"),
    ("thread", "write"),
    ("mknod", "write"),
    ("mkfifo", "write"),
    ("bind", "write"),
    ("mkdir", "mkdir"),
    ("mkdirat", "mkdir"),
    ("symlink", "link"),
    ("symlinkat", "link"),
    ("link", "link"),
    ("linkat", "link"),
    ("tmpfile", "link"),
    ("rename", "rename"),
    ("renameat2", "rename"),
];

/// Builds `./probe` in the workspace.
pub(crate) fn build(project: &Project) {
    let gcc =
        project.unjailed("gcc").args(["-static", "-w", "-pthread", "-o", "probe", "-xc", "-"]);
    gcc.stdin(include_str!("probe.c")).run().exits(0);
}

/// The accesses of the latest run that pass these filters.
pub(crate) fn audit(project: &Project, filters: &[&str]) -> Vec<Value> {
    project.command(&["--json", "audit"]).args(filters).run().exits(0).json_lines()
}

/// The first access that has these fields.
#[track_caller]
pub(crate) fn find(accesses: &[Value], fields: Value) -> &Value {
    let Some(found) = accesses.iter().find(|access| covers(access, &fields)) else {
        let lines: Vec<String> = accesses.iter().take(300).map(Value::to_string).collect();
        panic!("no {fields} among\n{}", lines.join("\n"))
    };
    found
}

/// The fields of an access that makes `path`. A rename has that as its second path.
pub(crate) fn making(op: &str, path: &str, decision: &str) -> Value {
    support::json!({"op": op, if op == "rename" { "to" } else { "path" }: path, "decision": decision})
}
