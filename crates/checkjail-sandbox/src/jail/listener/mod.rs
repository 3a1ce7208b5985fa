//! Answering seccomp notifications.
//!
//! The listener reads a call, asks the plan about it, and reports it. A process can change a path
//! after the listener has read it, so letting a call go on is never what makes it safe: mounts or
//! Landlock must give the right answer by themselves. Where they can't, the [`broker`] makes the
//! call instead, on the listener's own copy of the path.
//!
//! The listener also stands in for mounts. Its [`view`] says which folder serves each path, and a
//! call on a path that isn't the host's own is [`served`] from there.

mod broker;
mod call;
mod caller;
mod decide;
mod decode;
mod look;
mod place;
mod programs;
mod redirect;
mod restart;
mod served;
mod signals;
mod sockets;
mod unix;
mod view;

use std::io;
use std::os::fd::OwnedFd;
use std::rc::Rc;

use checkjail_model::{Access, Audit, Decision, Rights};
use rustix::io::Errno;
use syscalls::Sysno;

use self::call::{Call, writes};
use self::caller::{Caller, Processes};
use self::decide::{Finding, OwnSockets};
pub(crate) use self::decode::{AIMED, FSTATAT, LOOKING, TRAPPED};
use self::place::Place;
pub(crate) use self::programs::Readable;
use self::redirect::{Redirects, Value};
use self::sockets::{Request, Sockets};
pub(crate) use self::sockets::{SENDS, TRAPPED_NUMBERS};
use self::view::FileView;
pub(crate) use self::view::Untouched;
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
    /// The call ends with this many bytes.
    Count(usize),
    /// The broker makes the call.
    Broker,
    /// The caller makes it again, with these for its path and the arguments after that.
    Redirect(Vec<Value>),
}

impl Reply {
    fn redirect(place: &Place) -> Self {
        Self::Redirect(vec![Value::Text(place.real.as_path().into())])
    }

    fn refuse(errno: Errno) -> Self {
        Self::Finish(Err(errno))
    }
}

pub(crate) struct Listener<'a> {
    cell: &'a Cell,
    rights: Rc<Rights<'a>>,
    view: FileView<'a>,
    pub(crate) redirects: Redirects,
    processes: Processes,
    pub(crate) readable: Readable,
    own_sockets: OwnSockets,
    socket_names: unix::Names,
    pub(crate) sockets: Sockets<'a>,
    is_blind: bool,
}

impl<'a> Listener<'a> {
    pub(crate) fn new(cell: &'a Cell) -> Self {
        let rights = Rc::new(Rights::new(&cell.plan));
        Self {
            cell,
            view: FileView::new(cell, Rc::clone(&rights)),
            rights,
            redirects: Redirects::default(),
            processes: Processes::default(),
            readable: Readable::new(),
            socket_names: unix::Names::default(),
            own_sockets: OwnSockets::new(),
            sockets: Sockets::new(cell),
            is_blind: false,
        }
    }

    /// Gets ready for a new command.
    pub(crate) fn begin(&mut self, stdio: &[OwnedFd; 3]) {
        self.own_sockets.clear();
        self.redirects = Redirects::default();
        self.socket_names.take();
        let streams = stdio[1..].iter().filter_map(|stream| sys::fd_path(stream).read_link().ok());
        self.view.begin(streams.collect());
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
        if request.call() == Some(Sysno::rt_sigaction) {
            let _ = restart::add_flag_for_a_shell(&request);
            let _ = notifications.proceed(id);
            return Ok(());
        }
        if self.redirects.has_made(&request) {
            let _ = self.sockets.proceed(&request, None);
            return Ok(());
        }
        let call = match Call::read(&notification.data, &caller, &self.view) {
            Ok(call) => call,
            Err(errno) => return self.pass_over(errno, &request, channel),
        };
        let finding = self.find(&call, &caller);
        let reply = self.reply(&call, finding.as_ref(), &request, channel)?;
        let decision = finding.as_ref().map(|finding| finding.decision);
        if let Some(Finding { op, path, to, decision }) = finding
            && self.cell.plan.audit != Audit::Off
        {
            let process = self.processes.describe(&caller, &call);
            // If the caller was killed meanwhile, its call never happened.
            if request.is_waiting() {
                channel.queue(&Report::Access(Access { process, op, path, to, decision }))?;
            }
        }
        // The answer comes last. Until the listener is back to receive the caller's next call, a
        // signal can interrupt that. It fails only if the caller is gone.
        let _ = match reply {
            Reply::Proceed => self.sockets.proceed(&request, Some((&call, decision))),
            Reply::Finish(result) => notifications.finish(id, result),
            Reply::Count(count) => notifications.finish_with(id, count),
            Reply::Broker => self.perform(&call, &caller, id, notifications),
            Reply::Redirect(values) => {
                self.redirects.start(&request, values).or_else(|errno| request.finish(Err(errno)))
            }
        };
        Ok(())
    }

    /// For a call that couldn't be read: it is bound to fail, or the caller's memory is closed to us.
    fn pass_over(
        &mut self,
        errno: Errno,
        request: &Request<'_>,
        channel: &mut Channel,
    ) -> io::Result<()> {
        // The host may have a path that the view lacks.
        let is_answer =
            !self.view.is_empty() && matches!(errno, Errno::NOENT | Errno::NOTDIR | Errno::LOOP);
        let may_go_on =
            self.cell.kernel.shape != Shape::Bare || decode::only_looks(&request.notification.data);
        let _ = if may_go_on && !is_answer {
            self.sockets.proceed(request, None)
        } else {
            request.finish(Err(errno))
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
        request: &Request<'_>,
        channel: &mut Channel,
    ) -> io::Result<Reply> {
        let decision = finding.map(|finding| finding.decision);
        let reply = match call {
            Call::Signal(target) => {
                signals::check(*target, request.caller).map(|()| Reply::Proceed)
            }
            Call::Look(place, look) => self.look(place, look, request),
            Call::List(fd, buffer) => self.list(*fd, buffer, request),
            Call::Locate(buffer) => self.locate(buffer, request),
            Call::NameSocket { address, length } => self.name_socket(*address, *length, request),
            Call::Open { file, flags, .. }
                if writes(*flags) && self.own_setting(file, request.caller).is_some() =>
            {
                Ok(Reply::Broker)
            }
            _ => {
                let reply = match self.cell.kernel.shape {
                    Shape::Bare => self.reply_without_mounts(call, decision, request.caller),
                    _ => self.reply_with_mounts(call, decision, channel)?,
                };
                match reply {
                    Reply::Proceed if !self.view.is_empty() => {
                        self.reply_in_view(call, decision, request)
                    }
                    reply => Ok(reply),
                }
            }
        };
        Ok(reply.unwrap_or_else(Reply::refuse))
    }

    fn reply_with_mounts(
        &self,
        call: &Call,
        decision: Option<Decision>,
        channel: &mut Channel,
    ) -> io::Result<Reply> {
        if let (Call::Rename { from, to, .. }, Some(Decision::Allow)) = (call, decision)
            && from.is_folder()
            && self.view.share_an_overlay(&from.path, &to.path)
        {
            return Ok(Reply::Broker);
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
                if guard.layout.is_read_only(&path)
                    && guard.drafts.is_none()
                    && place.is_on_read_only_mount() =>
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
