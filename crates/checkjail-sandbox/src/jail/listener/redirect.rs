//! Having a thread make its call again, with the real path.
//!
//! No process can `chdir` or `exec` for another, and seccomp can't change a call's arguments. So
//! the warden traces the thread for the length of that one call. The thread makes it with its own
//! rights, and so gains nothing that it couldn't have had by naming the real path itself.

use std::collections::HashMap;

use checkjail_model::OsText;
use rustix::io::{Errno, Result};
use rustix::process::{Pid, WaitStatus};
use syscalls::Sysno;

use super::caller::Caller;
use super::decode::path_argument;
use super::sockets::Request;
use crate::jail::sys::{Registers, Tracee};

/// Makes the kernel start a call again, once the tracer has let its thread go on.
const RESTART: Errno = Errno::from_raw_os_error(513);
/// What a stop at the entry or exit of a call reports as its signal.
const AT_CALL: i32 = libc::SIGTRAP | 0x80;
/// The bytes below the stack pointer that a function may be using.
const RED_ZONE: u64 = 128;

/// A new argument.
pub(super) enum Value {
    Text(OsText),
    Number(u64),
    /// An `argv` that starts with these words, and goes on with these pointers.
    Words(Vec<OsText>, Vec<u64>),
}

enum Stage {
    /// With the values for the argument at this index, and those after it.
    Restarting(usize, Vec<Value>),
    /// With the index and old value of each argument that was replaced.
    Entered(Vec<(usize, u64)>),
}

/// The threads that are being traced, and the call of each.
#[derive(Default)]
pub(crate) struct Redirects(HashMap<Pid, (i32, Stage)>);

impl Redirects {
    /// Fails with `EPERM` for a thread that a debugger already traces.
    pub(super) fn start(&mut self, request: &Request<'_>, values: Vec<Value>) -> Result<()> {
        let (thread, number) = (request.caller.thread()?, request.notification.data.nr);
        let first = path_argument(Sysno::new(number as usize).ok_or(Errno::NOSYS)?);
        Tracee(thread).seize()?;
        self.0.insert(thread, (number, Stage::Restarting(first, values)));
        request.finish(Err(RESTART))
    }

    /// Whether this is a call that has just been given its real path.
    pub(super) fn has_made(&self, request: &Request<'_>) -> bool {
        let traced = request.caller.thread().ok().and_then(|thread| self.0.get(&thread));
        matches!(traced, Some((number, Stage::Entered(_))) if *number == request.notification.data.nr)
    }

    /// Moves a thread on from a stop. Returns whether the stop was only for the tracer.
    pub(crate) fn resume(&mut self, thread: Pid, status: WaitStatus) -> bool {
        let (tracee, traced) = (Tracee(thread), self.0.remove(&thread));
        let Some(signal) = status.stopping_signal() else { return false };
        let event = status.as_raw() >> 16;
        let next = match (traced, signal, event) {
            (Some(waiting), libc::SIGTRAP, libc::PTRACE_EVENT_STOP) => Some(waiting),
            (Some((number, Stage::Restarting(first, values))), AT_CALL, _) => {
                replace(tracee, first, &values).ok().map(|old| (number, Stage::Entered(old)))
            }
            (Some((_, Stage::Entered(old))), AT_CALL, _) => {
                let _ = put_back(tracee, &old);
                None
            }
            (None, _, 0) => return false,
            // A signal came first. Its handler runs, and the call is then trapped afresh.
            (Some(_), _, 0) => {
                let _ = tracee.detach(signal);
                return true;
            }
            // A new program, or a stop of the whole process. A thread loses its id in an `exec`.
            _ => {
                self.0.retain(|thread, _| Caller::new(thread.as_raw_pid() as u32).is_alive());
                None
            }
        };
        // These fail only if the thread has been killed.
        let _ = match next {
            Some(next) => {
                self.0.insert(thread, next);
                tracee.run_to_call()
            }
            None => tracee.detach(0),
        };
        true
    }
}

/// Puts the values on the thread's stack, below all that is in use.
fn replace(tracee: Tracee, first: usize, values: &[Value]) -> Result<Vec<(usize, u64)>> {
    let caller = Caller::new(tracee.0.as_raw_pid() as u32);
    let mut registers: Registers = tracee.registers()?;
    let mut free = registers.stack().saturating_sub(RED_ZONE);
    let mut push = |bytes: &[u8]| {
        free = free.saturating_sub(bytes.len() as u64) & !7;
        caller.write(free, bytes).map(|()| free)
    };
    let terminated = |text: &OsText| [text.bytes(), b"\0"].concat();
    let mut old: Vec<(usize, u64)> = Vec::new();
    for (index, value) in (first..).zip(values) {
        let new = match value {
            Value::Text(text) => push(&terminated(text))?,
            Value::Number(number) => *number,
            Value::Words(words, rest) => {
                let words = words.iter().map(|word| push(&terminated(word)));
                let words: Vec<u64> = words.collect::<Result<_>>()?;
                let pointers = words.iter().chain(rest).chain(&[0]);
                push(&pointers.flat_map(|pointer| pointer.to_ne_bytes()).collect::<Vec<u8>>())?
            }
        };
        old.push((index, std::mem::replace(registers.argument(index), new)));
    }
    tracee.set_registers(registers).map(|()| old)
}

/// A program may count on finding its arguments as it left them.
fn put_back(tracee: Tracee, old: &[(usize, u64)]) -> Result<()> {
    let mut registers = tracee.registers()?;
    for (index, value) in old.iter().filter(|(index, _)| !Registers::takes_result(*index)) {
        *registers.argument(*index) = *value;
    }
    tracee.set_registers(registers)
}
