//! A trapped system call, in one form whatever its spelling.

use std::net::SocketAddr;
use std::os::fd::OwnedFd;

use checkjail_model::OsText;
use rustix::fs::{OFlags, Timestamps};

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
    /// `chdir`, where there is a borrowed home.
    Enter(Place),
    Connect(Address),
    Bind(Address),
    /// Aimed at this process, or if negative at this group.
    Signal(i32),
}

/// A file that a call is about, and a handle on it if the call named it by descriptor.
pub(super) struct Subject {
    pub(super) place: Place,
    pub(super) handle: Option<OwnedFd>,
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
    /// The places that this call would change, or lead to changes in.
    pub(super) fn changes(&self) -> impl Iterator<Item = &Place> {
        let places = match self {
            Self::Open { flags, .. } if !writes(*flags) => [None, None],
            Self::Rename { from, to, .. } => [Some(from), Some(to)],
            Self::Open { file, .. } | Self::Truncate { file, .. } | Self::Delete { file, .. } => {
                [Some(file), None]
            }
            Self::Attr { of, .. } => [Some(&of.place), None],
            // A path that starts in a borrowed folder passes no link that could be replaced.
            Self::Enter(folder) => [Some(folder), None],
            other => [other.makes(), None],
        };
        places.into_iter().flatten()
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
