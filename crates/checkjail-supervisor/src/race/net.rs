//! What an attempt has changed in its copy, all laps together.

use std::collections::BTreeMap;
use std::io;

use checkjail_model::RelPath;
use checkjail_record::journal::Journals;
use checkjail_tree::Node;

use crate::drafts::Store;
use crate::history::{self, Step};

/// An attempt's changed paths. The contents are among the workspace's originals.
#[derive(Default)]
pub(crate) struct NetChange {
    /// What each path was, and what it became.
    pub(crate) paths: BTreeMap<RelPath, [Option<Node>; 2]>,
    /// The drafts that no pass has applied.
    pub(crate) waiting: Store,
}

impl NetChange {
    pub(crate) fn of(journals: &Journals, attempt: &str) -> io::Result<Self> {
        let mut net = Self::default();
        for Step { paths, drafts: [_, after], .. } in history::steps(&journals.folder(attempt))? {
            for (path, [old, new]) in paths {
                net.paths.entry(path).or_insert([old, None])[1] = new;
            }
            net.waiting = after;
        }
        net.paths.retain(|_, [old, new]| old != new);
        Ok(net)
    }

    /// What each path becomes, with the drafts applied.
    pub(crate) fn with_drafts(&self) -> BTreeMap<&RelPath, Option<&Node>> {
        let changed = self.paths.iter().map(|(path, [_, new])| (path, new.as_ref()));
        changed.chain(self.waiting.nodes()).collect()
    }

    /// Whether it left `path` as `node`.
    pub(super) fn gives(&self, path: &RelPath, node: Option<&Node>) -> bool {
        self.paths.get(path).is_some_and(|[_, new]| new.as_ref() == node)
    }
}
