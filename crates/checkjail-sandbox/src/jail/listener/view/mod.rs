//! Which folder serves a path, and what happens at its first write.
//!
//! A *path* is what a jailed process names, and a *real* path is where that is on the host. The
//! two differ where a grant has a [`Source`], and under a [`Layer`].

mod change;
mod layer;
mod spot;
mod untouched;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use checkjail_model::{Grant, Keeper, Plan, Rights, View};
use rustix::fs::FileType;
use rustix::io::{Errno, Result};

pub(super) use self::spot::{Spot, errno, open_exactly};
pub(crate) use self::untouched::Untouched;
use crate::jail::warden::{Cell, Layer, Source, Sources, Takes};

/// What a layer has to do with a path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    /// Nothing.
    Plain,
    /// The layer alone has it.
    Layer,
    /// It is a folder whose entries come from more than one place.
    Merged,
    /// It has been deleted, though the host may still have it.
    Deleted,
}

/// What is at a path.
pub(super) struct Found {
    pub(super) real: PathBuf,
    /// `None` if nothing is there.
    pub(super) kind: Option<FileType>,
    pub(super) origin: Origin,
}

/// The inode and kind of each name in a folder, with `.` and `..`.
pub(super) type Entries = BTreeMap<OsString, (u64, FileType)>;

/// Says what is at a real path.
pub(super) type Probe = fn(&Path) -> Result<Option<FileType>>;

/// For a path that may hold a link above its last component, and then fails.
pub(super) const ANY_PATH: Probe = |real| match open_exactly(real) {
    Ok(handle) => Ok(Some(FileType::from_raw_mode(rustix::fs::fstat(handle)?.st_mode))),
    Err(Errno::NOENT) => Ok(None),
    Err(errno) => Err(errno),
};

/// For a name in a folder that has just been looked up.
pub(super) const LAST_NAME: Probe = |real| match rustix::fs::lstat(real) {
    Ok(stat) => Ok(Some(FileType::from_raw_mode(stat.st_mode))),
    Err(Errno::NOENT | Errno::NOTDIR) => Ok(None),
    Err(errno) => Err(errno),
};

pub(super) struct FileView<'a> {
    plan: &'a Plan,
    rights: Rc<Rights<'a>>,
    sources: &'a Sources,
    aliases: Vec<Alias<'a>>,
    /// What the command's standard streams are open on, which it may open again.
    streams: Vec<PathBuf>,
}

/// A real folder or file that serves another path.
struct Alias<'a> {
    real: PathBuf,
    path: &'a Path,
    /// Whether `real` is the user's own, and so means something else when a process names it.
    is_the_users: bool,
}

/// Where an absolute path comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Speaker {
    Process,
    /// It is the target of a link under `/proc`, and so always a real path.
    Kernel,
}

/// What serves one path.
enum Server<'a, 'p> {
    Real(PathBuf),
    /// With the path below the layer's root.
    Layer(&'a Layer, &'p Path),
}

impl<'a> FileView<'a> {
    pub(super) fn new(cell: &'a Cell, rights: Rc<Rights<'a>>) -> Self {
        let Cell { plan, sources, .. } = cell;
        let mut aliases: Vec<Alias<'_>> = Vec::new();
        for Grant { path, view, .. } in &plan.grants {
            let Some(Source::Other(real)) = sources.grants.get(path) else { continue };
            let is_the_users = matches!(view, View::Shown(_));
            let is_covered =
                || plan.grant_for(real).is_some_and(|it| sources.grants.contains_key(&it.path));
            if !is_the_users || is_covered() {
                aliases.push(Alias { real: real.clone(), path, is_the_users });
            }
        }
        let mut add = |real: PathBuf, path| aliases.push(Alias { real, path, is_the_users: false });
        for layer in &sources.layers {
            let lower = layer.above.iter().chain(&layer.skeleton).cloned();
            lower.chain([layer.overrides.files()]).for_each(|real| add(real, &layer.root));
        }
        sources.programs.iter().for_each(|(path, copies)| add(copies.clone(), path));
        Self { plan, rights, sources, aliases, streams: Vec::new() }
    }

    /// Gets ready for a command with these streams. A layer may have changed since the last.
    pub(super) fn begin(&mut self, streams: Vec<PathBuf>) {
        self.streams = streams;
        self.sources.layers.iter().for_each(|layer| drop(layer.untouched.take()));
    }

    pub(super) fn is_stream(&self, real: &Path) -> bool {
        self.streams.iter().any(|stream| stream == real)
    }

    /// Whether every path is the host's own.
    pub(super) fn is_empty(&self) -> bool {
        self.sources.is_empty()
    }

    /// `path` is absolute, and holds no `.` or `..`.
    pub(super) fn look_up(&self, path: &Path, probe: Probe) -> Result<Found> {
        match self.server(path) {
            Server::Real(real) => Ok(Found { kind: probe(&real)?, real, origin: Origin::Plain }),
            Server::Layer(layer, inside) => layer.look_up(inside, probe),
        }
    }

    pub(super) fn list(&self, folder: &Path) -> Result<Entries> {
        match self.server(folder) {
            Server::Real(real) => spot::read_folder(&real),
            Server::Layer(layer, inside) => layer.list(inside),
        }
    }

    /// Whether a folder that is open at `real` shows other entries than `path` has.
    pub(super) fn is_merged(&self, path: &Path, real: &Path) -> bool {
        matches!(self.server(path), Server::Layer(..))
            && self.look_up(path, LAST_NAME).is_ok_and(|found| {
                matches!(found.origin, Origin::Merged | Origin::Deleted) || found.real != real
            })
    }

    /// Whether something is at `real`, and is what the jail finds at the path that it serves.
    pub(super) fn serves(&self, real: &Path) -> bool {
        let found = || self.look_up(&self.seen_as(real), LAST_NAME);
        // A stream's path may be under a layer, which must not take the output.
        real.is_absolute()
            && !self.is_stream(real)
            && found().is_ok_and(|found| found.kind.is_some() && found.real == real)
    }

    /// The path that a real one serves. A process meets real paths under `/proc`.
    pub(super) fn seen_as(&self, real: &Path) -> PathBuf {
        self.alias(real, Speaker::Kernel)
            .map_or_else(|| real.into(), |(_, path, rest)| below(path, rest))
    }

    /// If `real` is in a folder that serves another path: that folder, that path, and the rest.
    pub(super) fn alias<'p>(
        &self,
        real: &'p Path,
        speaker: Speaker,
    ) -> Option<(&Path, &Path, &'p Path)> {
        let mut meant =
            self.aliases.iter().filter(|it| !it.is_the_users || speaker == Speaker::Kernel);
        meant.find_map(|alias| Some((&*alias.real, alias.path, rest(real, &alias.real)?)))
    }

    /// Whether a change to `path` goes to a layer, and leaves the host's as it is.
    pub(super) fn is_held(&self, path: &Path, is_folder: bool) -> bool {
        match self.server(path) {
            Server::Real(_) => false,
            Server::Layer(layer, _) => {
                layer.takes == Takes::All || self.rights.is_drafted(path, is_folder)
            }
        }
    }

    /// Whether two paths are under the same one of the listener's layers, or under none.
    pub(super) fn share_a_layer(&self, one: &Path, other: &Path) -> bool {
        let root = |path: &Path| match self.server(path) {
            Server::Real(_) => None,
            Server::Layer(layer, _) => Some(&layer.root),
        };
        root(one) == root(other)
    }

    /// Whether two paths are in the same overlay mount.
    pub(super) fn share_an_overlay(&self, one: &Path, other: &Path) -> bool {
        let grant = self.plan.grant_for(one);
        let is_overlay = |grant: &Grant| match &grant.view {
            View::Layer(layer) | View::Blank(layer) => layer.keeper == Keeper::Kernel,
            view => *view == View::Lent && !self.sources.grants.contains_key(&grant.path),
        };
        grant.is_some_and(is_overlay)
            && grant.map(|it| &it.path) == self.plan.grant_for(other).map(|it| &it.path)
    }

    /// Whether a layer has to record the removal of `path`, since the host's can't go.
    pub(super) fn is_fixed(&self, path: &Path) -> bool {
        let is_pinned = || {
            let guarded = self.rights.guarded(path);
            guarded.is_some_and(|(guard, inside)| guard.layout.is_pinned(&inside))
        };
        self.is_held(path, false) || (self.sources.drafts().is_some() && is_pinned())
    }

    /// Where the mode and times of a merged folder are, if they aren't the host's.
    pub(super) fn attributes(&self, folder: &Path) -> Option<PathBuf> {
        match self.server(folder) {
            Server::Layer(layer, inside) if self.is_held(folder, true) => Some(layer.top(inside)),
            _ => None,
        }
    }

    fn server<'p>(&self, path: &'p Path) -> Server<'a, 'p> {
        if !self.sources.grants.is_empty()
            && let Some(grant) = self.plan.grant_for(path)
            && let Some(source) = self.sources.grants.get(&grant.path)
            && self.sources.drafts().is_none_or(|drafts| drafts.root != *grant.path)
        {
            let inside = |folder: &Path| rest(path, folder).unwrap_or(Path::new(""));
            return match source {
                Source::Other(real) => Server::Real(below(real, inside(&grant.path))),
                Source::Layer(layer) => Server::Layer(layer, inside(&layer.root)),
            };
        }
        match self.sources.drafts() {
            Some(drafts)
                if let Some(inside) = rest(path, &drafts.root)
                    && self.rights.is_guarded(path) =>
            {
                Server::Layer(drafts, inside)
            }
            _ => Server::Real(path.into()),
        }
    }
}

/// As [`Path::strip_prefix`] for a tidy `folder`, without parsing either.
fn rest<'p>(path: &'p Path, folder: &Path) -> Option<&'p Path> {
    use std::os::unix::ffi::OsStrExt;
    let rest = match path.as_os_str().as_bytes().strip_prefix(folder.as_os_str().as_bytes())? {
        rest @ ([] | [b'/', ..]) => &rest[rest.iter().take_while(|byte| **byte == b'/').count()..],
        _ => return None,
    };
    Some(Path::new(std::ffi::OsStr::from_bytes(rest)))
}

/// As [`Path::join`], but adds no slash for an empty path.
fn below(folder: &Path, inside: &Path) -> PathBuf {
    if inside.as_os_str().is_empty() { folder.into() } else { folder.join(inside) }
}
