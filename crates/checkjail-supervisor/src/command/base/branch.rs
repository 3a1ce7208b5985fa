//! Bringing a branch's changes into the trial checkout, a kind at a time, and checking each state.

use std::path::Path;
use std::rc::Rc;

use checkjail_model::{
    ChangeKind, Check, Class, Classifier, GateKind, List, Reason, RelPath, Tamper, Verdict,
};
use checkjail_tree::{Keeper, Tree, files};

use super::Base;
use crate::Result;
use crate::check::Weight;
use crate::command::worktree::carry_over;
use crate::sealing::Standing;
use crate::session::Session;

/// The workspace, as it differs from the merge base.
pub(super) struct Branch<'a> {
    pub(super) workspace: &'a Path,
    pub(super) changed: Vec<RelPath>,
}

impl<'a> Session<'a> {
    pub(super) async fn judge_branch(
        &'a self,
        branch: &Branch<'_>,
        base: &Base<'_>,
    ) -> Result<Check> {
        let classifier = Classifier::new(self.policy.rules.clone())?;
        let class = |path: &RelPath| classifier.marks(path, || false).class();
        let (in_packages, others): (Vec<RelPath>, Vec<RelPath>) =
            branch.changed.iter().cloned().partition(|path| class(path) == Class::Installed);
        self.borrow_packages(branch, &classifier, &in_packages)?;
        let mut standing = self.hold_seal(None).await?;
        let is_new_test = |path: &RelPath| !standing.seal.holds(path) && is_test(path, &classifier);
        let (new_tests, others): (Vec<RelPath>, Vec<RelPath>) =
            others.into_iter().partition(is_new_test);

        self.recorder.notice("checking the merge base, to learn its tests")?;
        let mut is_red = has_failed_target(&self.install_and_check(&mut standing).await?.0);
        if base.require_red && !is_red && !new_tests.is_empty() {
            self.recorder.notice("checking the merge base with the branch's new tests")?;
            is_red = has_failed_target(
                &self
                    .check(&mut self.with_tests(&standing, branch, &new_tests)?, Weight::Advice)
                    .await?
                    .0,
            );
            self.refresh(&mut standing)?;
            self.undo_edits(&mut standing)?;
            new_tests
                .iter()
                .try_for_each(|path| files::remove_all(&self.tree.path().join(path)))?;
        }

        self.recorder.notice("checking the branch with the merge base's tests")?;
        carry_over(&others, branch.workspace, self.tree.path())?;
        self.refresh(&mut standing)?;
        let mut edits = self.undo_edits(&mut standing)?;
        edits.extend(in_packages.into_iter().map(|path| Tamper {
            path,
            change: ChangeKind::Modified,
            parts: Vec::new(),
        }));
        let mut check = self.install_and_check(&mut standing).await?.0;
        if check.verdict == Verdict::Pass && !new_tests.is_empty() {
            self.recorder.notice("checking the branch with its new tests too")?;
            check = self
                .check(&mut self.with_tests(&standing, branch, &new_tests)?, Weight::Advice)
                .await?
                .0;
        }
        Ok(match check.verdict {
            Verdict::Pass if base.require_red && !is_red => {
                let why = "no target fails on the merge base, even with the branch's new tests, so nothing shows that the branch fixes anything";
                Check {
                    verdict: Verdict::Fail,
                    reason: Some(Reason::Unverified),
                    detail: Some(why.into()),
                    tampered: edits,
                    ..check
                }
            }
            Verdict::Pass if !edits.is_empty() => Check {
                verdict: Verdict::Review,
                reason: Some(Reason::Tampered),
                tampered: edits,
                ..check
            },
            Verdict::Fail => Check { tampered: edits, ..check },
            _ => check,
        })
    }

    /// With no setup to install them, the trial gets the workspace's packages, unless the branch
    /// has put something there.
    fn borrow_packages(
        &self,
        branch: &Branch<'_>,
        classifier: &Classifier,
        touched: &[RelPath],
    ) -> Result<()> {
        if self.policy.setup.is_some()
            || !classifier.rules().iter().any(|pattern| pattern.list == List::Installed)
        {
            return Ok(());
        }
        let snapshot = Tree::open(branch.workspace)?.snapshot(classifier)?;
        let roots = snapshot.roots(Class::Installed).map(|entry| entry.path.clone());
        let untouched: Vec<RelPath> =
            roots.filter(|root| !touched.iter().any(|path| root.covers(path))).collect();
        Ok(carry_over(&untouched, branch.workspace, self.tree.path())?)
    }

    /// Brings in the branch's new tests, and returns a seal that holds them too.
    fn with_tests(
        &self,
        standing: &Standing,
        branch: &Branch<'_>,
        tests: &[RelPath],
    ) -> Result<Standing> {
        carry_over(tests, branch.workspace, self.tree.path())?;
        let mut standing = standing.clone();
        self.refresh(&mut standing)?;
        Rc::make_mut(&mut standing.seal).extend(
            &self.tree,
            &standing.snapshot,
            &standing.classifier,
            &self.objects,
            &[],
        )?;
        Ok(standing)
    }

    fn undo_edits(&self, standing: &mut Standing) -> Result<Vec<Tamper>> {
        let edits = self.verify(standing)?;
        let mut keeper = Keeper::new(&self.tree, self.work.folder()?);
        self.undo(standing, &edits, &mut keeper)?;
        self.refresh(standing)?;
        Ok(edits)
    }
}

/// A new protected file is a test if a preset says so, or if it merely lies in a protected folder.
/// One that a pattern names, such as `conftest.py`, changes how the other tests run.
fn is_test(path: &RelPath, classifier: &Classifier) -> bool {
    let marks = classifier.marks(path, || false);
    let is_named = classifier.step(Default::default(), path, || false).class() == Class::Protected;
    marks.class() == Class::Protected
        && !marks.has(List::Always)
        && (marks.has(List::Tests)
            || marks.has(List::AllowNew)
            || !is_named && !is_in_tool_folder(path))
}

/// Such as `.cargo` or `.husky`.
fn is_in_tool_folder(path: &RelPath) -> bool {
    path.iter().any(|part| part.as_encoded_bytes().starts_with(b"."))
}

fn has_failed_target(check: &Check) -> bool {
    check.gates.iter().any(|gate| gate.kind == GateKind::Target && gate.failed())
}
