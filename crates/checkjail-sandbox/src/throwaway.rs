//! A workspace whose writes are thrown away: a layer over the real one, or a private copy of it.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use checkjail_model::{ChangeKind, Class, Layer, List, OsText, RelPath, Role, View};
use checkjail_policy::Policy;
use checkjail_tree::{
    Entry, GitStandIn, Holdouts, Node, SealedTree, Snapshot, Tree, files, hard_links_in,
};
use rustix::process::{getegid, geteuid};

use crate::error::Result;
use crate::machine::{Machine, layers_fit_in_memory};
use crate::passages::JAIL_FOLDER;
use crate::plan::{Additions, Placement};
use crate::request::Cache;
use crate::temp::TempFolders;

/// The kernel's words for what a layer can't do, and what to do about it.
const LAYER_TROUBLES: [(&str, &str); 2] = [
    (
        "Invalid cross-device link",
        "a folder that existed before the check can be renamed in the checker's layer only with the audit on",
    ),
    (
        "Value too large for defined data type",
        "a layer can't change a file of another owner or group; `chown` it, or use `--tier landlock`",
    ),
];

/// Such a workspace, once a jail has it.
pub(crate) struct Throwaway {
    tree: SealedTree,
    backing: Backing,
}

enum Backing {
    /// With the folder that takes its writes, unless they stay in memory.
    Layer(Option<OsText>),
    /// Kept for the next check to bring up to date.
    Copy {
        copy: Tree,
        /// As it was when the jail was opened.
        before: Rc<Snapshot>,
        _lock: File,
    },
}

impl Throwaway {
    /// Each file that differs from the tree, and what it is now. `upper` is the jail's.
    pub(crate) fn writes(
        &self,
        upper: Option<BorrowedFd<'_>>,
    ) -> io::Result<Vec<(RelPath, Option<Node>)>> {
        let SealedTree { snapshot, classifier, .. } = &self.tree;
        let Backing::Copy { copy, before, .. } = &self.backing else {
            return checkjail_tree::writes_in_upper(
                upper.ok_or_else(no_layer)?,
                snapshot,
                classifier,
            );
        };
        let now = copy.snapshot(classifier)?;
        let is_folder =
            |side: &Snapshot, path: &RelPath| side.get(path).map(|entry| entry.node.is_folder());
        // As under a layer, a folder that only came or went is no file.
        let is_file = |path: &RelPath| {
            !matches!(
                (is_folder(before, path), is_folder(&now, path)),
                (Some(true), None) | (None, Some(true))
            )
        };
        let files = before.changes(&now).into_iter().map(|(path, _)| path).filter(is_file);
        Ok(files
            .map(|path| (path.clone(), now.get(&path).map(|entry| entry.node.clone())))
            .collect())
    }

    /// Moves these scratch folders to the same paths below `to`.
    pub(crate) fn salvage(
        &self,
        upper: Option<BorrowedFd<'_>>,
        folders: &[RelPath],
        to: &Path,
    ) -> io::Result<()> {
        let written = Tree::open(&match &self.backing {
            Backing::Copy { copy, .. } => copy.path().into(),
            // By its own path, from which a folder can be moved and needn't be copied.
            Backing::Layer(Some(store)) => store.join("upper"),
            Backing::Layer(None) => {
                format!("/proc/self/fd/{}", upper.ok_or_else(no_layer)?.as_raw_fd()).into()
            }
        })?;
        for path in folders {
            files::make_private_folder(&to.join(path.folder().unwrap_or_default()))?;
            written.salvage(path, &to.join(path))?;
            // These folders are laid over the workspace's own, and lend them their modes.
            for folder in path.folders() {
                if let Ok(original) = self.tree.path().join(&folder).symlink_metadata() {
                    fs_err::set_permissions(to.join(folder), original.permissions())?;
                }
            }
        }
        Ok(())
    }

    /// What to do about a failure that printed this, if the layer is to blame.
    pub(crate) fn advice(&self, printed: &str) -> Option<&'static str> {
        let trouble = LAYER_TROUBLES.iter().find(|(words, _)| printed.contains(words));
        trouble.filter(|_| matches!(self.backing, Backing::Layer(_))).map(|(_, advice)| *advice)
    }
}

fn no_layer() -> io::Error {
    io::Error::other("the checker's layer is missing")
}

/// Prepares one.
pub(crate) struct Preparation<'a> {
    pub(crate) policy: &'a Policy,
    pub(crate) machine: &'a Machine,
    pub(crate) temp: &'a TempFolders,
    /// Holds the copies.
    pub(crate) state: &'a Path,
    pub(crate) tree: &'a SealedTree,
    pub(crate) cache: Option<&'a Cache>,
    pub(crate) holdouts: Holdouts,
}

impl Preparation<'_> {
    pub(crate) async fn finish(&self, additions: &mut Additions) -> Result<(Placement, Throwaway)> {
        let tree = self.tree;
        let layout = tree.layout(Holdouts::Readable, |entry| {
            self.shows(entry) && !entry.marks.has(List::Copied)
        });
        for alias in hard_links_in(tree.on_disk(), self.policy.role(Role::Checker).writes()) {
            additions.grant(alias, View::ReadOnly, "a hard link to a protected file");
        }
        // A layer can't copy up a file whose owner has no id in the jail.
        let is_mapped = geteuid().is_root()
            || tree.snapshot.is_owned_by(geteuid().as_raw(), getegid().as_raw());
        let (placement, backing) = if is_mapped && self.machine.can_layer(tree.path()).await? {
            let layer: Layer = self.layer(additions)?;
            let backing = Backing::Layer(layer.store.clone());
            (Placement::Layer(layer, layout), backing)
        } else {
            let (root, backing) = self.copy(additions)?;
            (Placement::Copy(root, layout), backing)
        };
        Ok((placement, Throwaway { tree: tree.clone(), backing }))
    }

    fn shows(&self, entry: &Entry) -> bool {
        match entry.class() {
            Class::Hidden => self.holdouts == Holdouts::Readable,
            Class::Git => !self.policy.hides_git(Role::Checker),
            _ => true,
        }
    }

    /// The files on disk that the jail must not find: scratch, and what it isn't shown.
    fn absent(&self) -> Vec<&Entry> {
        let is_absent = |entry: &&Entry| {
            let is_gone = || {
                let in_view = self.tree.snapshot.get(&entry.path);
                in_view.is_none_or(|own| own.node.is_folder() != entry.node.is_folder())
            };
            let is_view = !Rc::ptr_eq(self.tree.on_disk(), &self.tree.snapshot);
            entry.class() == Class::Scratch || !self.shows(entry) || (is_view && is_gone())
        };
        let mut absent: Vec<&Entry> =
            self.tree.on_disk().entries().iter().filter(is_absent).collect();
        absent.dedup_by(|inner, outer| outer.path.covers(&inner.path));
        absent
    }

    /// The files that must look newer than the cache.
    fn touched(&self) -> impl Iterator<Item = &RelPath> {
        let is_shown =
            |path: &&RelPath| self.tree.snapshot.get(path).is_some_and(|it| self.shows(it));
        self.cache.iter().flat_map(|cache| &cache.changed).filter(is_shown)
    }

    fn layer(&self, additions: &mut Additions) -> io::Result<Layer> {
        let SealedTree { files, snapshot, .. } = self.tree;
        let absent: Vec<&Entry> = self.absent();
        let is_emptied =
            |entry: &&&Entry| entry.class() == Class::Scratch && entry.node.is_folder();
        let mut layer = Layer {
            absent: absent.iter().map(|entry| entry.path.clone()).collect(),
            empty: absent.iter().filter(is_emptied).map(|entry| entry.path.clone()).collect(),
            touched: self.touched().cloned().collect(),
            ..Layer::default()
        };
        let mut replaced = self.tree.on_disk().changes(snapshot);
        replaced.retain(|(_, change)| *change != ChangeKind::Deleted);
        if !replaced.is_empty() {
            let folder: PathBuf = additions.own(self.temp.folder()?);
            Tree::open(&folder)?.fill(files, snapshot, replaced.iter().map(|(path, _)| path))?;
            layer.above.push(folder.into());
        }
        layer.above.extend(self.cache.map(|cache| cache.folder.as_path().into()));
        // A build can be larger than memory.
        if !self.policy.caches.is_empty() || !layers_fit_in_memory() {
            layer.store = Some(additions.own(self.temp.folder()?).into());
        }
        Ok(layer)
    }

    fn copy(&self, additions: &mut Additions) -> io::Result<(PathBuf, Backing)> {
        let SealedTree { files, classifier, snapshot, .. } = self.tree;
        let (folder, lock) = self.free_copy()?;
        let real: &Path = files.seen_at();
        let root: PathBuf = folder.join("in").join(real.file_name().unwrap_or_default());
        files::make_private_folder(&root)?;
        let git_home: PathBuf = Path::new(JAIL_FOLDER).join("git");
        for Entry { path, .. } in snapshot.roots(Class::Git).filter(|it| self.shows(it)) {
            let view = View::Shown(real.join(path).into());
            additions.grant(git_home.join(path), view, "the git folder");
        }
        let copy = Tree::indexed(&root, folder.join("index"))?;
        copy.mirror(files, snapshot, classifier, GitStandIn::Link(&git_home), |entry| {
            self.shows(entry)
        })?;
        if let Some(Cache { folder, .. }) = self.cache {
            for path in self.policy.caches.iter().filter(|path| folder.join(path).is_dir()) {
                copy.graft(path, &folder.join(path))?;
            }
        }
        self.touched().try_for_each(|path| copy.touch(path))?;
        let before = copy.snapshot(classifier)?;
        copy.save_index()?;
        Ok((root, Backing::Copy { copy, before, _lock: lock }))
    }

    /// Checks that run side by side each get a copy of their own.
    fn free_copy(&self) -> io::Result<(PathBuf, File)> {
        let mut slot = 0;
        loop {
            if let Some(lock) = files::try_lock(&self.state.join(format!("copy-{slot}.lock")))? {
                return Ok((self.state.join(format!("copy-{slot}")), lock));
            }
            slot += 1;
        }
    }
}
