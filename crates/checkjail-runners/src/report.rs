//! Gets a test report from a gate without editing its command.

use std::collections::BTreeMap;

use crate::shell::{self, Call};

/// How to read a gate's tests.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AutoReport {
    /// `junit`, `tap`, `cargo`, `go` or `unittest`.
    pub format: String,
    /// Values to append to the gate's variables. `{report}` stands for the report's path.
    pub env: BTreeMap<String, String>,
}

// With these options a runner runs no tests, or reports them in another way. Each is a prefix.
#[rustfmt::skip]
const PYTEST_DOUBTS: &[&str] = &[
    "--junit", "no:junitxml", "-pno:junitxml", "--collect", "--fixtures", "--markers", "--setup-only",
    "--setup-plan", "--cache-show", "-V",
];
#[rustfmt::skip]
const CARGO_DOUBTS: &[&str] = &[
    "-q", "--quiet", "--no-run", "--list", "--format", "--message-format", "--nocapture",
    "--no-capture", "--show-output", "--color", "--bench", "--all-targets", "-Z",
];
const GO_DOUBTS: &[&str] = &["-list", "-bench", "-fuzz", "-v=", "-json=", "-o"];
const NODE_DOUBTS: &[&str] = &["--test-reporter", "--watch"];

/// How to get a report from `command`, if its tests are plainly one call of a runner that gives one.
pub fn report_for(command: &str) -> Option<AutoReport> {
    let step = shell::steps(command).into_iter().find(|step| step.call.runs_tests())?;
    let call = step.call;
    // A second call would overwrite the report, or add to it.
    let runs = shell::calls(command).iter().filter(|call| call.runs_tests()).count();
    if runs > 1 || !call.is_literal() {
        return None;
    }
    if call.has("-h") || call.has("--help") || call.has("--version") {
        return None;
    }
    let report = match call.tool() {
        "pytest" | "py.test" if is_plain(&call, PYTEST_DOUBTS) && !call.has("--co") => {
            AutoReport::new("junit").with("PYTEST_ADDOPTS", "--junitxml={report}")
        }
        "unittest" if call.has("-v") || call.has("--verbose") => AutoReport::new("unittest"),
        "cargo" if is_test(&call) && is_plain(&call, CARGO_DOUBTS) => AutoReport::new("cargo"),
        "go" if is_test(&call)
            && is_plain(&call, GO_DOUBTS)
            && !call.has("-c")
            && !call.has("-n") =>
        {
            if call.has("-json") || call.has("-v") {
                AutoReport::new("go")
            } else {
                // `-json` would also change what a `go list` inside a test prints.
                AutoReport::new("go").with("GOFLAGS", "-v")
            }
        }
        "node" if call.first_argument() == Some("--test") && is_plain(&call, NODE_DOUBTS) => {
            AutoReport::new("tap").with("NODE_OPTIONS", "--test-reporter=tap")
        }
        _ => return None,
    };
    // A command that sets the variable itself would drop the value.
    let is_overridden = report.env.keys().any(|name| command.contains(name));
    (!is_overridden && (step.is_heard || report.format == "junit")).then_some(report)
}

fn is_test(call: &Call) -> bool {
    call.arguments().find(|word| !word.starts_with('+')) == Some("test")
}

fn is_plain(call: &Call, doubts: &[&str]) -> bool {
    !call.arguments().any(|word| doubts.iter().any(|doubt| word.starts_with(doubt)))
}

impl AutoReport {
    fn new(format: &str) -> Self {
        Self { format: format.to_owned(), env: BTreeMap::new() }
    }

    fn with(mut self, name: &str, value: &str) -> Self {
        self.env.insert(name.to_owned(), value.to_owned());
        self
    }
}
