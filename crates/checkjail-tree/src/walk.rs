//! Reading a tree into a snapshot.

use std::ffi::OsStr;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use checkjail_model::{Class, Classifier, Marks, OsText, RelPath};
use rayon::prelude::*;
use rustix::fs::{Access, AtFlags, FileType, Mode, OFlags, RawDir};
use rustix::io::Errno;
use rustix::time::{ClockId, clock_gettime};

use crate::Hash;
use crate::files::{at, open_regular};
use crate::snapshot::{self, Entry, Node, SECOND, Snapshot, Stamp};

const MOST_PATHS: usize = 2_000_000;
const MOST_DEPTH: usize = 200;
/// Leaves room within `PATH_MAX` for the path of the workspace, or of a copy of it.
const MOST_PATH_BYTES: usize = 3000;
/// Below this many paths or bytes, starting threads costs more than it saves.
const FEW_PATHS: usize = 1000;
const FEW_BYTES: usize = 4 << 20;

pub(crate) fn walk(
    root: BorrowedFd<'_>,
    classifier: &Classifier,
    known: &Snapshot,
) -> io::Result<Snapshot> {
    let now = clock_gettime(ClockId::RealtimeCoarse);
    let walk = Walk {
        classifier,
        known_since: known.taken,
        paths: AtomicUsize::new(0),
        hashed: AtomicUsize::new(0),
        known_paths: known.entries.len(),
    };
    let folder = open_folder(root, Path::new("."))?;
    let above = Above {
        path: &RelPath::default(),
        marks: Marks::default(),
        known: &known.entries,
        depth: 0,
        trusted_device: trusted_device(&folder)?,
    };
    let mut entries: Vec<Entry> = Vec::with_capacity(known.entries.len());
    walk.folder(&folder, &above, &mut entries)?;
    Ok(Snapshot { entries, taken: now.tv_sec * SECOND + now.tv_nsec })
}

struct Walk<'a> {
    classifier: &'a Classifier,
    known_since: i64,
    known_paths: usize,
    paths: AtomicUsize,
    hashed: AtomicUsize,
}

/// The folder whose entries are being read.
struct Above<'a> {
    path: &'a RelPath,
    marks: Marks,
    /// Its subtree in the last snapshot.
    known: &'a [Entry],
    depth: usize,
    /// Its device, if every write there moves `ctime`.
    trusted_device: Option<u64>,
}

impl Walk<'_> {
    fn folder(
        &self,
        folder: &OwnedFd,
        above: &Above<'_>,
        entries: &mut Vec<Entry>,
    ) -> io::Result<()> {
        let names = names(folder).map_err(at("list", above.path))?;
        if self.paths.fetch_add(names.len(), Ordering::Relaxed) + names.len() > MOST_PATHS {
            return Err(past_limit(format!("the workspace holds more than {MOST_PATHS} paths")));
        }
        let mut rest: &[OsText] = &names;
        while let Some((name, others)) = rest.split_first().filter(|_| !self.is_large()) {
            self.entry(folder, name, above, entries)?;
            rest = others;
        }
        if rest.is_empty() {
            return Ok(());
        }
        let runs = rest.par_iter().try_fold(Vec::new, |mut run, name| {
            self.entry(folder, name, above, &mut run).map(|()| run)
        });
        entries.extend(runs.collect::<io::Result<Vec<Vec<Entry>>>>()?.into_iter().flatten());
        Ok(())
    }

    fn is_large(&self) -> bool {
        self.known_paths.max(self.paths.load(Ordering::Relaxed)) > FEW_PATHS
            || self.hashed.load(Ordering::Relaxed) > FEW_BYTES
    }

    fn entry(
        &self,
        folder: &OwnedFd,
        name: &Path,
        above: &Above<'_>,
        entries: &mut Vec<Entry>,
    ) -> io::Result<()> {
        let path = above.path.child(name.as_os_str());
        let stat = match rustix::fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW) {
            Err(Errno::NOENT) => return Ok(()),
            other => other.map_err(at("look at", &path))?,
        };
        let (kind, mode, stamp) =
            (FileType::from_raw_mode(stat.st_mode), stat.st_mode & 0o7777, Stamp::from(&stat));
        let marks = self.classifier.step(above.marks, &path, || kind.is_dir());
        let is_read = !matches!(marks.class(), Class::Scratch | Class::Git);
        if above.depth >= MOST_DEPTH || path.bytes().len() > MOST_PATH_BYTES {
            let top = OsText::from(path.iter().next().unwrap_or_default());
            return Err(past_limit(format!(
                "a path below {top} is more than {MOST_DEPTH} folders deep or {MOST_PATH_BYTES} bytes long"
            )));
        }
        let mut inner: Option<OwnedFd> = None;
        let node = match kind {
            FileType::Directory if is_read => enter(folder, name).map(|opened| {
                inner = Some(opened);
                Node::Folder { mode }
            }),
            FileType::Directory => Ok(Node::Folder { mode }),
            FileType::RegularFile if is_read => {
                self.hash(folder, name, &path, stamp, above).map(|hash| Node::File { mode, hash })
            }
            FileType::Symlink => rustix::fs::readlinkat(folder, name, Vec::new())
                .map(|target| Node::Link { target: OsText::from_bytes(target.into_bytes()) })
                .map_err(io::Error::from),
            _ => Ok(Node::Special { mode: stat.st_mode }),
        };
        let node = match node {
            Ok(node) => node,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                Node::Unreadable { mode: stat.st_mode, ctime: stamp.ctime }
            }
            Err(error) => return Err(at("read", &path)(error)),
        };
        let Some(inner) = inner else {
            entries.push(Entry { path, node, marks, stamp });
            return Ok(());
        };
        entries.push(Entry { path: path.clone(), node, marks, stamp });
        let trusted_device = if above.trusted_device == Some(stamp.device) {
            above.trusted_device
        } else {
            trusted_device(&inner)?
        };
        let known = snapshot::subtree(above.known, &path);
        self.folder(
            &inner,
            &Above { path: &path, marks, known, depth: above.depth + 1, trusted_device },
            entries,
        )
    }

    fn hash(
        &self,
        folder: &OwnedFd,
        name: &Path,
        path: &RelPath,
        stamp: Stamp,
        above: &Above<'_>,
    ) -> io::Result<Hash> {
        // A write in the same clock tick as the last snapshot may have left `ctime` as it was.
        let tick = if stamp.ctime % SECOND == 0 { 2 * SECOND } else { 0 };
        let is_settled =
            above.trusted_device.is_some() && stamp.ctime.saturating_add(tick) < self.known_since;
        let known =
            snapshot::find(above.known, path).filter(|known| is_settled && known.stamp == stamp);
        if let Some(hash) = known.and_then(|known| known.node.hash()) {
            return Ok(hash);
        }
        self.hashed.fetch_add(stamp.size as usize, Ordering::Relaxed);
        Hash::of_file(&open_regular(folder, name)?, stamp.size)
    }
}

/// A folder that can be entered but not listed could hold anything, unseen.
fn enter(folder: &OwnedFd, name: &Path) -> io::Result<OwnedFd> {
    let may_enter =
        || rustix::fs::accessat(folder, name, Access::EXEC_OK, AtFlags::EACCESS).is_ok();
    match open_folder(folder.as_fd(), name) {
        Ok(opened) => Ok(open_folder(opened.as_fd(), Path::new(".")).map(|_| opened)?),
        Err(Errno::ACCESS) if may_enter() => Err(io::Error::new(
            io::ErrorKind::InvalidInput,
            "it can be entered but not listed; give it `chmod u+r`",
        )),
        Err(errno) => Err(errno.into()),
    }
}

fn open_folder(folder: BorrowedFd<'_>, name: &Path) -> rustix::io::Result<OwnedFd> {
    rustix::fs::openat(
        folder,
        name,
        OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC,
        Mode::empty(),
    )
}

fn names(folder: &OwnedFd) -> rustix::io::Result<Vec<OsText>> {
    let mut buffer: Vec<MaybeUninit<u8>> = vec![MaybeUninit::uninit(); 16 * 1024];
    let mut listing = RawDir::new(folder, &mut buffer);
    let mut names: Vec<OsText> = Vec::new();
    while let Some(entry) = listing.next().filter(|_| names.len() <= MOST_PATHS).transpose()? {
        let name = entry.file_name().to_bytes();
        if !matches!(name, b"." | b"..") {
            names.push(OsStr::from_bytes(name).into());
        }
    }
    names.sort_unstable();
    Ok(names)
}

/// On tmpfs a write through `mmap` can leave `ctime` alone, and a FUSE or network file system
/// reports whatever it likes.
fn trusted_device(folder: &OwnedFd) -> io::Result<Option<u64>> {
    const EXT4: u32 = 0xef53;
    const XFS: u32 = 0x5846_5342;
    const BTRFS: u32 = 0x9123_683e;
    const F2FS: u32 = 0xf2f5_2010;
    const ZFS: u32 = 0x2fc1_2fc1;
    let is_trusted =
        [EXT4, XFS, BTRFS, F2FS, ZFS].contains(&(rustix::fs::fstatfs(folder)?.f_type as u32));
    Ok(is_trusted.then_some(Stamp::from(&rustix::fs::fstat(folder)?).device))
}

fn past_limit(what: String) -> io::Error {
    io::Error::new(
        io::ErrorKind::InvalidInput,
        format!("{what}, which is checkjail's limit; list build output under `scratch`"),
    )
}
