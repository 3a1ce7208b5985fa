//! Sending a datagram in a process's stead.
//!
//! A connected UDP socket sends with a plain `write`, and trapping each of those would slow
//! everything. So UDP sockets are given descriptor numbers that little else has, and only writes
//! to those numbers are trapped. Nothing rests on that: a send that isn't trapped fails.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use rustix::io::{Errno, Result};
use rustix::net::sockopt::{
    set_socket_reuseaddr, set_socket_reuseport, socket_reuseaddr, socket_reuseport,
};
use rustix::net::{
    AddressFamily, SendFlags, SocketFlags, SocketType, bind, getpeername, sendto, socket_with,
};
use syscalls::Sysno;

use super::held::{Kind, Socket};
use super::{Audit, Request, Sockets, address, ip_address};
use crate::jail::listener::caller::Caller;

/// The calls that send on the descriptor in their first argument.
pub(crate) const SENDS: &[Sysno] =
    &[Sysno::write, Sysno::writev, Sysno::sendto, Sysno::sendmsg, Sysno::sendmmsg];

/// They are trapped for descriptors that have all of these bits: the last 128 of each 1,024.
pub(crate) const TRAPPED_NUMBERS: u32 = 0b11_1000_0000;

const LONGEST_DATAGRAM: u64 = 0xffff;
/// The most pieces of one message, and the most messages of one call.
const UIO_MAXIOV: u64 = 1024;

/// A trapped number that is free, and so far above those in use that no other thread will take it
/// first.
pub(super) fn free_number(caller: &Caller) -> Option<u32> {
    let is_free = |number: &u32| caller.proc(format_args!("fd/{number}")).read_link().is_err();
    let mut firsts = (TRAPPED_NUMBERS..1 << 20).step_by(1024);
    let first = firsts.find(|first| is_free(&(first - 64)) && is_free(&(first - 1)))?;
    (first..first + 128).find(is_free)
}

struct Datagram {
    /// Absent for the socket's peer.
    to: Option<SocketAddr>,
    bytes: Vec<u8>,
}

impl Datagram {
    fn read(caller: &Caller, [name, length]: [u64; 2], pieces: &[[u64; 2]]) -> Result<Self> {
        let mut bytes: Vec<u8> = Vec::new();
        for [start, length] in pieces.iter().filter(|[_, length]| *length > 0) {
            if length.saturating_add(bytes.len() as u64) > LONGEST_DATAGRAM {
                return Err(Errno::MSGSIZE);
            }
            bytes.extend(caller.bytes(*start, *length as usize)?);
        }
        let read = || ip_address(&address::read(caller, name, length)?).ok_or(Errno::AFNOSUPPORT);
        Ok(Self { to: (name != 0 && length as u32 != 0).then(read).transpose()?, bytes })
    }

    /// From an array of `iovec`.
    fn gather(caller: &Caller, name: [u64; 2], array: u64, count: u64) -> Result<Self> {
        if count > UIO_MAXIOV {
            return Err(Errno::MSGSIZE);
        }
        let pieces = (0..count).map(|index| caller.words(array.wrapping_add(16 * index)));
        Self::read(caller, name, &pieces.collect::<Result<Vec<[u64; 2]>>>()?)
    }

    /// From a `msghdr`, without its control messages.
    fn of_message(caller: &Caller, header: u64) -> Result<Self> {
        let [name, length, array, count] = caller.words(header)?;
        Self::gather(caller, [name, length], array, count)
    }
}

impl Sockets<'_> {
    pub(super) fn send(&mut self, request: &Request<'_>, audit: Audit<'_>) -> Result<()> {
        let is_udp = |inode: &u64| self.held.get(*inode).is_some_and(|held| held.kind == Kind::Udp);
        let Some(inode) = request.socket().ok().filter(is_udp) else { return request.proceed() };
        let (caller, [_, data, count, _, name, length]) = (request.caller, request.arguments());
        let mut send = |datagram: Result<Datagram>| {
            let datagram = datagram.and_then(|datagram| {
                if request.is_waiting() { Ok(datagram) } else { Err(Errno::INTR) }
            });
            self.send_one(inode, &datagram?, audit)
        };
        let sent = match request.call() {
            Some(Sysno::write) => send(Datagram::read(caller, [0, 0], &[[data, count]])),
            Some(Sysno::sendto) => send(Datagram::read(caller, [name, length], &[[data, count]])),
            Some(Sysno::writev) => send(Datagram::gather(caller, [0, 0], data, count)),
            Some(Sysno::sendmsg) => send(Datagram::of_message(caller, data)),
            _ => send_each(caller, data, count as u32, send),
        };
        request.notifications.finish_with(request.notification.id, sent?)
    }

    fn send_one(&mut self, inode: u64, datagram: &Datagram, audit: Audit<'_>) -> Result<usize> {
        let socket = self.held.get_mut(inode).ok_or(Errno::BADF)?;
        let peer = || getpeername(&socket.fd).ok()??.try_into().ok();
        let to: SocketAddr = datagram.to.or_else(peer).ok_or(Errno::DESTADDRREQ)?;
        let is_news = socket.last_sent.replace(to) != Some(to);
        let mut audit_news = |finding| {
            if is_news {
                audit(finding);
            }
        };
        match self.route(Kind::Udp, to, &mut audit_news) {
            Ok(to) => send_as(self.held.get(inode).ok_or(Errno::BADF)?, to, &datagram.bytes),
            // Only a connected socket learns that nothing was there.
            Err(Errno::CONNREFUSED) if datagram.to.is_some() => Ok(datagram.bytes.len()),
            Err(errno) => Err(errno),
        }
    }
}

/// `sendmmsg`, which fails only if its first message does.
fn send_each(
    caller: &Caller,
    array: u64,
    count: u32,
    mut send: impl FnMut(Result<Datagram>) -> Result<usize>,
) -> Result<usize> {
    let count = count.min(UIO_MAXIOV as u32) as usize;
    for index in 0..count {
        let header = array.wrapping_add((index * size_of::<libc::mmsghdr>()) as u64);
        let length = match send(Datagram::of_message(caller, header)) {
            Ok(length) => (length as u32).to_ne_bytes(),
            Err(errno) if index == 0 => return Err(errno),
            Err(_) => return Ok(index),
        };
        let field = std::mem::offset_of!(libc::mmsghdr, msg_len) as u64;
        caller.write(header.wrapping_add(field), &length)?;
    }
    Ok(count)
}

/// Sends from the port of `socket`, which can't send itself, so that the answer comes to it.
fn send_as(socket: &Socket, mut to: SocketAddr, bytes: &[u8]) -> Result<usize> {
    let unbound = socket.local_address()?;
    if unbound.port() == 0 {
        bind(&socket.fd, &unbound)?;
    }
    to.set_ip(to.ip().to_canonical());
    // Bound to an address for many, it takes no answer away, and sends from the machine's own.
    let (family, many): (_, IpAddr) = match to {
        SocketAddr::V4(_) => (AddressFamily::INET, Ipv4Addr::BROADCAST.into()),
        SocketAddr::V6(_) => {
            (AddressFamily::INET6, Ipv6Addr::new(0xff0e, 0, 0, 0, 0, 0, 0, 1).into())
        }
    };
    let sender = socket_with(family, SocketType::DGRAM, SocketFlags::CLOEXEC, None)?;
    set_socket_reuseaddr(&sender, true)?;
    set_socket_reuseport(&sender, socket_reuseport(&socket.fd)?)?;
    let shares_port = socket_reuseaddr(&socket.fd)?;
    set_socket_reuseaddr(&socket.fd, true)?;
    let bound = bind(&sender, &SocketAddr::new(many, socket.local_address()?.port()));
    set_socket_reuseaddr(&socket.fd, shares_port)?;
    bound.and_then(|()| sendto(&sender, bytes, SendFlags::DONTWAIT, &to))
}
