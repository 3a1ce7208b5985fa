//! The supervisor's end of a jail.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::thread::JoinHandle;

use checkjail_model::{Network, Plan, Resources};
use rustix::net::{RecvFlags, Shutdown};
use serde::de::DeserializeOwned;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use crate::jail::cgroup::Cgroup;
use crate::jail::channel::Channel;
use crate::jail::error::{Error, Result, Step};
use crate::jail::protocol::{Answer, Command, Kernel, Order, Report, Shape};
use crate::jail::{sys, warden};

/// A warden that has yet to be told which jail to make.
pub struct Warden {
    channel: AsyncFd<Channel>,
    /// If the process can't be started, the channel says why.
    spawning: JoinHandle<Option<Child>>,
}

impl Warden {
    /// Returns at once. Starting this program again takes two milliseconds, which the caller can use.
    pub fn spawn() -> Result<Self> {
        let (channel, theirs) = Channel::pair().step("make a socket pair")?;
        let spawn = move || {
            #[expect(
                clippy::disallowed_methods,
                reason = "the one program run outside a jail is this one"
            )]
            let mut command = std::process::Command::new("/proc/self/exe");
            command.arg0(warden::NAME).env_clear().stdout(Stdio::null());
            let spawned = theirs.try_clone().and_then(|stdin| command.stdin(stdin).spawn());
            let failed = |error: Error| Channel::new(theirs).send(&Answer::Failed(error), &[]);
            spawned.step("start checkjail again through /proc/self/exe").map_err(failed).ok()
        };
        let spawning = std::thread::Builder::new().spawn(spawn).step("start a thread")?;
        // The new thread may be queued behind this one, which has milliseconds of work before it.
        std::thread::yield_now();
        Ok(Self { channel: sys::watch(channel).step("watch the jail")?, spawning })
    }

    /// Has it make its namespaces, and returns at once.
    pub fn begin(mut self, shape: Shape, network: Network) -> Launch {
        // A warden that is gone has left its reason in the channel, for the probe to find.
        let _ = self.channel.get_mut().send(&Order::Begin(shape, network), &[]);
        Launch { warden: self, network, kernel: None }
    }
}

/// A warden that is making its namespaces.
pub struct Launch {
    warden: Warden,
    network: Network,
    kernel: Option<Kernel>,
}

impl Launch {
    /// Starts a warden and returns at once.
    pub fn start(shape: Shape, network: Network) -> Result<Self> {
        Ok(Warden::spawn()?.begin(shape, network))
    }

    /// The network that this jail was started with.
    pub fn network(&self) -> Network {
        self.network
    }

    /// Waits until the warden has its namespaces and has tried a real mount in them.
    pub async fn probe(&mut self) -> Result<Kernel> {
        if let Some(kernel) = self.kernel {
            return Ok(kernel);
        }
        match receive(&mut self.warden.channel).await? {
            Answer::Begun(kernel) => Ok(*self.kernel.insert(kernel)),
            Answer::Failed(error) => Err(error),
            Answer::Built => Err(out_of_turn()),
        }
    }

    /// Builds the jail. If any part of the plan can't be had, nothing can be run.
    pub async fn build(mut self, plan: Plan) -> Result<Jail> {
        self.probe().await?;
        let Warden { channel, spawning } = self.warden;
        let warden = spawning.join().ok().flatten().ok_or_else(out_of_turn)?;
        let mut jail = Jail { channel, warden, doors: Vec::new(), upper: None, cgroup: None };
        let doors = plan.doors.len();
        let mut meter: Vec<OwnedFd> = Vec::new();
        // Without a cgroup the warden measures the processes itself.
        if plan.resources != Resources::default()
            && let Ok((cgroup, fds)) = Cgroup::make(jail.id(), plan.resources)
        {
            (jail.cgroup, meter) = (Some(cgroup), fds);
        }
        let meter: Vec<BorrowedFd<'_>> = meter.iter().map(AsFd::as_fd).collect();
        jail.send(&Order::Build(Box::new(plan)), &meter)?;
        match receive(&mut jail.channel).await? {
            Answer::Built => {
                let mut fds = jail.channel.get_mut().take_fds().into_iter();
                jail.doors = fds.by_ref().take(doors).collect();
                jail.upper = fds.next();
                Ok(jail)
            }
            Answer::Failed(error) => Err(error),
            Answer::Begun(_) => Err(out_of_turn()),
        }
    }
}

fn out_of_turn() -> Error {
    Error::new("the jail answered out of turn")
}

/// A jail that runs commands, one at a time. Dropping it kills whatever still runs there.
pub struct Jail {
    channel: AsyncFd<Channel>,
    warden: Child,
    doors: Vec<OwnedFd>,
    upper: Option<OwnedFd>,
    cgroup: Option<Cgroup>,
}

impl Jail {
    /// Starts a command. Its news comes from [`Self::report`].
    pub fn run(&mut self, command: Command, stdio: [OwnedFd; 3]) -> Result<()> {
        self.send(&Order::Run(command), &stdio.each_ref().map(AsFd::as_fd))
    }

    /// The next report. No report is lost if the future is dropped.
    pub async fn report(&mut self) -> Result<Report> {
        receive(&mut self.channel).await
    }

    /// Signals the command's process group.
    pub fn signal(&mut self, signal: i32) -> Result<()> {
        self.send(&Order::Signal(signal), &[])
    }

    /// Kills the command and all that it started. [`Report::Ended`] follows.
    pub fn kill(&mut self) -> Result<()> {
        self.send(&Order::Kill, &[])
    }

    /// The folder that takes the writes to the workspace's layer, in overlayfs's own format.
    pub fn upper(&self) -> Option<BorrowedFd<'_>> {
        self.upper.as_ref().map(AsFd::as_fd)
    }

    /// The listening sockets of the plan's doors, in its order.
    pub fn take_doors(&mut self) -> Vec<OwnedFd> {
        std::mem::take(&mut self.doors)
    }

    /// Whether the kernel enforces the plan's limits. If not, they are polled.
    pub fn has_cgroup(&self) -> bool {
        self.cgroup.is_some()
    }

    /// The process id of the jail's outermost process.
    pub fn id(&self) -> u32 {
        self.warden.id()
    }

    /// Ends the jail and waits until its mounts are gone.
    pub fn close(mut self) {
        let _ = rustix::net::shutdown(self.channel.get_ref(), Shutdown::Both);
        let _ = self.warden.wait();
    }

    fn send(&mut self, order: &Order, fds: &[BorrowedFd<'_>]) -> Result<()> {
        self.channel.get_mut().send(order, fds).step("instruct the jail")
    }
}

async fn receive<T: DeserializeOwned>(channel: &mut AsyncFd<Channel>) -> Result<T> {
    let next = async {
        loop {
            if let Some(message) = channel.get_mut().pop()? {
                return io::Result::Ok(message);
            }
            let fill = |channel: &mut Channel| channel.fill(RecvFlags::DONTWAIT);
            channel.async_io_mut(Interest::READABLE, fill).await?;
        }
    };
    next.await.step("hear from the jail")
}
