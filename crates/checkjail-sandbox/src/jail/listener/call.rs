//! A trapped system call, in one form whatever its spelling.

use std::net::SocketAddr;
use std::os::fd::OwnedFd;

use checkjail_model::OsText;
use rustix::fs::{Access, OFlags, StatxFlags, Timestamps};

use super::place::Place;

pub(super) enum Call {
    Open {
        file: Place,
        flags: OFlags,
        mode: u32,
    },
    Truncate {
        file: Place,
        length: u64,
    },
    Exec {
        program: Place,
        /// As the caller spelled it, if a script's interpreter could open that.
        name: Option<OsText>,
        argv: u64,
    },
    Delete {
        file: Place,
        flags: u32,
    },
    Rename {
        from: Place,
        to: Place,
        flags: u32,
    },
    Mkdir {
        folder: Place,
        mode: u32,
    },
    Mknod {
        file: Place,
        mode: u32,
    },
    Link {
        from: Subject,
        to: Place,
    },
    Symlink {
        link: Place,
        target: OsText,
    },
    Attr {
        of: Subject,
        change: Attr,
    },
    /// `chdir`.
    Enter(Place),
    Look(Place, Look),
    /// `getdents64`, of this descriptor.
    List(i32, Buffer),
    /// `getcwd`.
    Locate(Buffer),
    /// `getsockname`, and where its two answers go.
    NameSocket {
        address: u64,
        length: u64,
    },
    /// Also a `sendto` with a path.
    Connect(Address),
    Bind(Address),
    /// Aimed at this process, or if negative at this group.
    Signal(i32),
}

/// What a call asks about a path, and where in the caller's memory it wants the answer.
pub(super) enum Look {
    Stat(u64),
    Statx(u64, StatxFlags),
    Access(Access),
    Link(Buffer),
    /// One that is too rare for the listener to answer.
    Other,
}

pub(super) struct Buffer {
    pub(super) address: u64,
    pub(super) size: usize,
}

/// A file that a call is about, and a handle on it if the call named it by descriptor.
pub(super) struct Subject {
    pub(super) place: Place,
    pub(super) handle: Option<OwnedFd>,
}

impl Subject {
    /// Whether it is a file with no name left, a pipe or a socket.
    pub(super) fn is_nameless(&self) -> bool {
        let is_deleted = |handle| rustix::fs::fstat(handle).is_ok_and(|stat| stat.st_nlink == 0);
        self.handle.as_ref().is_some_and(is_deleted) || !self.place.path.is_absolute()
    }
}

pub(super) enum Attr {
    Mode(u32),
    Owner { user: u32, group: u32 },
    Times(Timestamps),
    Set { name: OsText, value: Vec<u8>, flags: u32 },
    Remove { name: OsText },
}

pub(super) enum Address {
    Path(Place),
    Abstract(OsText),
    Ip(SocketAddr),
    Other,
}

impl Call {
    /// The places that this call would change, or give another name.
    pub(super) fn places(&self) -> impl Iterator<Item = &Place> {
        let places = match self {
            Self::Rename { from, to, .. }
            | Self::Link { from: Subject { place: from, .. }, to } => [Some(from), Some(to)],
            Self::Open { file: place, .. }
            | Self::Truncate { file: place, .. }
            | Self::Delete { file: place, .. }
            | Self::Mkdir { folder: place, .. }
            | Self::Mknod { file: place, .. }
            | Self::Symlink { link: place, .. }
            | Self::Attr { of: Subject { place, .. }, .. } => [Some(place), None],
            _ => [None, None],
        };
        places.into_iter().flatten()
    }

    /// Whether this call makes a name that is already taken.
    pub(super) fn is_in_the_way(&self) -> bool {
        match self {
            Self::Open { file: place, .. }
            | Self::Mkdir { folder: place, .. }
            | Self::Mknod { file: place, .. }
            | Self::Link { to: place, .. }
            | Self::Symlink { link: place, .. } => place.exists(),
            _ => false,
        }
    }

    /// The name that this call would bring into being, or the folder whose attributes it changes.
    pub(super) fn makes(&self) -> Option<&Place> {
        match self {
            Self::Rename { to, .. } => Some(to),
            Self::Attr { of, .. } => Some(&of.place).filter(|place| place.is_folder()),
            Self::Open { file: place, .. }
            | Self::Mkdir { folder: place, .. }
            | Self::Mknod { file: place, .. }
            | Self::Link { to: place, .. }
            | Self::Symlink { link: place, .. }
            | Self::Bind(Address::Path(place)) => Some(place).filter(|place| !place.exists()),
            _ => None,
        }
    }
}

/// Whether an `open` with these flags can change anything.
pub(super) fn writes(flags: OFlags) -> bool {
    !flags.contains(OFlags::PATH)
        && flags.intersects(OFlags::WRONLY | OFlags::RDWR | OFlags::CREATE | OFlags::TRUNC)
}
