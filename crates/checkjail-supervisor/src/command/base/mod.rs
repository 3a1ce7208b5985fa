//! `checkjail check --base`: judging a branch by the configuration and tests of its merge base.
//!
//! It all happens in a trial checkout with a seal of its own, which starts as the merge base and
//! then takes on the branch's changes. The workspace and its seal are only read.

mod branch;
mod checkout;

use std::path::PathBuf;

use checkjail_model::{Check, Ending, Kind, Network, RelPath, Role, Verdict};
use checkjail_policy::{Flags, Policy};

use self::branch::Branch;
use super::Checked;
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
