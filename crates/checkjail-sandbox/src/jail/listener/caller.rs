//! The thread that made a call: its memory, its descriptors, and the process that it belongs to.

use std::collections::HashMap;
use std::fs;
use std::io::{IoSlice, IoSliceMut};
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use checkjail_model::{OsText, Process};
use nix::sys::uio::{RemoteIoVec, process_vm_readv, process_vm_writev};
use rustix::fs::{Mode, OFlags};
use rustix::io::{Errno, Result};
use rustix::process::Pid;

use super::call::Call;

/// The most bytes of arguments that are recorded for one process.
const ARGUMENT_BYTES: usize = 32 * 1024;
const PATH_MAX: usize = libc::PATH_MAX as usize;
/// A read that stays inside an aligned block of this size can't cross into an unmapped page.
const BLOCK: u64 = 512;

pub(super) struct Caller {
    pub(super) tid: u32,
}

impl Caller {
    pub(super) fn new(tid: u32) -> Self {
        Self { tid }
    }

    pub(super) fn thread(&self) -> Result<Pid> {
        Pid::from_raw(self.tid as i32).ok_or(Errno::SRCH)
    }

    pub(super) fn is_alive(&self) -> bool {
        self.proc("").exists()
    }

    /// A file in this thread's folder under `/proc`.
    pub(super) fn proc(&self, name: impl std::fmt::Display) -> PathBuf {
        format!("/proc/{}/{name}", self.tid).into()
    }

    pub(super) fn bytes(&self, address: u64, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        let remote = [RemoteIoVec { base: address as usize, len: length }];
        let thread = nix::unistd::Pid::from_raw(self.tid as i32);
        match process_vm_readv(thread, &mut [IoSliceMut::new(&mut bytes)], &remote) {
            Ok(read) if read == length => Ok(bytes),
            Ok(_) => Err(Errno::FAULT),
            Err(errno) => Err(Errno::from_raw_os_error(errno as i32)),
        }
    }

    pub(super) fn write(&self, address: u64, bytes: &[u8]) -> Result<()> {
        let remote = [RemoteIoVec { base: address as usize, len: bytes.len() }];
        let thread = nix::unistd::Pid::from_raw(self.tid as i32);
        let written = process_vm_writev(thread, &[IoSlice::new(bytes)], &remote);
        if written == Ok(bytes.len()) { Ok(()) } else { Err(Errno::FAULT) }
    }

    pub(super) fn words<const N: usize>(&self, address: u64) -> Result<[u64; N]> {
        let bytes = self.bytes(address, N * 8)?;
        let words = bytes.as_chunks().0;
        Ok(std::array::from_fn(|index| u64::from_ne_bytes(words[index])))
    }

    /// A path, or another string of at most that length.
    pub(super) fn string(&self, address: u64) -> Result<OsText> {
        let bytes = self.string_start(address, PATH_MAX)?;
        if bytes.len() < PATH_MAX { Ok(OsText::from_bytes(bytes)) } else { Err(Errno::NAMETOOLONG) }
    }

    fn string_start(&self, address: u64, most: usize) -> Result<Vec<u8>> {
        let mut bytes: Vec<u8> = Vec::new();
        while bytes.len() < most {
            let next = address.wrapping_add(bytes.len() as u64);
            let block = self.bytes(next, (BLOCK - next % BLOCK) as usize)?;
            bytes.extend(block.iter().take_while(|byte| **byte != 0));
            if block.contains(&0) {
                break;
            }
        }
        Ok(bytes)
    }

    /// The pointers of an `argv`, of which the kernel takes fewer than a million.
    pub(super) fn pointers(&self, address: u64) -> impl Iterator<Item = u64> {
        let at = move |index: u64| self.words(address.wrapping_add(8 * index)).ok();
        (0..1 << 20).map_while(at).map(|[pointer]| pointer).take_while(|pointer| *pointer != 0)
    }

    /// The strings of an `argv`.
    fn arguments(&self, address: u64) -> Vec<OsText> {
        let pointers = self.pointers(address);
        bounded(pointers.map_while(|pointer| self.string_start(pointer, ARGUMENT_BYTES).ok()))
    }

    pub(super) fn position_and_flags(&self, fd: i32) -> Option<(u64, OFlags)> {
        let info = fs::read_to_string(self.proc(format_args!("fdinfo/{fd}"))).ok()?;
        let field = |name: &str| info.lines().find_map(|line| line.strip_prefix(name));
        let flags = u32::from_str_radix(field("flags:")?.trim(), 8).ok()?;
        Some((field("pos:")?.trim().parse().ok()?, OFlags::from_bits_retain(flags)))
    }

    /// Has the listener make its next files with this thread's umask.
    pub(super) fn lend_umask(&self) {
        let [umask] = self.status(["Umask"], 8);
        rustix::process::umask(Mode::from(umask.unwrap_or(0o077)));
    }

    /// A number from `/proc/PID/status`.
    pub(super) fn status<const N: usize>(&self, fields: [&str; N], radix: u32) -> [Option<u32>; N] {
        let status = fs::read(self.proc("status")).unwrap_or_default();
        let status = String::from_utf8_lossy(&status);
        fields.map(|field| {
            let value =
                status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'))?;
            u32::from_str_radix(value.trim(), radix).ok()
        })
    }

    fn process(&self, exe: OsText, argv: Vec<OsText>) -> Arc<Process> {
        let [pid, ppid] = self.status(["Tgid", "PPid"], 10);
        Arc::new(Process {
            pid: pid.unwrap_or(self.tid),
            ppid: ppid.unwrap_or_default(),
            exe,
            argv,
        })
    }
}

/// Ends the list with `…` where it passes [`ARGUMENT_BYTES`].
fn bounded(arguments: impl Iterator<Item = Vec<u8>>) -> Vec<OsText> {
    let mut room = ARGUMENT_BYTES;
    let mut kept: Vec<OsText> = Vec::new();
    for argument in arguments {
        let Some(left) = room.checked_sub(argument.len() + 1) else {
            kept.push("…".into());
            break;
        };
        room = left;
        kept.push(OsText::from_bytes(argument));
    }
    kept
}

/// What is known of recent callers, so that `/proc` is read once for each and not for every call.
#[derive(Default)]
pub(super) struct Processes {
    /// The thread's folder in `/proc` goes dead with it, which shows when its id has been reused.
    known: HashMap<u32, (OwnedFd, Arc<Process>)>,
    /// The last caller, and when it was looked up. No id is reused within [`Self::MOMENT`].
    last: Option<(u32, Instant, Arc<Process>)>,
}

impl Processes {
    const MOST: usize = 128;
    const MOMENT: Duration = Duration::from_millis(1);

    pub(super) fn describe(&mut self, caller: &Caller, call: &Call) -> Arc<Process> {
        if let Call::Exec { program, argv, .. } = call {
            self.last = None;
            let process = caller.process(program.path.as_path().into(), caller.arguments(*argv));
            self.known.retain(|_, (_, known)| known.pid != process.pid);
            return process;
        }
        self.current(caller)
    }

    /// For any call but an `exec`.
    pub(super) fn current(&mut self, caller: &Caller) -> Arc<Process> {
        match &self.last {
            Some((tid, since, process)) if *tid == caller.tid && since.elapsed() < Self::MOMENT => {
                Arc::clone(process)
            }
            _ => {
                let process = self.look_up(caller);
                Arc::clone(&self.last.insert((caller.tid, Instant::now(), process)).2)
            }
        }
    }

    fn look_up(&mut self, caller: &Caller) -> Arc<Process> {
        let exe = |folder: &OwnedFd| {
            rustix::fs::readlinkat(folder, "exe", Vec::new())
                .map(|exe| OsText::from_bytes(exe.into_bytes()))
        };
        if let Some((folder, process)) = self.known.get(&caller.tid)
            && exe(folder).is_ok_and(|exe| exe == process.exe)
        {
            return Arc::clone(process);
        }
        let Ok(folder) =
            rustix::fs::open(caller.proc(""), OFlags::PATH | OFlags::CLOEXEC, Mode::empty())
        else {
            return caller.process(OsText::default(), Vec::new());
        };
        let line = fs::read(caller.proc("cmdline")).unwrap_or_default();
        let argv =
            line.strip_suffix(b"\0").unwrap_or(&line).split(|byte| *byte == 0).map(<[u8]>::to_vec);
        let process = caller.process(exe(&folder).unwrap_or_default(), bounded(argv));
        if self.known.len() >= Self::MOST {
            self.known.clear();
        }
        self.known.insert(caller.tid, (folder, Arc::clone(&process)));
        process
    }
}
