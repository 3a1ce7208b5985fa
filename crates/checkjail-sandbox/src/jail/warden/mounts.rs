//! Carrying out a plan's grants as mounts.
//!
//! The host's tree stays where it is and turns read-only; each grant is then mounted over it.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;

use checkjail_model::{Grant, Keeper, Layer, Plan, View};
use rustix::fs::{CWD, FileType, Mode, mkdirat, mknodat};
use rustix::mount::MountFlags;

use super::blank::Blank;
use super::stage::{Stage, attach, bind, locate};
use super::workspace::{Source, Workspace};
use super::{Sources, layer};
use crate::jail::error::{Error, Obstacle, Result, Step};
use crate::jail::sys::{self, Remount};

/// A grant whose source has been taken hold of, before anything covers it.
struct Prepared<'a> {
    grant: &'a Grant,
    mount: Option<OwnedFd>,
}

/// A writable folder in its first mount, and the upper folder if that is a layer.
struct Base {
    folder: OwnedFd,
    upper: Option<OwnedFd>,
}

pub(super) fn build(plan: &Plan, sources: &Sources, stage: Stage) -> Result<Option<Workspace>> {
    let mut prepared: Vec<Prepared<'_>> = Vec::new();
    let mut source: Option<Source> = None;
    let mut blank: Option<Blank<'_>> = None;
    for grant in &plan.grants {
        if let View::Blank(layer @ Layer { keeper: Keeper::Kernel, .. }) = &grant.view {
            let mounted = Blank::mount(grant, layer, plan, &stage);
            blank = Some(mounted.map_err(|error| explain(grant, &error))?);
        }
        let is_guarded = plan.guard.as_ref().is_some_and(|guard| guard.root == grant.path);
        let (mount, base) =
            prepare(grant, blank.as_ref(), &stage).map_err(|error| explain(grant, &error))?;
        if let Some(Base { folder, upper }) = base.filter(|_| is_guarded) {
            let writable = bind(&folder, "").map_err(|error| explain(grant, &error.into()))?;
            source = Some(Source { base: folder, writable, upper });
        }
        prepared.push(Prepared { grant, mount });
    }
    pin_above_hidden(plan, &stage).step("pin the folders above hidden paths")?;
    stage.freeze_host().step("make the file system read-only")?;

    let mut workspace: Option<Workspace> = None;
    let mut stage = Some(stage);
    for Prepared { grant, mount } in &prepared {
        // Covered at once, so that only the listener can write there.
        if let Some(layer) =
            sources.layers.iter().find(|layer| layer.overrides.folder() == &*grant.path)
        {
            place(grant, Some(&layer.writable)).map_err(|error| explain(grant, &error))?;
        }
        place(grant, mount.as_ref()).map_err(|error| explain(grant, &error))?;
        if let Some(guard) = plan.guard.as_ref().filter(|guard| guard.root == grant.path) {
            let (Some(source), Some(stage)) = (source.take(), stage.take()) else {
                return Err(Error::new("the plan guards a workspace that isn't writable"));
            };
            workspace = Some(Workspace::protect(guard, source, stage)?);
        }
    }
    // Only now, since the mount points of the grants inside them had to be made first.
    for Prepared { grant, mount } in &prepared {
        if let (View::Hidden | View::Blank(Layer { keeper: Keeper::Listener, .. }), Some(mount)) =
            (&grant.view, mount)
        {
            sys::remount(mount, Remount::ReadOnly).step(format_args!("hide {}", grant.path))?;
        }
    }
    Ok(workspace)
}

/// In a `write` folder, a role could move the folder above a hidden path: the next jail would show
/// the secret, or the supervisor find a forged state. A mount point can't be moved, even one that
/// the grant's own mount then covers.
fn pin_above_hidden(plan: &Plan, stage: &Stage) -> io::Result<()> {
    let is_workspace =
        |grant: &Grant| plan.guard.as_ref().is_some_and(|guard| guard.root == grant.path);
    let with_view = |view: View| plan.grants.iter().filter(move |grant| grant.view == view);
    let mut folders: BTreeSet<&Path> = BTreeSet::new();
    for writable in with_view(View::Writable).filter(|grant| !is_workspace(grant)) {
        for hidden in with_view(View::Hidden).filter(|grant| grant.path.starts_with(&writable.path))
        {
            folders.extend(
                hidden.path.ancestors().skip(1).take_while(|folder| **folder != *writable.path),
            );
        }
    }
    for folder in folders.into_iter().rev().filter(|folder| folder.is_dir()) {
        attach(&stage.cover(FileType::Directory)?, CWD, folder)?;
    }
    Ok(())
}

/// The mount for a grant and, if it is a writable folder of the host's, where that comes from.
fn prepare(
    grant: &Grant,
    blank: Option<&Blank<'_>>,
    stage: &Stage,
) -> io::Result<(Option<OwnedFd>, Option<Base>)> {
    let read_only = |path: &Path| -> io::Result<OwnedFd> {
        let mount = bind(CWD, path)?;
        sys::remount(&mount, Remount::ReadOnlyTree)?;
        Ok(mount)
    };
    let writable = |folder: OwnedFd, upper: Option<OwnedFd>| {
        Ok((Some(bind(&folder, "")?), Some(Base { folder, upper })))
    };
    let mount = match &grant.view {
        View::Writable => return writable(locate(&grant.path)?, None),
        View::Replaced(other) => return writable(locate(other)?, None),
        // The listener keeps these layers, over what is mounted here.
        View::Layer(Layer { keeper: Keeper::Listener, .. }) => read_only(&grant.path)?,
        View::Blank(Layer { keeper: Keeper::Listener, .. }) => stage.cover(FileType::Directory)?,
        View::Lent if blank.is_none() => read_only(&grant.path)?,
        View::Layer(layer) => {
            let overlay = layer::mount(layer.below.as_ref().unwrap_or(&grant.path), layer, stage)?;
            return writable(overlay.merged, Some(overlay.upper));
        }
        View::Blank(_) => bind(&blank.ok_or(io::ErrorKind::NotFound)?.own, "")?,
        View::Lent => return Ok((blank.and_then(|blank| blank.lend(&grant.path)), None)),
        View::Link(_) | View::Terminals => return Ok((None, None)),
        // A read-only mount stops `chmod`, and leaves a device or socket usable.
        View::ReadOnly | View::Device | View::Socket => read_only(&grant.path)?,
        View::Shown(other) => read_only(other)?,
        View::Hidden if grant.path.is_dir() => stage.cover(FileType::Directory)?,
        View::Hidden => stage.cover(FileType::RegularFile)?,
        View::Private => {
            // Not sticky throughout: `> /dev/null` is refused in a sticky folder of another owner.
            let host = grant.path.metadata().map_or(0o755, |host| host.mode() & 0o7777);
            stage.empty(FileType::Directory, host | 0o700)?
        }
    };
    Ok((Some(mount), None))
}

fn place(grant: &Grant, mount: Option<&OwnedFd>) -> io::Result<()> {
    let path: &Path = &grant.path;
    match (&grant.view, mount) {
        (View::Link(target), _) => make_way(path, || symlink(target, path)),
        (View::Lent, None) => Ok(()),
        (_, None) => {
            fs::create_dir_all(path)?;
            let flags = MountFlags::NOSUID | MountFlags::NOEXEC;
            Ok(rustix::mount::mount("devpts", path, "devpts", flags, c"ptmxmode=666,mode=620")?)
        }
        (_, Some(mount)) => {
            let make = || match FileType::from_raw_mode(rustix::fs::fstat(mount)?.st_mode) {
                FileType::Directory => mkdirat(CWD, path, Mode::from(0o777)),
                _ => mknodat(CWD, path, FileType::RegularFile, Mode::from(0o666), 0),
            };
            if attach(mount, CWD, path).is_err() {
                make_way(path, || Ok(make()?))?;
                attach(mount, CWD, path)?;
            }
            Ok(())
        }
    }
}

/// Has `make` put something at `path` if nothing is there, with the folders above it.
fn make_way(path: &Path, make: impl Fn() -> io::Result<()>) -> io::Result<()> {
    match make() {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            fs::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| make())
        }
        other => other,
    }
}

fn explain(grant: &Grant, error: &io::Error) -> Error {
    let Grant { path, view, origin } = grant;
    match view {
        View::Layer(layer) | View::Blank(layer) if layer.keeper == Keeper::Kernel => {
            Error::new(format!("can't mount a layer over {path}: {error}")).blame(Obstacle::Layer)
        }
        _ => Error::new(format!("can't mount {path} in the jail: {error}"))
            .fix(format!("It is there because of {origin}.")),
    }
}
