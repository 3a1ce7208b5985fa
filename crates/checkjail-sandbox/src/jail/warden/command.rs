//! Starting a command: fork, filter, wait for the cue, confine, exec.

use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;

use caps::CapSet;
use checkjail_model::Audit;

use nix::sched::CloneFlags;
use nix::sys::signal::SigSet;
use rustix::net::RecvFlags;
use rustix::process::{Pid, getpid, ioctl_tiocsctty, setpgid};
use serde::{Deserialize, Serialize};

use super::Cell;

use crate::jail::cgroup::Meter;
use crate::jail::channel::Channel;
use crate::jail::error::{Error, Result, Step};
use crate::jail::listener::Readable;
use crate::jail::protocol::{Command, Report, Shape};
use crate::jail::sys::{self, Notifications};

/// What the child tells the warden before its program takes over.
#[derive(Serialize, Deserialize)]
enum Word {
    /// Comes with the listener, unless that wasn't asked for or this says why it can't be had.
    Filtered(Option<String>),
    Failed(Error),
    NotStarted(i32),
}

/// Comes with the command's three streams, then its Landlock rules.
#[derive(Serialize, Deserialize)]
struct Cue {
    command: Command,
    /// Which of the streams is its terminal.
    terminal: Option<usize>,
}

/// A child that installs its seccomp filters, and then waits to be told what to run. It ends when
/// this is dropped.
pub(super) struct Understudy {
    pid: Pid,
    channel: Channel,
}

impl Understudy {
    pub(super) fn fork(cell: &Cell) -> Result<Self> {
        let (channel, theirs) = Channel::pair().step("make a socket pair")?;
        if let Some(pid) = sys::fork(CloneFlags::empty()).step("fork")? {
            return Ok(Self { pid, channel });
        }
        drop(channel);
        let mut channel = Channel::new(theirs);
        let word = match filter(cell, &mut channel).and_then(|()| perform(&mut channel)) {
            Ok(error) => Word::NotStarted(error.raw_os_error().unwrap_or(libc::EINVAL)),
            Err(error) => Word::Failed(error),
        };
        let _ = channel.send(&word, &[]);
        sys::exit_child(127)
    }
}

pub(super) struct Child {
    pub(super) pid: Pid,
    pub(super) notifications: Option<Notifications>,
    /// Why there is no listener, though the plan wants one.
    pub(super) unheard: Option<String>,
    pub(super) readable: Readable,
    channel: Channel,
}

impl Child {
    /// Returns once the child has its cue. Its calls may be waiting for the listener by then.
    pub(super) fn start(
        ready: Option<Understudy>,
        command: Command,
        stdio: [OwnedFd; 3],
        cell: &Cell,
    ) -> Result<Self> {
        let streams = stdio.each_ref().map(AsFd::as_fd);
        // The warden leads the session, so that the command's group can be stopped by Ctrl-Z.
        let terminal = streams
            .iter()
            .position(|stream| stream.is_terminal() && ioctl_tiocsctty(stream).is_ok());
        // Only a child that is forked from now on has that terminal.
        let ready = ready.filter(|_| terminal.is_none());
        let Understudy { pid, mut channel } = ready.map_or_else(|| Understudy::fork(cell), Ok)?;
        let (rules, readable) = super::rules::for_command(cell, streams)?;
        let unheard = match channel.receive().step("confine the command")? {
            Word::Filtered(unheard) => unheard,
            Word::Failed(error) => return Err(error),
            Word::NotStarted(_) => return Err(Error::new("the command wasn't confined")),
        };
        let notifications = channel.take_fds().pop().map(Notifications::new);
        // That is faster where most calls just go on. Without mounts the listener hands over many
        // descriptors, and is then often still busy when the caller's next call comes.
        if cell.kernel.shape != Shape::Bare {
            notifications.iter().for_each(Notifications::share_a_cpu);
        }
        let [stdin, stdout, stderr] = streams;
        channel
            .send(&Cue { command, terminal }, &[stdin, stdout, stderr, rules.as_fd()])
            .step("start the command")?;
        Ok(Self { pid, notifications, unheard, readable, channel })
    }

    /// For a child that has ended: why its program never ran, if it didn't.
    pub(super) fn not_started(&mut self) -> Option<Report> {
        let _ = self.channel.fill(RecvFlags::DONTWAIT);
        match self.channel.pop().ok()?? {
            Word::NotStarted(errno) => Some(Report::NotStarted(errno)),
            Word::Failed(error) => Some(Report::Failed(error)),
            Word::Filtered(_) => None,
        }
    }
}

/// All of the confinement that doesn't depend on the command or the mounts.
fn filter(cell: &Cell, channel: &mut Channel) -> Result<()> {
    let filters = &cell.filters;
    cell.meter.iter().try_for_each(Meter::join).step("join the jail's cgroup")?;
    setpgid(None, None).step("start a process group")?;
    drop_privileges()?;
    seccompiler::apply_filter(&filters.refusing).step("install the seccomp filter")?;

    // Without a PID or a network namespace the listener also enforces, and nothing else shows
    // what it serves, so there it is a must.
    let is_needed = cell.kernel.shape != Shape::Full
        || cell.kernel.mediates_sockets(cell.plan.network)
        || !cell.sources.is_empty();
    let is_wanted = cell.plan.audit != Audit::Off;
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
        .send(&Word::Filtered(unheard), listener.as_ref().map(AsFd::as_fd).as_slice())
        .step("pass the listener on")
}

/// The rest of it. Returns only if the program can't be run.
fn perform(channel: &mut Channel) -> Result<io::Error> {
    let Cue { command, terminal } = channel.receive().step("hear what to run")?;
    let [stdin, stdout, stderr, rules] = <[OwnedFd; 4]>::try_from(channel.take_fds())
        .map_err(|_| Error::new("a command came without its streams or rules"))?;
    let stdio = [stdin, stdout, stderr];
    if let Some(terminal) = terminal {
        rustix::termios::tcsetpgrp(&stdio[terminal], getpid()).step("take the terminal")?;
    }
    SigSet::empty().thread_set_mask().step("unblock signals")?;
    rustix::process::chdir(&*command.cwd).step(format_args!("enter {}", command.cwd))?;
    sys::landlock_restrict_self(rules.as_fd()).step("enforce the Landlock rules")?;
    Ok(exec(&command, stdio))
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

/// A warden that acts in a command's stead must meet the same permissions.
pub(super) fn drop_powers_over_files() -> Result<()> {
    use caps::Capability::{CAP_KILL, CAP_SETPCAP, CAP_SYS_ADMIN, CAP_SYS_PTRACE};
    let kept = [CAP_KILL, CAP_SYS_ADMIN, CAP_SYS_PTRACE, CAP_SETPCAP];
    caps::set(None, CapSet::Effective, &kept.into()).step("drop capabilities")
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
