//! Making a call in a jailed process's stead: where there are no mounts, or its path is served
//! from another folder.
//!
//! Landlock gives a command no write at all to the workspace, or to another folder that holds
//! something protected or hidden. It covers neither attributes nor, before ABI 3, truncation. The
//! broker does what the plan allows of these. It acts on resolved paths and has the kernel refuse
//! any link in them, so it reaches the very path that was judged.

use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;

use checkjail_model::{Decision, View};
use nix::sched::CloneFlags;
use rustix::fs::{self, AtFlags, CWD, FileType, Gid, Mode, OFlags, RenameFlags, Uid, XattrFlags};
use rustix::io::{Errno, Result};

use super::call::{Address, Attr, Call, Subject, writes};
use super::caller::Caller;
use super::decide::is_own_terminal;
use super::place::Place;
use super::view::Spot;
use super::{Listener, Reply};
use crate::jail::sys::{self, Notifications, fd_path};

impl Listener<'_> {
    /// `decision` is `None` for a call that is bound to fail.
    pub(super) fn reply_without_mounts(
        &self,
        call: &Call,
        decision: Option<Decision>,
        caller: &Caller,
    ) -> Reply {
        let refuse = Reply::refuse;
        let broker_if = |is_ours: bool| if is_ours { Reply::Broker } else { Reply::Proceed };
        let grant = |place: &Place| self.cell.plan.grant_for(&place.path);
        let is_guarded =
            |place: &Place| grant(place).is_some_and(|grant| self.rights.has_exceptions(grant));
        match (call, decision) {
            (Call::Exec { .. } | Call::Enter(_) | Call::Signal(_), _) => Reply::Proceed,
            (Call::Look(..) | Call::List(..) | Call::Locate(_) | Call::NameSocket { .. }, _) => {
                Reply::Proceed
            }
            (Call::Open { file, flags, .. }, _) if !writes(*flags) => broker_if(
                !flags.contains(OFlags::PATH) && self.is_unknown_to_landlock(file, caller),
            ),
            // As across mounts: programs that link from a shared store then copy instead.
            (Call::Link { to, .. }, Some(Decision::Deny))
                if self.rights.write(&to.path, || false) == Decision::Allow =>
            {
                refuse(Errno::XDEV)
            }
            // As on a read-only mount. After `EACCES`, pnpm would move its store into the project.
            (Call::Link { .. }, Some(Decision::Deny)) => refuse(Errno::ROFS),
            (Call::Connect(Address::Path(socket)), Some(Decision::Deny)) if !socket.exists() => {
                Reply::Proceed
            }
            // Landlock knows better whose socket it is. Before that, this is all there is.
            (Call::Connect(Address::Path(_)), _) if self.cell.kernel.guards_sockets() => {
                Reply::Proceed
            }
            (Call::Connect(Address::Abstract(_)), _) if self.cell.kernel.scopes() => Reply::Proceed,
            (_, Some(Decision::Deny)) => refuse(Errno::ACCESS),
            (Call::Connect(_) | Call::Bind(_), _) => Reply::Proceed,
            (_, None) => refuse(if call.is_in_the_way() { Errno::EXIST } else { Errno::NOENT }),
            (Call::Attr { .. } | Call::Truncate { .. }, _) => Reply::Broker,
            (Call::Open { file, flags, .. }, _) => {
                let is_terminal = grant(file).is_some_and(|grant| grant.view == View::Terminals);
                // With both bits set, as with neither, Landlock sees no write.
                let truncates_unseen = flags.contains(OFlags::WRONLY)
                    == flags.contains(OFlags::RDWR)
                    && flags.contains(OFlags::TRUNC);
                broker_if(
                    is_guarded(file)
                        || is_terminal
                        || truncates_unseen
                        || file.deleted_file().is_some(),
                )
            }
            (Call::Rename { from, to, .. }, _) => broker_if(is_guarded(from) || is_guarded(to)),
            (Call::Link { from, to }, _) => broker_if(is_guarded(&from.place) || is_guarded(to)),
            (
                Call::Delete { file: place, .. }
                | Call::Mkdir { folder: place, .. }
                | Call::Mknod { file: place, .. }
                | Call::Symlink { link: place, .. },
                _,
            ) => broker_if(is_guarded(place)),
        }
    }

    /// Whether the plan lets the caller read this, though no Landlock rule could say so.
    fn is_unknown_to_landlock(&self, file: &Place, caller: &Caller) -> bool {
        let grant = self.cell.plan.grant_for(&file.path);
        match grant.map(|grant| &grant.view) {
            _ if !file.exists() || self.view.is_empty() => false,
            // Landlock hides a path by naming its neighbours. It knows none that came later, nor
            // the folder that they are in.
            _ if grant
                .is_some_and(|grant| self.cell.sources.programs.contains_key(&grant.path)) =>
            {
                self.is_the_hosts(file)
            }
            _ if file.real != file.path => false,
            Some(View::Terminals) => file.is_folder() || is_own_terminal(caller, &file.path),
            _ => file.is_folder() && self.rights.leads_to_closed(&file.path),
        }
    }

    /// If `file` is a harmless setting of the caller's own, such as its name: a writable `/proc`,
    /// and the path below that.
    pub(super) fn own_setting<'p>(
        &self,
        file: &'p Place,
        caller: &Caller,
    ) -> Option<(&OwnedFd, &'p Path)> {
        let inside = file.path.strip_prefix("/proc").ok()?;
        let names: Vec<&str> = inside.to_str()?.split('/').collect();
        let ([process, setting] | [process, "task", _, setting]) = names[..] else { return None };
        let is_own = process.parse() == Ok(caller.tid)
            && ["comm", "oom_score_adj", "coredump_filter"].contains(&setting);
        Some((self.cell.proc.as_ref().filter(|_| is_own)?, inside))
    }

    /// Makes the call and answers its notification.
    pub(super) fn perform(
        &self,
        call: &Call,
        caller: &Caller,
        id: u64,
        notifications: &Notifications,
    ) -> Result<()> {
        if call.makes().is_some()
            || matches!(call, Call::Open { flags, .. } if flags.contains(OFlags::TMPFILE))
        {
            caller.lend_umask();
        }
        if !notifications.is_waiting(id) {
            return Err(Errno::NOENT);
        }
        let Call::Open { file, flags, mode } = call else {
            return notifications.finish(id, self.change(call));
        };
        let answer = |flags: OFlags| {
            let opened = match self.own_setting(file, caller) {
                Some((proc, inside)) => Spot::below(proc, inside)
                    .and_then(|spot| spot.open(flags & OFlags::RWMODE, Mode::empty())),
                None => self.open(file, flags, *mode),
            };
            let handed = opened.and_then(|opened| {
                notifications.hand_over(id, opened.as_fd(), (flags & OFlags::CLOEXEC).bits())
            });
            handed.or_else(|errno| notifications.finish(id, Err(errno)))
        };
        if file.kind != Some(FileType::Fifo) {
            return answer(*flags);
        }
        // Opening a FIFO waits for its other end, and the listener must not.
        match sys::fork(CloneFlags::empty()) {
            Ok(Some(_)) => Ok(()),
            Ok(None) => sys::exit_child(i32::from(answer(*flags).is_err())),
            Err(errno) => notifications.finish(id, Err(errno)),
        }
    }

    fn open(&self, file: &Place, flags: OFlags, mode: u32) -> Result<OwnedFd> {
        let (flags, mode) = (flags | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::from(mode));
        if let Some(deleted) = file.deleted_file() {
            return fs::open(fd_path(&deleted), flags, mode);
        }
        let is_changed = writes(flags)
            && match file.kind {
                None | Some(FileType::RegularFile) => true,
                Some(FileType::Directory) => flags.contains(OFlags::TMPFILE),
                Some(_) => false,
            };
        // Without its slash, which would have a link followed after all.
        if is_changed { self.writable(file) } else { Spot::at(&file.real) }?.open(flags, mode)
    }

    fn change(&self, call: &Call) -> Result<()> {
        let is_plain = call.places().all(|place| self.is_plain(place));
        match call {
            Call::Truncate { file, length } => {
                fs::ftruncate(self.open(file, OFlags::WRONLY | OFlags::NONBLOCK, 0)?, *length)
            }
            Call::Delete { file, flags } if is_plain => {
                self.spelled(file)?.remove(AtFlags::from_bits_retain(*flags))
            }
            Call::Delete { file, .. } if file.has_slash && !file.is_folder() => Err(Errno::NOTDIR),
            Call::Delete { file, flags } => {
                self.view.delete(&file.path, AtFlags::from_bits_retain(*flags))
            }
            Call::Rename { from, to, flags } => {
                let flags = RenameFlags::from_bits_retain(*flags);
                if is_plain && !self.view.share_an_overlay(&from.path, &to.path) {
                    self.spelled(from)?.rename_with(&self.spelled(to)?, flags)
                } else if (from.has_slash || to.has_slash) && !from.is_folder() {
                    Err(Errno::NOTDIR)
                } else {
                    self.view.rename(&from.path, &to.path, flags)
                }
            }
            Call::Mkdir { folder, mode } if is_plain => {
                let Spot { folder, name } = self.spelled(folder)?;
                fs::mkdirat(folder, name, Mode::from(*mode))
            }
            Call::Mkdir { folder, mode } => self.view.make_folder(&folder.path, Mode::from(*mode)),
            Call::Mknod { file, mode } => {
                let kind = match FileType::from_raw_mode(*mode) {
                    FileType::CharacterDevice | FileType::BlockDevice => return Err(Errno::PERM),
                    FileType::Unknown => FileType::RegularFile,
                    kind => kind,
                };
                let Spot { folder, name } = self.spelled(file)?;
                fs::mknodat(folder, name, kind, Mode::from(*mode), 0)
            }
            // Programs that link from a shared store then copy instead.
            Call::Link { from, to }
                if !from.is_nameless() && !self.view.share_a_layer(&from.place.path, &to.path) =>
            {
                Err(Errno::XDEV)
            }
            Call::Link { from, to } => {
                let (from, Spot { folder, name }) = (self.handle(from)?, self.spelled(to)?);
                fs::linkat(CWD, fd_path(&from), folder, name, AtFlags::SYMLINK_FOLLOW)
            }
            Call::Symlink { link, target } => {
                let Spot { folder, name } = self.spelled(link)?;
                fs::symlinkat(&**target, folder, name)
            }
            Call::Attr { of, change } => change_attribute(&self.handle(of)?, change),
            _ => Err(Errno::NOSYS),
        }
    }

    /// Where a change to `place` is made.
    fn writable(&self, place: &Place) -> Result<Spot> {
        if self.is_plain(place) {
            Spot::at(&place.real)
        } else {
            self.view.writable(&place.path, place.kind)
        }
    }

    /// The same, with the name as the caller spelled it.
    fn spelled(&self, place: &Place) -> Result<Spot> {
        let mut spot = self.writable(place)?;
        spot.name.push(if place.has_slash { "/" } else { "" });
        Ok(spot)
    }

    /// The caller's descriptor may be open on a version that must not change.
    fn handle(&self, subject: &Subject) -> Result<OwnedFd> {
        match &subject.handle {
            Some(handle) if self.is_plain(&subject.place) || subject.is_nameless() => {
                rustix::io::fcntl_dupfd_cloexec(handle, 0)
            }
            _ => self.writable(&subject.place)?.open(OFlags::PATH, Mode::empty()),
        }
    }
}

/// A link under `/proc/self/fd` leads to the file itself and no further, even if that is a link.
fn change_attribute(handle: &OwnedFd, change: &Attr) -> Result<()> {
    let path = fd_path(handle);
    let given = |id: &u32| Some(*id).filter(|id| *id != u32::MAX);
    match change {
        Attr::Mode(mode) => fs::chmod(path, Mode::from(*mode)),
        Attr::Owner { user, group } => {
            fs::chown(path, given(user).map(Uid::from_raw), given(group).map(Gid::from_raw))
        }
        Attr::Times(times) => fs::utimensat(CWD, path, times, AtFlags::empty()),
        Attr::Set { name, value, flags } => {
            fs::setxattr(path, &**name, value, XattrFlags::from_bits_retain(*flags))
        }
        Attr::Remove { name } => fs::removexattr(path, &**name),
    }
}
