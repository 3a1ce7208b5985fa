//! Copy on write for a [`BorrowedHome`].
//!
//! A jailed process can change the private home at any moment, so all of this goes through
//! handles and follows no link.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use checkjail_model::{BorrowedHome, Decision, Rights};
use rustix::fs::{self, AtFlags, CWD, Mode, OFlags, ResolveFlags};

use super::Listener;
use super::call::Call;
use super::place::Place;
use super::view::open_exactly;

/// Each round replaces one link, so this bounds how deep in a home a write can be.
const MOST_ROUNDS: usize = 64;

/// Fills a new private home with its first links.
pub(crate) fn furnish(borrowed: &BorrowedHome, rights: &Rights<'_>) -> io::Result<()> {
    if borrowed.home.read_dir()?.next().is_some() {
        return Ok(());
    }
    let lenders: Vec<PathBuf> = borrowed.lenders.iter().map(|it| it.to_path_buf()).collect();
    link_all(&lenders, &open_exactly(&borrowed.home)?, rights)
}

/// Links each name to the first of `folders` that has it readable. A closed folder is made anew
/// instead, with what shows of it.
fn link_all(folders: &[PathBuf], into: &OwnedFd, rights: &Rights<'_>) -> io::Result<()> {
    // For each name, where it is and where that leads.
    let mut names: BTreeMap<OsString, Vec<(PathBuf, PathBuf)>> = BTreeMap::new();
    for entry in folders.iter().flat_map(|folder| folder.read_dir()).flatten() {
        let entry = entry?;
        let end = entry.file_type()?.is_symlink().then(|| entry.path().canonicalize().ok());
        let end = end.flatten().unwrap_or(entry.path());
        names.entry(entry.file_name()).or_default().push((entry.path(), end));
    }
    for (name, places) in names {
        let is_readable = |end: &Path| rights.read(end) == Decision::Allow;
        let readable = places.iter().find(|(_, end)| is_readable(end));
        let is_partly_shown = |(_, end): &(PathBuf, PathBuf)| {
            let leads_up = || folders.iter().any(|folder| folder.starts_with(end));
            !is_readable(end)
                && (readable.is_some() || rights.shows_within(end))
                && end.is_dir()
                && !leads_up()
        };
        if places.iter().any(is_partly_shown) {
            let ends: Vec<PathBuf> = places.into_iter().map(|(_, end)| end).collect();
            link_all(&ends, &make_folder(into, &name, Mode::RWXU)?, rights)?;
        } else if let Some((path, _)) = readable {
            fs::symlinkat(path, into, name)?;
        }
    }
    Ok(())
}

fn make_folder(above: &OwnedFd, name: impl AsRef<Path>, mode: Mode) -> io::Result<OwnedFd> {
    fs::mkdirat(above, name.as_ref(), mode)?;
    let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(fs::openat(above, name.as_ref(), flags, Mode::empty())?)
}

impl Listener<'_> {
    /// The call as it reads once whatever it would change in the real home has a private copy.
    pub(super) fn with_home_copied(
        &self,
        mut call: Call,
        read: impl Fn() -> rustix::io::Result<Call>,
    ) -> rustix::io::Result<Call> {
        let Some(borrowed) = &self.cell.plan.borrowed_home else { return Ok(call) };
        for _ in 0..MOST_ROUNDS {
            let is_borrowed = |place: &&Place| {
                self.is_lent(borrowed, &place.path)
                    && self.rights.write(&place.path, || place.is_folder()) == Decision::Deny
            };
            let link = call
                .changes()
                .filter(is_borrowed)
                .flat_map(|place| &place.via)
                .find(|link| link.starts_with(&borrowed.home));
            if link.is_none_or(|link| self.replace(borrowed, link).is_err()) {
                break;
            }
            call = read()?;
        }
        Ok(call)
    }

    fn is_lent(&self, borrowed: &BorrowedHome, path: &Path) -> bool {
        borrowed.lenders.iter().any(|lender| path.starts_with(lender))
            && self.rights.guarded(path).is_none()
            && self.rights.read(path) == Decision::Allow
    }

    fn replace(&self, borrowed: &BorrowedHome, link: &Path) -> io::Result<()> {
        let original = link.canonicalize()?;
        let (Some(folder), Some(name), true) =
            (link.parent(), link.file_name(), self.is_lent(borrowed, &original))
        else {
            return Err(io::ErrorKind::PermissionDenied.into());
        };
        let folder = open_exactly(folder)?;
        let flags = OFlags::NONBLOCK | OFlags::CLOEXEC;
        let mut source = File::from(fs::openat2(
            CWD,
            &original,
            flags,
            Mode::empty(),
            ResolveFlags::NO_SYMLINKS,
        )?);
        let mode = Mode::from(fs::fstat(&source)?.st_mode);
        let kind = source.metadata()?.file_type();
        if !kind.is_dir() && !kind.is_file() {
            return Err(io::ErrorKind::Unsupported.into());
        }
        // Made aside and swapped in, so that no other process finds it missing or half full.
        let draft = ".checkjail-copy";
        if kind.is_dir() {
            link_all(&[original], &make_folder(&folder, draft, mode | Mode::RWXU)?, &self.rights)?;
        } else {
            let new = fs::openat(
                &folder,
                draft,
                OFlags::CREATE | OFlags::EXCL | OFlags::WRONLY | OFlags::CLOEXEC,
                mode,
            )?;
            io::copy(&mut source, &mut File::from(new))?;
        }
        fs::renameat_with(&folder, draft, &folder, name, fs::RenameFlags::EXCHANGE)?;
        Ok(fs::unlinkat(&folder, draft, AtFlags::empty())?)
    }
}
