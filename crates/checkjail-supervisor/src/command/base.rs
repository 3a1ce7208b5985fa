//! `checkjail check --base`: judging a branch by the configuration and tests of its merge base.
//!
//! It all happens in a trial checkout with a seal of its own. That starts as the merge base, which
//! is the baseline, and then takes on the branch's changes, whose edits to sealed files are drafts.
//! The workspace and its seal are only read.

use std::path::{Path, PathBuf};

use checkjail_model::{
    ChangeKind, Class, Classifier, Ending, Kind, List, RelPath, Role, Tamper, Verdict,
};
use checkjail_policy::Flags;
use checkjail_tree::{Keeper, SealedTree, Tree};
use checkjail_verdict::{Bar, Standard};

use super::check::{close, record};
use crate::baseline::Baseline;
use crate::check::{Checked, Order, Probing, Purpose, Verified, check};
use crate::context::Context;
use crate::drafts::{Drafts, Split};
use crate::error::Result;
use crate::git::{self, Git, carry_over};
use crate::originals::Originals;
use crate::recorder::Observer;
use crate::refusal::Refusal;
use crate::sealing::Sealer;
use crate::services::Services;
use crate::state::State;

/// What a branch is judged against.
pub struct Base<'a> {
    /// Anything that git takes for a commit.
    pub reference: &'a str,
    /// Whether a target must fail without the branch's code.
    pub require_red: bool,
}

/// Runs the merge base's tests on the workspace's code, then the tests that the branch adds.
pub async fn check_against(
    context: &Context,
    mut flags: Flags,
    base: Base<'_>,
    observer: &dyn Observer,
) -> Result<Checked> {
    let outer = Services::bare(context, observer)?;
    let folder = outer.sandbox.temp_folder()?;
    let trial: PathBuf = folder.join("workspace");
    let (merge_base, changed) =
        git::check_out_merge_base(&outer, base.reference, &folder, &trial).await?;

    flags.config = flags.config.map(|config| {
        RelPath::below(&context.workspace, &config)
            .map_or(config, |inside| trial.join(inside).into())
    });
    let state = State::of(&folder, &trial)?;
    let inner = Context { state, cwd: trial.clone(), workspace: trial, ..context.clone() };
    let services = Services::load(&inner, flags, Role::Checker, observer)?;
    let branch = Branch { outer: &outer, services: &services, merge_base, changed };
    if !services.policy.has_gates() {
        return Err(branch.at_merge_base(Refusal::NoGate).into());
    }
    services.begin_in(&context.journals(), Kind::Check, || Ok(())).await?;
    let bar = if base.require_red { Bar::Always } else { Bar::None };
    Ok(Checked { is_of_branch: true, ..close(&services, branch.judge(bar).await).await? })
}

struct Branch<'a> {
    /// Of the workspace.
    outer: &'a Services<'a>,
    /// Of the trial checkout.
    services: &'a Services<'a>,
    merge_base: String,
    /// The paths in which the workspace differs from the merge base.
    changed: Vec<RelPath>,
}

impl Branch<'_> {
    async fn judge(&self, bar: Bar) -> Result<(Verified, Ending)> {
        let services @ Services { policy, state, recorder, .. } = self.services;
        let classifier = Classifier::new(policy.rules.clone())?;
        let is_installed =
            |path: &RelPath| classifier.marks(path, || false).class() == Class::Installed;
        let (in_packages, others): (Vec<RelPath>, Vec<RelPath>) =
            self.changed.iter().cloned().partition(is_installed);
        self.borrow_packages(&classifier, &in_packages)?;
        let mut tree: SealedTree = Sealer(services).hold(None).await?;

        recorder.notice("checking the merge base, to learn its tests")?;
        let before =
            check(services, &mut tree, &Order::new(Purpose::Baseline, &policy.gates)).await?;
        if let Some(why) = before.installed.failure {
            return Err(self.at_merge_base(Refusal::SetupFailed(why)).into());
        }
        let file: PathBuf = state.join("merge-base.tree");
        tree.snapshot.save(&file)?;
        Originals::of(state)
            .keep(&tree, others.iter().filter_map(|path| tree.snapshot.get(path)))?;
        let baseline = Baseline::new(Some(file), before.check.gates, Vec::new());

        recorder.notice("checking the branch with the merge base's tests")?;
        state.mark_open().and_then(|()| state.mark_closed())?;
        carry_over(&others, &self.outer.policy.workspace, tree.path())?;
        let mut drafts: Drafts = self.take_drafts(&mut tree)?;
        let modified = |path| Tamper { path, change: ChangeKind::Modified, parts: Vec::new() };
        drafts.unapplied.extend(in_packages.into_iter().map(modified));
        let order = Order {
            drafts: Some(&drafts),
            baseline: Some(&baseline),
            probing: Some(Probing::default()),
            standard: Standard { bar, edits: policy.edits, ..Standard::default() },
            ..Order::new(Purpose::Verdict, &policy.gates)
        };
        let mut verified: Verified = check(services, &mut tree, &order).await?;

        let check = &mut verified.check;
        let files = check
            .drafts
            .iter()
            .flat_map(|drafts| &drafts.files)
            .filter(|it| it.objection.is_some());
        let edits =
            files.map(|it| Tamper { path: it.path.clone(), change: it.change, parts: Vec::new() });
        check.tampered.extend(edits);
        if check.verdict == Verdict::Review && !check.tampered.is_empty() {
            check.detail = Some(self.diff_of(&check.tampered).await?);
        }
        let ending: Ending = record(services, check)?;
        Ok((verified, ending))
    }

    /// Puts the merge base's sealed files back, and returns the branch's versions of them.
    fn take_drafts(&self, tree: &mut SealedTree) -> Result<Drafts> {
        let bin = self.services.sandbox.temp_folder()?;
        let mut keeper = Keeper::new(&self.services.files, bin.to_path_buf());
        tree.refresh()?;
        let Split { mut drafts, rest } = Split::of(tree)?;
        keeper.apply(&tree.reversal(&rest)?)?;
        keeper.apply(&std::mem::take(&mut drafts.reversal))?;
        drafts.unapplied = rest;
        Ok(tree.refresh().map(|()| drafts)?)
    }

    /// With no setup to install them, the trial gets the workspace's packages, unless the branch
    /// has put something there.
    fn borrow_packages(&self, classifier: &Classifier, touched: &[RelPath]) -> Result<()> {
        let (policy, workspace) = (&self.services.policy, &self.outer.policy.workspace);
        if policy.setup.is_some() || classifier.rules().iter().all(|it| it.list != List::Installed)
        {
            return Ok(());
        }
        let snapshot = Tree::open(workspace)?.snapshot(classifier)?;
        let roots = snapshot.roots(Class::Installed).map(|entry| entry.path.clone());
        let untouched: Vec<RelPath> =
            roots.filter(|root| !touched.iter().any(|it| root.covers(it))).collect();
        Ok(carry_over(&untouched, workspace, &policy.workspace)?)
    }

    async fn diff_of(&self, edits: &[Tamper]) -> Result<String> {
        let fixed = [
            "diff",
            "--no-ext-diff",
            "--no-textconv",
            "--no-color",
            "--text",
            "--relative",
            &self.merge_base,
            "--",
        ];
        let paths = edits.iter().take(1000).map(|edit| &*edit.path);
        let arguments: Vec<&Path> = fixed.into_iter().map(Path::new).chain(paths).collect();
        let diff: Vec<u8> = Git::open(self.outer, &[]).await?.run(&arguments, b"").await?;
        Ok(String::from_utf8_lossy(&diff).into())
    }

    fn at_merge_base(&self, refusal: Refusal) -> Refusal {
        Refusal::AtMergeBase(self.merge_base.clone(), refusal.into())
    }
}
