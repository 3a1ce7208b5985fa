//! The drafts between one turn and the next.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use checkjail_model::{RelPath, text};
use checkjail_tree::files::make_private_folder;
use checkjail_tree::{Edits, Keeper, Node, Objects, SealedTree, Tree};
use serde::{Deserialize, Serialize};

use super::set::Drafts;
use crate::error::Result;
use crate::services::Services;
use crate::state::Stored;

const FILE: Stored = Stored {
    name: "drafts.json",
    version: 1,
    remedy: "delete it to go on without the drafts, which `checkjail diff` still shows",
};

/// The content of each node is among the state's objects.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Store {
    version: u32,
    drafts: BTreeMap<RelPath, StoredDraft>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct StoredDraft {
    /// What the path becomes. `None` deletes it.
    draft: Option<Node>,
    /// What was there when it was drafted.
    over: Option<Node>,
}

impl Store {
    /// From the state's folder, or a run's.
    pub(crate) fn read(folder: &Path) -> io::Result<Self> {
        Ok(FILE.read(folder)?.unwrap_or_default())
    }

    pub(crate) fn write(&self, folder: &Path) -> io::Result<()> {
        if self.is_empty() { FILE.remove(folder) } else { FILE.write(folder, self) }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.drafts.is_empty()
    }

    /// What each path becomes. `None` deletes it.
    pub(crate) fn nodes(&self) -> impl Iterator<Item = (&RelPath, Option<&Node>)> {
        self.drafts.iter().map(|(path, stored)| (path, stored.draft.as_ref()))
    }

    /// The drafted files and links.
    pub(crate) fn files(&self) -> Vec<RelPath> {
        let is_file =
            |it: &StoredDraft| !it.draft.as_ref().or(it.over.as_ref()).is_some_and(Node::is_folder);
        self.drafts.iter().filter(|(_, it)| is_file(it)).map(|(path, _)| path.clone()).collect()
    }

    /// `sealed` is the tree without `drafts`.
    pub(super) fn of(drafts: &Drafts, sealed: &SealedTree) -> io::Result<Self> {
        let entries = drafts.paths.keys().filter_map(|path| sealed.snapshot.get(path));
        sealed.objects.keep(&sealed.files, entries)?;
        let stored = |(path, draft): (&RelPath, &Option<Node>)| {
            let over: Option<Node> = sealed.snapshot.get(path).map(|entry| entry.node.clone());
            (path.clone(), StoredDraft { draft: draft.clone(), over })
        };
        Ok(Self { version: FILE.version, drafts: drafts.paths.iter().map(stored).collect() })
    }

    /// The drafts as they apply to `tree` now. A draft never replaces what a person has changed
    /// since: it is set aside.
    pub(super) fn load(services: &Services<'_>, tree: &SealedTree) -> Result<Drafts> {
        let (mut drafts, mut stale) = (Drafts::default(), Self::default());
        for (path, stored) in Self::read(&services.state)?.drafts {
            match stored.over_present(&path, tree) {
                Some(draft) => drop(drafts.paths.insert(path, draft)),
                None => drop(stale.drafts.insert(path, stored)),
            }
        }
        drafts.trim(&tree.snapshot);
        if !stale.is_empty() {
            stale.keep(services, "were drafted over files that have changed since")?;
            Self::of(&drafts, tree)?.write(&services.state)?;
        }
        Ok(drafts)
    }

    /// Copies the drafts to where nothing removes them, and says so.
    pub(super) fn keep(&self, services: &Services<'_>, why: &str) -> Result<()> {
        let mut folder: PathBuf = services.state.kept().join("drafts");
        while folder.exists() {
            folder.as_mut_os_string().push("+");
        }
        let (objects, mut edits): (Objects, Edits) = (services.state.objects(), Edits::default());
        for (path, stored) in &self.drafts {
            if let Some(node) = stored.draft.as_ref().filter(|node| !node.is_folder()) {
                edits.put(path, node, &objects)?;
            }
        }
        let names: String = text::some_of(self.files(), 5);
        if edits.is_empty() {
            let notice = format!("the drafted deletions of {names} {why}, and are dropped");
            return if names.is_empty() { Ok(()) } else { Ok(services.recorder.notice(notice)?) };
        }
        make_private_folder(&folder)?;
        Keeper::new(&Tree::open(&folder)?, services.state.kept()).apply(&edits)?;
        let notice =
            format!("the drafts of {names} {why}, and are set aside in {}", folder.display());
        Ok(services.recorder.notice(notice)?)
    }

    /// A store of drafts that are all new files.
    pub(super) fn of_new(paths: impl Iterator<Item = (RelPath, Option<Node>)>) -> Self {
        let drafts = paths.map(|(path, draft)| (path, StoredDraft { draft, over: None }));
        Self { version: FILE.version, drafts: drafts.collect() }
    }
}

impl StoredDraft {
    /// What `path` is to become, unless it has changed under the draft. In a file that is sealed
    /// only in part, a change to the rest carries over.
    fn over_present(&self, path: &RelPath, tree: &SealedTree) -> Option<Option<Node>> {
        let entry = tree.snapshot.get(path);
        let now: Option<&Node> = entry.map(|entry| &entry.node);
        let are_folders =
            [now, self.draft.as_ref()].iter().all(|it| it.is_some_and(Node::is_folder));
        if now == self.over.as_ref() || now == self.draft.as_ref() || are_folders {
            return Some(self.draft.clone());
        }
        let parts = tree.seal.parts_of(entry?, &tree.classifier)?;
        let read = |node: &Option<Node>| tree.objects.read(node.as_ref()?.hash()?).ok();
        let (over, draft, text) = (read(&self.over)?, read(&self.draft)?, tree.read(path).ok()?);
        parts.changed(path, Some(&over), Some(&text)).ok().filter(Vec::is_empty)?;
        let merged: Vec<u8> = parts.put_back(path, Some(&draft), Some(&text)).ok().flatten()?;
        // Where the two can't be merged, that gives the draft whole.
        let merged: Vec<u8> = Some(merged).filter(|merged| *merged != draft)?;
        Some(Some(Node::File { mode: now?.mode()?, hash: tree.objects.keep_text(&merged).ok()? }))
    }
}

/// Empties the store. `why` completes "the drafts of these files…".
pub(crate) fn set_aside(services: &Services<'_>, why: &str) -> Result<()> {
    let store = Store::read(&services.state)?;
    if !store.is_empty() {
        store.keep(services, why)?;
        Store::default().write(&services.state)?;
    }
    Ok(())
}
