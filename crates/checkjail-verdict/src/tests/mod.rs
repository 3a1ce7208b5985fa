//! The rules, one at a time. `cargo mutants` runs these, so they start no process.

mod baseline;
mod check;
mod drafts;
mod evidence;
mod exam;
mod gate;
mod improve;
mod known;
mod must_pass;
mod progress;
mod tasks;
mod vote;

use checkjail_model::{
    Check, Exit, Gate, GateKind, GateResult, GateStatus, Reason, RelPath, ReportFormat, Verdict,
};

use crate::{Attempt, Findings, GateRun, Known, Vocabulary, decide, judge_attempt};

fn gate(name: &str, kind: GateKind) -> Gate {
    Gate { name: name.into(), run: name.into(), kind, timeout_ms: 1000, report: None, repeat: 1 }
}

fn result(gate: &Gate, status: GateStatus) -> GateResult {
    GateResult { status, ..GateResult::skipped(gate) }
}

fn path(text: &str) -> RelPath {
    RelPath::new(text).unwrap()
}

fn failure(tree: &str, reason: Reason) -> Check {
    let (check, _) = decide(Findings::new([], tree.into()));
    Check { reason: Some(reason), detail: Some("why".into()), ..check }
}

/// One target, `tests`, which has passed.
fn green() -> Findings {
    let gate = gate("tests", GateKind::Target);
    Findings { sealed: vec![result(&gate, GateStatus::Pass)], ..Findings::new([&gate], "t".into()) }
}

/// Why there is no pass, if there is none.
#[track_caller]
fn objection(findings: Findings) -> Option<Reason> {
    let (check, pass) = decide(findings);
    assert_eq!(check.verdict == Verdict::Pass, pass.is_some());
    assert_eq!(check.reason.is_none(), pass.is_some());
    assert!(pass.is_none() || check.detail.is_none());
    check.reason
}

/// A run of `tests` with this report, as [`known::observed`] spells it. It exits as that says.
fn run_of(report: &str) -> GateRun {
    let gate = Gate { report: Some(ReportFormat::Tap), ..gate("tests", GateKind::Target) };
    let attempt = Attempt {
        exit: Exit::Code(i32::from(report.is_empty() || report.contains('-'))),
        duration_ms: 0,
        failure: None,
        wrote: Vec::new(),
        denials: Vec::new(),
        report: Some(Ok(known::observed(report))),
    };
    judge_attempt(&gate, attempt, &Known::default(), &Vocabulary::default)
}

/// A check in which each of these gates ran.
fn check_of(tree: &str, gates: &[(GateKind, GateStatus)]) -> Check {
    let gates: Vec<GateResult> =
        gates.iter().map(|(kind, status)| result(&gate(kind.word(), *kind), *status)).collect();
    if gates.iter().all(GateResult::passed) {
        Check { verdict: Verdict::Pass, reason: None, gates, ..failure(tree, Reason::Gate) }
    } else {
        Check { gates, ..failure(tree, Reason::Gate) }
    }
}
