//! Reaching a real path without following any link.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::SystemTime;

use rustix::fs::{self, AtFlags, CWD, Dir, FileType, Mode, OFlags, ResolveFlags};
use rustix::fs::{RenameFlags, Timespec, Timestamps};
use rustix::io::{Errno, Result};

use super::Entries;

/// A name in a folder that is held open.
pub(in super::super) struct Spot {
    pub(in super::super) folder: OwnedFd,
    pub(in super::super) name: OsString,
}

impl Spot {
    pub(in super::super) fn at(real: &Path) -> Result<Self> {
        Self::below(CWD, real)
    }

    pub(in super::super) fn below(start: impl AsFd, path: &Path) -> Result<Self> {
        let (folder, name) = match path.parent().zip(path.file_name()) {
            Some((folder, name)) if folder.as_os_str().is_empty() => (Path::new("."), name),
            Some(split) => split,
            None => (path, OsStr::new(".")),
        };
        let folder = open_below(start, folder, OFlags::PATH | OFlags::DIRECTORY)?;
        Ok(Self { folder, name: name.into() })
    }

    pub(in super::super) fn open(&self, flags: OFlags, mode: Mode) -> Result<OwnedFd> {
        fs::openat(&self.folder, &self.name, flags | OFlags::NOFOLLOW | OFlags::CLOEXEC, mode)
    }

    pub(in super::super) fn stat(&self) -> Result<fs::Stat> {
        fs::statat(&self.folder, &self.name, AtFlags::SYMLINK_NOFOLLOW)
    }

    pub(in super::super) fn remove(&self, flags: AtFlags) -> Result<()> {
        fs::unlinkat(&self.folder, &self.name, flags)
    }

    pub(super) fn rename(&self, to: &Self) -> Result<()> {
        self.rename_with(to, RenameFlags::empty())
    }

    pub(in super::super) fn rename_with(&self, to: &Self, flags: RenameFlags) -> Result<()> {
        fs::renameat_with(&self.folder, &self.name, &to.folder, &to.name, flags)
    }

    /// Gives a file or folder exactly this mode.
    pub(super) fn set_mode(&self, mode: Mode) -> Result<()> {
        fs::chmod(crate::jail::sys::fd_path(&self.open(OFlags::PATH, Mode::empty())?), mode)
    }

    /// Copies anything but a folder, with its mode and times. The copy is made in the folder
    /// `aside` and then moved, so that nobody finds it half written.
    pub(in super::super) fn copy(&self, to: &Self, aside: &OwnedFd) -> Result<()> {
        let moment = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let folder = rustix::io::fcntl_dupfd_cloexec(aside, 0)?;
        let new = Self { folder, name: format!(".checkjail-{moment}").into() };
        let copied = self.copy_to_new(&new).and_then(|()| new.rename(to));
        if copied.is_err_and(|errno| errno != Errno::EXIST) {
            let _ = new.remove(AtFlags::empty());
        }
        copied
    }

    fn copy_to_new(&self, new: &Self) -> Result<()> {
        let stat = self.stat()?;
        let mode = Mode::from(stat.st_mode);
        match FileType::from_raw_mode(stat.st_mode) {
            FileType::RegularFile => {
                let source = self.open(OFlags::NONBLOCK | OFlags::NOCTTY, mode)?;
                let copy = new.open(OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL, mode)?;
                fs::fchmod(&copy, mode)?;
                io::copy(&mut File::from(source), &mut File::from(copy)).map_err(errno)?;
            }
            FileType::Symlink => {
                let target = fs::readlinkat(&self.folder, &self.name, Vec::new())?;
                fs::symlinkat(target, &new.folder, &new.name)?;
            }
            FileType::Fifo => fs::mknodat(&new.folder, &new.name, FileType::Fifo, mode, 0)?,
            _ => return Err(Errno::XDEV),
        }
        let times = Timestamps {
            last_access: Timespec { tv_sec: stat.st_atime, tv_nsec: stat.st_atime_nsec as _ },
            last_modification: Timespec { tv_sec: stat.st_mtime, tv_nsec: stat.st_mtime_nsec as _ },
        };
        fs::utimensat(&new.folder, &new.name, &times, AtFlags::SYMLINK_NOFOLLOW)
    }
}

/// A handle on exactly this path: fails if it has come to hold a link above its last component.
pub(in super::super) fn open_exactly(real: &Path) -> Result<OwnedFd> {
    open_below(CWD, real, OFlags::PATH | OFlags::NOFOLLOW)
}

fn open_below(start: impl AsFd, path: &Path, flags: OFlags) -> Result<OwnedFd> {
    fs::openat2(start, path, flags | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS)
}

pub(super) fn read_folder(real: &Path) -> Result<Entries> {
    let entries = Dir::new(open_below(CWD, real, OFlags::DIRECTORY)?)?.map(|entry| {
        let entry = entry?;
        let name = OsStr::from_bytes(entry.file_name().to_bytes());
        Ok((name.to_owned(), (entry.ino(), entry.file_type())))
    });
    entries.collect()
}

pub(in super::super) fn errno(error: io::Error) -> Errno {
    Errno::from_io_error(&error).unwrap_or(Errno::IO)
}
