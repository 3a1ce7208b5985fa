//! The edits that take the workspace back through recorded steps, and leave later edits alone.

use std::collections::BTreeMap;

use checkjail_model::RelPath;
use checkjail_tree::{Edits, Node, SealedTree};

use crate::error::Result;
use crate::history::Step;
use crate::originals::Originals;
use crate::services::Services;

/// The edits that reverse some steps, and the paths that they can't restore.
#[derive(Default)]
pub(crate) struct WayBack {
    pub(crate) edits: Edits,
    /// The paths that were edited after those steps, and so are left alone.
    pub(crate) left: Vec<RelPath>,
    /// Those of which there is no copy.
    pub(crate) lost: Vec<RelPath>,
}

impl WayBack {
    /// With `is_forced`, later edits are replaced too.
    pub(crate) async fn find(
        services: &Services<'_>,
        tree: &SealedTree,
        steps: &[Step],
        is_forced: bool,
    ) -> Result<Self> {
        let mut way = Self::default();
        let wanted: BTreeMap<&RelPath, Option<&Node>> =
            wanted(tree, steps, is_forced, &mut way.left);
        let originals =
            Originals::with(services, wanted.values().filter_map(|it| (*it)?.hash())).await?;
        for (path, node) in wanted {
            match node {
                None => way.edits.remove(path),
                Some(Node::Special { .. }) => {}
                Some(Node::Unreadable { .. }) => way.lost.push(path.clone()),
                Some(node) if way.edits.put(path, node, &originals.0).is_ok() => {}
                Some(_) => way.lost.push(path.clone()),
            }
        }
        Ok(way)
    }
}

/// What each path is to become. One that someone else has changed since goes into `left` instead.
fn wanted<'a>(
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
