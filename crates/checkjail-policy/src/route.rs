//! Where a path that the configuration names leads.

use std::path::{Component, Path, PathBuf};

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};

/// The links that a path leads through, each with its target, and where it ends.
pub struct Route {
    /// Each link, with its target.
    pub links: Vec<(PathBuf, PathBuf)>,
    /// Where it ends.
    pub end: PathBuf,
}

impl Route {
    /// Resolves an absolute path, if it exists.
    pub fn of(path: &Path) -> Option<Self> {
        (path.is_absolute() && path.exists()).then(|| route(path))
    }

    /// Like [`Self::of`], but `None` for a socket, FIFO or device.
    pub fn of_file_or_folder(path: &Path) -> Option<Self> {
        let is_one = || path.metadata().is_ok_and(|found| found.is_file() || found.is_dir());
        (path.is_absolute() && is_one()).then(|| route(path))
    }
}

/// Resolves an absolute path, as far as it exists.
pub(crate) fn route(path: &Path) -> Route {
    // Few paths hold a link, and the kernel tells that in one call rather than one for each part.
    let is_plain = path.components().all(|part| part != Component::ParentDir)
        && openat2(
            CWD,
            path,
            OFlags::PATH | OFlags::CLOEXEC,
            Mode::empty(),
            ResolveFlags::NO_SYMLINKS,
        )
        .is_ok();
    if is_plain {
        return Route { links: Vec::new(), end: path.components().collect() };
    }
    let mut route = Route { links: Vec::new(), end: PathBuf::new() };
    let mut rest: PathBuf = path.into();
    loop {
        let mut parts = rest.components();
        let target = parts.by_ref().find_map(|part| {
            match part {
                Component::ParentDir => drop(route.end.pop()),
                Component::CurDir => {}
                other => route.end.push(other),
            }
            route.end.read_link().ok()
        });
        let Some(target) = target.filter(|_| route.links.len() < 40) else { return route };
        rest = target.join(parts.as_path());
        route.links.push((route.end.clone(), target));
        route.end.pop();
    }
}
