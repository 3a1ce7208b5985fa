//! Answering a call that the kernel would make on the wrong file.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use checkjail_model::{Decision, OsText};
use rustix::fs::{self, Access, AtFlags, FileType, Mode, OFlags};
use rustix::io::{Errno, Result};

use super::call::{Call, writes};
use super::caller::Caller;
use super::place::{Last, Place};
use super::redirect::Value;
use super::view::{Origin, Spot};
use super::{Listener, Reply};

/// How much of a script the kernel reads for its first line.
const FIRST_LINE: u64 = 256;

impl Listener<'_> {
    /// Whether the kernel, left to itself, would change the right thing.
    pub(super) fn is_plain(&self, place: &Place) -> bool {
        place.is_direct && place.origin == Origin::Plain && !self.view.is_fixed(&place.path)
    }

    /// For a call that would go on if every path were the host's own.
    pub(super) fn reply_in_view(
        &self,
        call: &Call,
        decision: Option<Decision>,
        caller: &Caller,
    ) -> Result<Reply> {
        match (call, decision) {
            (Call::Exec { program, name: Some(name), argv }, Some(Decision::Allow))
                if let Some(reply) = self.run_script(program, name, *argv, caller) =>
            {
                reply
            }
            (Call::Exec { program: place, .. } | Call::Enter(place), _) => reach(place),
            (Call::Open { file, flags, .. }, _) if !writes(*flags) => {
                // The kernel hands over no descriptor that is only a path.
                let is_brokered = file.exists() && !file.is_direct && !flags.contains(OFlags::PATH);
                if is_brokered && self.may_open(file) { Ok(Reply::Broker) } else { reach(file) }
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

    /// Does what the kernel does with `#!`, unless the kernel finds both script and interpreter.
    fn run_script(
        &self,
        script: &Place,
        name: &OsText,
        argv: u64,
        caller: &Caller,
    ) -> Option<Result<Reply>> {
        if script.kind != Some(FileType::RegularFile) || script.is_under_proc() {
            return None;
        }
        let spot = Spot::at(&script.real).ok()?;
        let file = File::from(spot.open(OFlags::NONBLOCK | OFlags::NOCTTY, Mode::empty()).ok()?);
        let mut start: Vec<u8> = Vec::with_capacity(FIRST_LINE as usize);
        file.take(FIRST_LINE).read_to_end(&mut start).ok()?;
        let (path, option) = interpreter(&start)?;
        let found = Place::find(&self.view, caller, libc::AT_FDCWD, path, Last::Follow);
        if script.is_direct && found.as_ref().is_ok_and(|found| found.is_direct && found.exists()) {
            return None;
        }
        Some(found.and_then(|found| {
            fs::accessat(&spot.folder, &spot.name, Access::EXEC_OK, AtFlags::EACCESS)?;
            found.kind.ok_or(Errno::NOENT)?;
            let words = [Some(path.into()), option, Some(name.clone())].into_iter().flatten();
            let words = Value::Words(words.collect(), caller.pointers(argv).skip(1).collect());
            Ok(Reply::Redirect(vec![Value::Text(found.real.into()), words]))
        }))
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

/// The interpreter that a script starts by naming, and the one option that it may have.
fn interpreter(start: &[u8]) -> Option<(&Path, Option<OsText>)> {
    let is_blank = |byte: &u8| matches!(byte, b' ' | b'\t');
    let line = start.strip_prefix(b"#!")?.split(|byte| matches!(byte, b'\n' | 0)).next()?;
    let line = &line[line.iter().position(|byte| !is_blank(byte))?..];
    let (path, option) = line.split_at(line.iter().position(is_blank).unwrap_or(line.len()));
    let option = Some(option.trim_ascii()).filter(|option| !option.is_empty());
    Some((Path::new(OsStr::from_bytes(path)), option.map(OsText::from_bytes)))
}
