//! The mounts inside a writable workspace that keep protected paths as they are.

use std::io;
use std::os::fd::OwnedFd;

use checkjail_model::{Guard, RelPath};
use rustix::fs::{AtFlags, CWD, FileType, Mode, mkdirat, statat};

use super::stage::{Stage, attach, bind, locate};
use crate::jail::error::{Result, Step};
use crate::jail::sys::{self, Remount};

/// Where a writable folder comes from.
pub(super) struct Source {
    /// The folder in its first mount, which turns read-only and is covered.
    pub(super) base: OwnedFd,
    /// A writable bind that is never attached.
    pub(super) writable: OwnedFd,
    pub(super) upper: Option<OwnedFd>,
}

pub(crate) struct Workspace {
    stage: Stage,
    /// As the jail sees it.
    visible: OwnedFd,
    writable: OwnedFd,
    pub(super) upper: Option<OwnedFd>,
}

impl Workspace {
    pub(super) fn protect(guard: &Guard, source: Source, stage: Stage) -> Result<Self> {
        let Source { base, writable, upper } = source;
        let visible = locate(&guard.root).step("open the workspace in the jail")?;
        let workspace = Self { stage, visible, writable, upper };
        let layout = &guard.layout;
        for path in &layout.read_only {
            // A bind of a read-only mount is read-only from the start: six times as fast as a remount.
            let protect =
                bind(&base, path).and_then(|mount| attach(&mount, &workspace.visible, path));
            protect.step(format_args!("mount {path} read-only")).map_err(|error| {
                error.fix("With very many protected files, protect their folders instead, or raise `fs.mount-max`.")
            })?;
        }
        for path in &layout.private {
            workspace.make_private(path).step(format_args!("mount private scratch on {path}"))?;
        }
        for path in &layout.hidden {
            workspace.hide(path).step(format_args!("hide {path}"))?;
        }
        // A folder that is a mount point anywhere in the namespace can't be renamed. Mounting in
        // the covered base does that without the `EXDEV` that a visible mount would cause.
        if !layout.pinned.is_empty() {
            let pin = workspace.stage.folder().step("make a folder in the jail")?;
            for path in layout.pinned.iter().rev() {
                bind(CWD, &pin)
                    .and_then(|mount| attach(&mount, &base, path))
                    .step(format_args!("pin {path}"))?;
            }
        }
        Ok(workspace)
    }

    /// Answers a `mkdir` of scratch inside a read-only folder.
    pub(crate) fn add_private(&self, path: &RelPath) -> rustix::io::Result<()> {
        mkdirat(&self.writable, &**path, Mode::from(0o755))?;
        self.make_private(path)
    }

    fn make_private(&self, path: &RelPath) -> rustix::io::Result<()> {
        attach(&self.stage.cover(FileType::Directory)?, &self.visible, path)
    }

    fn hide(&self, path: &RelPath) -> io::Result<()> {
        let mode = statat(&self.visible, &**path, AtFlags::SYMLINK_NOFOLLOW)?.st_mode;
        let cover = self.stage.cover(FileType::from_raw_mode(mode))?;
        sys::remount(&cover, Remount::ReadOnly)?;
        Ok(attach(&cover, &self.visible, path)?)
    }
}
