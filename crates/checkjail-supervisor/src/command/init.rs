//! The check with which `checkjail init` tries the file that it has written.

use checkjail_model::{Check, Evidence, Kind, List, RelPath, Role};
use checkjail_policy::Flags;
use checkjail_tree::{SealedTree, files};

use super::check::{close, record};
use crate::baseline;
use crate::check::{Order, Purpose, check};
use crate::context::Context;
use crate::error::Result;
use crate::recorder::Observer;
use crate::sealing::{FROM_REPORT, Sealer, seal_file};
use crate::services::Services;

/// What came of trying the gates.
pub struct Tried {
    /// The check.
    pub check: Check,
    /// Why no run could start from it, even with `--allow-green`, and what to change.
    pub obstacle: Option<String>,
    /// The files that hold tests, and that the configuration leaves open.
    pub unprotected: Vec<RelPath>,
}

/// Whether the workspace has a seal, to which a new `checkjail.toml` would be tampering.
pub fn is_sealed(context: &Context) -> bool {
    seal_file(&context.state).exists()
}

/// Runs setup and the gates in a workspace that has no seal, and leaves it with none, since a
/// person is about to edit its configuration. What setup installed and the gates built is kept.
pub async fn try_gates(context: &Context, observer: &dyn Observer) -> Result<Tried> {
    let services = Services::load(context, Flags::default(), Role::Checker, observer)?;
    services.become_maker("init")?;
    services.begin(Kind::Check).await?;
    let mut unprotected: Vec<RelPath> = Vec::new();
    let had_seal: bool = is_sealed(context);
    let result = async {
        let mut tree: SealedTree = Sealer(&services).hold(None).await?;
        let order = Order::new(Purpose::Baseline, &services.policy.gates);
        let verified = check(&services, &mut tree, &order).await?;
        let is_new = |path: &&RelPath| {
            let pattern = tree.classifier.deciding(List::Protect, path, || false);
            pattern.is_some_and(|it| it.origin == FROM_REPORT)
        };
        let tests = tree.seal.test_files(&tree.snapshot).map(|entry| &entry.path);
        unprotected.extend(tests.filter(is_new).cloned());
        record(&services, &verified.check).map(|ending| (verified, ending))
    };
    let result = result.await;
    if !had_seal {
        files::remove_all(&seal_file(&services.state))?;
        baseline::forget(&services.state)?;
    }
    let check: Check = close(&services, result).await?.check;
    let obstacle = checkjail_verdict::refusal(&services.gates(), &check, Evidence::GuardsOnly);
    Ok(Tried { check, obstacle, unprotected })
}
