//! A plan as Landlock rules. Every right is a hard requirement: none is dropped in silence.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;

use checkjail_model::{Door, Plan, Rights, View};
use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset,
    RulesetAttr, RulesetCreated, RulesetCreatedAttr, Scope,
};
use rustix::fs::{FileType, fstat};

use super::Cell;
use super::stage::locate;
use crate::jail::error::{Error, Result, Step};
use crate::jail::protocol::{Kernel, Shape};
use crate::jail::sys;

/// The newest ABI whose rights this file has been written for.
const NEWEST: u32 = 9;

pub(super) fn abi() -> Result<u32> {
    let fix = "checkjail needs Linux 5.19 or later, with `landlock` in the kernel's `lsm=` list \
               and its system calls allowed by any container around it.";
    match sys::landlock_abi().step("use Landlock").map_err(|error| error.fix(fix))? {
        // ABI 1 forbids every rename across folders, which breaks compilers.
        ..=1 => Err(Error::new("this kernel has only Landlock ABI 1").fix(fix)),
        abi => Ok(abi),
    }
}

/// The rules for a command with these standard streams.
pub(super) fn for_command(
    plan: &Plan,
    kernel: Kernel,
    stdio: [BorrowedFd<'_>; 3],
) -> Result<OwnedFd> {
    // No rule allows it, since the listener makes each connection.
    let refuses_tcp = kernel.mediates_sockets(plan.network) && kernel.guards_tcp();
    let network = refuses_tcp.then_some(AccessNet::ConnectTcp);
    let mut rules = Rules::new(kernel, network, AccessFs::from_all)?;
    let read = AccessFs::from_read(rules.abi);
    let open = read | AccessFs::WriteFile | AccessFs::Truncate | AccessFs::IoctlDev;
    let write = rules.handled & !(AccessFs::MakeChar | AccessFs::MakeBlock | AccessFs::ResolveUnix);
    if kernel.shape == Shape::Bare {
        rules.allow_path(Path::new("/"), AccessFs::ReadDir.into())?;
        rules.allow_reading(Path::new("/"), plan)?;
    } else {
        rules.allow_path(Path::new("/"), read)?;
    }
    if kernel.shape == Shape::Full {
        rules.allow_path(Path::new("/proc"), open)?;
    }
    let rights = Rights::new(plan);
    let input = sys::fd_path(stdio[0]).read_link().ok();
    // Grants come in order, and a rule reaches through the mounts below it.
    let mut written: Option<&Path> = None;
    for grant in &plan.grants {
        let is_written = written.is_some_and(|folder| grant.path.starts_with(folder));
        match &grant.view {
            // Rights can't be taken away below a folder, so the listener does all the writing there.
            // Binding a socket is the one thing that it can't do in a process's stead.
            _ if kernel.shape == Shape::Bare && rights.has_exceptions(grant) => {
                rules.allow_path(&grant.path, AccessFs::MakeSock.into())?;
                rules.allow_reading(&grant.path, plan)?;
            }
            View::ReadOnly if kernel.shape == Shape::Bare => {
                rules.allow_reading(&grant.path, plan)?
            }
            View::Terminals if kernel.shape == Shape::Bare => {}
            // The one on stdin was opened outside the jail, where no rule above it reaches.
            View::Device | View::Terminals
                if !is_written || input.as_deref() == Some(&grant.path) =>
            {
                rules.allow_path(&grant.path, open)?
            }
            View::Socket => rules.allow_path(&grant.path, AccessFs::ResolveUnix.into())?,
            view if view.is_writable() && !is_written => {
                rules.allow_path(&grant.path, write)?;
                written = Some(&*grant.path).filter(|_| kernel.shape != Shape::Bare);
            }
            _ => {}
        }
    }
    for door in &plan.doors {
        if let Door::Socket(path) = door {
            rules.allow_path(path, AccessFs::ResolveUnix.into())?;
        }
    }
    // So that `/dev/stdin` and `/dev/stdout` can be opened. The kernel takes no rule for a pipe
    // or memory file, and needs none.
    for (stream, rights) in stdio.into_iter().zip([AccessFs::ReadFile.into(), open, open]) {
        let _ = rules.allow(stream, rights);
    }
    Option::from(rules.created).ok_or_else(|| Error::new("the kernel gave no Landlock rule set"))
}

/// Without namespaces the warden writes in a command's stead, so it is confined as well.
pub(super) fn confine_warden(cell: &Cell) -> Result<()> {
    let mut rules = Rules::new(cell.kernel, None, |abi| {
        AccessFs::from_write(abi) & !(AccessFs::ResolveUnix | AccessFs::IoctlDev)
    })?;
    for layer in cell.sources.layers() {
        rules.allow(layer.writable.as_fd(), rules.handled)?;
    }
    for grant in &cell.plan.grants {
        if grant.view.is_writable() || matches!(grant.view, View::Device | View::Terminals) {
            rules.allow_path(&grant.path, rules.handled)?;
        }
    }
    rules.created.restrict_self().map(drop).step("confine the listener with Landlock")
}

struct Rules {
    abi: ABI,
    handled: BitFlags<AccessFs>,
    created: RulesetCreated,
}

impl Rules {
    fn new(
        kernel: Kernel,
        network: Option<AccessNet>,
        handled: fn(ABI) -> BitFlags<AccessFs>,
    ) -> Result<Self> {
        let abi = ABI::from(kernel.landlock.min(NEWEST) as i32);
        let create = || {
            let mut ruleset = Ruleset::default()
                .set_compatibility(CompatLevel::HardRequirement)
                .handle_access(handled(abi))?;
            if let Some(network) = network {
                ruleset = ruleset.handle_access(network)?;
            }
            if kernel.scopes() {
                ruleset = ruleset.scope(Scope::from_all(abi))?;
            }
            ruleset.create()
        };
        Ok(Self { abi, handled: handled(abi), created: create().step("make a Landlock rule set")? })
    }

    fn allow_path(&mut self, path: &Path, rights: BitFlags<AccessFs>) -> Result<()> {
        let place =
            locate(path).step(format_args!("open {} for a Landlock rule", path.display()))?;
        self.allow(place.as_fd(), rights)
    }

    fn allow(&mut self, place: BorrowedFd<'_>, rights: BitFlags<AccessFs>) -> Result<()> {
        let mut rights = rights & self.handled;
        if !FileType::from_raw_mode(fstat(place).step("look at a file")?.st_mode).is_dir() {
            rights &= AccessFs::from_file(self.abi);
        }
        if rights.is_empty() {
            return Ok(());
        }
        (&mut self.created)
            .add_rule(PathBeneath::new(place, rights))
            .map(drop)
            .step("add a Landlock rule")
    }

    /// Allows reading all of `path` that isn't hidden, by going round what is.
    fn allow_reading(&mut self, path: &Path, plan: &Plan) -> Result<()> {
        let hidden = plan.grants.iter().filter(|grant| grant.view == View::Hidden);
        self.allow_around(path, &hidden.map(|grant| &*grant.path).collect::<Vec<&Path>>())
    }

    fn allow_around(&mut self, path: &Path, hidden: &[&Path]) -> Result<()> {
        let rest = &hidden[hidden.partition_point(|hidden| *hidden < path)..];
        let hidden = &rest[..rest.partition_point(|hidden| hidden.starts_with(path))];
        if hidden.is_empty() {
            // What can't be opened, or is gone by now, stays unreadable.
            let Ok(place) = locate(path) else { return Ok(()) };
            return self.allow(place.as_fd(), AccessFs::from_read(self.abi));
        }
        if hidden[0] == path {
            return Ok(());
        }
        for entry in path.read_dir().into_iter().flatten().flatten() {
            if entry.file_type().is_ok_and(|kind| !kind.is_symlink()) {
                self.allow_around(&entry.path(), hidden)?;
            }
        }
        Ok(())
    }
}
