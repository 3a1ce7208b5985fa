//! The checker's jail: the workspace under a layer, or a private copy of it.

use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use checkjail_model::{Class, Layer, OsText, RelPath, ReportFormat, Role, Tier, View};
use checkjail_policy::{GateSpec, Workspace};
use checkjail_tree::{Entry, Holdouts, Node, Snapshot, Tree, files, hard_links_in};
use rustix::process::{getegid, geteuid};

use super::cache::Cache;
use crate::Result;
use crate::jail::{Draft, HomeStore, JAIL_FOLDER, Room, Shared};
use crate::sealing::Standing;
use crate::session::Session;
use crate::state::Lock;

/// What a checker finds of the workspace.
#[derive(Clone, Copy)]
pub(crate) struct Outlook<'a> {
    pub(crate) holdouts: Holdouts,
    /// Paths that aren't there.
    pub(crate) absent: &'a [RelPath],
}

impl Outlook<'_> {
    fn shows(&self, entry: &Entry) -> bool {
        (entry.class() != Class::Hidden || self.holdouts == Holdouts::Readable)
            && !self.absent.iter().any(|path| path.covers(&entry.path))
    }
}

pub(crate) struct Checker {
    pub(crate) room: Room,
    /// For reports.
    pub(crate) shared: Option<Shared>,
    pub(super) tier: Tier,
    pub(super) has_cache: bool,
    copy: Option<Copy>,
    /// Where its layer lies, unless that is in memory.
    store: Option<OsText>,
}

/// A private copy, which is kept for the next check to bring up to date.
struct Copy {
    tree: Tree,
    /// As it was when the gates began.
    before: std::rc::Rc<Snapshot>,
    _lock: Lock,
}

impl Checker {
    /// Each file that differs from the workspace, and what it is now.
    pub(crate) fn writes(&self, standing: &Standing) -> io::Result<Vec<(RelPath, Option<Node>)>> {
        let Some(copy) = &self.copy else {
            let upper = self
                .room
                .jail
                .upper()
                .ok_or_else(|| io::Error::other("the checker's layer is missing"))?;
            return checkjail_tree::writes_in_upper(
                upper,
                &standing.snapshot,
                &standing.classifier,
            );
        };
        let now = copy.tree.snapshot(&standing.classifier)?;
        let is_folder = |snapshot: &Snapshot, path: &RelPath| {
            snapshot.get(path).map(|entry| entry.node.is_folder())
        };
        let changes = copy.before.changes(&now).into_iter().map(|(path, _)| path);
        // As under a layer, a folder that only came or went is no file.
        let files = changes.filter(|path| {
            !matches!(
                (is_folder(&copy.before, path), is_folder(&now, path)),
                (Some(true), None) | (None, Some(true))
            )
        });
        Ok(files
            .map(|path| (path.clone(), now.get(&path).map(|entry| entry.node.clone())))
            .collect())
    }

    /// The folder that holds all that the gates wrote to the workspace.
    pub(super) fn written(&self) -> io::Result<Tree> {
        match (&self.copy, &self.store, self.room.jail.upper()) {
            (Some(copy), ..) => Tree::open(copy.tree.path()),
            // By its own path, from which a cache can be moved and needn't be copied.
            (_, Some(store), _) => Tree::open(&store.join("upper")),
            (.., upper) => Tree::open(Path::new(&format!(
                "/proc/self/fd/{}",
                upper.map_or(-1, |upper| upper.as_raw_fd())
            ))),
        }
    }
}

impl Session<'_> {
    pub(super) async fn open_checker(
        &self,
        standing: &Standing,
        outlook: Outlook<'_>,
        specs: &[&GateSpec],
    ) -> Result<Checker> {
        let words = specs.iter().flat_map(|spec| {
            spec.gate.run.split(|c: char| c.is_whitespace() || "'\";=".contains(c))
        });
        let words: Vec<OsText> = words.map(OsText::from).collect();
        let has_report_file =
            specs.iter().any(|spec| spec.gate.report == Some(ReportFormat::Junit));
        self.open_checker_with(standing, outlook, |draft| {
            draft.site.words.clone_from(&words);
            has_report_file.then(|| self.share(draft)).transpose()
        })
        .await
    }

    /// `complete` adds to the plan, and may share a folder for reports.
    pub(crate) async fn open_checker_with(
        &self,
        standing: &Standing,
        outlook: Outlook<'_>,
        complete: impl Fn(&mut Draft<'_>) -> Result<Option<Shared>>,
    ) -> Result<Checker> {
        let Standing { seal, classifier, snapshot } = standing;
        let tier = self.jails.tier().await?;
        let cache = self.cache(standing, tier);
        let hides_git = self.policy.hides_git(Role::Checker);
        let shows =
            |entry: &Entry| outlook.shows(entry) && !(hides_git && entry.class() == Class::Git);
        let aliases = hard_links_in(snapshot, self.policy.role(Role::Checker).writes());
        let open = async || {
            let layout = seal.layout(snapshot, classifier, Holdouts::Readable, shows);
            let mut draft = self
                .draft(Role::Checker, classifier, Workspace::ReadOnly(Default::default()))
                .await?;
            draft.site.holdouts = outlook.holdouts;
            for alias in &aliases {
                draft.grant(alias, View::ReadOnly, "a hard link to a protected file");
            }
            // A layer can't copy up a file whose owner has no id in the jail.
            let is_mapped =
                geteuid().is_root() || snapshot.is_owned_by(geteuid().as_raw(), getegid().as_raw());
            let mut copy: Option<Copy> = None;
            let mut store: Option<OsText> = None;
            draft.site.workspace = if is_mapped && self.jails.can_layer(self.tree.path()).await? {
                let layer = self.layer(&mut draft, snapshot, cache.as_ref(), shows)?;
                store.clone_from(&layer.store);
                Workspace::Layer(layer, layout)
            } else {
                let made = copy.insert(self.copy(&mut draft, standing, cache.as_ref(), shows)?);
                Workspace::Copy(made.tree.path().into(), layout)
            };
            self.lay_home(&mut draft, HomeStore::Jail).await?;
            let shared = complete(&mut draft)?;
            Ok(Checker {
                room: self.build(draft, |_| ()).await?,
                shared,
                tier,
                has_cache: cache.is_some(),
                copy,
                store,
            })
        };
        self.jails.with_or_without_layers(open).await
    }

    fn layer(
        &self,
        draft: &mut Draft<'_>,
        snapshot: &Snapshot,
        cache: Option<&Cache>,
        shows: impl Fn(&Entry) -> bool,
    ) -> Result<Layer> {
        let mut layer = Layer::default();
        for entry in snapshot.entries() {
            let is_scratch = entry.class() == Class::Scratch;
            if (is_scratch || !shows(entry))
                && !layer.absent.last().is_some_and(|gone| gone.covers(&entry.path))
            {
                layer.absent.push(entry.path.clone());
                layer
                    .empty
                    .extend((is_scratch && entry.node.is_folder()).then(|| entry.path.clone()));
            }
        }
        if let Some(cache) = cache {
            layer.above = Some(cache.folder.as_path().into());
            layer.touched = cache
                .changed
                .iter()
                .filter(|path| snapshot.get(path).is_some_and(&shows))
                .cloned()
                .collect();
        }
        // A build can be larger than memory.
        if !self.policy.caches.is_empty() || !crate::jail::layers_fit_in_memory() {
            layer.store = Some(draft.litter(self.work.folder()?).into());
        }
        Ok(layer)
    }

    fn copy(
        &self,
        draft: &mut Draft<'_>,
        standing: &Standing,
        cache: Option<&Cache>,
        shows: impl Fn(&Entry) -> bool,
    ) -> Result<Copy> {
        let Standing { classifier, snapshot, .. } = standing;
        let (folder, lock) = self.free_copy()?;
        let real: &Path = &self.policy.workspace;
        let root = folder.join("in").join(real.file_name().unwrap_or_default());
        files::make_private_folder(&root)?;
        if draft.site.tier == Tier::Landlock {
            link_neighbours(real, &root)?;
        }
        let tree = Tree::indexed(&root, folder.join("index"))?;
        let git_home: PathBuf = if draft.site.tier == Tier::Full {
            Path::new(JAIL_FOLDER).join("git")
        } else {
            real.into()
        };
        tree.mirror(&self.tree, snapshot, classifier, &git_home, &shows)?;
        for entry in snapshot.entries() {
            match (draft.site.tier, entry.class()) {
                (Tier::Full, Class::Git) if shows(entry) => {
                    draft.grant(
                        git_home.join(&entry.path),
                        View::Shown(real.join(&entry.path).into()),
                        "the git folder",
                    );
                }
                // The real workspace stays readable, but not what the maker has left there.
                (Tier::Landlock, class) if class == Class::Scratch || !shows(entry) => {
                    draft.grant(
                        real.join(&entry.path),
                        View::Hidden,
                        "the checker's view of the workspace",
                    );
                }
                _ => {}
            }
        }
        if let Some(cache) = cache {
            for path in self.policy.caches.iter().filter(|path| cache.folder.join(path).is_dir()) {
                tree.graft(path, &cache.folder.join(path))?;
            }
            cache
                .changed
                .iter()
                .filter(|path| snapshot.get(path).is_some_and(&shows))
                .try_for_each(|path| tree.touch(path))?;
        }
        let before = tree.snapshot(classifier)?;
        tree.save_index()?;
        Ok(Copy { tree, before, _lock: lock })
    }

    /// Checks that run side by side each get a copy of their own.
    fn free_copy(&self) -> io::Result<(PathBuf, Lock)> {
        let mut slot = 0;
        loop {
            if let Some(lock) = self.state.try_lock(&format!("copy-{slot}.lock"))? {
                return Ok((self.state.path(format!("copy-{slot}")), lock));
            }
            slot += 1;
        }
    }
}

/// Has `../name` lead from a copy to what it leads to from the workspace. Whether the checker may
/// read that is still for its rules to say.
fn link_neighbours(real: &Path, copy: &Path) -> io::Result<()> {
    for neighbour in real.with_file_name("").read_dir().into_iter().flatten().flatten() {
        let link = copy.with_file_name(neighbour.file_name());
        if link.symlink_metadata().is_err() {
            fs_err::os::unix::fs::symlink(neighbour.path(), link)?;
        }
    }
    Ok(())
}
