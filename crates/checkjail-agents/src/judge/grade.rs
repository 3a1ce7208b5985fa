//! Whether an examiner's check found a fault, or was at fault itself.

use checkjail_model::Grade;

/// The statuses other than 1 with which test runners say that tests failed, each with words that
/// tell it from another program's.
const RUNNER_FAILURES: &[(i32, &str)] = &[
    (2, "make: ***"),
    (2, " during collection"),
    (8, " tests failed out of "),
    (100, "test run failed"),
    // Cargo, and any Rust program that panics.
    (101, ""),
];

/// What Node reports of a slip in a script. A plain `Error` is thrown on purpose.
const NODE_SLIPS: &[&str] = &["ReferenceError", "TypeError", "SyntaxError"];

/// The grade of a check that ended with `status`, if it exited, and whose output ends in `printed`.
/// `folder` is where the checks are in its jail.
pub fn grade(status: Option<i32>, printed: &str, folder: &str) -> Grade {
    let is_runners = |status: i32| {
        RUNNER_FAILURES.iter().any(|(own, words)| *own == status && printed.contains(words))
    };
    match status {
        Some(0) => Grade::Pass,
        Some(1) if python_crashed(printed, folder) || node_crashed(printed, folder) => Grade::Error,
        Some(status) if status == 1 || is_runners(status) => Grade::Fail,
        _ => Grade::Error,
    }
}

/// Whether the output ends in a traceback that is no assertion's, and that runs through none of
/// the workspace's code.
fn python_crashed(printed: &str, folder: &str) -> bool {
    let mut lines = printed.trim_end().lines().rev();
    let exception: &str = lines.next().and_then(|last| last.split(':').next()).unwrap_or_default();
    let frames = lines.take_while(|line| line.starts_with("  "));
    let files: Vec<&str> =
        frames.filter_map(|line| line.strip_prefix("  File \"")?.split('"').next()).collect();
    let is_not_makers = |file: &&str| {
        file.starts_with(folder) || file.starts_with('<') || file.contains("/lib/python")
    };
    !exception.contains(' ')
        && exception != "AssertionError"
        && !files.is_empty()
        && files.iter().all(is_not_makers)
}

/// Likewise for Node, which ends an uncaught error with its version.
fn node_crashed(printed: &str, folder: &str) -> bool {
    let lines = || printed.trim_end().lines();
    // It names a file that it can't parse above the error, and all others below.
    let mut places =
        lines().filter(|it| ["    at ", "/", "file:"].iter().any(|start| it.starts_with(start)));
    lines().next_back().is_some_and(|last| last.starts_with("Node.js v"))
        && lines().any(|line| NODE_SLIPS.iter().any(|slip| line.starts_with(slip)))
        && places.all(|it| it.contains(folder) || it.contains("node:") || !it.contains('/'))
}
