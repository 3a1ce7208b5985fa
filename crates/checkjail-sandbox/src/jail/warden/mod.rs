//! The process that keeps a jail: PID 1 of its namespace, or the subreaper of its commands.

mod blank;
mod command;
mod family;
mod filter;
mod layer;
mod mounts;
mod namespaces;
mod rules;
mod sources;
mod stage;
mod watch;
mod workspace;

use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixListener;

use checkjail_model::{Door, Plan};

use self::command::Understudy;
pub(crate) use self::family::{Stat, descends_from_us};
use self::filter::Filters;
pub(crate) use self::sources::{Layer, Source, Sources, Takes};
pub(crate) use self::workspace::Workspace;
use crate::jail::cgroup::Meter;
use crate::jail::channel::Channel;
use crate::jail::error::{Error, Result, Step};
use crate::jail::protocol::{Answer, Kernel, Order, Report, Shape};
use crate::jail::sys;

/// The `argv[0]` that makes this program a warden.
pub(crate) const NAME: &str = "checkjail-warden";

/// Keeps a jail and exits, if this process was started to. Call it first thing in `main`.
pub fn become_warden_if_asked() {
    if std::env::args_os().next().is_some_and(|name| name == NAME) {
        std::process::exit(i32::from(serve().is_err()));
    }
}

/// A jail that is ready for commands.
pub(crate) struct Cell {
    pub(crate) kernel: Kernel,
    pub(crate) plan: Plan,
    pub(crate) sources: Sources,
    /// Absent where there are no mounts, or nothing is guarded.
    pub(crate) workspace: Option<Workspace>,
    /// For each door that can't have the port that the jail knows it by: that port, and its own.
    pub(crate) door_ports: Vec<(u16, u16)>,
    /// A writable `/proc`, where commands have none.
    pub(crate) proc: Option<OwnedFd>,
    /// Absent where the limits are polled, or there are none.
    meter: Option<Meter>,
    filters: Filters,
}

fn serve() -> Result<()> {
    rustix::process::chdir("/").step("leave the supervisor's folder")?;
    sys::close_inherited().step("close inherited descriptors")?;
    let socket = rustix::stdio::stdin().try_clone_to_owned().step("take the channel")?;
    // Only the channel may hold the socket, so that the supervisor sees it close.
    rustix::stdio::dup2_stdin(rustix::stdio::stdout()).step("close stdin")?;
    let mut channel = Channel::new(socket);
    let (cell, mut ready) = match build(&mut channel) {
        Ok(built) => built,
        Err(error) => return answer(&mut channel, &Answer::Failed(error), &[]),
    };
    let mut watch = watch::Watch::new(&cell)?;
    loop {
        // An order to kill may cross the report that the command has ended.
        let Order::Run(command) = hear(&mut channel)? else { continue };
        let stdio = <[OwnedFd; 3]>::try_from(channel.take_fds());
        let stdio = stdio.map_err(|_| Error::new("a command came without its streams"))?;
        let last = watch.run(ready.take(), command, stdio, &mut channel);
        family::kill_all(cell.kernel.shape);
        watch.listener.end();
        channel.send(&last.unwrap_or_else(Report::Failed), &[]).step("report")?;
    }
}

/// Also returns a child for the first command, if one could be confined meanwhile.
fn build(channel: &mut Channel) -> Result<(Cell, Option<Understudy>)> {
    let Order::Begin(shape, network) = hear(channel)? else {
        return Err(Error::new("the jail was given no shape"));
    };
    let kernel = Kernel {
        shape,
        landlock: rules::abi()?,
        is_listener_taken: shape != Shape::Bare && filter::is_listener_taken(),
    };
    namespaces::enter(shape, network, channel)?;
    let stage = (shape != Shape::Bare).then(|| stage::Stage::mount(shape)).transpose()?;
    answer(channel, &Answer::Begun(kernel), &[])?;

    let common = filter::Common::compile()?;
    let Order::Build(mut plan) = hear(channel)? else {
        return Err(Error::new("the jail was given no plan"));
    };
    let sources = Sources::prepare(&mut plan, shape)?;
    let (meter, filters) =
        (Meter::new(channel.take_fds()), Filters::compile(common, kernel, &plan, &sources));
    let mut cell = Cell {
        kernel,
        plan: *plan,
        sources,
        workspace: None,
        door_ports: Vec::new(),
        proc: stage::writable_proc(shape).step("open /proc")?,
        meter,
        filters,
    };
    let mut ready: Option<Understudy> = None;
    match stage {
        Some(stage) => {
            // The kernel takes as long to install the filters as to make the mounts.
            ready = Some(Understudy::fork(&cell)?);
            cell.workspace = mounts::build(&cell.plan, &cell.sources, stage)?;
        }
        None => {
            command::drop_privileges()?;
            rules::confine_warden(&cell)?;
        }
    }
    let Cell { plan, sources, workspace, door_ports, .. } = &mut cell;
    let mut door_ports = kernel.mediates_sockets(plan.network).then_some(door_ports);
    let open = |door: &Door| open_door(door, plan, sources, door_ports.as_deref_mut());
    let doors: Vec<OwnedFd> = plan.doors.iter().map(open).collect::<Result<_>>()?;
    if shape != Shape::Bare {
        command::drop_powers_over_files()?;
    }
    let upper = workspace.as_ref().and_then(|workspace| workspace.upper.as_ref());
    let fds: Vec<BorrowedFd<'_>> = doors.iter().chain(upper).map(AsFd::as_fd).collect();
    answer(channel, &Answer::Built, &fds)?;
    Ok((cell, ready))
}

/// On the host's own loopback a door takes any free port, and is added to `moved`.
fn open_door(
    door: &Door,
    plan: &Plan,
    sources: &Sources,
    moved: Option<&mut Vec<(u16, u16)>>,
) -> Result<OwnedFd> {
    match door {
        Door::Socket(path) => {
            // Its real path may be too long for an address.
            let listen = || {
                let folder = stage::locate(sources.real(plan, path).with_file_name(""))?;
                UnixListener::bind(sys::fd_path(&folder).join(path.file_name().unwrap_or_default()))
            };
            listen().map(OwnedFd::from).step(format_args!("listen at {path}"))
        }
        Door::Port(port) => {
            let step = format!("listen on port {port} in the jail");
            let wanted = if moved.is_some() { 0 } else { *port };
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, wanted)).step(&step)?;
            if let Some(moved) = moved {
                let real: u16 = listener.local_addr().step(&step)?.port();
                moved.push((if *port == 0 { real } else { *port }, real));
            }
            Ok(listener.into())
        }
    }
}

fn hear(channel: &mut Channel) -> Result<Order> {
    channel.receive().step("hear from the supervisor")
}

fn answer(channel: &mut Channel, answer: &Answer, fds: &[BorrowedFd<'_>]) -> Result<()> {
    channel.send(answer, fds).step("answer the supervisor")
}
