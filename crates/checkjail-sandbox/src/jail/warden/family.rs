//! The processes below the warden: finding, measuring and ending them.

use std::collections::HashMap;
use std::fs;

use checkjail_model::{Resource, Resources};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, wait};

use crate::jail::protocol::Shape;

/// A few fields of `/proc/PID/stat`.
pub(crate) struct Stat {
    pub(crate) pid: i32,
    parent: i32,
    pub(crate) group: i32,
    threads: i32,
}

impl Stat {
    fn read(pid: i32) -> Option<Self> {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        // The name before it may hold anything, parentheses too.
        let rest = stat.rsplit(|byte| *byte == b')').next()?;
        let mut fields = str::from_utf8(rest).ok()?.split_whitespace().skip(1).map(str::parse);
        let (parent, group) = (fields.next()?.ok()?, fields.next()?.ok()?);
        Some(Self { pid, parent, group, threads: fields.nth(14)?.ok()? })
    }

    /// Every process below this one.
    pub(crate) fn descendants() -> Vec<Self> {
        let mut children: HashMap<i32, Vec<Self>> = HashMap::new();
        for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
            if let Some(stat) =
                entry.file_name().to_str().and_then(|name| Self::read(name.parse().ok()?))
            {
                children.entry(stat.parent).or_default().push(stat);
            }
        }
        let mut found: Vec<Self> = children.remove(&getpid().as_raw_pid()).unwrap_or_default();
        let mut next = 0;
        while let Some(parent) = found.get(next) {
            found.extend(children.remove(&parent.pid).unwrap_or_default());
            next += 1;
        }
        found
    }

    /// Its share of memory: a page that several processes map is divided among them.
    fn memory(&self) -> Option<u64> {
        let summary = fs::read_to_string(format!("/proc/{}/smaps_rollup", self.pid)).ok()?;
        let kilobytes = |field: &str| -> Option<u64> {
            summary
                .lines()
                .find_map(|line| line.strip_prefix(field))?
                .split_whitespace()
                .next()?
                .parse()
                .ok()
        };
        Some((kilobytes("Pss_Anon:")? + kilobytes("Pss_Shmem:")?) * 1024)
    }
}

/// Whether a process or thread is below this one. `None` if there is no such thing.
pub(crate) fn descends_from_us(pid: i32) -> Option<bool> {
    let mut line = std::iter::successors(Some(Stat::read(pid)?), |stat| Stat::read(stat.parent));
    Some(line.any(|stat| stat.parent == getpid().as_raw_pid()))
}

/// The limit that the processes are over at this moment.
pub(super) fn exceeded(limits: Resources) -> Option<Resource> {
    let all = Stat::descendants();
    // Threads count, as they do in a cgroup.
    let tasks: u64 = all.iter().map(|stat| stat.threads as u64).sum();
    if limits.processes.is_some_and(|most| tasks > most) {
        return Some(Resource::Processes);
    }
    let used = || all.iter().filter_map(Stat::memory).sum::<u64>();
    limits.memory.is_some_and(|most| used() > most).then_some(Resource::Memory)
}

/// Returns when no process is left below this one. Orphans come to us, so none is missed.
pub(super) fn kill_all(shape: Shape) {
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some(_)) | Err(Errno::INTR) => continue,
            Ok(None) => {}
            Err(_) => return,
        }
        if shape == Shape::Full && getpid().is_init() {
            let _ =
                nix::sys::signal::kill(nix::unistd::Pid::from_raw(-1), nix::sys::signal::SIGKILL);
            let _ = wait(WaitOptions::empty());
        } else {
            // Only our own children: until we reap them, their ids can't pass to another process.
            let ours =
                Stat::descendants().into_iter().filter(|stat| stat.parent == getpid().as_raw_pid());
            for child in ours.filter_map(|stat| Pid::from_raw(stat.pid)) {
                let _ = kill_process(child, Signal::KILL);
            }
            std::thread::yield_now();
        }
    }
}
