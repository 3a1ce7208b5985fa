//! The stage: one tmpfs for all that a jail has of its own, mounted where `/proc` then covers it.

use std::cell::Cell;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, chmodat, mkdirat, mknodat};
use rustix::io;
use rustix::mount::{self, MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags};

use super::namespaces::refused;
use crate::jail::error::{Obstacle, Result, Step};
use crate::jail::protocol::Shape;
use crate::jail::sys::{self, Remount};

pub(super) struct Stage {
    root: OwnedFd,
    shape: Shape,
    names: Cell<usize>,
}

impl Stage {
    /// This is also the probe: some systems give a user namespace and refuse mounts in it.
    pub(super) fn mount(shape: Shape) -> Result<Self> {
        let cover_proc = || -> io::Result<(OwnedFd, Option<OwnedFd>)> {
            mount::mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
            let host_proc = (shape == Shape::SharedPids).then(|| bind(CWD, "/proc")).transpose()?;
            mount::mount(
                "checkjail",
                "/proc",
                "tmpfs",
                MountFlags::NOSUID | MountFlags::NODEV,
                c"mode=700",
            )?;
            Ok((locate("/proc")?, host_proc))
        };
        let (root, host_proc) = cover_proc().step("mount in a user namespace").map_err(refused)?;
        let flags = MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
        let proc = match host_proc {
            Some(host_proc) => attach(&host_proc, CWD, "/proc"),
            None => mount::mount("proc", "/proc", "proc", flags, None),
        };
        proc.step("mount /proc").map_err(|error| error.blame(Obstacle::Proc))?;
        Ok(Self { root, shape, names: Cell::new(0) })
    }

    /// Makes every mount of the host's read-only. Binds made before stay as they were.
    pub(super) fn freeze_host(&self) -> io::Result<()> {
        sys::remount(locate("/")?, Remount::ReadOnlyTree)?;
        sys::remount(&self.root, Remount::Writable)?;
        if is_proc_writable(self.shape) {
            sys::remount(locate("/proc")?, Remount::Writable)?;
        }
        Ok(())
    }

    /// A new empty folder.
    pub(super) fn folder(&self) -> io::Result<PathBuf> {
        let name = self.next_name();
        mkdirat(&self.root, &name, Mode::from(0o755))?;
        Ok(sys::fd_path(&self.root).join(name))
    }

    /// A bind mount of a new empty folder or file, with exactly this mode.
    pub(super) fn empty(&self, kind: FileType, mode: u32) -> io::Result<OwnedFd> {
        let (name, mode) = (self.next_name(), Mode::from(mode));
        match kind {
            FileType::Directory => mkdirat(&self.root, &name, mode)?,
            _ => mknodat(&self.root, &name, FileType::RegularFile, mode, 0)?,
        }
        chmodat(&self.root, &name, mode, AtFlags::empty())?;
        bind(&self.root, name)
    }

    /// The same, for a path of this kind to be hidden or pinned under.
    pub(super) fn cover(&self, kind: FileType) -> io::Result<OwnedFd> {
        self.empty(kind, if kind.is_dir() { 0o755 } else { 0o444 })
    }

    fn next_name(&self) -> String {
        self.names.replace(self.names.get() + 1).to_string()
    }
}

/// Uid 0 needs no capability to write the kernel's settings under `/proc`.
fn is_proc_writable(shape: Shape) -> bool {
    shape == Shape::Full && !rustix::process::geteuid().is_root()
}

/// For the listener, where commands can't write `/proc`. To be taken before the host is frozen.
pub(super) fn writable_proc(shape: Shape) -> io::Result<Option<OwnedFd>> {
    match shape {
        Shape::Bare => locate("/proc").map(Some),
        _ => (!is_proc_writable(shape)).then(|| bind(CWD, "/proc")).transpose(),
    }
}

/// A handle on a place, which stays good when something is mounted over it.
pub(super) fn locate(path: impl AsRef<Path>) -> io::Result<OwnedFd> {
    rustix::fs::open(path.as_ref(), OFlags::PATH | OFlags::CLOEXEC, Mode::empty())
}

/// A bind mount of `path` and the mounts below it, not yet attached. A link is bound as a link.
pub(super) fn bind(folder: impl AsFd, path: impl AsRef<Path>) -> io::Result<OwnedFd> {
    let flags = OpenTreeFlags::OPEN_TREE_CLONE
        | OpenTreeFlags::OPEN_TREE_CLOEXEC
        | OpenTreeFlags::AT_RECURSIVE
        | OpenTreeFlags::AT_EMPTY_PATH
        | OpenTreeFlags::AT_SYMLINK_NOFOLLOW;
    mount::open_tree(folder, path.as_ref(), flags)
}

pub(super) fn attach(bind: &OwnedFd, folder: impl AsFd, path: impl AsRef<Path>) -> io::Result<()> {
    mount::move_mount(bind, "", folder, path.as_ref(), MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)
}
