//! Answering seccomp notifications.
//!
//! The listener reads a call, asks the plan about it, and reports it. A process can change a path
//! after the listener has read it, so letting a call go on is never what makes it safe: mounts or
//! Landlock must give the right answer by themselves. Where they can't, the [`broker`] makes the
//! call instead, on the listener's own copy of the path.

mod broker;
mod call;
mod caller;
mod decide;
mod decode;
mod home;
mod place;
mod signals;
mod sockets;

use std::io;
use std::os::fd::OwnedFd;
use std::path::PathBuf;

use checkjail_model::{Access, Audit, Decision, Rights};
use rustix::io::Errno;

use self::call::Call;
use self::caller::{Caller, Processes};
use self::decide::{Finding, OwnSockets};
pub(crate) use self::decode::{AIMED, TRAPPED};
pub(crate) use self::home::furnish;
use self::sockets::{Request, Sockets};
pub(crate) use self::sockets::{SENDS, TRAPPED_NUMBERS};
use crate::jail::channel::Channel;
use crate::jail::protocol::{Report, Shape};
use crate::jail::sys::{self, Notifications};
use crate::jail::warden::Cell;

/// How a notification is answered.
enum Reply {
    /// The kernel makes the call.
    Proceed,
    /// The call ends with this result.
    Finish(Result<(), Errno>),
    /// The broker makes the call.
    Broker,
}

pub(crate) struct Listener<'a> {
    cell: &'a Cell,
    rights: Rights<'a>,
    processes: Processes,
    /// What the command's standard streams are open on, which it may open again.
    streams: Vec<PathBuf>,
    own_sockets: OwnSockets,
    pub(crate) sockets: Sockets<'a>,
    is_blind: bool,
}

impl<'a> Listener<'a> {
    pub(crate) fn new(cell: &'a Cell) -> Self {
        Self {
            cell,
            rights: Rights::new(&cell.plan),
            processes: Processes::default(),
            streams: Vec::new(),
            own_sockets: OwnSockets::new(),
            sockets: Sockets::new(cell),
            is_blind: false,
        }
    }

    /// Gets ready for a new command.
    pub(crate) fn begin(&mut self, stdio: &[OwnedFd; 3]) {
        self.own_sockets.clear();
        self.streams =
            stdio[1..].iter().filter_map(|stream| sys::fd_path(stream).read_link().ok()).collect();
    }

    /// Lets go of the command's sockets, and so of their ports.
    pub(crate) fn end(&mut self) {
        self.sockets = Sockets::new(self.cell);
    }

    /// Answers one notification. Fails only if the supervisor is gone.
    pub(crate) fn serve(
        &mut self,
        notifications: &Notifications,
        channel: &mut Channel,
    ) -> io::Result<()> {
        let Ok(notification) = notifications.receive() else { return Ok(()) };
        let (id, caller) = (notification.id, Caller::new(notification.pid));
        let request = Request { notification: &notification, caller: &caller, notifications };
        let mut reported: io::Result<()> = Ok(());
        let mut audit = |Finding { op, path, to, decision }| {
            if self.cell.plan.audit != Audit::Off {
                let process = self.processes.current(&caller);
                reported =
                    channel.queue(&Report::Access(Access { process, op, path, to, decision }));
            }
        };
        if self.sockets.serve(&request, &mut audit).is_break() {
            return reported;
        }
        let read = || Call::read(&notification.data, &caller);
        let call = match read().and_then(|call| self.with_home_copied(call, read)) {
            Ok(call) => call,
            Err(errno) => return self.pass_over(errno, &request, channel),
        };
        let finding = self.find(&call, &caller);
        let reply = self.reply(&call, finding.as_ref(), &caller, channel)?;
        let access = finding.filter(|_| self.cell.plan.audit != Audit::Off).map(|finding| {
            let Finding { op, path, to, decision } = finding;
            Access { process: self.processes.describe(&caller, &call), op, path, to, decision }
        });
        let answered = match reply {
            Reply::Proceed => self.sockets.proceed(&request, Some(&call)),
            Reply::Finish(result) => notifications.finish(id, result),
            Reply::Broker => broker::perform(&call, &caller, id, notifications),
        };
        // If the caller was killed meanwhile, its call never happened.
        match access.filter(|_| answered.is_ok()) {
            Some(access) => channel.queue(&Report::Access(access)),
            None => Ok(()),
        }
    }

    /// For a call that couldn't be read: it is bound to fail, or the caller's memory is closed to us.
    fn pass_over(
        &mut self,
        errno: Errno,
        request: &Request<'_>,
        channel: &mut Channel,
    ) -> io::Result<()> {
        let _ = match self.cell.kernel.shape {
            Shape::Bare => request.finish(Err(errno)),
            Shape::Full | Shape::SharedPids => self.sockets.proceed(request, None),
        };
        if errno == Errno::PERM && !std::mem::replace(&mut self.is_blind, true) {
            let why = "some calls are missing from the audit: the kernel refused to let checkjail read \
                       a process's memory (kernel.yama.ptrace_scope, or a program that can't be read)";
            channel.queue(&Report::Gap(why.into()))?;
        }
        Ok(())
    }

    fn reply(
        &self,
        call: &Call,
        finding: Option<&Finding>,
        caller: &Caller,
        channel: &mut Channel,
    ) -> io::Result<Reply> {
        if let Call::Signal(target) = call {
            return Ok(signals::check(*target, caller)
                .map_or_else(|errno| Reply::Finish(Err(errno)), |()| Reply::Proceed));
        }
        let decision = finding.map(|finding| finding.decision);
        if self.cell.kernel.shape == Shape::Bare {
            return Ok(self.reply_without_mounts(call, decision));
        }
        let Some((place, (guard, path))) =
            call.makes().and_then(|place| Some((place, self.rights.guarded(&place.path)?)))
        else {
            return Ok(Reply::Proceed);
        };
        Ok(match (decision, call, &self.cell.workspace) {
            // No mount can stop a protected path that doesn't exist yet.
            (Some(Decision::Deny), ..) => Reply::Finish(Err(Errno::ROFS)),
            (Some(Decision::Allow), Call::Mkdir { .. }, Some(workspace))
                if guard.layout.is_read_only(&path) && place.is_on_read_only_mount() =>
            {
                let made = workspace.add_private(&path);
                if made.is_ok() {
                    channel.queue(&Report::MountPoint(place.path.as_path().into()))?;
                }
                Reply::Finish(made)
            }
            _ => Reply::Proceed,
        })
    }
}
