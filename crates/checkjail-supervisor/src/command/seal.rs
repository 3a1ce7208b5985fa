//! `checkjail seal`.

use checkjail_model::{Class, EditMode, Kept, Role, Rules, Tamper};
use checkjail_policy::Flags;
use checkjail_tree::{Keeper, SealedTree};

use crate::baseline::StoredBaseline;
use crate::context::Context;
use crate::error::Result;
use crate::git::Git;
use crate::originals::Originals;
use crate::recorder::Observer;
use crate::refusal::Refusal;
use crate::sealing::{self, Sealer};
use crate::services::Services;

/// The result of `checkjail seal`.
pub struct Sealed {
    /// The seal's id.
    pub id: String,
    /// How many files it covers.
    pub files: usize,
    /// The differences that were accepted, or undone.
    pub changes: Vec<Tamper>,
    /// What undoing them replaced.
    pub kept: Vec<Kept>,
}

/// Accepts the protected paths as they are now.
pub async fn seal(context: &Context, flags: Flags, observer: &dyn Observer) -> Result<Sealed> {
    let has_flags = !flags.protect.is_empty();
    let services = Services::load(context, flags, Role::Checker, observer)?;
    services.become_maker("seal")?;
    let _lock = services.state.lock_seal()?;
    // A seal that can't be read is what this command replaces.
    let old: Option<SealedTree> = Sealer(&services).load().ok().flatten();
    let changes: Vec<Tamper> = old.as_ref().and_then(|old| old.verify().ok()).unwrap_or_default();
    let earlier: Rules =
        old.filter(|_| !has_flags).map(|old| old.seal.from_flags.clone()).unwrap_or_default();
    let (rules, from_flags) = Sealer(&services).rules_with(&earlier);
    let tree: SealedTree = Sealer(&services).make(rules, from_flags, changes.clone()).await?;
    // An agent with a stop hook starts unseen, and its drafts are judged against this tree.
    if services.policy.edits == EditMode::Draft {
        Originals::remember(&services, &tree).await?;
        StoredBaseline::fix(&services.state, &tree)?;
    }
    services.files.save_index()?;
    Ok(Sealed { id: tree.seal.id.clone(), files: tree.seal.files(), changes, kept: Vec::new() })
}

/// Puts the sealed paths back.
pub async fn restore(context: &Context, observer: &dyn Observer) -> Result<Sealed> {
    // The configuration may be among what is to be restored.
    let services @ Services { state, recorder, files, .. } = &Services::bare(context, observer)?;
    services.become_maker("seal --restore")?;
    let _lock = state.lock_seal()?;
    let mut tree: SealedTree = Sealer(services).load()?.ok_or(Refusal::NothingToRestore)?;
    insist_on_same_branch(services, &tree).await?;
    let changes: Vec<Tamper> = tree.verify()?;
    let (installed, others): (Vec<&Tamper>, Vec<&Tamper>) =
        changes.iter().partition(|Tamper { path, .. }| {
            tree.seal.holds(path)
                && tree.classifier.marks(path, || true).class() == Class::Installed
        });
    let mut keeper = Keeper::new(files, state.kept());
    keeper.apply(&tree.reversal(others)?)?;
    let kept: Vec<Kept> = keeper.finish();
    if let Some(Tamper { path, .. }) = installed.first() {
        recorder.notice(format!(
            "the seal keeps no copy of installed packages such as {path}: install them again, then run `checkjail seal`"
        ))?;
    }
    tree.refresh()?;
    if let Err(error) = sealing::insist(&tree) {
        kept.iter()
            .try_for_each(|it| recorder.notice(format!("{} is kept in {}", it.path, it.at)))?;
        return Err(error);
    }
    state.mark_closed()?;
    Ok(Sealed { id: tree.seal.id.clone(), files: tree.seal.files(), changes, kept })
}

async fn insist_on_same_branch(services: &Services<'_>, tree: &SealedTree) -> Result<()> {
    let Some(sealed) = tree.seal.git.head.clone().filter(|_| services.policy.repository.is_some())
    else {
        return Ok(());
    };
    let now: String = Git::open(services, &[]).await?.head().await?.unwrap_or_default();
    if now == sealed { Ok(()) } else { Err(Refusal::OtherBranch { sealed, now }.into()) }
}
