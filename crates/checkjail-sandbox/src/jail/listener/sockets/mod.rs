//! Where a socket leads, in a jail that shares the host's network namespace but not its reach.
//!
//! A process can swap an address, or the descriptor itself, after the listener has read it. So no
//! socket in such a jail can reach anything by itself:
//!
//! - The listener makes each IP socket, hands it in, and keeps a copy ([`held`]).
//! - Landlock refuses the jail every TCP `connect`, and the listener connects its copy
//!   ([`connect`]).
//! - Before ABI 9 Landlock doesn't guard unix sockets. There no `connect` at all goes on, and the
//!   listener makes and connects those too.
//! - A UDP socket is handed in shut for sending, and the listener sends for it ([`datagram`]).
//!
//! [`reach`] decides where they may lead.

mod address;
mod connect;
mod datagram;
mod held;
mod reach;

use std::net::SocketAddr;
use std::ops::ControlFlow;
use std::os::fd::AsFd;

use checkjail_model::{Decision, Network, Op};
use rustix::io::{Errno, Result};
use rustix::net::{AddressFamily, Shutdown, SocketFlags, SocketType};
use syscalls::Sysno;

pub(super) use self::address::ip_address;
use self::connect::Attempt;
pub(crate) use self::datagram::{SENDS, TRAPPED_NUMBERS};
use self::held::{Held, Kind};
use self::reach::{Reach, Route};
use super::call::{Address, Call};
use super::caller::Caller;
use super::decide::Finding;
use crate::jail::sys::{self, Notifications};
use crate::jail::warden::Cell;

/// A call that waits for its answer.
pub(super) struct Request<'a> {
    pub(super) notification: &'a libc::seccomp_notif,
    pub(super) caller: &'a Caller,
    pub(super) notifications: &'a Notifications,
}

impl Request<'_> {
    pub(super) fn call(&self) -> Option<Sysno> {
        Sysno::new(self.notification.data.nr as usize)
    }

    pub(super) fn arguments(&self) -> [u64; 6] {
        self.notification.data.args
    }

    /// The inode of the socket in the first argument.
    pub(super) fn socket(&self) -> Result<u64> {
        let descriptor = self.caller.proc(format_args!("fd/{}", self.arguments()[0] as i32));
        held::inode(&descriptor)
    }

    fn sends_to_path(&self) -> bool {
        let [.., address, length] = self.arguments();
        let family = (libc::AF_UNIX as u16).to_ne_bytes();
        address::read(self.caller, address, length).is_ok_and(|bytes| bytes.starts_with(&family))
    }

    /// Whether what was read of the caller is its own, and not of a process that took its id.
    pub(super) fn is_waiting(&self) -> bool {
        self.notifications.is_waiting(self.notification.id)
    }

    fn proceed(&self) -> Result<()> {
        self.notifications.proceed(self.notification.id)
    }

    pub(super) fn finish(&self, result: Result<()>) -> Result<()> {
        self.notifications.finish(self.notification.id, result)
    }
}

/// Hears of a connection while its caller still waits, and so can be looked at.
type Audit<'a> = &'a mut dyn FnMut(Finding);

/// The sockets of one command.
pub(crate) struct Sockets<'a> {
    cell: &'a Cell,
    reach: Reach<'a>,
    held: Held,
    attempts: Vec<Attempt>,
}

impl<'a> Sockets<'a> {
    pub(super) fn new(cell: &'a Cell) -> Self {
        Self { cell, reach: Reach::new(cell), held: Held::default(), attempts: Vec::new() }
    }

    fn is_needed(&self) -> bool {
        self.cell.kernel.mediates_sockets(self.cell.plan.network)
    }

    /// Answers a call that is about an IP socket, and breaks. Any other is left waiting.
    pub(super) fn serve(&mut self, request: &Request<'_>, audit: Audit<'_>) -> ControlFlow<()> {
        let [_, address, length, ..] = request.arguments();
        let address = || address::read(request.caller, address, length);
        let answered = match request.call().filter(|_| self.is_needed()) {
            Some(Sysno::socket) => self.make(request),
            Some(Sysno::connect) => match address() {
                Ok(bytes) if address::is_unspecified(&bytes) => self.disconnect(request),
                Ok(bytes) if let Some(to) = ip_address(&bytes) => self.connect(request, to, audit),
                _ => return ControlFlow::Continue(()),
            },
            Some(Sysno::bind) => {
                if let Ok(bytes) = address() {
                    self.held.make_way(ip_address(&bytes));
                }
                return ControlFlow::Continue(());
            }
            Some(Sysno::listen) => {
                if let Ok(inode) = request.socket()
                    && request.is_waiting()
                {
                    self.held.note_server(inode);
                }
                request.proceed()
            }
            Some(Sysno::sendto) if request.sends_to_path() => return ControlFlow::Continue(()),
            Some(call) if SENDS.contains(&call) => self.send(request, audit),
            _ => return ControlFlow::Continue(()),
        };
        if let Err(errno) = answered {
            // This fails only if the caller is gone.
            let _ = request.finish(Err(errno));
        }
        ControlFlow::Break(())
    }

    /// Lets a call go on, unless it is a `connect` that Landlock wouldn't keep from the host's
    /// sockets. `judged` is absent if the call couldn't be read.
    pub(super) fn proceed(
        &mut self,
        request: &Request<'_>,
        judged: Option<(&Call, Option<Decision>)>,
    ) -> Result<()> {
        match judged {
            _ if !self.connects_in_its_stead(request) => request.proceed(),
            Some((Call::Connect(to @ (Address::Path(_) | Address::Abstract(_))), decision)) => {
                self.connect_unix(request, to, decision).or_else(|errno| request.finish(Err(errno)))
            }
            _ => request.finish(Err(Errno::ACCESS)),
        }
    }

    /// The listener's own copy of the socket that a call is about.
    pub(super) fn copy_of(&self, request: &Request<'_>) -> Option<&std::os::fd::OwnedFd> {
        self.held.get(request.socket().ok()?).filter(|_| request.is_waiting()).map(|it| &it.fd)
    }

    pub(super) fn connects_in_its_stead(&self, request: &Request<'_>) -> bool {
        self.is_needed()
            && !self.cell.kernel.guards_sockets()
            && request.call() == Some(Sysno::connect)
    }

    fn make(&mut self, request: &Request<'_>) -> Result<()> {
        let [family, style, protocol] = [0, 1, 2].map(|index| request.arguments()[index] as i32);
        let flags = style & (libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK);
        let style = style & !flags;
        let kind = match (family, style, protocol) {
            // These only describe the network, as `getaddrinfo` and `ss` need.
            (libc::AF_NETLINK, _, libc::NETLINK_ROUTE | libc::NETLINK_SOCK_DIAG) => {
                return request.proceed();
            }
            (libc::AF_UNIX, 1.., _) => Kind::Unix,
            (libc::AF_INET | libc::AF_INET6, libc::SOCK_STREAM, 0 | libc::IPPROTO_TCP) => Kind::Tcp,
            (libc::AF_INET | libc::AF_INET6, libc::SOCK_DGRAM, 0 | libc::IPPROTO_UDP) => Kind::Udp,
            // Landlock doesn't see MPTCP or SCTP. On this answer, programs fall back to TCP.
            (libc::AF_INET | libc::AF_INET6, ..) => return Err(Errno::PROTONOSUPPORT),
            _ => return Err(Errno::AFNOSUPPORT),
        };
        let socket = rustix::net::socket_with(
            AddressFamily::from_raw(family as u16),
            SocketType::from_raw(style as u32),
            SocketFlags::from_bits_retain(flags as u32) | SocketFlags::CLOEXEC,
            None,
        )?;
        if kind != Kind::Unix && self.cell.plan.network == Network::Off {
            // So that no other machine reaches a server that listens on every address.
            sys::bind_to_loopback(socket.as_fd())?;
        }
        let (id, flags) = (request.notification.id, (flags & libc::SOCK_CLOEXEC) as u32);
        let hand_over = || request.notifications.hand_over(id, socket.as_fd(), flags);
        if kind == Kind::Udp {
            // It takes effect, for good, though it answers `ENOTCONN`.
            let _ = rustix::net::shutdown(&socket, Shutdown::Write);
            let number = datagram::free_number(request.caller);
            let at = |number| request.notifications.hand_over_as(id, socket.as_fd(), number, flags);
            number.ok_or(Errno::MFILE).and_then(at).or_else(|_| hand_over())?;
        } else {
            hand_over()?;
        }
        self.held.keep(socket, kind)
    }

    /// Where a connection or datagram for `to` goes, or the error that it meets.
    fn route(&mut self, kind: Kind, to: SocketAddr, audit: Audit<'_>) -> Result<SocketAddr> {
        let route = self.reach.route(kind, to, &self.held);
        audit(Finding {
            op: Op::Connect,
            path: to.to_string().into(),
            to: None,
            decision: Decision::allow_if(route != Route::Refused),
        });
        match (route, self.cell.plan.network) {
            (Route::To(address), _) => Ok(address),
            (Route::Closed, _) => Err(Errno::CONNREFUSED),
            // What a network namespace would answer.
            (Route::Refused, Network::Off) if address::plain(to).is_loopback() => {
                Err(Errno::CONNREFUSED)
            }
            (Route::Refused, Network::Off) => Err(Errno::NETUNREACH),
            (Route::Refused, _) => Err(Errno::ACCESS),
        }
    }
}
