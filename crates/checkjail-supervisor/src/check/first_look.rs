//! What gates show before any maker: which further files hold tests, and whether a gate is broken.

use std::collections::BTreeSet;

use checkjail_model::{Class, Gate, List, Network, RelPath, Role, text};
use checkjail_policy::load_runners;
use checkjail_runners::output::{Status, Test};
use checkjail_tree::{Entry, SealedTree};
use checkjail_verdict::{GateRun, Surroundings};

use crate::error::Result;
use crate::services::Services;

/// Whether the file in which a report places `test` is one more to seal.
pub(super) fn is_to_seal(tree: &SealedTree, entry: &Entry, test: &Test) -> bool {
    let Entry { path, .. } = entry;
    let is_lifted = tree.classifier.deciding(List::Protect, path, || false).is_some();
    entry.class() == Class::Ordinary
        && !is_lifted
        && !tree.seal.covers(path)
        && tree
            .read(path)
            .is_ok_and(|bytes| test.makes_a_test_file(&path.spelled(), &text::decode(&bytes)))
        // That is the output of a build, which must stay writable.
        && !tree.seal.git.ignored().file(path)
}

/// The files that were taken for sealed in these reports, and that the seal still lacks.
pub(super) fn files_to_seal(tree: &SealedTree, runs: &[GateRun]) -> BTreeSet<RelPath> {
    let files = runs.iter().flat_map(|run| &run.observed).flat_map(|it| it.sealed.values());
    files.filter_map(|it| RelPath::new(&it.path)).filter(|it| !tree.seal.covers(it)).collect()
}

/// Notes in the result of a failed gate whether it is broken, and says which failures won't count.
pub(super) fn examine(
    Services { policy, recorder, .. }: &Services<'_>,
    tree: &SealedTree,
    gate: &Gate,
    run: &mut GateRun,
) -> Result<()> {
    let table = policy.role(Role::Checker);
    let surroundings = Surroundings {
        runners: &load_runners(&policy.host)?,
        has: &|path| tree.snapshot.get(path).is_some(),
        packages_around: &|path| {
            let mut folders = tree.snapshot.roots(Class::Installed).map(|entry| &entry.path);
            folders.find(|folder| folder.covers(path)).cloned()
        },
        is_offline: table.network == Network::Off && table.hosts.is_empty(),
    };
    run.result.obstacle = surroundings.obstacle(gate, run);

    let unsealed = run.observed.iter().flat_map(|observed| observed.unsealed_tests());
    let (tests, files): (Vec<&str>, BTreeSet<&str>) = unsealed
        .filter(|(test, _)| test.status == Status::Failed)
        .map(|(test, file)| (test.name.as_str(), file))
        .unzip();
    if !tests.is_empty() {
        let (tests, files) = (text::some_of(tests, 3), text::some_of(files, 3));
        recorder.notice(format!(
            "a maker could rewrite the failing {tests} in {files}, so mending that is no evidence"
        ))?;
    }
    Ok(())
}
