//! Connecting a socket in a process's stead, without ever waiting for the other end.

use std::net::SocketAddr;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Instant;

use checkjail_model::Decision;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{FileType, OFlags, fcntl_getfl, fcntl_setfl};
use rustix::io::{Errno, Result};
use rustix::net::sockopt::{Timeout, socket_timeout, socket_type};
use rustix::net::{SocketAddrAny, SocketAddrUnix, connect, connect_unspec, getpeername};

use super::held::{Kind, Socket};
use super::{Audit, Request, Sockets};
use crate::jail::listener::call::Address;
use crate::jail::listener::caller::Caller;
use crate::jail::listener::view::open_exactly;
use crate::jail::sys::{Notifications, fd_path};

/// The kernel turns this into `EINTR`, or makes the call again, as the signal's handler asks.
const ERESTARTSYS: i32 = 512;

/// A connection that is under way.
pub(super) struct Attempt {
    inode: u64,
    to: SocketAddrAny,
    /// The file that a unix address names by its descriptor.
    _file: Option<OwnedFd>,
    /// Absent if the socket doesn't block.
    waiter: Option<Waiter>,
}

/// A thread that is blocked in `connect`.
struct Waiter {
    id: u64,
    thread: Caller,
    deadline: Option<Instant>,
}

impl Sockets<'_> {
    pub(super) fn connect(
        &mut self,
        request: &Request<'_>,
        to: SocketAddr,
        audit: Audit<'_>,
    ) -> Result<()> {
        let (inode, socket) = self.unconnected(request)?;
        match socket.kind {
            // This sends nothing. Programs do it to learn which of their addresses would be used.
            Kind::Udp => request.finish(connect(&socket.fd, &to)),
            Kind::Unix => Err(Errno::INVAL),
            Kind::Tcp => {
                let to = self.route(Kind::Tcp, to, audit)?.into();
                self.start(request, Attempt { inode, to, _file: None, waiter: None })
            }
        }
    }

    pub(super) fn connect_unix(
        &mut self,
        request: &Request<'_>,
        to: &Address,
        decision: Option<Decision>,
    ) -> Result<()> {
        let (inode, socket) = self.unconnected(request)?;
        let style = socket_type(&socket.fd)?;
        let (to, file) = match to {
            Address::Abstract(name) if self.held.has_name(&name.bytes()[1..], style) => {
                (SocketAddrUnix::new_abstract_name(&name.bytes()[1..]), None)
            }
            // What a network namespace would answer.
            Address::Abstract(_) => return Err(Errno::CONNREFUSED),
            Address::Path(place) if place.kind == Some(FileType::Socket) => {
                if decision != Some(Decision::Allow) {
                    return Err(Errno::ACCESS);
                }
                let file = open_exactly(&place.real)?;
                (SocketAddrUnix::new(fd_path(&file)), Some(file))
            }
            Address::Path(place) if place.exists() => return Err(Errno::CONNREFUSED),
            _ => return Err(Errno::NOENT),
        };
        self.start(request, Attempt { inode, to: to?.into(), _file: file, waiter: None })
    }

    pub(super) fn disconnect(&self, request: &Request<'_>) -> Result<()> {
        request.finish(connect_unspec(&self.unconnected(request)?.1.fd))
    }

    /// The caller's socket. One that has no copy any more has connected, or listens.
    fn unconnected(&self, request: &Request<'_>) -> Result<(u64, &Socket)> {
        let inode = request.socket()?;
        let socket = self.held.get(inode).filter(|_| request.is_waiting());
        Ok((inode, socket.ok_or(Errno::ISCONN)?))
    }

    fn start(&mut self, request: &Request<'_>, mut attempt: Attempt) -> Result<()> {
        self.attempts.retain(|other| other.inode != attempt.inode || other.waiter.is_some());
        let socket = self.held.get(attempt.inode).ok_or(Errno::BADF)?;
        let blocks = !fcntl_getfl(&socket.fd)?.contains(OFlags::NONBLOCK);
        let result = connect_without_waiting(&socket.fd, &attempt.to);
        match result {
            Err(Errno::INPROGRESS | Errno::ALREADY | Errno::AGAIN) if blocks => {
                let patience = socket_timeout(&socket.fd, Timeout::Send)?;
                attempt.waiter = Some(Waiter {
                    id: request.notification.id,
                    thread: Caller::new(request.caller.tid),
                    deadline: patience.and_then(|patience| Instant::now().checked_add(patience)),
                });
                self.attempts.push(attempt);
                return Ok(());
            }
            Err(Errno::INPROGRESS | Errno::ALREADY) => self.attempts.push(attempt),
            Ok(()) => self.held.release(attempt.inode),
            Err(_) => {}
        }
        request.finish(result)
    }

    /// The sockets that [`Self::advance`] should follow, once they can be written.
    pub(crate) fn connecting(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        let sockets = self.attempts.iter().filter_map(|attempt| self.held.get(attempt.inode));
        // A unix socket gives no sign when there is room at the other end.
        sockets.filter(|socket| socket.kind == Kind::Tcp).map(|socket| socket.fd.as_fd())
    }

    /// Whether [`Self::advance`] is also due from time to time.
    pub(crate) fn has_waiters(&self) -> bool {
        self.attempts.iter().any(|attempt| attempt.waiter.is_some())
    }

    /// Answers the callers whose wait is over, and lets go of the sockets that have connected.
    pub(crate) fn advance(&mut self, notifications: &Notifications) {
        let held = &mut self.held;
        self.attempts.retain(|attempt| {
            let socket = held.get(attempt.inode).ok_or(Errno::BADF);
            let Some(result) = socket.map_or_else(
                |errno| Some(Err(errno)),
                |socket| attempt.result(socket, notifications),
            ) else {
                return true;
            };
            if result.is_ok() {
                held.release(attempt.inode);
            }
            if let Some(waiter) = &attempt.waiter {
                let _ = notifications.finish(waiter.id, result);
            }
            false
        });
    }
}

impl Attempt {
    /// `None` while there is more to wait for.
    fn result(&self, socket: &Socket, notifications: &Notifications) -> Option<Result<()>> {
        let Some(waiter) = &self.waiter else {
            // Any error stays on the socket, for its owner to fetch.
            let mut polled = [PollFd::new(&socket.fd, PollFlags::OUT)];
            let is_over = poll(&mut polled, Some(&Timespec::default())) == Ok(1);
            return is_over.then(|| getpeername(&socket.fd).map(drop));
        };
        match connect_without_waiting(&socket.fd, &self.to) {
            Err(Errno::INPROGRESS | Errno::ALREADY | Errno::AGAIN) => {
                waiter.reason_to_stop(notifications).map(Err)
            }
            Err(Errno::ISCONN) => Some(Ok(())),
            result => Some(result),
        }
    }
}

impl Waiter {
    fn reason_to_stop(&self, notifications: &Notifications) -> Option<Errno> {
        if !notifications.is_waiting(self.id) {
            Some(Errno::INTR)
        } else if self.deadline.is_some_and(|deadline| deadline <= Instant::now()) {
            Some(Errno::INPROGRESS)
        } else {
            self.has_signal().then(|| Errno::from_raw_os_error(ERESTARTSYS))
        }
    }

    /// Only a fatal signal ends the wait for a listener, but any that is handled ends a `connect`.
    fn has_signal(&self) -> bool {
        let status = std::fs::read(self.thread.proc("status")).unwrap_or_default();
        let status = String::from_utf8_lossy(&status);
        let field = |name: &str| status.lines().find_map(|line| line.strip_prefix(name));
        let set = |name: &str| {
            field(name).and_then(|bits| u64::from_str_radix(bits.trim(), 16).ok()).unwrap_or(0)
        };
        // The kernel gives a signal for the whole process to its first thread, if it can.
        let shared = if field("Tgid:") == field("Pid:") { set("ShdPnd:") } else { 0 };
        (set("SigPnd:") | shared) & !set("SigBlk:") != 0
    }
}

/// The jail shares the socket's flags, so they are put back at once.
fn connect_without_waiting(socket: &OwnedFd, to: &SocketAddrAny) -> Result<()> {
    let flags = fcntl_getfl(socket)?;
    fcntl_setfl(socket, flags | OFlags::NONBLOCK)?;
    let result = connect(socket, to);
    fcntl_setfl(socket, flags)?;
    result
}
