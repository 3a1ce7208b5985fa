//! Gates and their results.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Denial, RelPath};

words! {
    /// What a gate is evidence of.
    GateKind {
        /// Fails until the task is done.
        Target = "target",
        /// Passes before and after.
        Guard = "guard",
        /// Runs once after a pass, unseen by the maker.
        Holdout = "holdout",
    }
}

words! {
    /// How a gate says which tests it ran.
    ReportFormat {
        /// JUnit XML, in the file `$CHECKJAIL_REPORT`.
        Junit = "junit",
        /// TAP, on stdout.
        Tap = "tap",
        /// What `cargo test` prints.
        Cargo = "cargo",
        /// What `go test -json` or `go test -v` prints.
        Go = "go",
        /// What `python -m unittest -v` prints.
        Unittest = "unittest",
        /// What RSpec's JSON formatter writes, in the file `$CHECKJAIL_REPORT`.
        Rspec = "rspec",
        /// What the `trx` logger of `dotnet test` writes, in the folder `$CHECKJAIL_REPORT`.
        Trx = "trx",
    }
}

impl ReportFormat {
    /// Whether the gate writes it to `$CHECKJAIL_REPORT`, rather than printing it.
    pub fn is_file(self) -> bool {
        matches!(self, Self::Junit | Self::Rspec | Self::Trx)
    }
}

/// A shell command whose exit status is evidence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gate {
    /// Unique among the gates.
    pub name: String,
    /// Given to `sh -c`.
    pub run: String,
    /// What it is evidence of.
    pub kind: GateKind,
    /// How long one run of it may take.
    pub timeout_ms: u64,
    /// How it says which tests it ran.
    pub report: Option<ReportFormat>,
    /// How many times it must pass.
    pub repeat: u32,
}

words! {
    /// How a gate ended.
    GateStatus {
        /// It passed.
        Pass = "pass",
        /// It failed.
        Fail = "fail",
        /// It didn't run.
        Skipped = "skipped",
    }
}

words! {
    /// Why a gate failed.
    GateReason {
        /// Its exit status wasn't 0.
        Exit = "exit",
        /// It ran out of time.
        Timeout = "timeout",
        /// It changed or left a file that is neither scratch nor ignored.
        CheckerWrote = "checker_wrote",
        /// Its report is missing, incomplete, or lacks a known test.
        Report = "report",
        /// It passed, then failed on the same tree.
        Flaky = "flaky",
        /// It is one of the examiner's checks, and exited neither 0 nor 1.
        Error = "error",
        /// It used more memory than its role may.
        Memory = "memory",
        /// It started more processes than its role may.
        Processes = "processes",
    }
}

words! {
    /// Something that a jail can run out of.
    Resource {
        /// Memory.
        Memory = "memory",
        /// Processes.
        Processes = "processes",
    }
}

/// How a jailed command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    /// By itself.
    Code(i32),
    /// By a signal.
    Signal(i32),
    /// It was stopped at its time limit.
    TimedOut,
    /// It was stopped at another limit.
    OutOf(Resource),
}

impl Exit {
    /// The status as a shell would give it, unless checkjail stopped the command.
    pub fn code(self) -> Option<i32> {
        match self {
            Self::Code(code) => Some(code),
            Self::Signal(signal) => Some(128 + signal),
            Self::TimedOut | Self::OutOf(_) => None,
        }
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exited {code}"),
            Self::Signal(signal) => write!(f, "was killed by signal {signal}"),
            Self::TimedOut => f.write_str("timed out"),
            Self::OutOf(resource) => write!(f, "went over its `{resource}` limit"),
        }
    }
}

/// The tests in a report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    /// Those that passed.
    pub passed: usize,
    /// Those that failed.
    pub failed: usize,
    /// Those that were skipped.
    pub skipped: usize,
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} passed, {} failed, {} skipped", self.passed, self.failed, self.skipped)
    }
}

/// A test that didn't run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skip {
    /// Its name.
    pub test: String,
    /// Why, if the report says.
    pub reason: Option<String>,
}

/// What one gate showed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GateResult {
    /// The gate's name.
    pub name: String,
    /// The gate's kind.
    pub kind: GateKind,
    /// How it ended.
    pub status: GateStatus,
    /// Why it failed.
    pub reason: Option<GateReason>,
    /// Its exit status, unless it was stopped or skipped.
    pub exit_code: Option<i32>,
    /// The line that a person would point at.
    pub first_failing_line: Option<String>,
    /// How long it ran, repeats included.
    pub duration_ms: u64,
    /// The counts in its report.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tests: Option<Counts>,
    /// How many of the passed tests are in sealed files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sealed_passed: Option<usize>,
    /// How many of the failed tests a maker could rewrite, since their files aren't sealed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unsealed_failed: Option<usize>,
    /// Before any maker: why no change to the code could pass it, and what to do.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<String>,
    /// The first of the tests that failed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failing_tests: Vec<String>,
    /// The tests in its `must_pass` that weren't reported as passed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unmet: Vec<String>,
    /// The first of the tests that a baseline skipped.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skips: Vec<Skip>,
    /// Skipped tests that no baseline vouches for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unvouched_skips: Vec<String>,
    /// The output around the failure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub excerpt: Option<String>,
    /// The first of the files that it changed or left.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub wrote: Vec<RelPath>,
    /// What the jail refused before it failed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub denials: Vec<Denial>,
    /// Whether it is one of the examiner's binding checks.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub examiner: bool,
}

impl GateResult {
    /// The result of a gate that didn't run.
    pub fn skipped(gate: &Gate) -> Self {
        Self::blank(gate.name.clone(), gate.kind)
    }

    /// A result with nothing in it yet.
    pub fn blank(name: String, kind: GateKind) -> Self {
        Self {
            name,
            kind,
            status: GateStatus::Skipped,
            reason: None,
            exit_code: None,
            first_failing_line: None,
            duration_ms: 0,
            tests: None,
            sealed_passed: None,
            unsealed_failed: None,
            obstacle: None,
            failing_tests: Vec::new(),
            unmet: Vec::new(),
            skips: Vec::new(),
            unvouched_skips: Vec::new(),
            excerpt: None,
            wrote: Vec::new(),
            denials: Vec::new(),
            examiner: false,
        }
    }

    /// Whether it ran and passed.
    pub fn passed(&self) -> bool {
        self.status == GateStatus::Pass
    }

    /// Whether it ran and failed.
    pub fn failed(&self) -> bool {
        self.status == GateStatus::Fail
    }

    /// Whether it failed so that a later pass is evidence: not only in tests that aren't sealed.
    pub fn is_red(&self) -> bool {
        let failed = self.tests.as_ref().map(|counts| counts.failed);
        self.failed() && self.unsealed_failed.is_none_or(|unsealed| Some(unsealed) < failed)
    }
}
