//! The rules, one at a time. `cargo mutants` runs these, so they start no process.

mod baseline;
mod check;
mod exam;
mod gate;
mod improve;
mod known;
mod progress;
mod vote;

use checkjail_model::{Check, Gate, GateKind, GateResult, GateStatus, Reason, RelPath, Verdict};

use crate::unchecked;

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
    unchecked(&[], tree.into(), reason, Some("why".into()))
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
