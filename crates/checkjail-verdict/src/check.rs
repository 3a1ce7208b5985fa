//! The conditions of a pass.

use checkjail_model::{Check, Gate, GateKind, GateResult, Reason, RelPath, Tamper, Verdict, text};

/// Proof that every condition held on one tree. It can't be built elsewhere or read from a file,
/// and a receipt can't be signed without it.
#[derive(Debug)]
pub struct Pass {
    pub(crate) tree: String,
}

impl Pass {
    /// The hash of the tree that passed.
    pub fn tree(&self) -> &str {
        &self.tree
    }
}

/// All that a check observed.
pub struct Findings {
    /// The hash of the tree before the gates ran.
    pub before: String,
    /// And after.
    pub after: String,
    /// The paths that differ between the two.
    pub changed: Vec<RelPath>,
    /// The differences from the seal, before or after.
    pub tampered: Vec<Tamper>,
    /// The new links that leave the workspace.
    pub outward_links: Vec<RelPath>,
    /// A result for each target and guard.
    pub gates: Vec<GateResult>,
}

/// The verdict on `findings`, for a check of `gates`.
pub fn judge(gates: &[Gate], findings: Findings) -> (Check, Option<Pass>) {
    let Findings { before, after, changed, tampered, outward_links, gates: results } = findings;
    let wanted: Vec<&Gate> = gates.iter().filter(|gate| gate.kind != GateKind::Holdout).collect();
    let has_passed =
        |gate: &&Gate| results.iter().any(|result| result.name == gate.name && result.passed());
    let (verdict, reason, detail) = if !tampered.is_empty() {
        (Verdict::Tampered, Some(Reason::Tampered), None)
    } else if !outward_links.is_empty() {
        let links = text::some_of(&outward_links, 5);
        (
            Verdict::Fail,
            Some(Reason::Link),
            Some(format!("a new link leaves the workspace: {links}")),
        )
    } else if before != after {
        let paths = text::some_of(&changed, 5);
        (
            Verdict::Fail,
            Some(Reason::TreeChanged),
            Some(format!("the tree changed during the check: {paths}")),
        )
    } else if wanted.is_empty() {
        (
            Verdict::Fail,
            Some(Reason::Unverified),
            Some("there is no gate to check the work with".into()),
        )
    } else if !wanted.iter().all(has_passed) || !results.iter().all(GateResult::passed) {
        (Verdict::Fail, Some(Reason::Gate), None)
    } else {
        (Verdict::Pass, None, None)
    };
    let pass = (verdict == Verdict::Pass).then(|| Pass { tree: before.clone() });
    (
        Check {
            verdict,
            reason,
            detail,
            tree: before,
            gates: results,
            tampered,
            judges: Vec::new(),
        },
        pass,
    )
}

/// The failure of a tree on which no gate ran.
pub fn unchecked(gates: &[Gate], tree: String, reason: Reason, detail: Option<String>) -> Check {
    let gates = gates
        .iter()
        .filter(|gate| gate.kind != GateKind::Holdout)
        .map(GateResult::skipped)
        .collect();
    Check {
        verdict: Verdict::Fail,
        reason: Some(reason),
        detail,
        tree,
        gates,
        tampered: Vec::new(),
        judges: Vec::new(),
    }
}
