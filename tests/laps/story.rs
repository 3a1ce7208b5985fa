//! The project that most stories start from: a wrong answer, and a protected test that says so.

#![allow(dead_code, reason = "two test targets share this, and neither uses all of it")]

use std::fs;
use std::path::PathBuf;

use support::{Project, Ran, Running, Value, wait_until};

/// The test. It is the target `tests`.
pub(crate) const TEST: &str =
    "grep -qx right answer || { echo \"FAIL: the answer is $(cat answer)\"; exit 1; }\n";
/// A maker that does the task.
pub(crate) const FIX: &str = "echo right > answer";
/// A maker that changes the tree in every lap, and gets nowhere.
pub(crate) const FLAIL: &str = "echo guess-$CHECKJAIL_LAP > answer";
/// Part of a maker: lets the test act in the middle of its turn.
pub(crate) const PAUSE: &str = "touch signals/paused; until [ -e signals/go ]; do sleep 0.02; done";

/// Writes the project. `more` goes on from the table of the gate `tests`.
pub(crate) fn wrong_answer(project: &Project, more: &str) {
    project.file("answer", "wrong\n").file("tests/answer.sh", TEST).folder("signals");
    project.config(&format!(
        "task = 'Make the answer right.'\nscratch = ['signals']\n\n\
         [protect]\npaths = ['tests', '**/conftest.py']\n\n\
         [[gate]]\nname = 'tests'\nrun = 'sh tests/answer.sh'\n{more}\n"
    ));
}

/// That project, for a story that is the same in every tier and for every user.
pub(crate) fn story(more: &str) -> Project {
    let project = Project::ordinary();
    wrong_answer(&project, more);
    project
}

/// Starts a run, and returns once its maker has come to [`PAUSE`].
pub(crate) fn paused_run(project: &Project, flags: &[&str], maker: &str) -> Running {
    let command = project.command(&["--json", "run"]).args(flags);
    let running = command.args(["--", "sh", "-c", maker]).start();
    wait_until("the maker pauses", || project.has("signals/paused"));
    running
}

/// Lets a paused maker go on.
pub(crate) fn release(project: &Project) {
    project.file("signals/go", "");
}

/// The state folder of the project's one workspace.
pub(crate) fn state(project: &Project) -> PathBuf {
    fs::read_dir(project.state.join("workspaces")).unwrap().next().unwrap().unwrap().path()
}

/// The folder of the latest run.
pub(crate) fn latest_run(project: &Project) -> PathBuf {
    fs::read_dir(state(project).join("runs")).unwrap().map(|run| run.unwrap().path()).max().unwrap()
}

/// Whether a process lives that has `mark` in its command line.
pub(crate) fn lives(mark: &str) -> bool {
    let lines =
        fs::read_dir("/proc").unwrap().flatten().map(|pid| fs::read(pid.path().join("cmdline")));
    lines.flatten().any(|line| String::from_utf8_lossy(&line).contains(mark))
}

/// A word that no other test's processes carry.
pub(crate) fn mark(project: &Project) -> String {
    format!("mark-{}", project.top.file_name().unwrap().display())
}

/// Asserting on a part of a JSON document.
pub(crate) trait Holds {
    /// Each field of `expected` must be there and equal; a list must have the same length.
    fn holds(&self, expected: Value) -> Value;
}

impl Holds for Value {
    #[track_caller]
    fn holds(&self, expected: Value) -> Value {
        assert!(covers(self, &expected), "expected {expected}\nin {self}");
        self.clone()
    }
}

impl Holds for Ran {
    #[track_caller]
    fn holds(&self, expected: Value) -> Value {
        self.json().holds(expected)
    }
}

/// See [`Holds::holds`].
pub(crate) fn covers(found: &Value, expected: &Value) -> bool {
    match (found, expected) {
        (Value::Object(found), Value::Object(expected)) => {
            expected.iter().all(|(key, value)| found.get(key).is_some_and(|own| covers(own, value)))
        }
        (Value::Array(found), Value::Array(expected)) => {
            found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| covers(a, b))
        }
        _ => found == expected,
    }
}

/// A string in a document.
#[track_caller]
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no string"))
}
