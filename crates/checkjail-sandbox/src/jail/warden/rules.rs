//! A plan as Landlock rules. Every right is a hard requirement: none is dropped in silence.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};

use checkjail_model::{Door, Rights, View};
use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset,
    RulesetAttr, RulesetCreated, RulesetCreatedAttr, Scope,
};
use rustix::fs::{FileType, fstat};

use super::sources::hidden_in_other;
use super::stage::locate;
use super::{Cell, Source, Takes};
use crate::jail::error::{Error, Result, Step};
use crate::jail::listener::Readable;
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
pub(super) fn for_command(cell: &Cell, stdio: [BorrowedFd<'_>; 3]) -> Result<(OwnedFd, Readable)> {
    let (plan, kernel) = (&cell.plan, cell.kernel);
    // No rule allows it, since the listener makes each connection.
    let refuses_tcp = kernel.mediates_sockets(plan.network) && kernel.guards_tcp();
    let network = refuses_tcp.then_some(AccessNet::ConnectTcp);
    let mut rules = Rules::new(kernel, network, AccessFs::from_all)?;
    match kernel.shape {
        Shape::Bare => rules.allow_without_mounts(cell)?,
        _ => rules.allow_with_mounts(cell, sys::fd_path(stdio[0]).read_link().ok().as_deref())?,
    }
    for door in &plan.doors {
        if let Door::Socket(path) = door {
            rules.allow_path(&cell.sources.real(plan, path), AccessFs::ResolveUnix.into())?;
        }
    }
    let open = rules.opening();
    // So that `/dev/stdin` and `/dev/stdout` can be opened. The kernel takes no rule for a pipe
    // or memory file, and needs none.
    for (stream, rights) in stdio.into_iter().zip([AccessFs::ReadFile.into(), open, open]) {
        let _ = rules.allow(stream, rights);
    }
    let created: Option<OwnedFd> = rules.created.into();
    Ok((created.ok_or_else(|| Error::new("the kernel gave no Landlock rule set"))?, rules.readable))
}

/// Without namespaces the warden writes in a command's stead, so it is confined as well.
pub(super) fn confine_warden(cell: &Cell) -> Result<()> {
    let mut rules = Rules::new(cell.kernel, None, |abi| {
        AccessFs::from_write(abi) & !(AccessFs::ResolveUnix | AccessFs::IoctlDev)
    })?;
    let Cell { plan, sources, .. } = cell;
    for layer in &sources.layers {
        rules.allow(layer.writable.as_fd(), rules.handled)?;
    }
    for grant in &plan.grants {
        use View::{Device, Private, Replaced, Terminals, Writable};
        match (&grant.view, sources.grants.get(&grant.path)) {
            (Writable | Device | Terminals, _) => rules.allow_path(&grant.path, rules.handled)?,
            (Private | Replaced(_), Some(Source::Other(real))) => {
                rules.allow_path(real, rules.handled)?
            }
            _ => {}
        }
    }
    for folder in sources.programs.values().map(|it| &**it).chain(plan.links.as_deref()) {
        rules.allow_path(folder, rules.handled)?;
    }
    rules.allow_path(Path::new("/proc"), AccessFs::WriteFile.into())?;
    rules.created.restrict_self().map(drop).step("confine the listener with Landlock")
}

struct Rules {
    abi: ABI,
    handled: BitFlags<AccessFs>,
    created: RulesetCreated,
    readable: Readable,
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
        let created = create().step("make a Landlock rule set")?;
        Ok(Self { abi, handled: handled(abi), created, readable: Readable::new() })
    }

    /// The rights to open a device or a stream.
    fn opening(&self) -> BitFlags<AccessFs> {
        AccessFs::from_read(self.abi)
            | AccessFs::WriteFile
            | AccessFs::Truncate
            | AccessFs::IoctlDev
    }

    fn writing(&self) -> BitFlags<AccessFs> {
        self.handled & !(AccessFs::MakeChar | AccessFs::MakeBlock | AccessFs::ResolveUnix)
    }

    /// The mounts decide what can be read, and hold the exceptions to what can be written.
    fn allow_with_mounts(&mut self, cell: &Cell, stdin: Option<&Path>) -> Result<()> {
        self.allow_path(Path::new("/"), AccessFs::from_read(self.abi))?;
        if cell.kernel.shape == Shape::Full {
            self.allow_path(Path::new("/proc"), self.opening())?;
        }
        // Grants come in order, and a rule reaches through the mounts below it.
        let mut written: Option<&Path> = None;
        for grant in &cell.plan.grants {
            let is_written = written.is_some_and(|folder| grant.path.starts_with(folder));
            match &grant.view {
                // The one on stdin was opened outside the jail, where no rule above it reaches.
                View::Device | View::Terminals if !is_written || stdin == Some(&grant.path) => {
                    self.allow_path(&grant.path, self.opening())?
                }
                View::Socket => self.allow_path(&grant.path, AccessFs::ResolveUnix.into())?,
                view if view.is_writable() && !is_written => {
                    self.allow_path(&grant.path, self.writing())?;
                    written = Some(&grant.path);
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Each right is on the folder that serves a path. A command that swaps a path after the
    /// listener has read it meets the host's own, and has no more right there than the plan gives.
    fn allow_without_mounts(&mut self, cell: &Cell) -> Result<()> {
        let Cell { plan, sources, .. } = cell;
        let (rights, read) = (Rights::new(plan), AccessFs::from_read(self.abi));
        let closed = plan.grants.iter().filter(|grant| rights.is_closed(grant));
        let closed: Vec<&Path> = closed.map(|grant| &*grant.path).collect();
        self.allow_around(Path::new("/"), &closed)?;
        match &plan.stand_ins {
            Some(stand_ins) => self.allow_path(&stand_ins.on_disk, read)?,
            // No listener opens the folders that lead to closed ones.
            None => self.allow_path(Path::new("/"), AccessFs::ReadDir.into())?,
        }
        for layer in &sources.layers {
            layer.above.iter().try_for_each(|above| self.allow_path(above, read))?;
            let granted = if layer.takes == Takes::All { self.writing() } else { read };
            self.allow_path(&layer.overrides.files(), granted)?;
        }
        for grant in &plan.grants {
            let other: Option<&Path> = match sources.grants.get(&grant.path) {
                Some(Source::Other(real)) => Some(real),
                _ => None,
            };
            // Rights can't be taken away below a folder, so the listener does all the writing there.
            // Binding a socket is the one thing that it can't do in a process's stead.
            let is_brokered = grant.view.is_writable() && rights.has_exceptions(grant);
            let write = if is_brokered { AccessFs::MakeSock.into() } else { self.writing() };
            match (&grant.view, other) {
                (View::Private, Some(real)) => self.allow_path(real, read | write)?,
                (View::Replaced(_) | View::Shown(_), Some(real)) => {
                    if grant.view.is_writable() {
                        self.allow_path(real, write)?;
                    }
                    let hidden: Vec<PathBuf> = hidden_in_other(plan, grant, real);
                    let hidden: Vec<&Path> = hidden.iter().map(PathBuf::as_path).collect();
                    self.allow_around(real, &hidden)?;
                }
                (View::Writable, _) => {
                    self.allow_path(&grant.path, write)?;
                    self.allow_around(&grant.path, &closed)?;
                }
                (View::ReadOnly | View::Lent | View::Layer(_), _) => {
                    self.allow_around(&grant.path, &closed)?
                }
                (View::Device, _) => self.allow_path(&grant.path, self.opening())?,
                (View::Socket, _) => self.allow_path(&grant.path, AccessFs::ResolveUnix.into())?,
                _ => {}
            }
        }
        Ok(())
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
    fn allow_around(&mut self, path: &Path, hidden: &[&Path]) -> Result<()> {
        let rest = &hidden[hidden.partition_point(|hidden| *hidden < path)..];
        let hidden = &rest[..rest.partition_point(|hidden| hidden.starts_with(path))];
        if hidden.is_empty() {
            // What can't be opened, or is gone by now, stays unreadable.
            let Ok(place) = locate(path) else { return Ok(()) };
            self.readable.extend(fstat(&place).map(|stat| (stat.st_dev, stat.st_ino)));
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
