//! Answering the calls that only look at a path, where the kernel would look at the wrong one.
//!
//! If a process swaps its path after the listener has read it, the kernel shows it the host's
//! version. That is one which its mounts or its Landlock rules let it see.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use checkjail_model::Decision;
use rustix::fs::{self, Access, AtFlags, FileType, Mode, OFlags, SeekFrom, StatxFlags};
use rustix::io::{Errno, Result};

use super::call::{Buffer, Look};
use super::place::{Place, descriptor, read_link};
use super::sockets::Request;
use super::view::{Origin, Speaker, Spot};
use super::{Listener, Reply};
use crate::jail::sys;

/// A position in a merged folder is this tag, above a hash of the last name that was read.
const POSITION_TAG: u64 = 0x5a << POSITION_BITS;
const POSITION_BITS: u32 = 36;

impl Listener<'_> {
    pub(super) fn look(&self, at: &Place, look: &Look, request: &Request<'_>) -> Result<Reply> {
        if !at.exists() {
            return Err(Errno::NOENT);
        }
        let attributes = (at.origin == Origin::Merged).then(|| self.view.attributes(&at.path));
        let attributes = attributes.flatten();
        let is_answered_by_kernel = match look {
            Look::Stat(_) | Look::Statx(..) => attributes.is_none(),
            Look::Access(access) => !access.contains(Access::WRITE_OK) || self.is_plain(at),
            Look::Link(buffer) if at.is_link() && at.is_under_proc() => {
                return self.name_of(&at.real, |name| give_cut(request, buffer, name));
            }
            Look::Link(_) | Look::Other => true,
        };
        if at.is_direct && is_answered_by_kernel {
            return Ok(Reply::Proceed);
        }
        let Spot { folder, name } = Spot::at(&at.real)?;
        let no_follow = AtFlags::SYMLINK_NOFOLLOW;
        match look {
            // What is under `/proc` looks different to each process.
            _ if at.is_under_proc() => return Ok(Reply::redirect(at)),
            Look::Other => return Ok(Reply::redirect(at)),
            Look::Link(buffer) => {
                let target = fs::readlinkat(folder, name, Vec::new())?;
                return give_cut(request, buffer, target.as_bytes());
            }
            Look::Stat(address) => {
                let mut stat = fs::statat(folder, name, no_follow)?;
                if let Some(own) = attributes.and_then(|own| fs::lstat(own).ok()) {
                    (stat.st_mode, stat.st_mtime) = (own.st_mode, own.st_mtime);
                    stat.st_mtime_nsec = own.st_mtime_nsec;
                }
                give(request, *address, sys::stat_bytes(&stat))?;
            }
            Look::Statx(address, mask) => {
                let mut stat = fs::statx(folder, name, no_follow, *mask)?;
                let own = |own| fs::statx(fs::CWD, own, no_follow, StatxFlags::BASIC_STATS).ok();
                if let Some(own) = attributes.and_then(own) {
                    (stat.stx_mode, stat.stx_mtime) = (own.stx_mode, own.stx_mtime);
                }
                give(request, *address, sys::statx_bytes(&stat))?;
            }
            Look::Access(access) => {
                let may_write = || self.rights.write(&at.path, || at.is_folder());
                match fs::accessat(folder, name, *access, AtFlags::EACCESS | no_follow) {
                    Err(Errno::ROFS) if may_write() == Decision::Allow => {}
                    other => other?,
                }
            }
        }
        Ok(Reply::Finish(Ok(())))
    }

    /// Answers `getcwd`.
    pub(super) fn locate(&self, buffer: &Buffer, request: &Request<'_>) -> Result<Reply> {
        self.name_of(&request.caller.proc("cwd"), |name| {
            if name.ends_with(b" (deleted)") {
                return Ok(Reply::Proceed);
            }
            if name.len() >= buffer.size {
                return Err(Errno::RANGE);
            }
            give_cut(request, buffer, &[name, b"\0"].concat())
        })
    }

    /// Calls `answer` with the path that a link under `/proc` stands for, if that isn't its target.
    fn name_of(&self, link: &Path, answer: impl Fn(&[u8]) -> Result<Reply>) -> Result<Reply> {
        match read_link(link) {
            Ok(real) if self.view.alias(&real, Speaker::Kernel).is_some() => {
                answer(self.view.seen_as(&real).as_os_str().as_bytes())
            }
            _ => Ok(Reply::Proceed),
        }
    }

    /// Answers `getdents64`.
    ///
    /// The position lives in the caller's descriptor, which the listener can't move. So it opens
    /// the folder again, moves that, and puts it in the place of the caller's.
    pub(super) fn list(&self, fd: i32, buffer: &Buffer, request: &Request<'_>) -> Result<Reply> {
        let link = descriptor(request.caller, fd);
        let Ok(real) = read_link(&link) else { return Ok(Reply::Proceed) };
        let path = self.view.seen_as(&real);
        if !self.view.is_merged(&path, &real) {
            return Ok(Reply::Proceed);
        }
        let (position, flags) = request.caller.position_and_flags(fd).ok_or(Errno::BADF)?;
        // The kernel finishes a listing that began before the folder was merged.
        let is_ours = position == 0 || position >> POSITION_BITS == POSITION_TAG >> POSITION_BITS;
        if !is_ours || flags.contains(OFlags::PATH) {
            return Ok(Reply::Proceed);
        }
        let again: OwnedFd = fs::open(&link, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?;
        let entries = self.view.list(&path)?;
        let mut left: Vec<_> = entries.iter().map(|entry| (position_of(entry.0), entry)).collect();
        left.retain(|(at, _)| *at > position);
        left.sort_unstable_by_key(|(at, _)| *at);
        let (mut bytes, mut last) = (Vec::new(), position);
        for (at, (name, (inode, kind))) in &left {
            let record = record(*inode, *at, *kind, name.as_bytes());
            if bytes.len() + record.len() > buffer.size {
                break;
            }
            bytes.extend(record);
            last = *at;
        }
        if bytes.is_empty() {
            return if left.is_empty() { Ok(Reply::Count(0)) } else { Err(Errno::INVAL) };
        }
        give(request, buffer.address, &bytes)?;
        fs::seek(&again, SeekFrom::Start(last))?;
        let (id, flags) = (request.notification.id, (flags & OFlags::CLOEXEC).bits());
        request.notifications.replace(id, again.as_fd(), fd as u32, flags)?;
        Ok(Reply::Count(bytes.len()))
    }
}

/// A hash, so that a listing goes on from the right entry after others have come or gone.
fn position_of(name: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    name.hash(&mut hasher);
    POSITION_TAG | hasher.finish() >> (64 - POSITION_BITS)
}

/// A `linux_dirent64`.
fn record(inode: u64, position: u64, kind: FileType, name: &[u8]) -> Vec<u8> {
    let length = (19 + name.len() + 1).next_multiple_of(8);
    let kind = if kind == FileType::Unknown { 0 } else { (kind.as_raw_mode() >> 12) as u8 };
    let length_field = (length as u16).to_ne_bytes();
    let fields: [&[u8]; 5] =
        [&inode.to_ne_bytes(), &position.to_ne_bytes(), &length_field, &[kind], name];
    let mut record = fields.concat();
    record.resize(length, 0);
    record
}

/// Answers with as much of `bytes` as fits.
fn give_cut(request: &Request<'_>, buffer: &Buffer, bytes: &[u8]) -> Result<Reply> {
    let bytes = &bytes[..bytes.len().min(buffer.size)];
    give(request, buffer.address, bytes).map(|()| Reply::Count(bytes.len()))
}

pub(super) fn give(request: &Request<'_>, address: u64, bytes: &[u8]) -> Result<()> {
    // Otherwise its id may have passed to another process.
    if !request.notifications.is_waiting(request.notification.id) {
        return Err(Errno::NOENT);
    }
    request.caller.write(address, bytes)
}
