//! Plain operations on files that the rest of checkjail shares.

use std::fs::{File, Permissions, TryLockError};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use fs_err::os::unix::fs::OpenOptionsExt;
use rustix::fs::{Mode, OFlags, ResolveFlags};

/// Names the path in an error that doesn't.
pub(crate) fn at<E: Into<io::Error>>(what: &str, path: &Path) -> impl FnOnce(E) -> io::Error {
    move |error| {
        let error: io::Error = error.into();
        io::Error::new(
            error.kind(),
            format!("can't {what} {}: {error}", checkjail_model::OsText::from(path)),
        )
    }
}

/// `None` for a file that isn't there.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Follows no link, and waits on no FIFO.
const WARILY: OFlags =
    OFlags::NOFOLLOW.union(OFlags::NONBLOCK).union(OFlags::NOCTTY).union(OFlags::CLOEXEC);

/// Opens a regular file that someone else made.
pub(crate) fn open_regular(folder: impl AsFd, name: &Path) -> io::Result<File> {
    regular(rustix::fs::openat(folder, name, WARILY, Mode::empty()))
}

/// Likewise, through no link on the way from `root`.
pub(crate) fn open_below(root: impl AsFd, path: &Path) -> io::Result<File> {
    let within = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS;
    regular(rustix::fs::openat2(root, path, WARILY, Mode::empty(), within))
        .map_err(at("read", path))
}

fn regular(opened: rustix::io::Result<OwnedFd>) -> io::Result<File> {
    let file = File::from(opened?);
    if file.metadata()?.is_file() {
        Ok(file)
    } else {
        Err(io::Error::other("it is not a regular file"))
    }
}

/// Reads such a file, and refuses one of more than `limit` bytes without reading it.
pub fn read_untrusted(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    read_at_most(&open_regular(rustix::fs::CWD, path)?, limit)
}

pub(crate) fn read_at_most(file: &File, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes: Vec<u8> = Vec::new();
    if file.metadata()?.len() > limit as u64
        || file.take(limit as u64 + 1).read_to_end(&mut bytes)? > limit
    {
        return Err(io::Error::new(
            io::ErrorKind::FileTooLarge,
            format!("it is larger than the limit of {} MiB", limit >> 20),
        ));
    }
    Ok(bytes)
}

/// Whether a written file must survive a power cut.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    /// It must.
    Synced,
    /// It can be made again.
    Cached,
}

/// Replaces a file of checkjail's own in one step, for its owner alone.
pub fn replace(path: &Path, bytes: &[u8], durability: Durability) -> io::Result<()> {
    replace_with(path, durability, |file| file.write_all(bytes))
}

/// Like [`replace`], with what `fill` writes.
pub fn replace_with(
    path: &Path,
    durability: Durability,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let draft = path.with_extension(format!("{}.new", std::process::id()));
    let write = || {
        let mut options = fs_err::OpenOptions::new();
        let file = options.write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
        let mut writer = io::BufWriter::with_capacity(256 << 10, &file);
        fill(&mut writer)?;
        writer.flush()?;
        if durability == Durability::Synced {
            file.sync_data()?;
        }
        fs_err::rename(&draft, path)
    };
    write().inspect_err(|_| drop(std::fs::remove_file(&draft)))
}

/// Makes a folder of checkjail's own, and those above it, for their owner alone.
pub fn make_private_folder(path: &Path) -> io::Result<()> {
    use std::os::unix::fs::DirBuilderExt;
    std::fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path)
        .map_err(at("make the folder", path))
}

/// Removes whatever is at `path`, which nothing else may be writing. Unlike `remove_dir_all` it
/// opens closed folders, and runs out of neither descriptors nor stack however deep they nest.
pub fn remove_all(path: &Path) -> io::Result<()> {
    match if_present(path.symlink_metadata())? {
        None => Ok(()),
        Some(metadata) if !metadata.is_dir() => fs_err::remove_file(path),
        Some(_) => {
            while empty(path, path, 0)? > 0 {}
            fs_err::remove_dir(path)
        }
    }
}

/// Empties `folder`. What lies too deep is moved up to `top` instead; returns how many such.
fn empty(top: &Path, folder: &Path, depth: usize) -> io::Result<usize> {
    /// This many of the longest names fit well within `PATH_MAX`.
    const DEEPEST: usize = 10;

    let metadata = fs_err::symlink_metadata(folder)?;
    if metadata.mode() & 0o700 != 0o700 {
        fs_err::set_permissions(folder, Permissions::from_mode(0o700))?;
    }
    if depth == DEEPEST {
        let now = rustix::time::clock_gettime(rustix::time::ClockId::Monotonic);
        let name = format!("{}-{}", metadata.ino(), now.tv_nsec);
        return fs_err::rename(folder, top.join(name)).map(|()| 1);
    }
    let mut moved = 0;
    for entry in fs_err::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            moved += empty(top, &entry.path(), depth + 1)?;
            if_present(fs_err::remove_dir(entry.path()))?;
        } else {
            fs_err::remove_file(entry.path())?;
        }
    }
    Ok(moved)
}

/// Resolves the links in the part of `path` that exists.
pub fn resolve_existing(path: &Path) -> PathBuf {
    let resolved = |level: &Path| {
        Some(level.canonicalize().ok()?.join(path.strip_prefix(level).ok()?).components().collect())
    };
    path.ancestors().find_map(resolved).unwrap_or_else(|| path.into())
}

/// Takes the lock that is the file `path`, unless someone has it. It is held until the file is
/// closed, so the kernel lets go of it after a crash.
pub fn try_lock(path: &Path) -> io::Result<Option<File>> {
    let file = open_lock(path)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// Opens such a file, and makes it if need be.
pub fn open_lock(path: &Path) -> io::Result<File> {
    let mut options = fs_err::OpenOptions::new();
    Ok(options.read(true).write(true).create(true).mode(0o600).open(path)?.into())
}

/// Makes or replaces a symbolic link, in one step.
pub fn replace_symlink(target: &Path, path: &Path) -> io::Result<()> {
    let new: PathBuf = path.with_added_extension(format!("{}.new", std::process::id()));
    remove_all(&new)?;
    fs_err::os::unix::fs::symlink(target, &new).and_then(|()| fs_err::rename(new, path))
}

/// Makes `path` another name of `file`, in one step.
pub(crate) fn replace_with_link(file: &Path, path: &Path) -> io::Result<()> {
    let new: PathBuf = path.with_added_extension(format!("{}.link", std::process::id()));
    fs_err::hard_link(file, &new)?;
    // If the two are one file already, a rename does nothing.
    fs_err::rename(&new, path).and(remove_all(&new))
}

/// Moves `from` to `to`, across file systems too.
pub fn move_all(from: &Path, to: &Path) -> io::Result<()> {
    match fs_err::rename(from, to) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
            copy_all(from, to).and_then(|()| remove_all(from))
        }
        other => other,
    }
}

/// Copies files, links and folders with their modes and times. FIFOs and sockets hold nothing.
pub fn copy_all(from: &Path, to: &Path) -> io::Result<()> {
    copy_with(from, to, copy_all)
}

/// Likewise for a cache, which can do without what is closed to this user.
pub(crate) fn copy_readable(from: &Path, to: &Path) -> io::Result<()> {
    match copy_with(from, to, copy_readable) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Ok(()),
        other => other,
    }
}

fn copy_with(
    from: &Path,
    to: &Path,
    copy_inner: fn(&Path, &Path) -> io::Result<()>,
) -> io::Result<()> {
    let metadata = fs_err::symlink_metadata(from)?;
    if metadata.is_symlink() {
        fs_err::os::unix::fs::symlink(fs_err::read_link(from)?, to)?;
    } else if metadata.is_file() {
        copy_file(
            &open_regular(rustix::fs::CWD, from).map_err(at("read", from))?,
            to,
            metadata.mode(),
        )?;
    } else if metadata.is_dir() {
        fs_err::create_dir(to)?;
        for entry in fs_err::read_dir(from)? {
            let name = entry?.file_name();
            copy_inner(&from.join(&name), &to.join(name))?;
        }
        fs_err::set_permissions(to, metadata.permissions())?;
    }
    Ok(())
}

/// Makes the new file `to` with the content and modification time of `from`.
pub(crate) fn copy_file(from: &File, to: &Path, mode: u32) -> io::Result<File> {
    let copy = || {
        let new = File::create_new(to)?;
        crate::content::copy(from, &new)?;
        new.set_permissions(Permissions::from_mode(mode))?;
        new.set_modified(from.metadata()?.modified()?)?;
        io::Result::Ok(new)
    };
    copy().map_err(at("write", to))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn five_thousand_nested_folders_are_removed() {
        let folder = tempfile::tempdir().unwrap();
        let (top, above) = (folder.path().join("top"), folder.path().join("above"));
        std::fs::write(&top, "").unwrap();
        for _ in 0..5000 {
            std::fs::create_dir(&above).unwrap();
            std::fs::rename(&top, above.join("d")).unwrap();
            std::fs::rename(&above, &top).unwrap();
        }
        remove_all(&top).unwrap();
        assert!(!top.exists());
    }
}
