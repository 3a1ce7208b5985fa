//! Keeping signals and limits inside a jail that has no PID namespace.

use rustix::io::{Errno, Result};
use rustix::process::getpgrp;

use super::caller::Caller;
use crate::jail::warden::{Stat, descends_from_us};

/// Whether the caller may aim at `target`: a process, its own group (0) or another (negative).
pub(super) fn check(target: i32, caller: &Caller) -> Result<()> {
    let is_inside = match target {
        1.. => descends_from_us(target).ok_or(Errno::SRCH)?,
        -1 => false,
        // A group never spans sessions, and the warden is the only outsider in the jail's.
        _ => {
            let family = Stat::descendants();
            let [own] = caller.status(["Tgid"], 10);
            let is_meant = |stat: &&Stat| match target {
                0 => own == Some(stat.pid as u32),
                _ => Some(stat.group) == target.checked_neg(),
            };
            family.iter().find(is_meant).ok_or(Errno::SRCH)?.group != getpgrp().as_raw_pid()
        }
    };
    if is_inside { Ok(()) } else { Err(Errno::PERM) }
}
