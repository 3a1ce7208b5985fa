//! What the plan says of a call.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use checkjail_model::{Audit, Decision, Door, Network, Op, OsText, View};
use rustix::fs::{FileType, OFlags, RenameFlags};

use super::Listener;
use super::call::{Address, Call, Subject, writes};
use super::caller::Caller;
use super::place::Place;
use super::view::LAST_NAME;
use crate::jail::protocol::Shape;
use crate::jail::warden::Stat;

/// How many bytes of paths are judged for one moved folder, during which the warden hears nothing
/// else. Beyond that the seal is the backstop.
const MOST_MOVED: usize = 1 << 20;
/// Judging a path takes time by the square of its depth.
const MOST_DEPTH: usize = 200;

pub(super) struct Finding {
    pub(super) op: Op,
    pub(super) path: OsText,
    pub(super) to: Option<OsText>,
    pub(super) decision: Decision,
}

impl Finding {
    fn new(op: Op, place: &Place, decision: Decision) -> Self {
        Self { op, path: place.path.as_path().into(), to: None, decision }
    }

    fn to(self, to: &Path) -> Self {
        Self { to: Some(to.into()), ..self }
    }
}

/// The sockets that the jail's own processes have bound.
pub(super) type OwnSockets = HashSet<OsText>;

impl Listener<'_> {
    /// `None` for a call that touches nothing: one bound to fail because a path is missing or in
    /// the way, like the misses of a search along `PATH`.
    pub(super) fn find(&mut self, call: &Call, caller: &Caller) -> Option<Finding> {
        let write = |place: &Place| self.rights.write(&place.path, || place.is_folder());
        let remove = |place: &Place| self.rights.remove(&place.path, || place.is_folder());
        let present = |place: &Place| place.exists().then_some(());
        let absent = |place: &Place| (!place.exists()).then_some(());
        match call {
            Call::Open { file, flags, .. } if writes(*flags) => {
                self.find_write(file, *flags, caller)
            }
            Call::Open { file, flags, .. } => {
                if self.cell.plan.audit != Audit::Reads || flags.contains(OFlags::PATH) {
                    return None;
                }
                let decision = self.rights.read(&file.path);
                // A hidden file looks missing, and that is worth knowing.
                (file.exists() || decision == Decision::Deny)
                    .then(|| Finding::new(Op::Read, file, decision))
            }
            Call::Truncate { file, .. } => self.find_write(file, OFlags::WRONLY, caller),
            Call::Exec { program, .. } => present(program)
                .map(|()| Finding::new(Op::Exec, program, self.rights.read(&program.path))),
            Call::Delete { file, .. } => {
                present(file).map(|()| Finding::new(Op::Delete, file, remove(file)))
            }
            Call::Rename { from, to, flags } => present(from).map(|()| {
                let mut decision = remove(from).and(self.may_arrive(from, to));
                if RenameFlags::from_bits_retain(*flags).contains(RenameFlags::EXCHANGE) {
                    decision = decision.and(self.may_arrive(to, from));
                }
                Finding::new(Op::Rename, from, decision).to(&to.path)
            }),
            Call::Mkdir { folder, .. } => absent(folder).map(|()| {
                Finding::new(Op::Mkdir, folder, self.rights.write(&folder.path, || true))
            }),
            Call::Mknod { file, .. } => {
                absent(file).map(|()| Finding::new(Op::Write, file, write(file)))
            }
            Call::Link { from, to } => absent(to).and(present(&from.place)).map(|()| {
                Finding::new(Op::Link, to, write(to).and(self.may_change(from)))
                    .to(&from.place.path)
            }),
            Call::Symlink { link, target } => {
                absent(link).map(|()| Finding::new(Op::Link, link, write(link)).to(target))
            }
            Call::Attr { of, .. } => {
                present(&of.place).map(|()| Finding::new(Op::Attr, &of.place, self.may_change(of)))
            }
            Call::Bind(Address::Path(socket)) => {
                let finding =
                    absent(socket).map(|()| Finding::new(Op::Write, socket, write(socket)))?;
                if finding.decision == Decision::Allow {
                    self.own_sockets.insert(finding.path.clone());
                }
                Some(finding)
            }
            Call::Bind(Address::Abstract(name)) => {
                self.own_sockets.insert(name.clone());
                None
            }
            Call::Connect(address) => self.find_connect(address),
            Call::Bind(_) | Call::NameSocket { .. } | Call::Signal(_) => None,
            Call::Enter(_) | Call::Look(..) | Call::List(..) | Call::Locate(_) => None,
        }
    }

    fn find_write(&self, file: &Place, flags: OFlags, caller: &Caller) -> Option<Finding> {
        let fails = if file.exists() {
            flags.contains(OFlags::CREATE | OFlags::EXCL)
        } else {
            !flags.contains(OFlags::CREATE)
        };
        if fails {
            return None;
        }
        let decision = match self.cell.plan.grant_for(&file.path).map(|grant| &grant.view) {
            _ if self.view.is_stream(&file.real) || file.path.starts_with(caller.proc("")) => {
                Decision::Allow
            }
            Some(View::Device) => Decision::Allow,
            Some(View::Terminals) => Decision::allow_if(
                self.cell.kernel.shape != Shape::Bare || is_own_terminal(caller, &file.path),
            ),
            _ => self.rights.write(&file.path, || file.is_folder()),
        };
        Some(Finding::new(Op::Write, file, decision))
    }

    /// What has no name is the caller's own.
    fn may_change(&self, subject: &Subject) -> Decision {
        if subject.is_nameless() {
            return Decision::Allow;
        }
        self.rights.write(&subject.place.path, || subject.place.is_folder())
    }

    /// Whether `from`, and all that it holds, may come to be at `to`.
    fn may_arrive(&self, from: &Place, to: &Place) -> Decision {
        let decision = self.rights.remove(&to.path, || from.is_folder());
        if decision == Decision::Deny || !from.is_folder() {
            return decision;
        }
        // The seal doesn't see drafts, so it is no backstop for them.
        let moves_drafts = [from, to]
            .iter()
            .any(|place| self.rights.is_guarded(&place.path) && self.view.is_fixed(&place.path));
        if !moves_drafts && !self.rights.is_guarded(&to.path) {
            return decision;
        }
        let mut folders: Vec<PathBuf> = vec![PathBuf::new()];
        let mut seen = 0;
        while let Some(folder) = folders.pop() {
            let above: PathBuf = from.path.join(&folder).components().collect();
            for name in self.view.names(&above).unwrap_or_default() {
                let (left, inner) = (above.join(&name), folder.join(&name));
                let found = self.view.look_up(&left, LAST_NAME);
                let is_folder = found.is_ok_and(|found| found.kind == Some(FileType::Directory));
                let arrived = to.path.join(&inner);
                seen += arrived.as_os_str().len();
                if seen > MOST_MOVED && !moves_drafts {
                    return Decision::Allow;
                }
                let is_shallow = arrived.iter().count() < MOST_DEPTH;
                let stays = || self.rights.remove(&left, || is_folder) == Decision::Deny;
                if self.rights.write(&arrived, || is_folder) == Decision::Deny
                    || (moves_drafts && (!is_shallow || stays()))
                {
                    return Decision::Deny;
                }
                folders.extend((is_folder && is_shallow).then_some(inner));
            }
        }
        Decision::Allow
    }

    fn find_connect(&self, address: &Address) -> Option<Finding> {
        let (path, is_allowed): (OsText, bool) = match address {
            Address::Path(socket) if socket.kind != Some(FileType::Socket) => {
                // Hidden sockets are missing or covered. The C library's probe for nscd isn't news.
                if socket.exists() || socket.path.ends_with("nscd/socket") {
                    return None;
                }
                (
                    socket.path.as_path().into(),
                    self.rights.write(&socket.path, || false) == Decision::Allow,
                )
            }
            Address::Path(socket) => {
                let view = self.cell.plan.grant_for(&socket.path).map(|grant| &grant.view);
                let path: OsText = socket.path.as_path().into();
                let is_private = matches!(view, Some(View::Private | View::Blank(_)))
                    && self.cell.kernel.shape != Shape::Bare;
                let is_allowed = is_private
                    || view == Some(&View::Socket)
                    || self.own_sockets.contains(&path)
                    || self.cell.plan.doors.contains(&Door::Socket(path.clone()));
                (path, is_allowed)
            }
            Address::Abstract(name) => (name.clone(), self.own_sockets.contains(name)),
            Address::Ip(address) => {
                let is_own =
                    address.ip().to_canonical().is_loopback() || address.ip().is_unspecified();
                (address.to_string().into(), is_own || self.cell.plan.network == Network::On)
            }
            Address::Other => return None,
        };
        Some(Finding { op: Op::Connect, path, to: None, decision: Decision::allow_if(is_allowed) })
    }
}

/// Whether a process in the jail holds the master side of this pseudo-terminal.
pub(super) fn is_own_terminal(caller: &Caller, terminal: &Path) -> bool {
    let wanted = format!("tty-index:\t{}\n", terminal.file_name().unwrap_or_default().display());
    let holds = |process: &Caller| {
        let mut descriptors = process.proc("fdinfo").read_dir().into_iter().flatten().flatten();
        descriptors
            .any(|it| std::fs::read_to_string(it.path()).is_ok_and(|it| it.contains(&wanted)))
    };
    holds(caller) || Stat::descendants().iter().any(|stat| holds(&Caller::new(stat.pid as u32)))
}
