//! Resolving a caller's path to one that holds no link, `.` or `..`.

use std::ffi::{OsStr, OsString};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, FileType, Mode, OFlags, ResolveFlags, StatVfsMountFlags};
use rustix::io::{Errno, Result};

use super::caller::Caller;

/// The kernel's own limit on links in one path.
const MOST_LINKS: usize = 40;

/// What to do with a link in the last component.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Last {
    Follow,
    Keep,
}

/// Where a path leads. The folder above it exists.
pub(super) struct Place {
    pub(super) path: PathBuf,
    /// `None` if nothing is there.
    pub(super) kind: Option<FileType>,
    /// The links that were followed on the way.
    pub(super) via: Vec<PathBuf>,
    /// Whether it was named with a slash at the end, as only a folder may be.
    pub(super) has_slash: bool,
}

impl Place {
    /// Resolves `name` as the caller's `*at` call would.
    pub(super) fn find(caller: &Caller, folder: i32, name: &Path, last: Last) -> Result<Self> {
        let bytes = name.as_os_str().as_bytes();
        let start = match bytes.first() {
            None => return Err(Errno::NOENT),
            Some(b'/') => PathBuf::from("/"),
            Some(_) => read_link(&descriptor(caller, folder))?,
        };
        if !start.is_absolute() {
            return Err(Errno::NOTDIR);
        }
        let place = match Self::without_links(&start, name) {
            Some(place) if last == Last::Keep || place.kind != Some(FileType::Symlink) => place,
            _ => Self::walk(caller, start, bytes, last)?,
        };
        let is_file = place.kind.is_some_and(|kind| !kind.is_dir() && !kind.is_symlink());
        let has_slash = bytes.ends_with(b"/");
        if has_slash && is_file {
            return Err(Errno::NOTDIR);
        }
        Ok(Self { has_slash, ..place })
    }

    fn new(path: PathBuf, kind: Option<FileType>) -> Self {
        Self { path, kind, via: Vec::new(), has_slash: false }
    }

    /// What one of the caller's descriptors is open on, and a handle on it.
    pub(super) fn of_descriptor(caller: &Caller, fd: i32) -> Result<(Self, OwnedFd)> {
        Self::behind(&descriptor(caller, fd)).map_err(|_| Errno::BADF)
    }

    /// What a link under `/proc` leads to. That may have no name any more.
    pub(super) fn behind(link: &Path) -> Result<(Self, OwnedFd)> {
        let handle = rustix::fs::open(link, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
        let place =
            Self::new(read_link(&crate::jail::sys::fd_path(&handle))?, Some(kind(&handle)?));
        Ok((place, handle))
    }

    /// The common case, in one system call.
    fn without_links(start: &Path, name: &Path) -> Option<Self> {
        // `start` holds no link, so for a name right in it there is nothing to refuse.
        if name.file_name() == Some(name.as_os_str()) {
            let path = start.join(name);
            if let Ok(stat) = rustix::fs::lstat(&path) {
                return Some(Self::new(path, Some(FileType::from_raw_mode(stat.st_mode))));
            }
        }
        let path: PathBuf = start.join(name).components().collect();
        if path.components().any(|part| part.as_os_str() == "..") {
            return None;
        }
        match open_exactly(&path) {
            Ok(handle) => Some(Self::new(path, Some(kind(&handle).ok()?))),
            Err(Errno::NOENT) => kind(&open_exactly(path.parent()?).ok()?)
                .ok()?
                .is_dir()
                .then_some(Self::new(path, None)),
            Err(_) => None,
        }
    }

    fn walk(caller: &Caller, mut path: PathBuf, name: &[u8], last: Last) -> Result<Self> {
        let mut pending: Vec<OsString> = parts_backwards(name).collect();
        let mut kind = Some(FileType::Directory);
        let mut via: Vec<PathBuf> = Vec::new();
        while let Some(part) = pending.pop() {
            match kind {
                Some(FileType::Directory) => {}
                Some(_) => return Err(Errno::NOTDIR),
                None => return Err(Errno::NOENT),
            }
            if part == ".." {
                path.pop();
                continue;
            }
            // Ours would be the listener's.
            if path == Path::new("/proc") && (part == "self" || part == "thread-self") {
                path = caller.proc("").components().collect();
                continue;
            }
            path.push(&part);
            kind = match rustix::fs::lstat(&path) {
                Ok(stat) => Some(FileType::from_raw_mode(stat.st_mode)),
                Err(Errno::NOENT) => None,
                Err(errno) => return Err(errno),
            };
            if kind != Some(FileType::Symlink) || (pending.is_empty() && last == Last::Keep) {
                continue;
            }
            let target = read_link(&path)?;
            if path.starts_with("/proc")
                && pending.is_empty()
                && !(target.is_absolute() && target.exists())
            {
                // A pipe, a socket or a deleted file: this link is its only name.
                break;
            }
            via.push(path.clone());
            if via.len() > MOST_LINKS {
                return Err(Errno::LOOP);
            }
            path.pop();
            if target.is_absolute() {
                path = "/".into();
            }
            pending.extend(parts_backwards(target.as_os_str().as_bytes()));
            kind = Some(FileType::Directory);
        }
        Ok(Self { via, ..Self::new(path, kind) })
    }

    pub(super) fn exists(&self) -> bool {
        self.kind.is_some()
    }

    pub(super) fn is_folder(&self) -> bool {
        self.kind == Some(FileType::Directory)
    }

    /// A handle on the deleted file that this link under `/proc` is the only name of.
    pub(super) fn deleted_file(&self) -> Option<OwnedFd> {
        let is_proc_link = self.kind == Some(FileType::Symlink) && self.path.starts_with("/proc");
        let (_, handle) = is_proc_link.then(|| Self::behind(&self.path))?.ok()?;
        let stat = rustix::fs::fstat(&handle).ok()?;
        (stat.st_nlink == 0 && FileType::from_raw_mode(stat.st_mode).is_file()).then_some(handle)
    }

    pub(super) fn is_on_read_only_mount(&self) -> bool {
        let mount = rustix::fs::statvfs(self.path.parent().unwrap_or(&self.path));
        mount.is_ok_and(|mount| mount.f_flag.contains(StatVfsMountFlags::RDONLY))
    }
}

/// A handle on exactly this path: fails if it has come to hold a link above its last component.
pub(super) fn open_exactly(path: &Path) -> Result<OwnedFd> {
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    rustix::fs::openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)
}

fn descriptor(caller: &Caller, fd: i32) -> PathBuf {
    if fd == libc::AT_FDCWD { caller.proc("cwd") } else { caller.proc(format_args!("fd/{fd}")) }
}

fn read_link(path: &Path) -> Result<PathBuf> {
    Ok(OsStr::from_bytes(rustix::fs::readlink(path, Vec::new())?.as_bytes()).into())
}

fn kind(handle: &OwnedFd) -> Result<FileType> {
    Ok(FileType::from_raw_mode(rustix::fs::fstat(handle)?.st_mode))
}

fn parts_backwards(path: &[u8]) -> impl Iterator<Item = OsString> {
    let parts = path.rsplit(|byte| *byte == b'/').filter(|part| !matches!(part, [] | [b'.']));
    parts.map(|part| OsStr::from_bytes(part).to_owned())
}
