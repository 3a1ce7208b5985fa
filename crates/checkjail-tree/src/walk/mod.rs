//! Reading a tree into a snapshot.
//!
//! Every path gets a `stat`. Where that shows that it hasn't changed since the last snapshot, the
//! rest is taken from there: a file's hash, a folder's names, and the marks of either.

mod folder;

use std::borrow::Cow;
use std::ffi::OsStr;
use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering};

use checkjail_model::{Classifier, Marks, OsText, RelPath};
use rayon::prelude::*;
use rustix::fs::{AtFlags, FileType, Stat};
use rustix::io::Errno;
use rustix::time::{ClockId, clock_gettime};

use crate::Hash;
use crate::content::is_worth_threads;
use crate::files::{at, open_regular};
use crate::snapshot::{self, Entry, Node, SECOND, Snapshot, Stamp};

/// A test would take minutes to make the real number.
const MOST_PATHS: usize = if cfg!(test) { 1_200 } else { 2_000_000 };
const MOST_DEPTH: usize = 200;
/// Leaves room within `PATH_MAX` for the path of the workspace, or of a copy of it.
const MOST_PATH_BYTES: usize = 3000;

/// The tree as it is now, which is `known` itself if nothing has changed.
pub(crate) fn walk(
    root: BorrowedFd<'_>,
    classifier: &Classifier,
    known: &Rc<Snapshot>,
) -> io::Result<Rc<Snapshot>> {
    let now = clock_gettime(ClockId::RealtimeCoarse);
    let marked_by = Some(fingerprint(classifier)?);
    let walk = Walk {
        classifier,
        known,
        has_same_rules: known.marked_by == marked_by,
        paths: AtomicUsize::new(0),
        hashed: AtomicUsize::new(0),
    };
    let handle = folder::open(root, Path::new("."))?;
    let top = Folder {
        trusted_device: folder::trusted_device(&handle)?,
        handle,
        path: &RelPath::default(),
        marks: Marks::default(),
        depth: 0,
    };
    let mut found: Vec<Found<'_>> = Vec::with_capacity(known.entries.len());
    walk.children(&top, &top.list(&known.entries)?, &mut found)?;

    let is_same = |found: &Found<'_>| matches!(found, Found::Same(_));
    if walk.has_same_rules && found.len() == known.entries.len() && found.iter().all(is_same) {
        return Ok(Rc::clone(known));
    }
    let entries = found.into_iter().map(|found| match found {
        Found::Same(entry) => entry.clone(),
        Found::New(entry) => *entry,
    });
    let taken = now.tv_sec * SECOND + now.tv_nsec;
    Ok(Rc::new(Snapshot { entries: entries.collect(), taken, marked_by, ..Snapshot::default() }))
}

/// Equal for two classifiers only if they give every path the same marks.
fn fingerprint(classifier: &Classifier) -> io::Result<Hash> {
    let rules = postcard::to_stdvec(&(env!("CARGO_PKG_VERSION"), classifier.rules()));
    Ok(Hash::of(&rules.map_err(io::Error::other)?))
}

struct Walk<'a> {
    classifier: &'a Classifier,
    known: &'a Snapshot,
    has_same_rules: bool,
    paths: AtomicUsize,
    hashed: AtomicUsize,
}

/// Borrowing what is unchanged spares a large tree most of its allocations.
enum Found<'k> {
    Same(&'k Entry),
    New(Box<Entry>),
}

/// The folder whose entries are being read.
struct Folder<'a> {
    handle: OwnedFd,
    path: &'a RelPath,
    marks: Marks,
    depth: usize,
    trusted_device: Option<u64>,
}

/// A name in that folder.
struct Child<'k> {
    name: Cow<'k, Path>,
    /// Its entry in the last snapshot, and all below it.
    known: &'k [Entry],
}

impl Folder<'_> {
    /// `known` is what lay below this folder in the last snapshot.
    fn list<'k>(&self, known: &'k [Entry]) -> io::Result<Vec<Child<'k>>> {
        let names = folder::names(&self.handle, MOST_PATHS).map_err(at("list", self.path))?;
        let mut old = self.recall(known).peekable();
        let children = names.into_iter().map(|name| {
            while old.next_if(|old| old.name.as_os_str() < name.as_os_str()).is_some() {}
            let same = old.next_if(|old| old.name.as_os_str() == name.as_os_str());
            same.unwrap_or_else(|| Child { name: name.to_path_buf().into(), known: &[] })
        });
        Ok(children.collect())
    }

    /// The names that it had in the last snapshot.
    fn recall<'k>(&self, mut known: &'k [Entry]) -> impl Iterator<Item = Child<'k>> + use<'k> {
        let start = self.path.bytes().len() + usize::from(!self.path.is_root());
        std::iter::from_fn(move || {
            let first = known.first()?;
            let size = if first.node.is_folder() {
                snapshot::subtree(known, &first.path).len()
            } else {
                1
            };
            let name = Path::new(OsStr::from_bytes(&first.path.bytes()[start..]));
            Some(Child { name: name.into(), known: known.split_off(..size)? })
        })
    }
}

impl Walk<'_> {
    fn children<'k>(
        &self,
        folder: &Folder<'_>,
        children: &[Child<'k>],
        found: &mut Vec<Found<'k>>,
    ) -> io::Result<()> {
        if self.paths.fetch_add(children.len(), Ordering::Relaxed) + children.len() > MOST_PATHS {
            return Err(past_limit(format!("the workspace holds more than {MOST_PATHS} paths")));
        }
        let mut rest = children;
        while let Some((child, others)) = rest.split_first().filter(|_| !self.is_large()) {
            self.child(folder, child, found)?;
            rest = others;
        }
        if !rest.is_empty() {
            let runs = rest.par_iter().try_fold(Vec::new, |mut run, child| {
                self.child(folder, child, &mut run).map(|()| run)
            });
            for mut run in runs.collect::<io::Result<Vec<Vec<Found<'k>>>>>()? {
                found.append(&mut run);
            }
        }
        Ok(())
    }

    fn is_large(&self) -> bool {
        let paths = self.known.entries.len().max(self.paths.load(Ordering::Relaxed));
        is_worth_threads(paths, self.hashed.load(Ordering::Relaxed) as u64)
    }

    fn child<'k>(
        &self,
        folder: &Folder<'_>,
        Child { name, known }: &Child<'k>,
        found: &mut Vec<Found<'k>>,
    ) -> io::Result<()> {
        let path = || folder.path.child(name.as_os_str());
        let stat = match rustix::fs::statat(&folder.handle, &**name, AtFlags::SYMLINK_NOFOLLOW) {
            Ok(stat) => stat,
            Err(Errno::NOENT) => return Ok(()),
            Err(errno) => return Err(at("look at", &path())(errno)),
        };
        let stamp = Stamp::from(&stat);
        let settled = known.first().filter(|old| old.stamp.is_settled_at(self.known.taken));
        let unchanged =
            settled.filter(|old| old.stamp == stamp && folder.trusted_device == Some(stamp.device));
        if let Some(old) = unchanged.filter(|old| self.has_same_rules && old.node.hash().is_some())
        {
            found.push(Found::Same(old));
            return Ok(());
        }

        let Some((entry, inner)) = self.read(folder, name, &stat, unchanged)? else {
            return Ok(());
        };
        let (path, marks) = (entry.path.clone(), entry.marks);
        found.push(match settled {
            Some(old) if *old == entry => Found::Same(old),
            _ => Found::New(entry.into()),
        });
        let Some(handle) = inner else { return Ok(()) };
        let trusted_device = match folder.trusted_device {
            Some(device) if device == stamp.device => Some(device),
            _ => folder::trusted_device(&handle)?,
        };
        let inner = Folder { handle, path: &path, marks, depth: folder.depth + 1, trusted_device };
        let below = known.get(1..).unwrap_or_default();
        // To add, remove or rename an entry moves the `ctime` of its folder.
        let children = match unchanged {
            Some(old) if old.node.is_folder() && old.counts() => inner.recall(below).collect(),
            _ => inner.list(below)?,
        };
        self.children(&inner, &children, found)
    }

    /// The entry called `name`, and its handle if it is a folder to read. `None` if it has gone.
    fn read(
        &self,
        folder: &Folder<'_>,
        name: &Path,
        stat: &Stat,
        unchanged: Option<&Entry>,
    ) -> io::Result<Option<(Entry, Option<OwnedFd>)>> {
        let path = folder.path.child(name.as_os_str());
        if folder.depth >= MOST_DEPTH || path.bytes().len() > MOST_PATH_BYTES {
            let top = OsText::from(path.iter().next().unwrap_or_default());
            return Err(past_limit(format!(
                "a path below {top} is more than {MOST_DEPTH} folders deep or {MOST_PATH_BYTES} bytes long"
            )));
        }
        let (kind, mode) = (FileType::from_raw_mode(stat.st_mode), stat.st_mode & 0o7777);
        let marks = self.classifier.step(folder.marks, &path, || kind.is_dir());
        let is_read = marks.class().counts();
        let stamp = if is_read { Stamp::from(stat) } else { Stamp::from(stat).of_unread() };
        let mut inner: Option<OwnedFd> = None;
        let node = match kind {
            FileType::Directory if is_read => folder::enter(&folder.handle, name).map(|opened| {
                inner = Some(opened);
                Node::Folder { mode }
            }),
            FileType::Directory => Ok(Node::Folder { mode }),
            FileType::RegularFile if is_read => unchanged
                .and_then(|old| old.node.hash())
                .map_or_else(|| self.hash(folder, name, stamp.size), Ok)
                .map(|hash| Node::File { mode, hash }),
            FileType::Symlink => rustix::fs::readlinkat(&folder.handle, name, Vec::new())
                .map(|target| Node::Link { target: OsText::from_bytes(target.into_bytes()) })
                .map_err(io::Error::from),
            _ => Ok(Node::Special { mode: stat.st_mode }),
        };
        let node = match node {
            Ok(node) => node,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                Node::Unreadable { mode: stat.st_mode, ctime: stamp.ctime }
            }
            Err(error) => return Err(at("read", &path)(error)),
        };
        Ok(Some((Entry { path, node, marks, stamp }, inner)))
    }

    fn hash(&self, folder: &Folder<'_>, name: &Path, size: u64) -> io::Result<Hash> {
        self.hashed.fetch_add(size as usize, Ordering::Relaxed);
        Hash::of_file(&open_regular(&folder.handle, name)?, size)
    }
}

fn past_limit(what: String) -> io::Error {
    io::Error::new(
        io::ErrorKind::InvalidInput,
        format!("{what}, which is checkjail's limit; list build output under `scratch`"),
    )
}
