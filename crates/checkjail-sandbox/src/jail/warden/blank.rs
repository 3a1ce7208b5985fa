//! A folder that has nothing of the host's but the paths that are lent into it.
//!
//! It is a layer over a skeleton, which holds the way to each grant below it. Lent folders come
//! from a second layer, over the host's folder. Lent files are copied into the skeleton, since
//! programs save their settings by renaming, which a mount point doesn't allow.

use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;

use checkjail_model::{Grant, Layer, Plan, View};
use rustix::fs::{Mode, OFlags, ResolveFlags, openat2};

use super::layer;
use super::stage::{Stage, bind};

/// A larger file is mounted, and so is a program.
const LARGEST_COPY: u64 = 16 << 20;

pub(super) struct Blank<'a> {
    path: &'a Path,
    pub(super) own: OwnedFd,
    /// Absent if all that is lent was copied.
    lender: Option<OwnedFd>,
}

impl<'a> Blank<'a> {
    pub(super) fn mount(
        grant: &'a Grant,
        layer: &Layer,
        plan: &Plan,
        stage: &Stage,
    ) -> io::Result<Self> {
        let path: &Path = &grant.path;
        let skeleton = stage.folder()?;
        fs::set_permissions(&skeleton, path.metadata()?.permissions())?;
        let mut lends_mounts = false;
        for inner in plan.grants_right_in(grant) {
            sketch(
                inner,
                &skeleton.join(inner.path.strip_prefix(path).map_err(io::Error::other)?),
            )?;
            lends_mounts |= inner.view == View::Lent && !is_copied(&inner.path);
        }
        let store = layer.store.as_ref().map(|store| store.join(Layer::LENT).into());
        let lender = || layer::mount(path, &Layer { store, ..layer.clone() }, stage);
        Ok(Self {
            path,
            lender: lends_mounts.then(lender).transpose()?.map(|overlay| overlay.merged),
            own: layer::mount(&skeleton, layer, stage)?.merged,
        })
    }

    /// The mount for a lent path. It needs none if it was copied, or is gone by now.
    pub(super) fn lend(&self, path: &Path) -> Option<OwnedFd> {
        let (lender, inside) = self.lender.as_ref().zip(path.strip_prefix(self.path).ok())?;
        // Setup may have left a link on the way, in a folder that only it was lent.
        let (flags, resolve) = (OFlags::PATH | OFlags::CLOEXEC, ResolveFlags::NO_SYMLINKS);
        let found = openat2(lender, inside, flags, Mode::empty(), resolve).ok();
        bind(found.filter(|_| !is_copied(path))?, "").ok()
    }
}

fn is_copied(path: &Path) -> bool {
    let found = path.symlink_metadata();
    found.is_ok_and(|it| it.is_file() && it.len() <= LARGEST_COPY && it.mode() & 0o111 == 0)
}

/// Puts at `to` the grant's link, its copy or its mount point.
fn sketch(Grant { path, view, .. }: &Grant, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    let source: &Path = match view {
        View::Link(target) => return symlink(target, to),
        // One that can't be read here couldn't be read outside either.
        View::Lent if is_copied(path) => return fs::copy(path, to).map(drop).or(Ok(())),
        View::Replaced(other) | View::Shown(other) => other,
        _ => path,
    };
    if source.is_dir() { fs::create_dir(to) } else { File::create(to).map(drop) }
}
