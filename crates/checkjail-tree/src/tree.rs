//! A folder whose content can't be trusted, and the snapshots taken of it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::rc::{Rc, Weak};

use checkjail_model::{Classifier, RelPath};
use rustix::fs::{Mode, OFlags, ResolveFlags};

use crate::files::{self, at};
use crate::snapshot::Stamp;
use crate::{Edits, Snapshot, walk};

/// A folder, held open.
pub struct Tree {
    path: PathBuf,
    /// The workspace that it stands in for, if it is a copy.
    original: Option<PathBuf>,
    root: OwnedFd,
    /// In a view of a tree, the files that are read from elsewhere.
    substitutes: BTreeMap<RelPath, PathBuf>,
    /// The latest snapshot, whose hashes the next one reuses.
    latest: RefCell<Rc<Snapshot>>,
    /// The file of the index, and the snapshot that it holds.
    index: Option<(PathBuf, RefCell<Weak<Snapshot>>)>,
    /// The snapshot that [`Self::save_as`] last saved, and where.
    last_saved: RefCell<Option<(Weak<Snapshot>, PathBuf)>>,
}

impl Tree {
    /// Opens a folder.
    pub fn open(path: &Path) -> io::Result<Self> {
        let root = rustix::fs::open(
            path,
            OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC,
            Mode::empty(),
        );
        Ok(Self {
            path: path.into(),
            original: None,
            root: root.map_err(at("open", path))?,
            substitutes: BTreeMap::new(),
            latest: RefCell::default(),
            index: None,
            last_saved: RefCell::default(),
        })
    }

    /// Opens a folder whose latest snapshot is kept in the file `index` between runs.
    pub fn indexed(path: &Path, index: PathBuf) -> io::Result<Self> {
        let saved = Rc::new(Snapshot::load(&index).unwrap_or_default());
        Ok(Self {
            index: Some((index, Rc::downgrade(&saved).into())),
            latest: saved.into(),
            ..Self::open(path)?
        })
    }

    /// The same folder, as a copy that jails are to find at `original`.
    pub fn standing_in_for(self, original: &Path) -> Self {
        Self { original: Some(original.into()), ..self }
    }

    /// The same folder, from which files are read as if `edits` had been made.
    pub(crate) fn with(&self, edits: &Edits) -> io::Result<Self> {
        let mut substitutes = self.substitutes.clone();
        let copies = edits
            .0
            .iter()
            .filter_map(|(path, new)| Some((path.clone(), new.as_ref()?.copy.clone()?)));
        substitutes.extend(copies);
        let (path, original, root) =
            (self.path.clone(), self.original.clone(), self.root.try_clone()?);
        let (latest, last_saved) = Default::default();
        Ok(Self { path, original, root, substitutes, latest, index: None, last_saved })
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Where jails find it, and so what its absolute links are written against.
    pub fn seen_at(&self) -> &Path {
        self.original.as_ref().unwrap_or(&self.path)
    }

    /// Where it is, if jails find it elsewhere.
    pub fn copy(&self) -> Option<&Path> {
        self.original.as_ref().map(|_| &*self.path)
    }

    /// Reads the whole tree. Only what `stat` shows to have changed is read again.
    pub fn snapshot(&self, classifier: &Classifier) -> io::Result<Rc<Snapshot>> {
        let snapshot = walk::walk(self.root.as_fd(), classifier, &self.latest.borrow())?;
        self.latest.replace(Rc::clone(&snapshot));
        Ok(snapshot)
    }

    /// Forgets the hashes taken since `snapshot`. A live process with a file mapped can write to
    /// it again without moving its `ctime`, so a hash taken meanwhile can't be reused.
    pub fn rewind(&self, snapshot: &Rc<Snapshot>) {
        self.latest.replace(Rc::clone(snapshot));
    }

    /// Saves the latest snapshot, unless it is the one that was saved before.
    pub fn save_index(&self) -> io::Result<()> {
        let Some((path, saved)) = &self.index else { return Ok(()) };
        let latest = self.latest.borrow();
        if !std::ptr::eq(saved.replace(Rc::downgrade(&latest)).as_ptr(), &**latest) {
            latest.save(path)?;
        }
        Ok(())
    }

    /// Saves one of its snapshots as `path`. The latest shares its disk space with the index.
    pub fn save_as(&self, snapshot: &Rc<Snapshot>, path: &Path) -> io::Result<()> {
        let is_latest: bool = Rc::ptr_eq(&self.latest.borrow(), snapshot);
        let Some((index, saved)) = self.index.as_ref().filter(|_| is_latest) else {
            return snapshot.save(path);
        };
        // Another command may have replaced the index, so the link is made from this side.
        let mut last = self.last_saved.borrow_mut();
        match last.as_ref().filter(|(known, _)| std::ptr::eq(known.as_ptr(), &**snapshot)) {
            Some((_, twin)) if twin == path => {}
            Some((_, twin)) if files::replace_with_link(twin, path).is_ok() => {}
            _ => snapshot.save(path)?,
        }
        *last = Some((Rc::downgrade(snapshot), path.into()));
        if !std::ptr::eq(saved.borrow().as_ptr(), &**snapshot)
            && files::replace_with_link(path, index).is_ok()
        {
            saved.replace(Rc::downgrade(snapshot));
        }
        Ok(())
    }

    /// Reads a regular file of at most `limit` bytes.
    pub fn read(&self, path: &RelPath, limit: usize) -> io::Result<Vec<u8>> {
        let as_refusal = |error: io::Error| match error.kind() {
            io::ErrorKind::FileTooLarge => io::Error::new(io::ErrorKind::InvalidInput, error),
            _ => error,
        };
        files::read_at_most(&self.file(path)?, limit).map_err(as_refusal).map_err(at("read", path))
    }

    /// Saves the folder at `path`, if there is one, as `to`. This tree is about to be thrown away,
    /// so the folder is moved where it can be, and else copied.
    pub fn salvage(&self, path: &RelPath, to: &Path) -> io::Result<()> {
        let is_folder = |place: &Place| place.path.symlink_metadata().is_ok_and(|it| it.is_dir());
        let Some(place) = self.place(path).ok().filter(is_folder) else { return Ok(()) };
        std::fs::rename(&place.path, to).or_else(|_| files::copy_readable(&place.path, to))
    }

    /// Opens a regular file, through no link.
    pub fn file(&self, path: &RelPath) -> io::Result<File> {
        self.source().file(path)
    }

    pub(crate) fn ctime(&self) -> io::Result<i64> {
        Ok(Stamp::from(&rustix::fs::fstat(&self.root)?).ctime)
    }

    pub(crate) fn source(&self) -> Source<'_> {
        Source { root: self.root.as_fd(), substitutes: &self.substitutes }
    }

    /// A name for `path` that leads through no link, whatever becomes of the folders above it.
    pub fn place(&self, path: &RelPath) -> io::Result<Place> {
        self.source().place(path)
    }
}

/// The part of a tree that opens its files, which threads can share.
pub(crate) struct Source<'a> {
    root: BorrowedFd<'a>,
    substitutes: &'a BTreeMap<RelPath, PathBuf>,
}

impl Source<'_> {
    pub(crate) fn place(&self, path: &RelPath) -> io::Result<Place> {
        let folder = Path::new(".").join(path.folder().unwrap_or_default());
        let (flags, within) = (
            OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC,
            ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS,
        );
        let folder = rustix::fs::openat2(self.root, folder, flags, Mode::empty(), within)
            .map_err(at("reach", path))?;
        let path = handle_path(folder.as_fd()).join(path.file_name().unwrap_or_default());
        Ok(Place { path, _folder: folder })
    }

    pub(crate) fn file(&self, path: &RelPath) -> io::Result<File> {
        match self.substitutes.get(path) {
            Some(copy) => File::open(copy).map_err(at("read", copy)),
            None => files::open_below(self.root, path),
        }
    }
}

pub(crate) fn handle_path(handle: BorrowedFd<'_>) -> PathBuf {
    format!("/proc/self/fd/{}", handle.as_raw_fd()).into()
}

/// See [`Tree::place`].
pub struct Place {
    /// Holds for as long as this value lasts.
    pub path: PathBuf,
    _folder: OwnedFd,
}
