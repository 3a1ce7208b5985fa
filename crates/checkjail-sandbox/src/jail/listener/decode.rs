//! Which system calls are trapped, and reading one from its registers.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use checkjail_model::OsText;
use libc::{AT_EMPTY_PATH, AT_FDCWD, AT_SYMLINK_FOLLOW, AT_SYMLINK_NOFOLLOW};
use rustix::fs::{Access, OFlags, StatxFlags, Timespec, Timestamps, UTIME_NOW};
use rustix::io::{Errno, Result};
use syscalls::Sysno;

use super::call::{Address, Attr, Buffer, Call, Look, Subject, writes};
use super::caller::Caller;
use super::place::{Last, Place};
use super::sockets::ip_address;
use super::view::FileView;

/// Trapped whatever their arguments. `close` and `fork` never are: few programs retry them.
#[rustfmt::skip]
pub(crate) const TRAPPED: &[Sysno] = &[
    Sysno::openat2, Sysno::truncate, Sysno::execve, Sysno::execveat,
    Sysno::unlinkat, Sysno::renameat, Sysno::renameat2, Sysno::mkdirat, Sysno::mknodat,
    Sysno::linkat, Sysno::symlinkat, Sysno::connect, Sysno::bind,
    Sysno::fchmod, Sysno::fchmodat, Sysno::fchmodat2, Sysno::fchown, Sysno::fchownat,
    Sysno::utimensat, Sysno::setxattr, Sysno::lsetxattr, Sysno::fsetxattr,
    Sysno::removexattr, Sysno::lremovexattr, Sysno::fremovexattr,
    #[cfg(target_arch = "x86_64")] Sysno::creat,
    #[cfg(target_arch = "x86_64")] Sysno::unlink,
    #[cfg(target_arch = "x86_64")] Sysno::rmdir,
    #[cfg(target_arch = "x86_64")] Sysno::rename,
    #[cfg(target_arch = "x86_64")] Sysno::mkdir,
    #[cfg(target_arch = "x86_64")] Sysno::mknod,
    #[cfg(target_arch = "x86_64")] Sysno::link,
    #[cfg(target_arch = "x86_64")] Sysno::symlink,
    #[cfg(target_arch = "x86_64")] Sysno::chmod,
    #[cfg(target_arch = "x86_64")] Sysno::chown,
    #[cfg(target_arch = "x86_64")] Sysno::lchown,
    #[cfg(target_arch = "x86_64")] Sysno::utime,
    #[cfg(target_arch = "x86_64")] Sysno::utimes,
    #[cfg(target_arch = "x86_64")] Sysno::futimesat,
];

/// These change no file, and are trapped only where the listener serves some paths itself.
#[rustfmt::skip]
pub(crate) const LOOKING: &[Sysno] = &[
    FSTATAT, Sysno::statx, Sysno::faccessat, Sysno::faccessat2, Sysno::readlinkat,
    Sysno::getdents64, Sysno::chdir, Sysno::getcwd, Sysno::statfs, Sysno::inotify_add_watch,
    Sysno::getxattr, Sysno::lgetxattr, Sysno::listxattr, Sysno::llistxattr, Sysno::getsockname,
    #[cfg(target_arch = "x86_64")] Sysno::stat,
    #[cfg(target_arch = "x86_64")] Sysno::lstat,
    #[cfg(target_arch = "x86_64")] Sysno::access,
    #[cfg(target_arch = "x86_64")] Sysno::readlink,
];

#[cfg(target_arch = "x86_64")]
pub(crate) const FSTATAT: Sysno = Sysno::newfstatat;
#[cfg(not(target_arch = "x86_64"))]
pub(crate) const FSTATAT: Sysno = Sysno::fstatat;

/// These change the limits or the scheduling of the process in their first argument.
#[rustfmt::skip]
pub(crate) const AIMED: &[Sysno] = &[
    Sysno::prlimit64, Sysno::sched_setaffinity, Sysno::sched_setattr, Sysno::sched_setparam,
    Sysno::sched_setscheduler,
];

/// Which argument of a call that can be redirected is its path.
pub(super) fn path_argument(call: Sysno) -> usize {
    #[rustfmt::skip]
    const SECOND: &[Sysno] = &[
        Sysno::openat, Sysno::openat2, Sysno::execveat, FSTATAT, Sysno::statx, Sysno::faccessat,
        Sysno::faccessat2, Sysno::readlinkat, Sysno::inotify_add_watch, Sysno::connect, Sysno::bind,
    ];
    if call == Sysno::sendto { 4 } else { usize::from(SECOND.contains(&call)) }
}

/// Whether the registers alone show that a call changes no file.
pub(super) fn only_looks(data: &libc::seccomp_data) -> bool {
    let reads = |flags: u64| !writes(OFlags::from_bits_retain(flags as u32));
    Sysno::new(data.nr as usize).is_some_and(|call| match call {
        Sysno::openat => reads(data.args[2]),
        #[cfg(target_arch = "x86_64")]
        Sysno::open => reads(data.args[1]),
        Sysno::sendto => true,
        _ => LOOKING.contains(&call),
    })
}

impl Call {
    pub(super) fn read(
        data: &libc::seccomp_data,
        caller: &Caller,
        view: &FileView<'_>,
    ) -> Result<Self> {
        let read = Reader { caller, view };
        let [a, b, c, d, e, f] = data.args;
        let cwd = AT_FDCWD as u64;
        let no_follow = AT_SYMLINK_NOFOLLOW as u64;
        let owner = |user: u64, group: u64| Attr::Owner { user: user as u32, group: group as u32 };
        let attr = |of: Subject, change: Attr| Self::Attr { of, change };
        Ok(match Sysno::new(data.nr as usize).ok_or(Errno::NOSYS)? {
            Sysno::openat => read.open(a, b, c, d)?,
            Sysno::openat2 => {
                let [flags, mode] = caller.words(c)?;
                read.open(a, b, flags, mode)?
            }
            Sysno::truncate => {
                Self::Truncate { file: read.place(cwd, a, Last::Follow)?, length: b }
            }
            Sysno::execve => {
                let name = Some(caller.string(a)?);
                Self::Exec { program: read.subject(cwd, a, 0)?.place, name, argv: b }
            }
            Sysno::execveat => {
                Self::Exec { program: read.subject(a, b, e)?.place, name: None, argv: c }
            }
            Sysno::unlinkat => Self::Delete { file: read.old_name(a, b)?, flags: c as u32 },
            Sysno::renameat => {
                Self::Rename { from: read.name(a, b)?, to: read.name(c, d)?, flags: 0 }
            }
            Sysno::renameat2 => {
                Self::Rename { from: read.name(a, b)?, to: read.name(c, d)?, flags: e as u32 }
            }
            Sysno::mkdirat => Self::Mkdir { folder: read.name(a, b)?, mode: c as u32 },
            Sysno::mknodat => Self::Mknod { file: read.name(a, b)?, mode: c as u32 },
            Sysno::linkat => {
                let follow = if e & AT_SYMLINK_FOLLOW as u64 == 0 { no_follow } else { 0 };
                Self::Link { from: read.subject(a, b, e | follow)?, to: read.name(c, d)? }
            }
            Sysno::symlinkat => Self::Symlink { target: caller.string(a)?, link: read.name(b, c)? },
            Sysno::fchmod => attr(read.descriptor(a)?, Attr::Mode(b as u32)),
            Sysno::fchmodat => attr(read.subject(a, b, 0)?, Attr::Mode(c as u32)),
            Sysno::fchmodat2 => attr(read.subject(a, b, d)?, Attr::Mode(c as u32)),
            Sysno::fchown => attr(read.descriptor(a)?, owner(b, c)),
            Sysno::fchownat => attr(read.subject(a, b, e)?, owner(c, d)),
            Sysno::utimensat if b == 0 => attr(read.descriptor(a)?, read.times(c, 1)?),
            Sysno::utimensat => attr(read.subject(a, b, d)?, read.times(c, 1)?),
            Sysno::setxattr => attr(read.subject(cwd, a, 0)?, read.xattr(b, c, d, e)?),
            Sysno::lsetxattr => attr(read.subject(cwd, a, no_follow)?, read.xattr(b, c, d, e)?),
            Sysno::fsetxattr => attr(read.descriptor(a)?, read.xattr(b, c, d, e)?),
            Sysno::removexattr => {
                attr(read.subject(cwd, a, 0)?, Attr::Remove { name: caller.string(b)? })
            }
            Sysno::lremovexattr => {
                attr(read.subject(cwd, a, no_follow)?, Attr::Remove { name: caller.string(b)? })
            }
            Sysno::fremovexattr => {
                attr(read.descriptor(a)?, Attr::Remove { name: caller.string(b)? })
            }
            Sysno::chdir => Self::Enter(read.place(cwd, a, Last::Follow)?),
            FSTATAT => read.look(a, b, d, Look::Stat(c))?,
            Sysno::statx => {
                read.look(a, b, c, Look::Statx(e, StatxFlags::from_bits_retain(d as u32)))?
            }
            Sysno::faccessat => read.look(a, b, 0, access(c))?,
            Sysno::faccessat2 => read.look(a, b, d, access(c))?,
            Sysno::readlinkat => read.look(a, b, no_follow, Look::Link(buffer(c, d)))?,
            Sysno::statfs | Sysno::getxattr | Sysno::listxattr => {
                read.look(cwd, a, 0, Look::Other)?
            }
            Sysno::lgetxattr | Sysno::llistxattr => read.look(cwd, a, no_follow, Look::Other)?,
            Sysno::inotify_add_watch => {
                let flags = if c as u32 & libc::IN_DONT_FOLLOW == 0 { 0 } else { no_follow };
                read.look(cwd, b, flags, Look::Other)?
            }
            Sysno::getdents64 => Self::List(a as i32, buffer(b, c)),
            Sysno::getcwd => Self::Locate(buffer(a, b)),
            Sysno::connect => Self::Connect(read.address(b, c, Last::Follow)?),
            Sysno::sendto => match read.address(e, f, Last::Follow)? {
                path @ Address::Path(_) => Self::Connect(path),
                _ => return Err(Errno::AFNOSUPPORT),
            },
            Sysno::getsockname => Self::NameSocket { address: b, length: c },
            Sysno::bind => Self::Bind(read.address(b, c, Last::Keep)?),
            Sysno::fcntl => Self::Signal(c as i32),
            Sysno::kill | Sysno::tkill | Sysno::tgkill => Self::Signal(a as i32),
            Sysno::rt_sigqueueinfo | Sysno::rt_tgsigqueueinfo => Self::Signal(a as i32),
            Sysno::setpriority => read.priority(a as i32, b as i32),
            Sysno::ioprio_set => read.priority((a as i32).wrapping_sub(1), b as i32),
            aimed if AIMED.contains(&aimed) => Self::Signal(a as i32),
            older => return Self::read_older(older, data.args, &read),
        })
    }

    /// The calls that newer architectures have only in their `*at` form.
    #[cfg(target_arch = "x86_64")]
    fn read_older(call: Sysno, [a, b, c, ..]: [u64; 6], read: &Reader<'_>) -> Result<Self> {
        let (cwd, no_follow) = (AT_FDCWD as u64, AT_SYMLINK_NOFOLLOW as u64);
        let owner = Attr::Owner { user: b as u32, group: c as u32 };
        let attr = |of: Subject, change: Attr| Self::Attr { of, change };
        Ok(match call {
            Sysno::open => read.open(cwd, a, b, c)?,
            Sysno::creat => {
                read.open(cwd, a, (libc::O_CREAT | libc::O_WRONLY | libc::O_TRUNC) as u64, b)?
            }
            Sysno::stat => read.look(cwd, a, 0, Look::Stat(b))?,
            Sysno::lstat => read.look(cwd, a, no_follow, Look::Stat(b))?,
            Sysno::access => read.look(cwd, a, 0, access(b))?,
            Sysno::readlink => read.look(cwd, a, no_follow, Look::Link(buffer(b, c)))?,
            Sysno::unlink => Self::Delete { file: read.old_name(cwd, a)?, flags: 0 },
            Sysno::rmdir => {
                Self::Delete { file: read.old_name(cwd, a)?, flags: libc::AT_REMOVEDIR as u32 }
            }
            Sysno::rename => {
                Self::Rename { from: read.name(cwd, a)?, to: read.name(cwd, b)?, flags: 0 }
            }
            Sysno::mkdir => Self::Mkdir { folder: read.name(cwd, a)?, mode: b as u32 },
            Sysno::mknod => Self::Mknod { file: read.name(cwd, a)?, mode: b as u32 },
            Sysno::link => {
                Self::Link { from: read.subject(cwd, a, no_follow)?, to: read.name(cwd, b)? }
            }
            Sysno::symlink => {
                Self::Symlink { target: read.caller.string(a)?, link: read.name(cwd, b)? }
            }
            Sysno::chmod => attr(read.subject(cwd, a, 0)?, Attr::Mode(b as u32)),
            Sysno::chown => attr(read.subject(cwd, a, 0)?, owner),
            Sysno::lchown => attr(read.subject(cwd, a, no_follow)?, owner),
            Sysno::utime if b == 0 => attr(read.subject(cwd, a, 0)?, read.times(0, 1)?),
            Sysno::utime => {
                let [accessed, modified] = read.caller.words(b)?;
                attr(read.subject(cwd, a, 0)?, times([accessed, 0, modified, 0], 1))
            }
            Sysno::utimes => attr(read.subject(cwd, a, 0)?, read.times(b, 1000)?),
            Sysno::futimesat if b == 0 => attr(read.descriptor(a)?, read.times(c, 1000)?),
            Sysno::futimesat => attr(read.subject(a, b, 0)?, read.times(c, 1000)?),
            _ => return Err(Errno::NOSYS),
        })
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn read_older(_: Sysno, _: [u64; 6], _: &Reader<'_>) -> Result<Self> {
        Err(Errno::NOSYS)
    }
}

/// Turns registers into what they stand for.
struct Reader<'a> {
    caller: &'a Caller,
    view: &'a FileView<'a>,
}

impl Reader<'_> {
    fn place(&self, folder: u64, address: u64, last: Last) -> Result<Place> {
        self.find(folder, &self.caller.string(address)?, last)
    }

    fn find(&self, folder: u64, name: &Path, last: Last) -> Result<Place> {
        Place::find(self.view, self.caller, folder as i32, name, last)
    }

    fn look(&self, folder: u64, address: u64, flags: u64, look: Look) -> Result<Call> {
        let name = self.caller.string(address)?;
        if name.bytes().is_empty() {
            // It is about the descriptor, or bound to fail. The kernel knows which.
            return Err(Errno::BADF);
        }
        Ok(Call::Look(self.find(folder, &name, last(&name, flags))?, look))
    }

    /// A name in a folder, whatever it names.
    fn name(&self, folder: u64, address: u64) -> Result<Place> {
        let name = self.caller.string(address)?;
        // `rmdir a/.` must not remove `a`; the kernel refuses every such call.
        let is_dots = matches!(
            name.bytes().rsplit(|byte| *byte == b'/').find(|part| !part.is_empty()),
            Some(b"." | b"..")
        );
        let place = self.find(folder, &name, Last::Keep)?;
        if is_dots {
            Err(if place.exists() { Errno::EXIST } else { Errno::NOENT })
        } else {
            Ok(place)
        }
    }

    /// A name that is to go.
    fn old_name(&self, folder: u64, address: u64) -> Result<Place> {
        self.name(folder, address)
            .map_err(|errno| if errno == Errno::EXIST { Errno::INVAL } else { errno })
    }

    /// `which` is a process (0), a group (1), or all the processes of a user.
    fn priority(&self, which: i32, who: i32) -> Call {
        Call::Signal(match (which, who) {
            (0, 0) => self.caller.tid as i32,
            (0, 1..) => who,
            (1, 0..) => -who,
            _ => -1,
        })
    }

    fn descriptor(&self, fd: u64) -> Result<Subject> {
        let (place, handle) = Place::of_descriptor(self.view, self.caller, fd as i32)?;
        Ok(Subject { place, handle: Some(handle) })
    }

    /// The file that a path and `AT_*` flags name.
    fn subject(&self, folder: u64, address: u64, flags: u64) -> Result<Subject> {
        let name = self.caller.string(address)?;
        if name.bytes().is_empty() && flags & AT_EMPTY_PATH as u64 != 0 {
            return self.descriptor(folder);
        }
        let last = last(&name, flags);
        let place = self.find(folder, &name, last)?;
        if last == Last::Follow && place.is_link() {
            let (place, handle) = Place::behind(self.view, &place.real)?;
            return Ok(Subject { place, handle: Some(handle) });
        }
        Ok(Subject { place, handle: None })
    }

    fn open(&self, folder: u64, address: u64, flags: u64, mode: u64) -> Result<Call> {
        let mut flags = OFlags::from_bits_retain(flags as u32);
        let keeps =
            flags.contains(OFlags::NOFOLLOW) || flags.contains(OFlags::CREATE | OFlags::EXCL);
        let file = self.place(folder, address, if keeps { Last::Keep } else { Last::Follow })?;
        if file.has_slash && flags.contains(OFlags::CREATE) {
            return Err(Errno::ISDIR);
        }
        // `flock` opens its file this way, and that only reads.
        if file.exists() && !file.is_folder() && !flags.contains(OFlags::EXCL) {
            flags.remove(OFlags::CREATE);
        }
        Ok(Call::Open { file, flags, mode: mode as u32 })
    }

    /// Two times whose fractions count units of `nanoseconds`. No address means now.
    fn times(&self, address: u64, nanoseconds: i64) -> Result<Attr> {
        let now = UTIME_NOW as u64;
        Ok(if address == 0 {
            times([0, now, 0, now], 1)
        } else {
            times(self.caller.words(address)?, nanoseconds)
        })
    }

    fn xattr(&self, name: u64, value: u64, length: u64, flags: u64) -> Result<Attr> {
        const XATTR_SIZE_MAX: u64 = 64 * 1024;
        let value = match length {
            0 => Vec::new(),
            1..=XATTR_SIZE_MAX => self.caller.bytes(value, length as usize)?,
            _ => return Err(Errno::TOOBIG),
        };
        Ok(Attr::Set { name: self.caller.string(name)?, value, flags: flags as u32 })
    }

    fn address(&self, address: u64, length: u64, last: Last) -> Result<Address> {
        let bytes = self
            .caller
            .bytes(address, (length as usize).min(size_of::<libc::sockaddr_storage>()))?;
        let (family, rest) = bytes.split_first_chunk().ok_or(Errno::INVAL)?;
        Ok(match (i32::from(u16::from_ne_bytes(*family)), rest) {
            (libc::AF_UNIX, [0, name @ ..]) => {
                Address::Abstract(OsText::from_bytes([b"@", name].concat()))
            }
            (libc::AF_UNIX, [_, ..]) => {
                let name = rest.split(|byte| *byte == 0).next().unwrap_or_default();
                Address::Path(self.find(
                    AT_FDCWD as u64,
                    Path::new(OsStr::from_bytes(name)),
                    last,
                )?)
            }
            _ => ip_address(&bytes).map_or(Address::Other, Address::Ip),
        })
    }
}

fn last(name: &OsText, flags: u64) -> Last {
    let follows = flags & AT_SYMLINK_NOFOLLOW as u64 == 0 || name.bytes().ends_with(b"/");
    if follows { Last::Follow } else { Last::Keep }
}

fn access(mode: u64) -> Look {
    Look::Access(Access::from_bits_retain(mode as _))
}

fn buffer(address: u64, size: u64) -> Buffer {
    Buffer { address, size: size as u32 as usize }
}

fn times(words: [u64; 4], nanoseconds: i64) -> Attr {
    let time = |seconds: u64, fraction: u64| Timespec {
        tv_sec: seconds as i64,
        tv_nsec: (fraction as i64).saturating_mul(nanoseconds),
    };
    Attr::Times(Timestamps {
        last_access: time(words[0], words[1]),
        last_modification: time(words[2], words[3]),
    })
}
