//! `checkjail undo`.

use std::collections::BTreeMap;

use checkjail_model::{ChangeKind, Ending, Kind, RelPath};
use checkjail_tree::{Keeper, SealedTree};
use serde::Serialize;

use crate::context::Context;
use crate::drafts::{self, Store};
use crate::error::{Error, Result, Status};
use crate::git;
use crate::history::{self, Before, Step};
use crate::recorder::Observer;
use crate::refusal::Refusal;
use crate::sealing::Sealer;
use crate::services::Services;
use crate::way_back::WayBack;

/// What to undo.
pub struct Undo<'a> {
    /// By default, the latest command that changed the workspace.
    pub run: Option<&'a str>,
    /// Only what came after this lap.
    pub lap: Option<u32>,
    /// Whether to replace what has been edited since, too.
    pub is_forced: bool,
}

/// The result of `checkjail undo`.
#[derive(Default, Serialize)]
pub struct Undone {
    /// The id of its own journal, by which it can be undone.
    pub run: String,
    /// The run that it undid.
    pub of: String,
    /// What became of each file that it changed.
    pub changes: BTreeMap<RelPath, ChangeKind>,
    /// The paths that were edited after that run, and so were left alone.
    pub left: Vec<RelPath>,
    /// Those of which there is no copy.
    pub lost: Vec<RelPath>,
    /// The exit status.
    pub status: u8,
}

/// Returns the workspace to how a command found it, or to the end of one of its laps.
pub async fn undo(context: &Context, what: Undo<'_>, observer: &dyn Observer) -> Result<Undone> {
    // The configuration may be among what is to come back.
    let services = Services::bare(context, observer)?;
    services.become_maker("undo")?;
    let mut tree: SealedTree = Sealer(&services).load()?.ok_or(Refusal::NothingToUndo)?;
    let (of, mut steps) = find(context, what.run)?;
    if let Some(lap) = what.lap {
        let laps: usize = context.journals().summary(&of)?.laps.len();
        if lap as usize > laps {
            return Err(Refusal::NoSuchLap { run: of, lap, laps }.into());
        }
        steps.retain(|step| step.lap > lap);
    }
    let mut undone = Undone { run: services.begin(Kind::Undo).await?, of, ..Undone::default() };
    let result = take_back(&services, &mut tree, &steps, what.is_forced, &mut undone).await;
    undone.status = services.recorder.end(result, Error::status)?.status;
    Ok(undone)
}

fn find(context: &Context, name: Option<&str>) -> Result<(String, Vec<Step>)> {
    let journals = context.journals();
    let runs: Vec<String> = match name.filter(|name| *name != "latest") {
        Some(_) => vec![Refusal::unless_attempt(context.find_run(name)?)?],
        None => journals.list()?,
    };
    for run in runs.into_iter().rev() {
        let steps: Vec<Step> = history::steps(&journals.folder(&run))?;
        if !steps.is_empty() {
            return Ok((run, steps));
        }
    }
    Err(name.map_or(Refusal::NothingToUndo, |name| Refusal::NothingToUndoIn(name.into())).into())
}

async fn take_back(
    services: &Services<'_>,
    tree: &mut SealedTree,
    steps: &[Step],
    is_forced: bool,
    undone: &mut Undone,
) -> Result<Ending> {
    let Services { state, files, .. } = services;
    let WayBack { edits, left, lost } = WayBack::find(services, tree, steps, is_forced).await?;
    (undone.left, undone.lost) = (left, lost);

    let _lock = state.lock_seal()?;
    let (before, was_sealed) = (Before::change(services, tree).await?, tree.verify()?.is_empty());
    let applied = Keeper::new(files, state.kept()).apply(&edits);
    tree.refresh()?;
    undone.changes = before.snapshot.changes(&tree.snapshot).into_iter().collect();
    // The run had drafts applied and sealed, and those have just gone.
    if was_sealed && !tree.verify()?.is_empty() {
        let (rules, from_flags) = (tree.seal.rules.clone(), tree.seal.from_flags.clone());
        *tree = Sealer(services).make(rules, from_flags, tree.verify()?).await?;
    }
    if let Some((first, last)) = steps.first().zip(steps.last())
        && first.drafts[0] != last.drafts[1]
        && (is_forced || Store::read(state)? == last.drafts[1])
    {
        drafts::set_aside(services, "belong to what was undone")?;
        git::forget_waiting(services)?;
        first.drafts[0].write(state)?;
    }
    before.record(services, tree)?;
    applied?;
    let is_whole: bool = undone.left.is_empty() && undone.lost.is_empty();
    Ok(Ending {
        status: if is_whole { Status::Pass } else { Status::Person } as u8,
        ..Ending::default()
    })
}
