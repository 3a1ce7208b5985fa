//! Throw-away layers, as overlay mounts.

use std::ffi::CString;
use std::fs;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use checkjail_model::{Layer, RelPath};
use rustix::fs::{AtFlags, CWD, FileType, Mode, Timespec, Timestamps, UTIME_NOW};
use rustix::mount::MountFlags;

use super::stage::{Stage, locate};
use crate::jail::sys::fd_path;

/// A mounted layer.
pub(super) struct Overlay {
    pub(super) merged: OwnedFd,
    pub(super) upper: OwnedFd,
}

/// Mounts `layer` over `lower`, on the stage.
pub(super) fn mount(lower: &Path, layer: &Layer, stage: &Stage) -> io::Result<Overlay> {
    // Topmost first. A whiteout hides the host's path, and a folder above that stands in for it.
    let above = layer.above.iter().map(|above| set_apart(above, lower, stage));
    let mut lowers: Vec<OwnedFd> = above.collect::<io::Result<_>>()?;
    if !layer.empty.is_empty() {
        lowers.push(sketch(stage, lower, &layer.empty, |path| fs::create_dir(path))?);
    }
    if !layer.absent.is_empty() {
        lowers.push(sketch(stage, lower, &layer.absent, whiteout)?);
    }
    lowers.push(locate(lower)?);

    let store = match &layer.store {
        Some(store) => store.to_path_buf(),
        None => stage.folder()?,
    };
    let (upper, work) = (store.join("upper"), store.join("work"));
    fs::create_dir_all(&upper)?;
    fs::set_permissions(&upper, fs::metadata(lower)?.permissions())?;
    if fs::create_dir(&work).is_err() {
        // An earlier jail used this store, and `volatile` left a marker against a second mount.
        fs::remove_dir_all(work.join("work/incompat"))?;
    }
    let (upper, work) = (locate(upper)?, locate(work)?);

    let lowers: Vec<String> = lowers.iter().map(name).collect();
    let options = format!(
        "lowerdir={},upperdir={},workdir={},volatile",
        lowers.join(":"),
        name(&upper),
        name(&work)
    );
    let merged = overlay(&options, stage)?;

    let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
    for path in &layer.touched {
        let times = Timestamps { last_access: now, last_modification: now };
        rustix::fs::utimensat(CWD, merged.join(path), &times, AtFlags::SYMLINK_NOFOLLOW)?;
    }
    Ok(Overlay { merged: locate(merged)?, upper })
}

/// Descriptors stand in for the paths, which may hold the commas and colons of the options' syntax.
fn name(fd: &OwnedFd) -> String {
    fd_path(fd).display().to_string()
}

fn overlay(options: &str, stage: &Stage) -> io::Result<PathBuf> {
    let (merged, options) =
        (stage.folder()?, CString::new(format!("{options},userxattr,index=off"))?);
    rustix::mount::mount("overlay", &merged, "overlay", MountFlags::NOSUID, &*options)?;
    Ok(merged)
}

/// The kernel refuses a lower folder inside another, as one in the state is inside the home.
/// Behind an overlay of its own it belongs to another file system.
fn set_apart(above: &Path, lower: &Path, stage: &Stage) -> io::Result<OwnedFd> {
    let found = locate(above)?;
    if !above.starts_with(lower) {
        return Ok(found);
    }
    let empty = locate(stage.folder()?)?;
    Ok(locate(overlay(&format!("lowerdir={}:{}", name(&found), name(&empty)), stage)?)?)
}

/// A layer with nothing but `paths`, and the folders above them with the modes they have in `lower`.
fn sketch(
    stage: &Stage,
    lower: &Path,
    paths: &[RelPath],
    make: fn(&Path) -> io::Result<()>,
) -> io::Result<OwnedFd> {
    let root: PathBuf = stage.folder()?;
    for path in paths {
        let missing: Vec<RelPath> =
            path.folders().take_while(|folder| !root.join(folder).exists()).collect();
        for folder in missing.iter().rev() {
            fs::create_dir(root.join(folder))?;
            if let Ok(original) = fs::symlink_metadata(lower.join(folder)) {
                fs::set_permissions(root.join(folder), original.permissions())?;
            }
        }
        make(&root.join(path))?;
    }
    Ok(locate(root)?)
}

fn whiteout(path: &Path) -> io::Result<()> {
    Ok(rustix::fs::mknodat(CWD, path, FileType::CharacterDevice, Mode::empty(), 0)?)
}
