//! Keeping the end of a background job from failing a shell's next call.
//!
//! A signal interrupts a trapped call that the listener hasn't received yet. The kernel makes it
//! again if the handler has `SA_RESTART`, and else answers `EINTR`, which no program expects of
//! `stat`. Some shells handle `SIGCHLD` without that flag, so `job & test -f file` would now and
//! then be false. They don't count on the interruption, so the listener adds the flag for them.
//! It can't for every program: one that waits in `read` may need the signal to wake it.

use rustix::io::Result;

use super::sockets::Request;

const SHELLS: [&str; 2] = ["dash", "busybox"];
/// Where the flags are in the kernel's `struct sigaction`.
const FLAGS: u64 = 8;

/// For an `rt_sigaction` on `SIGCHLD`. What it changes is the C library's copy of the action.
pub(super) fn add_flag_for_a_shell(request: &Request<'_>) -> Result<()> {
    let (caller, [_, action, ..]) = (request.caller, request.arguments());
    let program = caller.proc("exe").read_link().unwrap_or_default();
    if action == 0 || !SHELLS.iter().any(|shell| program.ends_with(shell)) {
        return Ok(());
    }
    let address: u64 = action.wrapping_add(FLAGS);
    let [flags] = caller.words(address)?;
    if !request.is_waiting() {
        return Ok(());
    }
    caller.write(address, &(flags | libc::SA_RESTART as u64).to_ne_bytes())
}
