//! `checkjail undo`.

use std::collections::BTreeMap;

use checkjail_model::{ChangeKind, Ending, Kind, RelPath};
use checkjail_tree::{Edits, Keeper, Node, SealedTree};
use serde::Serialize;

use crate::context::Context;
use crate::drafts::{self, Store};
use crate::error::{Error, Result, Status};
use crate::git;
use crate::history::{self, Before, Step};
use crate::originals::Originals;
use crate::recorder::Observer;
use crate::refusal::Refusal;
use crate::sealing::Sealer;
use crate::services::Services;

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
        Some(_) => vec![context.find_run(name)?],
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
    let wanted: BTreeMap<&RelPath, Option<&Node>> =
        way_back(tree, steps, is_forced, &mut undone.left);
    let originals =
        Originals::with(services, wanted.values().filter_map(|it| (*it)?.hash())).await?;
    let mut edits = Edits::default();
    for (path, node) in wanted {
        match node {
            None => edits.remove(path),
            Some(Node::Special { .. }) => {}
            Some(Node::Unreadable { .. }) => undone.lost.push(path.clone()),
            Some(node) => {
                undone.lost.extend(edits.put(path, node, &originals.0).err().map(|_| path.clone()))
            }
        }
    }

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

/// What each path is to become. One that someone else has changed since goes into `left` instead.
fn way_back<'a>(
    tree: &SealedTree,
    steps: &'a [Step],
    is_forced: bool,
    left: &mut Vec<RelPath>,
) -> BTreeMap<&'a RelPath, Option<&'a Node>> {
    let now = |path: &RelPath| tree.snapshot.get(path).map(|entry| &entry.node);
    // For each path: its first version, its last, and whether it changed between two steps.
    let mut paths: BTreeMap<&RelPath, (Option<&Node>, Option<&Node>, bool)> = BTreeMap::new();
    for (path, [old, new]) in steps.iter().flat_map(|step| &step.paths) {
        let (_, last, was_edited) =
            paths.entry(path).or_insert((old.as_ref(), old.as_ref(), false));
        *was_edited |= *last != old.as_ref();
        *last = new.as_ref();
    }
    paths.retain(|path, (first, ..)| now(path) != *first);
    let mut wanted: BTreeMap<&RelPath, Option<&Node>> = BTreeMap::new();
    // From the inside out, since a folder can go only if all that it holds does.
    for (path, (first, last, was_edited)) in paths.iter().rev() {
        let stays = |it: &checkjail_tree::Entry| it.counts() && !wanted.contains_key(&it.path);
        let holds_more = !first.is_some_and(Node::is_folder)
            && tree.snapshot.subtree(path).iter().skip(1).any(stays);
        let is_in_the_way = |folder: RelPath| {
            let is_undone = |(_, last, _): &(_, Option<&Node>, _)| *last == now(&folder);
            now(&folder).is_some_and(|it| !it.is_folder())
                && !paths.get(&folder).is_some_and(is_undone)
        };
        let is_edited = *was_edited || now(path) != *last || path.folders().any(is_in_the_way);
        match (is_forced || !is_edited, holds_more) {
            (true, false) => drop(wanted.insert(path, *first)),
            (true, true) if first.is_none() => {}
            (true, true) if is_forced => drop(wanted.insert(path, *first)),
            _ => left.insert(0, (*path).clone()),
        }
    }
    wanted
}
