//! The listener's copies of the jail's sockets.
//!
//! A copy keeps its socket open, and `close` is never trapped. So a copy is let go as soon as its
//! socket has connected or listens, and the rest when no process of the jail has them any more.

use std::collections::{HashMap, HashSet};
use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::io::{Errno, Result};
use rustix::net::sockopt::socket_type;
use rustix::net::{SocketAddrUnix, SocketType, getsockname};

use crate::jail::warden::Stat;

/// How many copies may be added before the closed ones are looked for.
const SLACK: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Tcp,
    Udp,
    Unix,
}

pub(super) struct Socket {
    pub(super) fd: OwnedFd,
    pub(super) kind: Kind,
    /// Where its last datagram was meant for. The audit hears of each change.
    pub(super) last_sent: Option<SocketAddr>,
}

impl Socket {
    pub(super) fn local_address(&self) -> Result<SocketAddr> {
        getsockname(&self.fd)?.try_into()
    }

    fn abstract_name(&self) -> Option<Vec<u8>> {
        let address = getsockname(&self.fd).and_then(SocketAddrUnix::try_from).ok()?;
        address.abstract_name().map(Vec::from)
    }
}

/// By inode.
#[derive(Default)]
pub(super) struct Held {
    copies: HashMap<u64, Socket>,
    servers: HashSet<u64>,
    added: usize,
}

impl Held {
    pub(super) fn keep(&mut self, fd: OwnedFd, kind: Kind) -> Result<()> {
        self.copies.insert(rustix::fs::fstat(&fd)?.st_ino, Socket { fd, kind, last_sent: None });
        self.added += 1;
        if self.added.min(self.copies.len()) >= SLACK {
            self.release_closed();
        }
        Ok(())
    }

    pub(super) fn get(&self, inode: u64) -> Option<&Socket> {
        self.copies.get(&inode)
    }

    pub(super) fn get_mut(&mut self, inode: u64) -> Option<&mut Socket> {
        self.copies.get_mut(&inode)
    }

    pub(super) fn release(&mut self, inode: u64) {
        self.copies.remove(&inode);
    }

    pub(super) fn note_server(&mut self, inode: u64) {
        // Its copy keeps an abstract name from passing to the host unnoticed.
        if self.get(inode).and_then(Socket::abstract_name).is_none() {
            self.release(inode);
        }
        self.servers.insert(inode);
    }

    /// Whether a socket of the jail's has this abstract name. Each type has names of its own.
    pub(super) fn has_name(&mut self, name: &[u8], style: SocketType) -> bool {
        let has_name = |socket: &Socket| {
            socket.abstract_name().as_deref() == Some(name) && socket_type(&socket.fd) == Ok(style)
        };
        if self.copies.values().any(has_name) {
            self.release_closed();
        }
        self.copies.values().any(has_name)
    }

    pub(super) fn is_own(&self, inode: u64) -> bool {
        self.servers.contains(&inode) || self.copies.contains_key(&inode)
    }

    /// Before a `bind` to this address, or to a unix one. A program that looks for a free port
    /// binds a socket and closes it, and the copy would keep that port taken.
    pub(super) fn make_way(&mut self, wanted: Option<SocketAddr>) {
        let is_in_the_way = |socket: &Socket| match wanted.map(|wanted| wanted.port()) {
            Some(0) => false,
            Some(port) => socket.local_address().is_ok_and(|local| local.port() == port),
            None => socket.abstract_name().is_some(),
        };
        if self.copies.values().any(is_in_the_way) {
            self.release_closed();
        }
    }

    fn release_closed(&mut self) {
        let mut closed: HashSet<u64> = self.copies.keys().copied().collect();
        for Stat { pid, .. } in Stat::descendants() {
            let descriptors = std::fs::read_dir(format!("/proc/{pid}/fd"));
            for descriptor in descriptors.into_iter().flatten().flatten() {
                if let Ok(inode) = inode(&descriptor.path()) {
                    closed.remove(&inode);
                }
            }
        }
        self.copies.retain(|inode, _| !closed.contains(inode));
        self.added = 0;
    }
}

/// The socket behind a link in `/proc/PID/fd`. `stat` would also take a socket's file for one, and
/// a process can choose the inode of that.
pub(super) fn inode(descriptor: &Path) -> Result<u64> {
    let target = descriptor.read_link().map_err(|_| Errno::BADF)?;
    let number = || target.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?.parse().ok();
    number().ok_or(Errno::NOTSOCK)
}
