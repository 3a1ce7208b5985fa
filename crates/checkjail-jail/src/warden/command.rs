//! Starting a command: fork, confine, exec.

use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;

use caps::CapSet;
use checkjail_model::Audit;
use landlock::RulesetCreated;
use nix::sched::CloneFlags;
use nix::sys::signal::SigSet;
use rustix::net::RecvFlags;
use rustix::process::{Pid, getpid, ioctl_tiocsctty, setpgid};
use serde::{Deserialize, Serialize};

use super::Cell;
use super::filter::Filters;
use crate::cgroup::Meter;
use crate::channel::Channel;
use crate::error::{Error, Result, Step};
use crate::protocol::{Command, Shape};
use crate::sys::{self, Notifications};

/// What the child tells the warden before its program takes over.
#[derive(Serialize, Deserialize)]
enum Word {
    /// Comes with the listener, unless that wasn't asked for or this says why it can't be had.
    Confined(Option<String>),
    Failed(Error),
    NotStarted(i32),
}

pub(super) struct Child {
    pub(super) pid: Pid,
    pub(super) notifications: Option<Notifications>,
    /// Why there is no listener, though the plan wants one.
    pub(super) unheard: Option<String>,
    channel: Channel,
}

impl Child {
    /// Returns once the child is confined. Its `exec` may be waiting for the listener by then.
    pub(super) fn start(
        command: &Command,
        stdio: [OwnedFd; 3],
        cell: &Cell,
        filters: &Filters,
    ) -> Result<Self> {
        let streams = stdio.each_ref().map(AsFd::as_fd);
        let rules = super::rules::for_command(&cell.plan, cell.kernel, streams)?;
        // The warden leads the session, so that the command's group can be stopped by Ctrl-Z.
        let terminal = streams
            .into_iter()
            .find(|stream| stream.is_terminal() && ioctl_tiocsctty(stream).is_ok());
        let (mut channel, theirs) = Channel::pair().step("make a socket pair")?;
        let Some(pid) = sys::fork(CloneFlags::empty()).step("fork")? else {
            let mut channel = Channel::new(theirs);
            let word = match confine(command, terminal, rules, cell, filters, &mut channel) {
                Ok(()) => {
                    Word::NotStarted(exec(command, stdio).raw_os_error().unwrap_or(libc::EINVAL))
                }
                Err(error) => Word::Failed(error),
            };
            let _ = channel.send(&word, &[]);
            sys::exit_child(127)
        };
        drop(theirs);
        match channel.receive().step("confine the command")? {
            Word::Confined(unheard) => {
                let notifications = channel.take_fds().pop().map(Notifications::new);
                Ok(Self { pid, notifications, unheard, channel })
            }
            Word::Failed(error) => Err(error),
            Word::NotStarted(_) => Err(Error::new("the command wasn't confined")),
        }
    }

    /// For a child that has ended: the `errno` of its `exec`, if that is why.
    pub(super) fn not_started(&mut self) -> Option<i32> {
        let _ = self.channel.fill(RecvFlags::DONTWAIT);
        match self.channel.pop() {
            Ok(Some(Word::NotStarted(errno))) => Some(errno),
            _ => None,
        }
    }
}

fn confine(
    command: &Command,
    terminal: Option<BorrowedFd<'_>>,
    rules: RulesetCreated,
    cell: &Cell,
    filters: &Filters,
    channel: &mut Channel,
) -> Result<()> {
    cell.meter.iter().try_for_each(Meter::join).step("join the jail's cgroup")?;
    setpgid(None, None).step("start a process group")?;
    if let Some(terminal) = terminal {
        rustix::termios::tcsetpgrp(terminal, getpid()).step("take the terminal")?;
    }
    SigSet::empty().thread_set_mask().step("unblock signals")?;
    drop_privileges()?;
    rustix::process::chdir(&*command.cwd).step(format_args!("enter {}", command.cwd))?;
    rules.restrict_self().step("enforce the Landlock rules")?;
    seccompiler::apply_filter(&filters.refusing).step("install the seccomp filter")?;

    // Without a PID namespace the listener also enforces, so there it is a must.
    let is_needed = cell.kernel.shape != Shape::Full;
    let is_wanted = cell.plan.audit != Audit::Off || cell.plan.borrowed_home.is_some();
    let listener = (is_needed || is_wanted).then(|| sys::listen(&filters.notifying));
    let (listener, unheard) = match listener.transpose().map_err(why_no_listener) {
        Ok(listener) => (listener, None),
        Err(why) if is_needed => {
            return Err(Error::new(format!("this jail needs a seccomp listener, and {why}"))
                .fix("Run checkjail outside that sandbox, or where tier `full` works."));
        }
        Err(why) => (None, Some(why)),
    };
    if listener.is_none() {
        seccompiler::apply_filter(&filters.quiet).step("install the seccomp filter")?;
    }
    channel
        .send(&Word::Confined(unheard), listener.as_ref().map(AsFd::as_fd).as_slice())
        .step("pass the listener on")
}

fn why_no_listener(error: io::Error) -> String {
    match error.raw_os_error() {
        Some(libc::EBUSY) => "an outer sandbox already has one".into(),
        _ => format!("the kernel refused one: {error}"),
    }
}

/// With no new privileges, not even uid 0 gets a capability back at `exec`.
pub(super) fn drop_privileges() -> Result<()> {
    rustix::thread::set_no_new_privs(true).step("give up new privileges")?;
    if caps::has_cap(None, CapSet::Effective, caps::Capability::CAP_SETPCAP)
        .step("read capabilities")?
    {
        caps::clear(None, CapSet::Bounding).step("drop capabilities")?;
    }
    [CapSet::Ambient, CapSet::Inheritable, CapSet::Permitted]
        .into_iter()
        .try_for_each(|set| caps::clear(None, set))
        .step("drop capabilities")
}

fn exec(command: &Command, [stdin, stdout, stderr]: [OwnedFd; 3]) -> io::Error {
    let mut argv = command.argv.iter().map(|arg| arg.as_os_str());
    #[expect(clippy::disallowed_methods, reason = "this process is confined")]
    std::process::Command::new(argv.next().unwrap_or_default())
        .args(argv)
        .env_clear()
        .envs(command.env.iter().map(|(name, value)| (name.as_os_str(), value.as_os_str())))
        .stdin(stdin)
        .stdout(stdout)
        .stderr(stderr)
        .exec()
}
