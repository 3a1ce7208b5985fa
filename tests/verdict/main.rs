//! What it takes to get a pass, through the built binary and real test runners.

#![allow(clippy::unwrap_used)]

mod baseline;
mod cheats;
mod drafts;
mod gates;
mod holdouts;
mod init;
mod parts;
mod presets;
mod probes;
mod receipts;
mod reports;
mod setup;
#[path = "../laps/story.rs"]
mod story;

use support::{Project, Ran, Value};

/// Runs `init`, and has the jail refuse edits to tests rather than take them as drafts.
#[track_caller]
fn init_refusing(project: &Project) -> Ran {
    let ran = project.checkjail(&["init", "--no-check"]).exits(0);
    let config = project.read("checkjail.toml");
    project.config(&config.replace(r#"edits = "draft""#, r#"edits = "refuse""#));
    ran
}

/// Runs one lap for each script.
fn laps(project: &Project, scripts: &[&str]) -> Ran {
    let cases: String = (1..).zip(scripts).map(|(lap, it)| format!("{lap})\n{it}\n;;\n")).collect();
    let count = scripts.len().to_string();
    let flags = ["--laps", &count, "--escalate-after", "99"];
    project.run(&flags, &format!("case $CHECKJAIL_LAP in\n{cases}esac"))
}

/// Runs `check`, which must exit with `status`.
#[track_caller]
fn check(project: &Project, status: i32) -> Value {
    project.checkjail(&["--json", "check"]).exits(status).json()
}

/// The tests that passed, failed and were skipped.
#[track_caller]
fn counts(gate: &Value) -> [u64; 3] {
    ["passed", "failed", "skipped"]
        .map(|key| gate["tests"][key].as_u64().unwrap_or_else(|| panic!("no counts in {gate}")))
}

#[track_caller]
fn assert_says(value: &Value, words: &str) {
    assert!(value.to_string().contains(words), "expected {words:?} in {value}");
}
