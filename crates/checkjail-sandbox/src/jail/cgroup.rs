//! Limits that the kernel enforces, where checkjail has a cgroup v2 to itself.

use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use checkjail_model::{Resource, Resources};

use crate::jail::warden::descends_from_us;

/// Where the supervisor and its wardens go: a cgroup that shares out memory can hold no process.
const LEAF: &str = "checkjail-supervisor";

/// The cgroup of one jail's commands. The supervisor makes and removes it.
pub(crate) struct Cgroup(PathBuf);

impl Cgroup {
    /// Also returns the descriptors of its [`Meter`]. Fails where no cgroup is delegated to us.
    pub(crate) fn make(jail: u32, limits: Resources) -> io::Result<(Self, Vec<OwnedFd>)> {
        let folder = delegated()?.join(format!("jail-{jail}"));
        fs::create_dir(&folder)?;
        let cgroup = Self(folder);
        let file = |name: &str| cgroup.0.join(name);
        if let Some(bytes) = limits.memory {
            fs::write(file("memory.max"), bytes.to_string())?;
            // A kernel that doesn't account for swap has no such file.
            let _ = fs::write(file("memory.swap.max"), "0");
        }
        if let Some(most) = limits.processes {
            fs::write(file("pids.max"), most.to_string())?;
        }
        let meter = [
            File::options().write(true).open(file("cgroup.procs"))?,
            File::open(file("memory.events"))?,
            File::open(file("pids.events"))?,
        ];
        Ok((cgroup, meter.map(OwnedFd::from).into()))
    }
}

impl Drop for Cgroup {
    fn drop(&mut self) {
        // If a process is still dying there, the folder goes with the delegated cgroup.
        let _ = fs::remove_dir(&self.0);
    }
}

/// The cgroup that checkjail was started in, made ready for cgroups below it.
fn delegated() -> io::Result<PathBuf> {
    let table = fs::read_to_string("/proc/self/cgroup")?;
    let own = table.lines().find_map(|line| line.strip_prefix("0::/"));
    let own = Path::new("/sys/fs/cgroup").join(own.ok_or(io::ErrorKind::Unsupported)?);
    if let Some(above) = own.parent().filter(|_| own.ends_with(LEAF)) {
        return Ok(above.into());
    }
    let controllers = fs::read_to_string(own.join("cgroup.controllers"))?;
    let has = |wanted: &str| controllers.split_whitespace().any(|name| name == wanted);
    let members = fs::read_to_string(own.join("cgroup.procs"))?;
    let is_ours =
        |pid: i32| pid as u32 == std::process::id() || descends_from_us(pid) == Some(true);
    // Nobody else's process is ever moved.
    if !(has("memory") && has("pids") && members.lines().all(|pid| pid.parse().is_ok_and(is_ours)))
    {
        return Err(io::ErrorKind::Unsupported.into());
    }
    fs::create_dir_all(own.join(LEAF))?;
    members.lines().try_for_each(|pid| fs::write(own.join(LEAF).join("cgroup.procs"), pid))?;
    fs::write(own.join("cgroup.subtree_control"), "+memory +pids")?;
    Ok(own)
}

/// The warden's hold on a [`Cgroup`], which its own mounts or Landlock would keep it from opening.
pub(crate) struct Meter {
    members: File,
    memory: File,
    processes: File,
}

/// How often each limit has been hit, by all the jail's commands so far.
#[derive(Clone, Copy, Default)]
pub(crate) struct Hits {
    memory: u64,
    processes: u64,
}

impl Meter {
    pub(crate) fn new(fds: Vec<OwnedFd>) -> Option<Self> {
        let [members, memory, processes] = <[OwnedFd; 3]>::try_from(fds).ok()?.map(File::from);
        Some(Self { members, memory, processes })
    }

    /// Moves this process into the cgroup.
    pub(crate) fn join(&self) -> io::Result<()> {
        self.members.write_all_at(b"0", 0)
    }

    pub(crate) fn hits(&self) -> Hits {
        let count = |events: &File, name: &str| -> Option<u64> {
            let mut text = [0; 512];
            let length = events.read_at(&mut text, 0).ok()?;
            let mut lines = str::from_utf8(&text[..length]).ok()?.lines();
            lines.find_map(|line| line.strip_prefix(name))?.parse().ok()
        };
        Hits {
            memory: count(&self.memory, "oom_kill ").unwrap_or_default(),
            processes: count(&self.processes, "max ").unwrap_or_default(),
        }
    }

    /// The limit that has been hit since `before`.
    pub(crate) fn exceeded(&self, before: Hits) -> Option<Resource> {
        let now = self.hits();
        let memory = (now.memory > before.memory).then_some(Resource::Memory);
        memory.or((now.processes > before.processes).then_some(Resource::Processes))
    }
}
