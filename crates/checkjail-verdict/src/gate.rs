//! From one run of a gate to its result.

use std::collections::BTreeSet;

use checkjail_model::{
    Denial, Exit, Gate, GateReason, GateResult, GateStatus, RelPath, Resource, text,
};
use checkjail_runners::output::{Failure, Status};

use crate::known::{Known, Words};
use crate::observed::Observed;

/// How many names a result lists.
pub(crate) const MOST_NAMED: usize = 50;

/// What was seen of one run of a gate.
pub struct Attempt {
    /// How it ended.
    pub exit: Exit,
    /// How long it took.
    pub duration_ms: u64,
    /// The first failing line of its output.
    pub failure: Option<Failure>,
    /// The files that it changed or left, and that are neither scratch nor ignored.
    pub wrote: Vec<RelPath>,
    /// What the jail refused it.
    pub denials: Vec<Denial>,
    /// Its report, or why that can't be read. `None` for a gate that has none.
    pub report: Option<Result<Observed, String>>,
}

/// A gate's result, with the report behind it.
pub struct GateRun {
    /// The result.
    pub result: GateResult,
    /// The report, if it has one that can be read.
    pub observed: Option<Observed>,
}

impl GateRun {
    /// The names of the tests that ended so. An entry for a whole file is no test.
    pub fn tests(&self, status: Status) -> BTreeSet<&str> {
        let tests = self.observed.iter().flat_map(|observed| observed.with(status));
        tests.filter(|test| !test.stands_for_file()).map(|test| test.name.as_str()).collect()
    }

    /// Whether it has a report that lists every test.
    pub(crate) fn is_whole(&self) -> bool {
        self.observed.as_ref().is_some_and(|observed| observed.report.incomplete.is_none())
    }
}

/// The result of one attempt, held against the tests that are known to belong to the gate.
pub fn judge_attempt(gate: &Gate, attempt: Attempt, known: &Known, words: Words<'_>) -> GateRun {
    let Attempt { exit, duration_ms, failure, mut wrote, denials, report } = attempt;
    let observed = report.as_ref().and_then(|report| report.as_ref().ok());
    let printed = failure.as_ref().map(|failure| failure.line.clone());
    let fault: Option<(GateReason, String)> = match exit {
        Exit::TimedOut => Some((
            GateReason::Timeout,
            format!("timed out after {}", text::millis(gate.timeout_ms)),
        )),
        Exit::OutOf(Resource::Memory) => Some((GateReason::Memory, exit.to_string())),
        Exit::OutOf(Resource::Processes) => Some((GateReason::Processes, exit.to_string())),
        Exit::Code(0) if !wrote.is_empty() => {
            let files = text::count(wrote.len(), "file");
            Some((
                GateReason::CheckerWrote,
                format!("the gate changed or left {files}: {}", text::some_of(&wrote, 5)),
            ))
        }
        Exit::Code(0) => match (&report, gate.report) {
            (Some(Ok(observed)), _) => known.shortfall(gate, observed, words),
            (Some(Err(why)), _) => Some(why.clone()),
            (None, Some(_)) => Some("its report wasn't read".into()),
            (None, None) => None,
        }
        .map(|why| (GateReason::Report, why)),
        Exit::Code(_) | Exit::Signal(_) => Some((
            GateReason::Exit,
            printed.unwrap_or_else(|| format!("{exit} and printed nothing")),
        )),
    };
    wrote.truncate(MOST_NAMED);
    let has_failed = fault.is_some();
    let result = GateResult {
        status: if has_failed { GateStatus::Fail } else { GateStatus::Pass },
        reason: fault.as_ref().map(|(reason, _)| *reason),
        exit_code: exit.code(),
        first_failing_line: fault.map(|(_, line)| line),
        duration_ms,
        tests: observed.map(Observed::counts),
        sealed_passed: observed.map(Observed::sealed_passed),
        unsealed_failed: observed.and_then(Observed::unsealed_failed),
        failing_tests: observed.map(Observed::failing).unwrap_or_default(),
        unvouched_skips: observed
            .map(|observed| known.unvouched_skips(observed))
            .unwrap_or_default(),
        excerpt: failure.filter(|_| has_failed).map(|failure| failure.excerpt),
        wrote,
        denials: if has_failed { denials } else { Vec::new() },
        ..GateResult::skipped(gate)
    };
    GateRun { result, observed: report.and_then(Result::ok) }
}

/// The result of a gate that has passed `so_far`, after one more attempt.
pub fn judge_repeat(so_far: &GateResult, next: GateResult) -> GateResult {
    let reason = next
        .reason
        .map(|reason| if reason == GateReason::CheckerWrote { reason } else { GateReason::Flaky });
    GateResult { reason, duration_ms: so_far.duration_ms + next.duration_ms, ..next }
}
