//! Seeing one jailed command through: its output, its accesses, its time limit.

use std::cell::RefCell;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use checkjail_model::{Access, Exit, OsText, RelPath, Role, Usage};
use checkjail_policy::{Environment, Policy};
use checkjail_tree::{Node, Tree};

use crate::error::{Error, Result};
use crate::gateways::Gateways;
use crate::hints::{Clues, Hints};
use crate::jail::{Command, Jail, Report};
use crate::passages::Shared;
use crate::ports::Ports;
use crate::proxy::gateway::Meter;
use crate::stop::Stop;
use crate::streams::{Stream, Streams};
use crate::temp::TempFolder;
use crate::throwaway::Throwaway;

const TICK: Duration = Duration::from_millis(100);

/// A jail that runs commands, one at a time. Dropping it kills whatever still runs there.
pub struct OpenJail {
    pub(crate) jail: Jail,
    /// Whose it is.
    pub role: Role,
    /// The variables that its commands start with.
    pub env: Environment,
    /// Where it sees the workspace.
    pub root: PathBuf,
    /// The folder that it shares with the supervisor, if the request asked for one.
    pub shared: Shared,
    /// The listening sockets that the request asked for, in its order.
    pub sockets: Vec<OwnedFd>,
    pub(crate) ports: Option<Ports>,
    pub(crate) gateways: Gateways,
    pub(crate) policy: Rc<Policy>,
    pub(crate) throwaway: Option<Throwaway>,
    /// The workspace, if it writes there for real.
    pub(crate) written: Option<Rc<Tree>>,
    pub(crate) stop: Stop,
    pub(crate) hints: Hints,
    pub(crate) _folders: Vec<TempFolder>,
}

/// A command to run.
pub struct Job<'a> {
    /// The program and its arguments.
    pub argv: Vec<OsText>,
    /// The whole environment.
    pub env: Environment,
    /// Where it starts.
    pub cwd: PathBuf,
    /// Where its streams lead.
    pub streams: Streams<'a>,
    /// When it is ended.
    pub timeout_ms: Option<u64>,
    /// How long it may go on after a [`Stop`].
    pub grace_ms: u64,
    /// It is also ended if it calls a model once its gateways have metered this many dollars.
    pub budget_usd: Option<f64>,
}

/// How a command went.
pub struct Ran {
    /// How it ended.
    pub exit: Exit,
    /// How long it took.
    pub duration_ms: u64,
    /// What it used through the jail's gateways, for each model.
    pub metered: Vec<Usage>,
    /// Whether it called a model after its budget was spent.
    pub is_over_budget: bool,
}

/// Hears what a command does, as it does it.
pub trait Watcher {
    /// A piece of what it printed.
    fn output(&mut self, stream: Stream, bytes: &[u8]) -> io::Result<()>;
    /// It touched a path. One in the workspace is relative to that.
    fn access(&mut self, access: Access) -> io::Result<()>;
    /// The audit is incomplete, and why.
    fn gap(&mut self, why: String) -> io::Result<()>;
    /// It was kept from a host or a path, and this says how to allow that.
    fn hint(&mut self, hint: String) -> io::Result<()>;
    /// Called a few times a second.
    fn tick(&mut self) -> io::Result<()>;
}

impl OpenJail {
    /// A command that starts in the workspace with the jail's variables, and has no time limit.
    pub fn job<'a, T: Into<OsText>>(
        &self,
        argv: impl IntoIterator<Item = T>,
        streams: Streams<'a>,
    ) -> Job<'a> {
        let argv: Vec<OsText> = argv.into_iter().map(Into::into).collect();
        Job {
            argv,
            env: self.env.clone(),
            cwd: self.root.clone(),
            streams,
            timeout_ms: None,
            grace_ms: 0,
            budget_usd: None,
        }
    }

    /// Returns when the command and all that it started have ended. A [`Stop`] ends them too.
    pub async fn run(&mut self, job: Job<'_>, watcher: &mut dyn Watcher) -> Result<Ran> {
        let Self { jail, root, ports, gateways, policy, stop, .. } = self;
        let mut noting = Clues::of(watcher);
        let watcher = &mut noting;
        let Job { argv, mut env, cwd, streams, timeout_ms, grace_ms, budget_usd } = job;
        let meter: Rc<Meter> = Meter::new(Rc::clone(policy), budget_usd);
        gateways.notice.take().map(|notice| watcher.hint(notice)).transpose()?;
        let program: OsText = argv.first().cloned().unwrap_or_default();
        let (stdio, mut pipes, terminal) = streams.connect()?;
        let started = Instant::now();
        env.set("PWD", &cwd);
        jail.run(Command { argv, env: env.pairs(), cwd: cwd.into() }, stdio)?;

        let deadline = timeout_ms.map(|ms| started + Duration::from_millis(ms));
        let mut ticks = tokio::time::interval_at((started + TICK).into(), TICK);
        let (mut is_killed, mut has_timed_out) = (false, false);
        let mut mount_points: Vec<OsText> = Vec::new();
        let connections: RefCell<Vec<Access>> = RefCell::default();
        let mut serving = Box::pin(or_never(ports.as_ref().map(|ports| ports.serve(&connections))));
        let mut metering = Box::pin(gateways.serve(&meter, &connections));
        let mut resizing = Box::pin(or_never(terminal.map(|terminal| terminal.follow_size())));
        let mut stopping = Box::pin(async {
            stop.asked().await;
            tokio::time::sleep(Duration::from_millis(grace_ms)).await;
        });
        let exit: Exit = loop {
            connections.take().into_iter().try_for_each(|access| watcher.access(access))?;
            tokio::select! {
                error = &mut serving => return Err(error.into()),
                error = &mut metering => return Err(error.into()),
                error = &mut resizing => return Err(error.into()),
                report = jail.report() => match report? {
                    Report::Access(access) => watcher.access(relative_to(root, access))?,
                    Report::Gap(why) => watcher.gap(why)?,
                    Report::MountPoint(path) => mount_points.push(path),
                    Report::Stopped => if let Some(terminal) = terminal {
                        terminal.suspend();
                        jail.signal(rustix::process::Signal::CONT.as_raw())?;
                    },
                    Report::Ended(exit) => break if has_timed_out { Exit::TimedOut } else { exit },
                    Report::NotStarted(errno) => {
                        let cause = io::Error::from_raw_os_error(errno);
                        return Err(Error::NotStarted { program, cause });
                    }
                    Report::Failed(error) => return Err(error.into()),
                },
                stream = pipes.readable() => {
                    pipes.read(stream).map(|bytes| watcher.output(stream, bytes)).transpose()?;
                    // A pipe that is never empty must not starve the clock and the signals.
                    tokio::task::coop::consume_budget().await;
                }
                _ = ticks.tick() => {
                    watcher.tick()?;
                    if !is_killed && deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                        (is_killed, has_timed_out) = (true, true);
                        jail.kill()?;
                    }
                    if !is_killed && meter.has_refused() {
                        is_killed = true;
                        jail.kill()?;
                    }
                }
                () = &mut stopping, if !is_killed => {
                    is_killed = true;
                    jail.kill()?;
                }
            }
        };
        let duration_ms = started.elapsed().as_millis() as u64;
        // This counts the calls that were still under way.
        drop(metering);
        connections.take().into_iter().try_for_each(|access| watcher.access(access))?;
        pipes.drain(|stream, bytes| watcher.output(stream, bytes))?;
        if let Some(workspace) = &self.written {
            // They are empty outside the jail, and checkjail leaves nothing of its own behind.
            let made = mount_points.iter().filter_map(|path| RelPath::below(root, path));
            made.for_each(|path| drop(workspace.remove_empty_folder(&path)));
        }
        for hint in self.hints.of(watcher, exit, env.get("HOME").map(Path::new)) {
            watcher.hint(hint)?;
        }
        Ok(Ran { exit, duration_ms, metered: meter.take(), is_over_budget: meter.has_refused() })
    }

    /// Each file of a throw-away workspace that its commands have changed, and what it is now.
    pub fn writes(&self) -> io::Result<Vec<(RelPath, Option<Node>)>> {
        self.throwaway.as_ref().map_or(Ok(Vec::new()), |it| it.writes(self.jail.upper()))
    }

    /// Takes these scratch folders out of a throw-away workspace, to the same paths below `to`.
    pub fn salvage(&self, folders: &[RelPath], to: &Path) -> io::Result<()> {
        self.throwaway.as_ref().map_or(Ok(()), |it| it.salvage(self.jail.upper(), folders, to))
    }

    /// What to do about a failure that printed this, if the way the jail was built is to blame.
    pub fn advice(&self, printed: &str) -> Option<&'static str> {
        self.throwaway.as_ref()?.advice(printed)
    }

    /// Ends the jail and waits until its mounts are gone, so that the next can have the same home.
    pub fn close(self) {
        self.jail.close();
    }
}

async fn or_never<T>(future: Option<impl Future<Output = T>>) -> T {
    match future {
        Some(future) => future.await,
        None => std::future::pending().await,
    }
}

fn relative_to(root: &Path, mut access: Access) -> Access {
    for path in [Some(&mut access.path), access.to.as_mut()].into_iter().flatten() {
        if let Ok(inside) = path.strip_prefix(root) {
            *path = if inside.as_os_str().is_empty() { ".".into() } else { inside.into() };
        }
    }
    access
}
