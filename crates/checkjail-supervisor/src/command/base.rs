//! `checkjail check --base`: judging a branch by the configuration and tests of its merge base.
//!
//! It all happens in a trial checkout with a seal of its own, which starts as the merge base and
//! then takes on the branch's changes. The workspace and its seal are only read.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use checkjail_model::{
    ChangeKind, Check, Class, Classifier, Ending, GateKind, Kind, List, Network, OsText, Reason,
    RelPath, Role, Tamper, Verdict,
};
use checkjail_policy::{Flags, Policy};
use checkjail_tree::{Keeper, Tree, files};

use super::Checked;
use super::worktree::carry_over;
use crate::check::Weight;
use crate::sealing::Standing;
use crate::session::Session;
use crate::state::State;
use crate::{Context, Error, Observer, Result};

/// What a branch is judged against.
pub struct Base<'a> {
    /// Anything that git takes for a commit.
    pub reference: &'a str,
    /// Whether a target must fail without the branch's code.
    pub require_red: bool,
}

/// The workspace, as it differs from the merge base.
struct Branch<'a> {
    workspace: &'a Path,
    changed: Vec<RelPath>,
}

/// Runs the merge base's tests on the workspace's code, then the tests that the branch adds.
pub async fn check_against(
    context: &Context,
    mut flags: Flags,
    base: Base<'_>,
    observer: &dyn Observer,
) -> Result<Checked> {
    let outer = Session::open(
        context,
        Policy::bare(&context.workspace, context.host.clone())?,
        Network::Off,
        observer,
    )?;
    let folder = outer.work.folder()?;
    let trial: PathBuf = folder.join("workspace");
    let (merge_base, changed) = outer.check_out_merge_base(base.reference, &folder, &trial).await?;
    let branch = Branch { workspace: &context.workspace, changed };

    flags.config = flags.config.map(|config| {
        RelPath::below(&context.workspace, &config)
            .map_or(config, |inside| trial.join(inside).into())
    });
    let policy = Policy::load(&trial, context.host.clone(), flags)?;
    let network = policy.role(Role::Checker).network;
    let inner = Context {
        state: State::of(&folder, &trial),
        cwd: trial.clone(),
        workspace: trial,
        ..context.clone()
    };
    let mut session = Session::open(&inner, policy, network, observer)?;
    session.journals = context.journals();
    session
        .insist_on_gates()
        .map_err(|error| Error::Refused(format!("at the merge base {merge_base:.12}, {error}")))?;
    let run = session.begin(Kind::Check).await?;
    let judged = async {
        let mut check = session.judge_branch(&branch, &base).await?;
        if check.verdict == Verdict::Review {
            check.detail = Some(outer.diff_of(&merge_base, &check.tampered).await?);
        }
        session.conclude(check)
    };
    let (check, ending): (Check, Ending) =
        judged.await.map_err(|error| session.fail(error, Error::status))?;
    Ok(Checked {
        run,
        tier: session.jails.tier().await?,
        check,
        ending: session.end(Ok(ending), Error::status)?,
        is_advice: false,
    })
}

impl<'a> Session<'a> {
    /// Returns the merge base, and the paths in which the workspace differs from it.
    async fn check_out_merge_base(
        &'a self,
        reference: &str,
        folder: &Path,
        trial: &Path,
    ) -> Result<(String, Vec<RelPath>)> {
        let repository = self.repository()?;
        let mut git = self.git(repository, &[folder]).await?;
        let merge_base = git.line(&["merge-base", "--end-of-options", reference, "HEAD"]).await.map_err(|error| {
            Error::Refused(format!("there is no merge base with `{}` ({error}).\nIn CI, fetch the whole history: `fetch-depth: 0`.", reference.escape_debug()))
        })?;
        let changed = git.changed_since(&merge_base).await?;
        let tree = git.line(&["rev-parse", &format!("{merge_base}:./")]).await?;
        fs_err::create_dir(trial)?;
        git.room.env.set("GIT_INDEX_FILE", folder.join("index"));
        git.room.env.set("GIT_DIR", &repository.git);
        git.room.env.set("GIT_WORK_TREE", trial);
        git.room.root = trial.into();
        git.run(&["read-tree", &tree], b"").await?;
        git.run(&["checkout-index", "--all"], b"").await?;
        // Git leaves a submodule's folder empty.
        let listed = git.run(&["ls-files", "-z", "--stage"], b"").await?;
        let entries = listed.split(|byte| *byte == 0).filter(|entry| entry.starts_with(b"160000 "));
        let submodules = entries.filter_map(|entry| {
            RelPath::new(OsText::from_bytes(entry.splitn(2, |byte| *byte == b'\t').nth(1)?))
        });
        carry_over(
            &submodules.filter(|path| !changed.contains(path)).collect::<Vec<RelPath>>(),
            &self.policy.workspace,
            trial,
        )?;
        if repository.top == self.policy.workspace {
            fs_err::write(
                trial.join(".git"),
                [b"gitdir: ", repository.git.as_os_str().as_encoded_bytes()].concat(),
            )?;
        }
        Ok((merge_base, changed))
    }

    async fn diff_of(&'a self, merge_base: &str, edits: &[Tamper]) -> Result<String> {
        let fixed = [
            "diff",
            "--no-ext-diff",
            "--no-textconv",
            "--no-color",
            "--text",
            "--relative",
            merge_base,
            "--",
        ]
        .map(OsText::from);
        let arguments: Vec<OsText> = fixed
            .into_iter()
            .chain(edits.iter().take(1000).map(|edit| (&*edit.path).into()))
            .collect();
        let arguments: Vec<&Path> = arguments.iter().map(|word| &**word).collect();
        Ok(String::from_utf8_lossy(
            &self.git(self.repository()?, &[]).await?.run(&arguments, b"").await?,
        )
        .into())
    }

    async fn judge_branch(&'a self, branch: &Branch<'_>, base: &Base<'_>) -> Result<Check> {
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
        let (added, others): (Vec<&Tamper>, Vec<&Tamper>) =
            edits.iter().partition(|edit| edit.change == ChangeKind::Added);
        for edit in added.into_iter().rev().chain(others) {
            standing.seal.undo(
                edit,
                &standing.snapshot,
                &standing.classifier,
                &self.objects,
                &mut keeper,
            )?;
        }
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
