//! The warden's loop while a command runs.

use std::os::fd::{AsFd, OwnedFd};
use std::time::{Duration, Instant};

use checkjail_model::{Exit, Resources};
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::net::RecvFlags;
use rustix::process::{Pid, WaitOptions, kill_process_group, wait};

use super::command::{Child, Understudy};
use super::{Cell, family};
use crate::jail::cgroup::Meter;
use crate::jail::channel::Channel;
use crate::jail::error::{Result, Step};
use crate::jail::listener::Listener;
use crate::jail::protocol::{Command, Order, Report};

/// How long an access may wait to be sent with others, and how often limits are measured.
const TICK: Duration = Duration::from_millis(50);

pub(super) struct Watch<'a> {
    cell: &'a Cell,
    pub(super) listener: Listener<'a>,
    children: SignalFd,
}

impl<'a> Watch<'a> {
    pub(super) fn new(cell: &'a Cell) -> Result<Self> {
        // No signal but SIGKILL ends a warden: it must live to clean up.
        SigSet::all().thread_block().step("block signals")?;
        let flags = SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK;
        let children =
            SignalFd::with_flags(&Signal::SIGCHLD.into(), flags).step("watch for children")?;

        Ok(Self { cell, listener: Listener::new(cell), children })
    }

    /// Runs a command to its end, and returns the last report on it. What it started still lives.
    pub(super) fn run(
        &mut self,
        ready: Option<Understudy>,
        command: Command,
        stdio: [OwnedFd; 3],
        channel: &mut Channel,
    ) -> Result<Report> {
        self.listener.begin(&stdio);
        let meter = self.cell.meter.as_ref();
        let before = meter.map(Meter::hits).unwrap_or_default();
        let hit = || meter.and_then(|meter| meter.exceeded(before));
        let mut child = Child::start(ready, command, stdio, self.cell)?;
        self.listener.readable = std::mem::take(&mut child.readable);
        if let Some(why) = child.unheard.take() {
            let gap = format!(
                "the audit is off: it needs a seccomp listener, and {why}. The jail still holds"
            );
            channel.queue(&Report::Gap(gap)).step("report")?;
        }
        let limits: Resources = self.cell.plan.resources;
        let mut next_tick = Instant::now() + TICK;
        loop {
            while let Some(order) = channel.pop().step("hear from the supervisor")? {
                match order {
                    Order::Kill => return Ok(Report::Ended(Exit::Signal(libc::SIGKILL))),
                    Order::Signal(signal) => signal_group(child.pid, signal),
                    Order::Begin(..) | Order::Build(_) | Order::Run(_) => {}
                }
            }
            let ticks = channel.has_queued()
                || limits != Resources::default()
                || self.listener.sockets.has_waiters();
            let [ordered, reaped, notified, connected] =
                self.wait(&child, channel, ticks.then_some(next_tick))?;
            let is_tick = Instant::now() >= next_tick;
            if let Some(notifications) = &child.notifications
                && (is_tick || !connected.is_empty())
            {
                self.listener.sockets.advance(notifications);
            }
            match &child.notifications {
                Some(notifications) if notified.contains(PollFlags::IN) => {
                    self.listener.serve(notifications, channel).step("report")?;
                }
                Some(_) if !notified.is_empty() => {
                    child.notifications = None;
                    self.listener.end();
                }
                _ => {}
            }
            if !ordered.is_empty() {
                channel.fill(RecvFlags::empty()).step("hear from the supervisor")?;
            }
            if !reaped.is_empty()
                && let Some(last) = self.reap(&mut child, channel)?
            {
                return Ok(hit().map_or(last, |resource| Report::Ended(Exit::OutOf(resource))));
            }
            if is_tick {
                channel.flush().step("report")?;
                let is_polled = meter.is_none() && limits != Resources::default();
                if let Some(resource) = if is_polled { family::exceeded(limits) } else { hit() } {
                    return Ok(Report::Ended(Exit::OutOf(resource)));
                }
                next_tick = Instant::now() + TICK;
            }
        }
    }

    fn wait(
        &self,
        child: &Child,
        channel: &Channel,
        until: Option<Instant>,
    ) -> Result<[PollFlags; 4]> {
        let notifications = child.notifications.as_ref().map(AsFd::as_fd);
        let fds =
            [channel.as_fd(), self.children.as_fd(), notifications.unwrap_or(channel.as_fd())]
                .map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN));
        let connecting = self.listener.sockets.connecting();
        let connecting = connecting.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::OUT));
        let mut fds: Vec<PollFd<'_>> = fds.into_iter().chain(connecting).collect();
        let timeout = until.and_then(|until| {
            Timespec::try_from(until.saturating_duration_since(Instant::now())).ok()
        });
        rustix::io::retry_on_intr(|| poll(&mut fds, timeout.as_ref()))
            .step("wait for the command")?;
        let connected: PollFlags = fds[3..].iter().map(PollFd::revents).collect();
        Ok([fds[0].revents(), fds[1].revents(), fds[2].revents(), connected])
    }

    fn reap(&mut self, child: &mut Child, channel: &mut Channel) -> Result<Option<Report>> {
        while let Ok(Some(_)) = self.children.read_signal() {}
        while let Ok(Some((pid, status))) = wait(WaitOptions::NOHANG | WaitOptions::UNTRACED) {
            if self.listener.redirects.resume(pid, status) || pid != child.pid {
                continue;
            }
            match status
                .exit_status()
                .map(Exit::Code)
                .or(status.terminating_signal().map(Exit::Signal))
            {
                Some(exit) => {
                    return Ok(Some(child.not_started().unwrap_or(Report::Ended(exit))));
                }
                None => channel.send(&Report::Stopped, &[]).step("report")?,
            }
        }
        Ok(None)
    }
}

fn signal_group(group: Pid, signal: i32) {
    if let Some(signal) = rustix::process::Signal::from_named_raw(signal) {
        let _ = kill_process_group(group, signal);
    }
}
