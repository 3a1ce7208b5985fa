//! `checkjail seal`.

use checkjail_model::{Class, Kept, Network, Rules, Tamper};
use checkjail_policy::{Flags, Policy};
use checkjail_tree::Keeper;

use crate::sealing::Standing;
use crate::session::Session;
use crate::{Context, Error, Observer, Result};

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
    let policy = Policy::load(&context.workspace, context.host.clone(), flags)?;
    let session = Session::open(context, policy, Network::Off, observer)?;
    session.become_maker("seal")?;
    let _lock = session.state.lock_seal()?;
    // A seal that can't be read is what this command replaces.
    let old = session.standing().ok().flatten();
    let changes = old.as_ref().and_then(|old| session.verify(old).ok()).unwrap_or_default();
    let policy = &session.policy;
    let earlier: Rules =
        old.filter(|_| !has_flags).map(|old| old.seal.from_flags.clone()).unwrap_or_default();
    let with_earlier = |rules: &Rules| {
        rules.iter().filter(|rule| !earlier.contains(rule)).chain(&earlier).cloned().collect()
    };
    let standing = session
        .make_seal(with_earlier(&policy.rules), with_earlier(&policy.flag_rules), changes.clone())
        .await?;
    session.tree.save_index()?;
    Ok(Sealed {
        id: standing.seal.id.clone(),
        files: standing.seal.files(),
        changes,
        kept: Vec::new(),
    })
}

/// Puts the sealed paths back.
pub async fn restore(context: &Context, observer: &dyn Observer) -> Result<Sealed> {
    // The configuration may be among what is to be restored.
    let policy = Policy::bare(&context.workspace, context.host.clone())?;
    let session = Session::open(context, policy, Network::Off, observer)?;
    session.become_maker("seal --restore")?;
    let _lock = session.state.lock_seal()?;
    let mut standing = session
        .standing()?
        .ok_or_else(|| Error::Refused("this workspace has no seal to restore".into()))?;
    session.insist_on_same_branch(&standing).await?;

    let changes = session.verify(&standing)?;
    let Standing { seal, classifier, .. } = &standing;
    let has_no_copy = |tamper: &&Tamper| {
        seal.holds(&tamper.path)
            && classifier.marks(&tamper.path, || true).class() == Class::Installed
    };
    let mut keeper = Keeper::new(&session.tree, session.state.kept());
    session.undo(&standing, changes.iter().filter(|tamper| !has_no_copy(tamper)), &mut keeper)?;
    let kept = keeper.finish();
    if let Some(tamper) = changes.iter().find(has_no_copy) {
        session.recorder.notice(format!("the seal keeps no copy of installed packages such as {}: install them again, then run `checkjail seal`", tamper.path))?;
    }
    session.refresh(&mut standing)?;
    if let Err(error) = session.insist_on_seal(&standing) {
        kept.iter().try_for_each(|kept| {
            session.recorder.notice(format!("{} is kept in {}", kept.path, kept.at))
        })?;
        return Err(error);
    }
    session.state.mark_closed()?;
    Ok(Sealed { id: standing.seal.id.clone(), files: standing.seal.files(), changes, kept })
}

impl Session<'_> {
    async fn insist_on_same_branch(&self, standing: &Standing) -> Result<()> {
        let (Some(repository), Some(sealed)) = (&self.policy.repository, &standing.seal.git.head)
        else {
            return Ok(());
        };
        let now = self.git(repository, &[]).await?.head().await?.unwrap_or_default();
        if now == *sealed {
            return Ok(());
        }
        Err(Error::Refused(format!(
            "the seal was made on the branch `{}`, and this is `{}`: restoring would bring one branch's tests into another.\n\
             Switch back, or accept this branch's files with `checkjail seal`.",
            sealed.escape_debug(),
            now.escape_debug()
        )))
    }
}
