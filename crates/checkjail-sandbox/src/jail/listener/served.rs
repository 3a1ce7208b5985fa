//! Answering a call that the kernel would make on the wrong file.

use checkjail_model::Decision;
use rustix::fs::OFlags;
use rustix::io::{Errno, Result};

use super::call::{Address, Call, writes};
use super::place::Place;
use super::sockets::Request;
use super::view::Origin;
use super::{Listener, Reply};

impl Listener<'_> {
    /// Whether the kernel, left to itself, would change the right thing.
    pub(super) fn is_plain(&self, place: &Place) -> bool {
        place.is_direct && place.origin == Origin::Plain && !self.view.is_fixed(&place.path)
    }

    /// Whether it is in the folder that serves its grant, and not in a layer over that.
    pub(super) fn is_the_hosts(&self, place: &Place) -> bool {
        place.real == self.cell.sources.real(&self.cell.plan, &place.path)
    }

    /// For a call that would go on if every path were the host's own.
    pub(super) fn reply_in_view(
        &self,
        call: &Call,
        decision: Option<Decision>,
        request: &Request<'_>,
    ) -> Result<Reply> {
        match (call, decision) {
            (Call::Exec { program, name, argv }, Some(Decision::Allow)) => {
                self.run(program, name.as_ref(), *argv, request.caller)
            }
            (Call::Exec { program: place, .. } | Call::Enter(place), _) => reach(place),
            (Call::Open { file, flags, .. }, _) if !writes(*flags) => {
                // The kernel hands over no descriptor that is only a path.
                let is_brokered = file.exists() && !file.is_direct && !flags.contains(OFlags::PATH);
                if is_brokered && self.may_open(file) { Ok(Reply::Broker) } else { reach(file) }
            }
            (Call::Connect(Address::Path(socket)), _) => self.reach_socket(socket, request),
            (Call::Bind(Address::Path(socket)), None | Some(Decision::Allow)) => {
                self.bind(socket, request)
            }
            (Call::Connect(_) | Call::Bind(_), _) => Ok(Reply::Proceed),
            _ if call.places().all(|place| self.is_plain(place)) => Ok(Reply::Proceed),
            // As across mounts: programs that link from a shared store then copy instead.
            (Call::Link { to, .. }, Some(Decision::Deny))
                if self.rights.write(&to.path, || false) == Decision::Allow =>
            {
                Err(Errno::XDEV)
            }
            (_, Some(Decision::Deny)) => Err(Errno::ROFS),
            (_, None) => Err(if call.is_in_the_way() { Errno::EXIST } else { Errno::NOENT }),
            (Call::Open { file, .. }, _) if !self.is_writable(file) => reach(file),
            _ => Ok(Reply::Broker),
        }
    }

    fn is_writable(&self, place: &Place) -> bool {
        self.cell.plan.grant_for(&place.path).is_some_and(|grant| grant.view.is_writable())
    }

    /// The listener reads with rights of its own, so it opens nothing that isn't the jail's.
    fn may_open(&self, file: &Place) -> bool {
        file.real != file.path
            || (self.is_writable(file) && self.rights.read(&file.path) == Decision::Allow)
    }
}

/// Lets the caller get to `place` with its own rights.
fn reach(place: &Place) -> Result<Reply> {
    match place.kind {
        None => Err(Errno::NOENT),
        Some(_) if place.is_direct => Ok(Reply::Proceed),
        Some(_) => Ok(Reply::redirect(place)),
    }
}
