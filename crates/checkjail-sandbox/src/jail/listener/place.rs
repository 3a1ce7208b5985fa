//! Resolving a caller's path to one that holds no link, `.` or `..`.

use std::ffi::{OsStr, OsString};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{FileType, Mode, OFlags, StatVfsMountFlags};
use rustix::io::{Errno, Result};

use super::caller::Caller;
use super::view::{ANY_PATH, FileView, Found, LAST_NAME, Origin, Probe, Speaker};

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
    /// As the jail knows it.
    pub(super) path: PathBuf,
    /// Where that is on the host.
    pub(super) real: PathBuf,
    /// `None` if nothing is there.
    pub(super) kind: Option<FileType>,
    pub(super) origin: Origin,
    /// Whether the kernel gets to `real` by the caller's own words.
    pub(super) is_direct: bool,
    /// Whether it was named with a slash at the end, as only a folder may be.
    pub(super) has_slash: bool,
}

/// A folder on the way along a path.
struct Step {
    path: PathBuf,
    /// Where the kernel is by the same words.
    reached: PathBuf,
}

impl Step {
    /// Where an absolute path starts, and the rest of it.
    fn start<'p>(view: &FileView<'_>, name: &'p Path, speaker: Speaker) -> (Self, &'p Path) {
        let root = Path::new("/");
        let (reached, path, rest) = view.alias(name, speaker).unwrap_or((root, root, name));
        (Self { path: path.into(), reached: reached.into() }, rest)
    }

    fn push(&mut self, part: impl AsRef<Path>) {
        self.path.push(&part);
        self.reached.push(&part);
    }

    fn pop(&mut self) {
        self.path.pop();
        self.reached.pop();
    }

    /// Passes as many of the `pending` names as are plain folders, but not the last name. To look
    /// at each in turn would take the square of a path's depth, so this halves its way to a link.
    fn skip_folders(&mut self, view: &FileView<'_>, pending: &mut Vec<OsString>) -> Option<Place> {
        const WORTH_IT: usize = 8;
        let mut reached: Option<Place> = None;
        let mut left: usize = pending[1..].iter().rev().take_while(|part| *part != "..").count();
        let mut stride: usize = left;
        while stride >= WORTH_IT {
            let rest: usize = pending.len() - stride;
            let mut ahead = Self { path: self.path.clone(), reached: self.reached.clone() };
            pending[rest..].iter().rev().for_each(|part| ahead.push(part));
            match ahead.look(view, ANY_PATH) {
                Ok(place) if place.is_folder() => {
                    pending.truncate(rest);
                    (*self, reached, left) = (ahead, Some(place), left - stride);
                }
                _ => left = stride - 1,
            }
            stride = left.div_ceil(2);
        }
        reached
    }

    fn look(&self, view: &FileView<'_>, probe: Probe) -> Result<Place> {
        let found = view.look_up(&self.path, probe)?;
        let is_direct = found.real.as_os_str() == self.reached;
        Ok(Place::new(self.path.clone(), found, is_direct))
    }
}

impl Place {
    /// Resolves `name` as the caller's `*at` call would, if the view were mounted.
    pub(super) fn find(
        view: &FileView<'_>,
        caller: &Caller,
        folder: i32,
        name: &Path,
        last: Last,
    ) -> Result<Self> {
        let bytes = name.as_os_str().as_bytes();
        let (start, name) = match bytes.first() {
            None => return Err(Errno::NOENT),
            Some(b'/') => Step::start(view, name, Speaker::Process),
            Some(_) => {
                let reached = read_link(&descriptor(caller, folder))?;
                if reached.as_os_str().as_bytes().ends_with(b" (deleted)")
                    && !reached.exists()
                    && parts(name).next().is_none_or(|first| first == "..")
                {
                    // Only the kernel can still find this.
                    return Err(Errno::STALE);
                }
                (Step { path: view.seen_as(&reached), reached }, name)
            }
        };
        if !start.path.is_absolute() {
            return Err(Errno::NOTDIR);
        }
        let place = match Self::without_links(view, &start, name) {
            Some(Ok(place)) if last == Last::Keep || !place.is_link() => place,
            Some(Err(errno)) => return Err(errno),
            _ => Self::walk(view, caller, start, name, last)?,
        };
        let is_file = place.kind.is_some_and(|kind| !kind.is_dir() && !kind.is_symlink());
        let has_slash = bytes.ends_with(b"/");
        if is_file && (has_slash || bytes.ends_with(b"/.")) {
            return Err(Errno::NOTDIR);
        }
        Ok(Self { has_slash, ..place })
    }

    fn new(path: PathBuf, Found { real, kind, origin }: Found, is_direct: bool) -> Self {
        Self { path, real, kind, origin, is_direct, has_slash: false }
    }

    /// What one of the caller's descriptors is open on, and a handle on it.
    pub(super) fn of_descriptor(
        view: &FileView<'_>,
        caller: &Caller,
        fd: i32,
    ) -> Result<(Self, OwnedFd)> {
        Self::behind(view, &descriptor(caller, fd)).map_err(|_| Errno::BADF)
    }

    /// What a link under `/proc` leads to. That may have no name any more.
    pub(super) fn behind(view: &FileView<'_>, link: &Path) -> Result<(Self, OwnedFd)> {
        let handle = rustix::fs::open(link, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
        let real = read_link(&crate::jail::sys::fd_path(&handle))?;
        let (path, stat) = (view.seen_as(&real), rustix::fs::fstat(&handle)?);
        let kind = Some(FileType::from_raw_mode(stat.st_mode));
        let place = if stat.st_nlink == 0 || !real.is_absolute() || view.is_empty() {
            Self::new(path, Found { real, kind, origin: Origin::Plain }, true)
        } else {
            // Something else may serve its path by now.
            Step { path, reached: real }.look(view, LAST_NAME)?
        };
        Ok((place, handle))
    }

    /// The common case, in few system calls. `None` if the path has to be walked.
    fn without_links(view: &FileView<'_>, start: &Step, name: &Path) -> Option<Result<Self>> {
        let mut step = Step { path: start.path.clone(), reached: start.reached.clone() };
        let mut depth = 0;
        for part in parts(name) {
            if part == ".." {
                return None;
            }
            step.push(part);
            depth += 1;
        }
        // `start` holds no link, so for a name right in it there is nothing to refuse.
        let mut place = step.look(view, if depth > 1 { ANY_PATH } else { LAST_NAME }).ok()?;
        if !place.exists() {
            step.pop();
            let folder = step.look(view, ANY_PATH).ok()?;
            match folder.kind {
                None => return Some(Err(Errno::NOENT)),
                Some(FileType::Directory) => place.is_direct &= folder.is_direct,
                Some(_) => return None,
            }
        }
        Some(Ok(place))
    }

    fn walk(
        view: &FileView<'_>,
        caller: &Caller,
        mut step: Step,
        name: &Path,
        last: Last,
    ) -> Result<Self> {
        let mut pending: Vec<OsString> = parts(name).rev().map(OsString::from).collect();
        let mut links: usize = 0;
        // The kernel's way is the same if it meets the same links, and climbs from the same folders.
        let mut is_direct = true;
        let mut place = step.look(view, LAST_NAME)?;
        while !pending.is_empty() {
            match place.kind {
                Some(FileType::Directory) => {}
                Some(_) => return Err(Errno::NOTDIR),
                None => return Err(Errno::NOENT),
            }
            place = step.skip_folders(view, &mut pending).unwrap_or(place);
            let part: OsString = pending.pop().unwrap_or_default();
            let is_folder_direct = place.is_direct;
            if part == ".." {
                is_direct &= is_folder_direct;
                step.pop();
            } else if step.path == Path::new("/proc") && (part == "self" || part == "thread-self") {
                // Ours would be the listener's.
                step.push(caller.tid.to_string());
            } else {
                step.push(&part);
            }
            place = step.look(view, LAST_NAME)?;
            is_direct &= place.exists() || is_folder_direct;
            if !place.is_link() || (pending.is_empty() && last == Last::Keep) {
                continue;
            }
            let target = read_link(&place.real)?;
            if place.is_under_proc() && pending.is_empty() && !view.serves(&target) {
                // A pipe, a socket, or a file that is deleted or out of view: this is its only name.
                break;
            }
            is_direct &= place.is_direct;
            let speaker = if place.is_under_proc() { Speaker::Kernel } else { Speaker::Process };
            links += 1;
            if links > MOST_LINKS {
                return Err(Errno::LOOP);
            }
            step.pop();
            let mut rest: &Path = &target;
            if target.is_absolute() {
                (step, rest) = Step::start(view, &target, speaker);
            }
            pending.extend(parts(rest).rev().map(OsString::from));
            place = step.look(view, LAST_NAME)?;
        }
        Ok(Self { is_direct: is_direct && place.is_direct, ..place })
    }

    pub(super) fn exists(&self) -> bool {
        self.kind.is_some()
    }

    pub(super) fn is_folder(&self) -> bool {
        self.kind == Some(FileType::Directory)
    }

    pub(super) fn is_link(&self) -> bool {
        self.kind == Some(FileType::Symlink)
    }

    pub(super) fn is_under_proc(&self) -> bool {
        self.real.starts_with("/proc")
    }

    /// A handle on the deleted file that this link under `/proc` is the only name of.
    pub(super) fn deleted_file(&self) -> Option<OwnedFd> {
        let open = || rustix::fs::open(&self.real, OFlags::PATH | OFlags::CLOEXEC, Mode::empty());
        let handle = (self.is_link() && self.is_under_proc()).then(open)?.ok()?;
        let stat = rustix::fs::fstat(&handle).ok()?;
        (stat.st_nlink == 0 && FileType::from_raw_mode(stat.st_mode).is_file()).then_some(handle)
    }

    pub(super) fn is_on_read_only_mount(&self) -> bool {
        let mount = rustix::fs::statvfs(self.real.parent().unwrap_or(&self.real));
        mount.is_ok_and(|mount| mount.f_flag.contains(StatVfsMountFlags::RDONLY))
    }
}

/// The link under `/proc` for one of the caller's descriptors, or for its current folder.
pub(super) fn descriptor(caller: &Caller, fd: i32) -> PathBuf {
    if fd == libc::AT_FDCWD { caller.proc("cwd") } else { caller.proc(format_args!("fd/{fd}")) }
}

pub(super) fn read_link(path: &Path) -> Result<PathBuf> {
    Ok(OsStr::from_bytes(rustix::fs::readlink(path, Vec::new())?.as_bytes()).into())
}

fn parts(path: &Path) -> impl DoubleEndedIterator<Item = &OsStr> {
    let parts = path.as_os_str().as_bytes().split(|byte| *byte == b'/');
    parts.filter(|part| !matches!(part, [] | [b'.'])).map(OsStr::from_bytes)
}
