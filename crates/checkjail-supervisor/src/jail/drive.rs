//! Seeing one jailed command through: its output, its accesses, its time limit.

use std::cell::RefCell;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use checkjail_model::{Access, Audited, Decision, Denial, Event, Exit, Op, OsText, RelPath};
use checkjail_runners::output::{Failure, Scanner};
use checkjail_sandbox::jail::{Command, Report};
use tokio::io::Interest;
use tokio::net::unix::pipe;

use super::{Room, Terminal};
use crate::session::Session;
use crate::{Error, Result};

const TICK: Duration = Duration::from_millis(100);
const MOST_DENIALS: usize = 20;

/// One of a command's outputs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stream {
    Stdout,
    Stderr,
}

/// Where a command's streams lead.
pub(crate) enum Streams<'a> {
    /// Both outputs through one pipe, in the order of their writing, as [`Stream::Stdout`].
    Merged {
        stdin: Option<OwnedFd>,
    },
    Split {
        stdin: Option<OwnedFd>,
    },
    /// Past the supervisor.
    Direct([OwnedFd; 3], Option<&'a Terminal>),
}

pub(crate) struct Job<'a> {
    pub(crate) command: Command,
    pub(crate) streams: Streams<'a>,
    pub(crate) timeout_ms: Option<u64>,
}

pub(crate) struct Ran {
    pub(crate) exit: Exit,
    pub(crate) duration_ms: u64,
    /// The first that were refused, those in the workspace before the others.
    pub(crate) denials: Vec<Denial>,
}

/// What a watched command printed, in short.
pub(crate) struct Output {
    pub(crate) ran: Ran,
    scanner: Scanner,
}

impl Output {
    /// The first failing line. Finding it takes a few milliseconds, so ask only after a failure.
    pub(crate) fn failure(self) -> Option<Failure> {
        self.scanner.finish()
    }
}

type Sink<'a> = &'a mut dyn FnMut(Stream, &[u8]) -> io::Result<()>;

impl Session<'_> {
    /// Like [`Self::drive`], and also announces the command, and logs and shows its output with
    /// secrets masked. `raw` sees the output as it is.
    pub(crate) async fn watch(
        &self,
        room: &mut Room,
        name: &str,
        job: Job<'_>,
        mut raw: impl FnMut(Stream, &[u8]),
    ) -> Result<Output> {
        let as_it_is = |stream: Stream, bytes: &[u8]| {
            raw(stream, bytes);
            None
        };
        self.watch_through(room, name, job, as_it_is).await
    }

    /// Like [`Self::watch`], but `read` may give lines to show in place of the output.
    pub(crate) async fn watch_through(
        &self,
        room: &mut Room,
        name: &str,
        job: Job<'_>,
        mut read: impl FnMut(Stream, &[u8]) -> Option<Vec<String>>,
    ) -> Result<Output> {
        let role = room.role;
        self.recorder.record(&Event::Running { role, name: self.mask.text(name) })?;
        let (mut log, mut scanner) = (self.recorder.log(role), Scanner::new());
        let mut held: [Vec<u8>; 2] = Default::default();
        let mut sink = |stream: Stream, bytes: &[u8]| {
            let masked = self.mask.stream(&mut held[stream as usize], bytes);
            match read(stream, bytes) {
                Some(lines) => lines.iter().for_each(|line| {
                    self.recorder
                        .observer
                        .output(role, self.mask.text(&format!("{line}\n")).as_bytes())
                }),
                None => self.recorder.observer.output(role, &masked),
            }
            scanner.feed(&masked);
            log.append(&masked)
        };
        let ran = self.drive(room, job, &mut sink).await?;
        for rest in held {
            scanner.feed(&rest);
            log.append(&rest)?;
        }
        log.finish()?;
        Ok(Output { ran, scanner })
    }

    /// Returns when the command and all that it started have ended. A signal to checkjail ends
    /// them too, and the caller learns of it from [`Self::go_on`].
    pub(crate) async fn drive(&self, room: &mut Room, job: Job<'_>, sink: Sink<'_>) -> Result<Ran> {
        let program = job.command.argv.first().cloned().unwrap_or_default();
        let (stdio, mut pipes, terminal) = connect(job.streams)?;
        let started = Instant::now();
        room.jail.run(job.command, stdio)?;

        let deadline = job.timeout_ms.map(|ms| started + Duration::from_millis(ms));
        let mut ticks = tokio::time::interval_at((started + TICK).into(), TICK);
        let mut buffer = vec![0; 64 * 1024];
        let (mut is_killed, mut has_timed_out) = (false, false);
        let mut denials: Vec<Denial> = Vec::new();
        let mut mount_points: Vec<OsText> = Vec::new();
        let connections: RefCell<Vec<Access>> = RefCell::default();
        let mut serving = Box::pin(self.serve_ports(room.role, room.ports()?, &connections));
        let exit = loop {
            connections
                .take()
                .into_iter()
                .try_for_each(|access| self.record_access(room, access, &mut denials))?;
            tokio::select! {
                error = &mut serving => return Err(error),
                report = room.jail.report() => match report? {
                    Report::Access(access) => self.record_access(room, access, &mut denials)?,
                    Report::Gap(why) => self.recorder.record(&Event::Gap(why))?,
                    Report::MountPoint(path) => mount_points.push(path),
                    Report::Stopped => if let Some(terminal) = terminal {
                        terminal.suspend();
                        room.jail.signal(rustix::process::Signal::CONT.as_raw())?;
                    },
                    Report::Ended(exit) => break if has_timed_out { Exit::TimedOut } else { exit },
                    Report::NotStarted(errno) => return Err(Error::NotStarted { program, cause: io::Error::from_raw_os_error(errno) }),
                    Report::Failed(error) => return Err(error.into()),
                },
                stream = readable(&pipes) => {
                    let pipe = &mut pipes[stream as usize];
                    match pipe.as_ref().map(|open| open.try_read(&mut buffer)) {
                        Some(Ok(read @ 1..)) => sink(stream, &buffer[..read])?,
                        Some(Err(error)) if error.kind() == io::ErrorKind::WouldBlock => {}
                        _ => *pipe = None,
                    }
                    // A pipe that is never empty must not starve the clock and the signals.
                    tokio::task::coop::consume_budget().await;
                }
                _ = ticks.tick() => {
                    self.recorder.flush()?;
                    self.recorder.observer.tick();
                    if !is_killed && deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                        (is_killed, has_timed_out) = (true, true);
                        room.jail.kill()?;
                    }
                }
                () = self.stopped(), if !is_killed => {
                    is_killed = true;
                    room.jail.kill()?;
                }
            }
        };
        let duration_ms = started.elapsed().as_millis() as u64;
        connections
            .take()
            .into_iter()
            .try_for_each(|access| self.record_access(room, access, &mut denials))?;
        for (stream, pipe) in [Stream::Stdout, Stream::Stderr].into_iter().zip(pipes) {
            // Every writer has ended, so whatever is still to come is in the pipe now.
            let Some(mut pipe) = pipe
                .map(pipe::Receiver::into_nonblocking_fd)
                .transpose()?
                .map(io::PipeReader::from)
            else {
                continue;
            };
            while let Ok(read @ 1..) = pipe.read(&mut buffer) {
                sink(stream, &buffer[..read])?;
            }
        }
        if room.writes_workspace() {
            // They are empty outside the jail, and checkjail leaves nothing of its own behind.
            let made = mount_points.iter().filter_map(|path| RelPath::below(&room.root, path));
            made.for_each(|path| drop(self.tree.remove_empty_folder(&path)));
        }
        denials.sort_by_key(|denial| denial.path.is_absolute());
        Ok(Ran { exit, duration_ms, denials })
    }

    fn record_access(
        &self,
        room: &Room,
        mut access: Access,
        denials: &mut Vec<Denial>,
    ) -> io::Result<()> {
        for path in [Some(&mut access.path), access.to.as_mut()].into_iter().flatten() {
            if let Ok(inside) = path.strip_prefix(&room.root) {
                *path = if inside.as_os_str().is_empty() { ".".into() } else { inside.into() };
            }
        }
        let access = self.mask.access(access);
        if access.decision == Decision::Deny && is_telling(&access) {
            let room_left = |denials: &[Denial]| {
                denials
                    .iter()
                    .filter(|seen| seen.path.is_absolute() == access.path.is_absolute())
                    .count()
                    < MOST_DENIALS
            };
            if room_left(denials) && !denials.iter().any(|seen| seen.path == access.path) {
                denials.push(Denial::from(&access));
            }
        }
        let lap = self.recorder.progress().lap;
        self.recorder.record(&Event::Access(Audited { lap, role: room.role, access }))
    }
}

impl Room {
    fn writes_workspace(&self) -> bool {
        matches!(self.role, checkjail_model::Role::Maker | checkjail_model::Role::Setup)
    }
}

/// Programs try these as a matter of course and do without, so they explain no failure.
fn is_telling(access: &Access) -> bool {
    let is_bytecode = access.path.iter().any(|part| part == "__pycache__");
    let is_index_refresh = access.path.ends_with("index.lock")
        && access.process.argv.iter().any(|word| ["status", "diff"].contains(&&*word.spelled()));
    let is_link_from_store = access.op == Op::Link
        && access.to.as_ref().is_some_and(|to| to.is_absolute() && to.is_file());
    !is_bytecode && !is_index_refresh && !is_link_from_store
}

type Pipes = [Option<pipe::Receiver>; 2];

fn connect(streams: Streams<'_>) -> io::Result<([OwnedFd; 3], Pipes, Option<&Terminal>)> {
    let output = || -> io::Result<(Option<pipe::Receiver>, OwnedFd)> {
        let (reader, writer) = io::pipe()?;
        Ok((Some(pipe::Receiver::from_owned_fd(reader.into())?), writer.into()))
    };
    // A pipe with no writer reads as empty, and unlike the host's /dev/null has no mode to change.
    let input = |stdin: Option<OwnedFd>| {
        stdin.map_or_else(|| io::pipe().map(|(reader, _)| reader.into()), Ok)
    };
    Ok(match streams {
        Streams::Direct(stdio, terminal) => (stdio, [None, None], terminal),
        Streams::Merged { stdin } => {
            let (reader, writer) = output()?;
            ([input(stdin)?, writer.try_clone()?, writer], [reader, None], None)
        }
        Streams::Split { stdin } => {
            let ((out_reader, out), (err_reader, err)) = (output()?, output()?);
            ([input(stdin)?, out, err], [out_reader, err_reader], None)
        }
    })
}

async fn readable([stdout, stderr]: &Pipes) -> Stream {
    let ready = async |pipe: &Option<pipe::Receiver>| match pipe {
        Some(pipe) => drop(pipe.ready(Interest::READABLE).await),
        None => std::future::pending().await,
    };
    tokio::select! {
        () = ready(stdout) => Stream::Stdout,
        () = ready(stderr) => Stream::Stderr,
    }
}
