//! The folders that the listener serves paths from, where no mount does.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use checkjail_model::{Grant, Keeper, OsText, Plan, Rights, StandIns, View};
use rustix::fs::CWD;

use super::stage::{bind, locate};
use crate::jail::Overrides;
use crate::jail::error::{Result, Step};
use crate::jail::listener::Untouched;
use crate::jail::protocol::Shape;

/// Where a grant's paths are, if not at the host's own.
pub(crate) enum Source {
    /// In this folder, or this file.
    Other(PathBuf),
    Layer(Rc<Layer>),
}

/// A folder of the host's that stays as it is, and the changes that are shown over it.
pub(crate) struct Layer {
    pub(crate) root: PathBuf,
    /// The real folder at `root`: that itself, or the one that replaces it.
    pub(crate) host: PathBuf,
    /// Stands in for `root`, except at the paths that are lent.
    pub(crate) skeleton: Option<PathBuf>,
    /// Below `root`.
    pub(crate) lent: Vec<PathBuf>,
    /// Laid over `root` and under the changes, topmost first.
    pub(crate) above: Vec<PathBuf>,
    pub(crate) takes: Takes,
    /// The changes.
    pub(crate) overrides: Overrides,
    /// The same folder, as the listener can write it.
    pub(crate) writable: OwnedFd,
    pub(crate) untouched: RefCell<Untouched>,
}

/// Which changes go to a layer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Takes {
    All,
    /// The rest go to the host. Commands can only read such a layer, so it holds nothing else.
    Drafts,
}

#[derive(Default)]
pub(crate) struct Sources {
    /// By the path of the grant.
    pub(crate) grants: HashMap<OsText, Source>,
    pub(crate) layers: Vec<Rc<Layer>>,
    /// For each grant that holds a hidden path, the folder for copies of its programs.
    pub(crate) programs: HashMap<OsText, PathBuf>,
}

impl Sources {
    /// Where there are mounts, this adds grants for each layer's folders, since programs are run
    /// from there.
    pub(super) fn prepare(plan: &mut Plan, shape: Shape) -> Result<Self> {
        let mut sources = Self::default();
        if let Some(guard) = &plan.guard
            && let Some(drafts) = &guard.drafts
        {
            let layer = Layer::new(&guard.root, drafts, Takes::Drafts, shape);
            let mut layer = layer.step(format_args!("open the drafts in {drafts}"))?;
            if let Some(Grant { view: View::Replaced(copy), .. }) = plan.grant_for(&guard.root)
                && plan.stand_ins.is_some()
            {
                layer.host = copy.canonicalize().step("find the copy of the workspace")?;
            }
            sources.layers.push(layer.into());
        }
        for index in 0..plan.grants.len() {
            let path: &OsText = &plan.grants[index].path;
            sources.add(plan, index, shape).step(format_args!("make the jail's {path}"))?;
        }
        for layer in sources.layers.iter().filter(|_| shape != Shape::Bare) {
            let read = layer.above.iter().cloned().chain([layer.overrides.folder().into()]);
            let written = (layer.takes == Takes::All).then(|| layer.overrides.files());
            let grants = read.map(|path| (path, View::ReadOnly));
            for (path, view) in grants.chain(written.map(|path| (path, View::Writable))) {
                let at = plan.grants.partition_point(|grant| *grant.path < *path);
                let origin = format!("the changes to {}", layer.root.display());
                plan.grants.insert(at, Grant { path: path.into(), view, origin });
            }
        }
        Ok(sources)
    }

    fn add(&mut self, plan: &Plan, index: usize, shape: Shape) -> io::Result<()> {
        let grant: &Grant = &plan.grants[index];
        let stand_in = |folders: &StandIns| {
            let is_shared_memory = grant.path.starts_with("/dev/shm");
            if is_shared_memory { &folders.in_memory } else { &folders.on_disk }
                .join(index.to_string())
        };
        let source = match (&grant.view, plan.stand_ins.as_ref().map(stand_in)) {
            (View::Layer(wanted) | View::Blank(wanted), folder)
                if wanted.keeper == Keeper::Listener =>
            {
                let store = wanted.store.as_ref().ok_or(io::ErrorKind::InvalidInput)?;
                let mut layer = Layer::new(&grant.path, store, Takes::All, shape)?;
                layer.above = wanted.above.iter().map(|above| above.to_path_buf()).collect();
                if let (View::Blank(_), Some(folder)) = (&grant.view, folder) {
                    let lent = plan.grants_right_in(grant).filter(|inner| inner.view.is_lent());
                    let lent = lent.filter_map(|inner| inner.path.strip_prefix(&grant.path).ok());
                    layer.lent = lent.map(PathBuf::from).collect();
                    layer.skeleton = Some(skeleton(plan, grant, folder)?);
                }
                let layer = Rc::new(layer);
                self.layers.push(Rc::clone(&layer));
                Source::Layer(layer)
            }
            (view, _) if view.is_lent() => {
                let around = grant.path.parent().and_then(|folder| plan.grant_for(folder));
                match around.and_then(|around| self.grants.get(&around.path)) {
                    Some(Source::Layer(layer)) => Source::Layer(Rc::clone(layer)),
                    _ => return Ok(()),
                }
            }
            (View::Replaced(other) | View::Shown(other), Some(folder)) => {
                if !hidden_in_other(plan, grant, other).is_empty() {
                    fs::create_dir(&folder)?;
                    self.programs.insert(grant.path.clone(), folder);
                }
                Source::Other(other.canonicalize()?)
            }
            (View::Hidden, Some(file)) if !grant.path.is_dir() => {
                File::create(&file)?.set_permissions(Permissions::from_mode(0o444))?;
                Source::Other(file)
            }
            (View::Hidden | View::Private, Some(folder)) => {
                Source::Other(skeleton(plan, grant, folder)?)
            }
            (View::Writable, Some(folder)) if Rights::new(plan).hides_within(grant) => {
                fs::create_dir(&folder)?;
                self.programs.insert(grant.path.clone(), folder);
                return Ok(());
            }
            _ => return Ok(()),
        };
        self.grants.insert(grant.path.clone(), source);
        Ok(())
    }

    /// Whether every path is the host's own, so that no read needs the listener.
    pub(crate) fn is_empty(&self) -> bool {
        self.grants.is_empty() && self.layers.is_empty()
    }

    /// The layer over the guarded workspace.
    pub(crate) fn drafts(&self) -> Option<&Layer> {
        self.layers.first().map(Rc::as_ref).filter(|layer| layer.takes == Takes::Drafts)
    }

    /// Where a path is on the host, if no layer has a part in it.
    pub(crate) fn real(&self, plan: &Plan, path: &Path) -> PathBuf {
        let other = plan.grant_for(path).and_then(|grant| match self.grants.get(&grant.path)? {
            Source::Other(other) => Some(other.join(path.strip_prefix(&grant.path).ok()?)),
            Source::Layer(_) => None,
        });
        other.map_or_else(|| path.into(), |other| other.components().collect())
    }
}

impl Layer {
    fn new(root: &Path, store: &Path, takes: Takes, shape: Shape) -> io::Result<Self> {
        let overrides = Overrides::create(store.canonicalize()?)?;
        let writable = match shape {
            Shape::Bare => locate(overrides.folder())?,
            Shape::Full | Shape::SharedPids => bind(CWD, overrides.folder())?,
        };
        Ok(Self {
            root: root.into(),
            host: root.into(),
            skeleton: None,
            lent: Vec::new(),
            above: Vec::new(),
            takes,
            overrides,
            writable,
            untouched: RefCell::default(),
        })
    }
}

/// The real paths in `other`, the folder that serves a grant, of what is hidden in that grant.
pub(super) fn hidden_in_other(plan: &Plan, grant: &Grant, other: &Path) -> Vec<PathBuf> {
    let real = |hidden: &Path| Some(other.join(hidden.strip_prefix(&grant.path).ok()?));
    let hidden = Rights::new(plan).hidden_in(grant).filter_map(real);
    hidden.filter(|real| real.symlink_metadata().is_ok()).collect()
}

/// Makes `folder`, to stand in for a grant. It has a name for each grant in that one, so that
/// listings show them, and the folders that lead there.
fn skeleton(plan: &Plan, grant: &Grant, folder: PathBuf) -> io::Result<PathBuf> {
    fs::create_dir(&folder)?;
    let mode = grant.path.metadata().map_or(0o755, |host| host.mode() & 0o7777);
    fs::set_permissions(&folder, Permissions::from_mode(mode | 0o700))?;
    for Grant { path, view, .. } in plan.grants_right_in(grant) {
        let name: PathBuf = folder.join(path.strip_prefix(&grant.path).map_err(io::Error::other)?);
        let make = || match view {
            View::Link(target) => symlink(target, &name),
            View::Replaced(other) | View::Shown(other) if other.is_dir() => fs::create_dir(&name),
            View::Private => fs::create_dir(&name),
            _ if path.is_dir() => fs::create_dir(&name),
            _ => File::create(&name).map(drop),
        };
        make().or_else(|_| fs::create_dir_all(name.with_file_name("")).and_then(|()| make()))?;
    }
    Ok(folder)
}
