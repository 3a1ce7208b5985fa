//! Opening and listing one folder of a tree that can't be trusted.

use std::ffi::OsStr;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use checkjail_model::OsText;
use rustix::fs::{Access, AtFlags, Mode, OFlags, RawDir};
use rustix::io::Errno;

use crate::snapshot::Stamp;

/// A folder that can be entered but not listed could hold anything, unseen.
pub(super) fn enter(folder: &OwnedFd, name: &Path) -> io::Result<OwnedFd> {
    let may_enter =
        || rustix::fs::accessat(folder, name, Access::EXEC_OK, AtFlags::EACCESS).is_ok();
    match open(folder.as_fd(), name) {
        Ok(opened) => Ok(open(opened.as_fd(), Path::new(".")).map(|_| opened)?),
        Err(Errno::ACCESS) if may_enter() => Err(io::Error::new(
            io::ErrorKind::InvalidInput,
            "it can be entered but not listed; give it `chmod u+r`",
        )),
        Err(errno) => Err(errno.into()),
    }
}

pub(super) fn open(folder: BorrowedFd<'_>, name: &Path) -> rustix::io::Result<OwnedFd> {
    rustix::fs::openat(
        folder,
        name,
        OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC,
        Mode::empty(),
    )
}

/// In order. It stops at one more than `most`.
pub(super) fn names(folder: &OwnedFd, most: usize) -> rustix::io::Result<Vec<OsText>> {
    let mut buffer: Vec<MaybeUninit<u8>> = vec![MaybeUninit::uninit(); 16 * 1024];
    let mut listing = RawDir::new(folder, &mut buffer);
    let mut names: Vec<OsText> = Vec::new();
    while let Some(entry) = listing.next().filter(|_| names.len() <= most).transpose()? {
        let name = entry.file_name().to_bytes();
        if !matches!(name, b"." | b"..") {
            names.push(OsStr::from_bytes(name).into());
        }
    }
    names.sort_unstable();
    Ok(names)
}

/// The folder's device, if every change there moves `ctime`. On tmpfs a write through `mmap` can
/// leave it alone, and a FUSE or network file system reports whatever it likes.
pub(super) fn trusted_device(folder: &OwnedFd) -> io::Result<Option<u64>> {
    const EXT4: u32 = 0xef53;
    const XFS: u32 = 0x5846_5342;
    const BTRFS: u32 = 0x9123_683e;
    const F2FS: u32 = 0xf2f5_2010;
    const ZFS: u32 = 0x2fc1_2fc1;
    let is_trusted =
        [EXT4, XFS, BTRFS, F2FS, ZFS].contains(&(rustix::fs::fstatfs(folder)?.f_type as u32));
    Ok(is_trusted.then_some(Stamp::from(&rustix::fs::fstat(folder)?).device))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_has_taken_a_folders_place_since_its_stat_is_not_entered() {
        let top = tempfile::tempdir().unwrap();
        std::fs::write(top.path().join("file"), "").unwrap();
        std::os::unix::fs::symlink(".", top.path().join("link")).unwrap();
        let top = open(rustix::fs::CWD, top.path()).unwrap();
        for name in ["file", "link"] {
            assert!(open(top.as_fd(), Path::new(name)).is_err(), "{name}");
        }
    }
}
