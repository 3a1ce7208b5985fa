//! Safe wrappers for the system calls that neither `rustix` nor `nix` has.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::path::PathBuf;

use nix::sched::CloneFlags;
use rustix::fs::{Stat, Statx};
use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketType};
use rustix::process::Pid;
use seccompiler::sock_filter;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use crate::jail::channel::Channel;

fn check(result: libc::c_long) -> Result<libc::c_long, Errno> {
    if result < 0 {
        Err(Errno::from_raw_os_error(nix::errno::Errno::last_raw()))
    } else {
        Ok(result)
    }
}

/// The name under which a descriptor can be given to a call that takes only paths.
pub(crate) fn fd_path(fd: impl AsFd) -> PathBuf {
    format!("/proc/self/fd/{}", fd.as_fd().as_raw_fd()).into()
}

/// Registers a channel with tokio.
pub(crate) fn watch(channel: Channel) -> io::Result<AsyncFd<Channel>> {
    // SAFETY: a channel owns its socket and never swaps it, and no caller swaps the channel.
    Ok(unsafe { AsyncFd::register_with_interest(channel, Interest::READABLE) }?)
}

/// `fork` into new namespaces. The child gets `None`. Only a warden may call this.
pub(crate) fn fork(namespaces: CloneFlags) -> Result<Option<Pid>, Errno> {
    let flags = libc::c_long::from(namespaces.bits() | libc::SIGCHLD);
    // SAFETY: a warden never starts a thread, so the child finds no lock held. With no new stack,
    // `clone` returns twice like `fork`.
    let pid = check(unsafe { libc::syscall(libc::SYS_clone, flags, 0, 0, 0, 0) })?;
    Ok(Pid::from_raw(pid as i32))
}

/// Ends a forked child without running the exit handlers of its parent.
pub(crate) fn exit_child(status: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(status) }
}

/// Closes every descriptor above stderr. To be called before this process has opened any.
pub(crate) fn close_inherited() -> Result<(), Errno> {
    // SAFETY: nothing in this process owns a descriptor above 2 yet.
    check(unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0) }).map(drop)
}

/// Keeps a static glibc from loading the host's NSS plug-ins, which crash it. Users then come from
/// `/etc/passwd`, and hosts from `/etc/hosts` and DNS. To be called before any thread starts.
pub fn use_built_in_name_services() {
    #[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
    for (database, services) in [
        (c"passwd", c"files"),
        (c"group", c"files"),
        (c"initgroups", c"files"),
        (c"hosts", c"files dns"),
    ] {
        use libc::{c_char, c_int};
        unsafe extern "C" {
            fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
        }
        // SAFETY: both are C strings that live for ever.
        unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
    }
}

/// A change to a mount's flags.
#[derive(Clone, Copy)]
pub(crate) enum Remount {
    /// Read-only, with every mount below it.
    ReadOnlyTree,
    ReadOnly,
    Writable,
}

pub(crate) fn remount(mount: impl AsFd, change: Remount) -> Result<(), Errno> {
    let (attr_set, attr_clr, depth) = match change {
        Remount::ReadOnlyTree => (libc::MOUNT_ATTR_RDONLY, 0, libc::AT_RECURSIVE),
        Remount::ReadOnly => (libc::MOUNT_ATTR_RDONLY, 0, 0),
        Remount::Writable => (0, libc::MOUNT_ATTR_RDONLY, 0),
    };
    let attr = libc::mount_attr { attr_set, attr_clr, propagation: 0, userns_fd: 0 };
    let (fd, flags) = (mount.as_fd().as_raw_fd(), libc::AT_EMPTY_PATH | depth);
    // SAFETY: the path is terminated, and `attr` lives through the call and has the size given.
    check(unsafe {
        libc::syscall(libc::SYS_mount_setattr, fd, c"".as_ptr(), flags, &attr, size_of_val(&attr))
    })
    .map(drop)
}

/// Brings up the loopback interface of this network namespace.
pub(crate) fn raise_loopback() -> Result<(), Errno> {
    let socket = rustix::net::socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    let mut ifr_name = [0; libc::IFNAMSIZ];
    ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
    let ifru_flags = (libc::IFF_UP | libc::IFF_LOOPBACK | libc::IFF_RUNNING) as libc::c_short;
    let request = libc::ifreq { ifr_name, ifr_ifru: libc::__c_anonymous_ifr_ifru { ifru_flags } };
    // SAFETY: SIOCSIFFLAGS reads one `ifreq`.
    check(unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request) }.into())
        .map(drop)
}

/// Keeps a socket to the loopback interface. Only a capability could undo that.
pub(crate) fn bind_to_loopback(socket: BorrowedFd<'_>) -> Result<(), Errno> {
    let (fd, name) = (socket.as_raw_fd(), c"lo".as_ptr().cast());
    // SAFETY: the call reads two bytes of the name.
    check(unsafe { libc::setsockopt(fd, libc::SOL_SOCKET, libc::SO_BINDTODEVICE, name, 2) }.into())
        .map(drop)
}

/// The Landlock ABI version of the running kernel.
pub(crate) fn landlock_abi() -> Result<u32, Errno> {
    const VERSION: u32 = 1;
    // SAFETY: with this flag the call takes no structure.
    check(unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0, 0, VERSION) })
        .map(|abi| abi as u32)
}

/// Confines this process with a Landlock rule set that another one has made.
pub(crate) fn landlock_restrict_self(rules: BorrowedFd<'_>) -> Result<(), Errno> {
    // SAFETY: the call takes a descriptor and flags, and no pointer.
    check(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, rules.as_raw_fd(), 0) })
        .map(drop)
}

/// Installs a filter, and returns the descriptor that its notifications come from.
///
/// Once a notification has been received, only a fatal signal interrupts the call that it is
/// about, so a call that the listener carries out is never made twice.
pub(crate) fn listen(filter: &[sock_filter]) -> io::Result<OwnedFd> {
    let flags =
        libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    let program =
        libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut().cast() };
    // SAFETY: `program` describes `filter`, which the kernel only reads; both `sock_filter` types
    // have the kernel's layout.
    let fd = check(unsafe {
        libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program)
    })?;
    // SAFETY: the call returned a new descriptor.
    Ok(unsafe { OwnedFd::from_raw_fd(fd as i32) })
}

/// As the kernel writes it.
pub(crate) fn stat_bytes(stat: &Stat) -> &[u8] {
    // SAFETY: this is the kernel's structure, in which all padding is a field and so initialised.
    unsafe { std::slice::from_raw_parts(std::ptr::from_ref(stat).cast(), size_of::<Stat>()) }
}

/// As the kernel writes it.
pub(crate) fn statx_bytes(stat: &Statx) -> &[u8] {
    // SAFETY: as for `stat_bytes`.
    unsafe { std::slice::from_raw_parts(std::ptr::from_ref(stat).cast(), size_of::<Statx>()) }
}

/// A thread's general registers, in the order of the kernel's `user_regs_struct`.
#[derive(Clone, Copy)]
pub(crate) struct Registers([u64; size_of::<libc::user_regs_struct>() / 8]);

impl Registers {
    const IS_X86: bool = cfg!(target_arch = "x86_64");
    const ARGUMENTS: [usize; 6] =
        if Self::IS_X86 { [14, 13, 12, 7, 9, 8] } else { [0, 1, 2, 3, 4, 5] };
    const STACK: usize = if Self::IS_X86 { 19 } else { 31 };

    /// One of the arguments of a system call.
    pub(crate) fn argument(&mut self, index: usize) -> &mut u64 {
        &mut self.0[Self::ARGUMENTS[index]]
    }

    /// Whether a call's result overwrites this argument.
    pub(crate) fn takes_result(index: usize) -> bool {
        !Self::IS_X86 && index == 0
    }

    pub(crate) fn stack(&self) -> u64 {
        self.0[Self::STACK]
    }
}

/// A thread that this process traces.
#[derive(Clone, Copy)]
pub(crate) struct Tracee(pub(crate) Pid);

impl Tracee {
    /// Starts to trace it, and has it stop when its current call returns.
    pub(crate) fn seize(self) -> Result<(), Errno> {
        let options = libc::PTRACE_O_TRACESYSGOOD | libc::PTRACE_O_TRACEEXEC;
        self.order(libc::PTRACE_SEIZE as _, options)?;
        self.order(libc::PTRACE_INTERRUPT as _, 0)
    }

    /// Lets it run until it next enters or leaves a system call.
    pub(crate) fn run_to_call(self) -> Result<(), Errno> {
        self.order(libc::PTRACE_SYSCALL as _, 0)
    }

    /// Lets it go, with a signal unless that is 0.
    pub(crate) fn detach(self, signal: i32) -> Result<(), Errno> {
        self.order(libc::PTRACE_DETACH as _, signal)
    }

    pub(crate) fn registers(self) -> Result<Registers, Errno> {
        let mut registers = Registers([0; _]);
        self.transfer(libc::PTRACE_GETREGSET as _, &mut registers).map(|()| registers)
    }

    pub(crate) fn set_registers(self, mut registers: Registers) -> Result<(), Errno> {
        self.transfer(libc::PTRACE_SETREGSET as _, &mut registers)
    }

    fn order(self, request: libc::c_long, data: i32) -> Result<(), Errno> {
        let (thread, data) = (self.0.as_raw_pid(), libc::c_long::from(data));
        // SAFETY: the requests that are made through this take a number, and no pointer.
        check(unsafe { libc::syscall(libc::SYS_ptrace, request, thread, 0_usize, data) }).map(drop)
    }

    fn transfer(self, request: libc::c_long, registers: &mut Registers) -> Result<(), Errno> {
        let iov_len = size_of_val(&registers.0);
        let mut vector = libc::iovec { iov_base: registers.0.as_mut_ptr().cast(), iov_len };
        let (thread, set) = (self.0.as_raw_pid(), libc::NT_PRSTATUS as usize);
        // SAFETY: both requests read or write at most the bytes that `vector` describes.
        check(unsafe { libc::syscall(libc::SYS_ptrace, request, thread, set, &mut vector) })
            .map(drop)
    }
}

/// The descriptor that seccomp notifications come from.
pub(crate) struct Notifications(OwnedFd);

impl Notifications {
    pub(crate) fn new(fd: OwnedFd) -> Self {
        Self(fd)
    }

    /// Has callers and the listener wake each other on one CPU. Kernels before 6.6 refuse.
    pub(crate) fn share_a_cpu(&self) {
        const SET_FLAGS: u64 = 0x4008_2104;
        const SYNC_WAKE_UP: u64 = 1;
        // SAFETY: this request takes its flags by value.
        unsafe { libc::ioctl(self.0.as_raw_fd(), SET_FLAGS as _, SYNC_WAKE_UP) };
    }

    /// Fails with `ENOENT` if the caller was interrupted first.
    pub(crate) fn receive(&self) -> Result<libc::seccomp_notif, Errno> {
        let data = libc::seccomp_data { nr: 0, arch: 0, instruction_pointer: 0, args: [0; 6] };
        let mut notification = libc::seccomp_notif { id: 0, pid: 0, flags: 0, data };
        // SAFETY: this request fills one zeroed `seccomp_notif`.
        unsafe { self.request(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notification) }?;
        Ok(notification)
    }

    /// Whether the caller still waits, and so whether what was read under its id is its own.
    pub(crate) fn is_waiting(&self, mut id: u64) -> bool {
        // SAFETY: this request reads one `u64`.
        unsafe { self.request(libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut id) }.is_ok()
    }

    /// Lets the kernel make the call.
    pub(crate) fn proceed(&self, id: u64) -> Result<(), Errno> {
        self.respond(libc::seccomp_notif_resp {
            id,
            val: 0,
            error: 0,
            flags: libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
        })
    }

    /// Ends the call with this result, unmade.
    pub(crate) fn finish(&self, id: u64, result: Result<(), Errno>) -> Result<(), Errno> {
        let error = result.map_or_else(|errno| -errno.raw_os_error(), |()| 0);
        self.respond(libc::seccomp_notif_resp { id, val: 0, error, flags: 0 })
    }

    /// Ends the call by handing the caller a copy of `file`, with these descriptor flags.
    pub(crate) fn hand_over(
        &self,
        id: u64,
        file: BorrowedFd<'_>,
        newfd_flags: u32,
    ) -> Result<(), Errno> {
        let (flags, srcfd) = (libc::SECCOMP_ADDFD_FLAG_SEND as u32, file.as_raw_fd() as u32);
        let mut add = libc::seccomp_notif_addfd { id, flags, srcfd, newfd: 0, newfd_flags };
        // SAFETY: this request reads one `seccomp_notif_addfd`.
        unsafe { self.request(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut add) }
    }

    /// Like [`Self::hand_over`], under this number. Whatever had the number is closed.
    pub(crate) fn hand_over_as(
        &self,
        id: u64,
        file: BorrowedFd<'_>,
        newfd: u32,
        newfd_flags: u32,
    ) -> Result<(), Errno> {
        let flags = (libc::SECCOMP_ADDFD_FLAG_SEND | libc::SECCOMP_ADDFD_FLAG_SETFD) as u32;
        let srcfd = file.as_raw_fd() as u32;
        let mut add = libc::seccomp_notif_addfd { id, flags, srcfd, newfd, newfd_flags };
        // SAFETY: this request reads one `seccomp_notif_addfd`.
        unsafe { self.request(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut add) }
    }

    /// Puts `file` in the place of one of the caller's descriptors. The call goes on waiting.
    pub(crate) fn replace(
        &self,
        id: u64,
        file: BorrowedFd<'_>,
        newfd: u32,
        newfd_flags: u32,
    ) -> Result<(), Errno> {
        let (flags, srcfd) = (libc::SECCOMP_ADDFD_FLAG_SETFD as u32, file.as_raw_fd() as u32);
        let mut add = libc::seccomp_notif_addfd { id, flags, srcfd, newfd, newfd_flags };
        // SAFETY: this request reads one `seccomp_notif_addfd`.
        unsafe { self.request(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut add) }
    }

    /// Ends the call with this count as its result.
    pub(crate) fn finish_with(&self, id: u64, count: usize) -> Result<(), Errno> {
        self.respond(libc::seccomp_notif_resp { id, val: count as i64, error: 0, flags: 0 })
    }

    fn respond(&self, mut response: libc::seccomp_notif_resp) -> Result<(), Errno> {
        // SAFETY: this request reads one `seccomp_notif_resp`.
        unsafe { self.request(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) }
    }

    /// # Safety
    ///
    /// `T` must be the type that `request` reads or writes.
    unsafe fn request<T>(&self, request: libc::Ioctl, argument: &mut T) -> Result<(), Errno> {
        // SAFETY: by the caller's promise.
        check(
            unsafe { libc::ioctl(self.0.as_raw_fd(), request, std::ptr::from_mut(argument)) }
                .into(),
        )
        .map(drop)
    }
}

impl AsFd for Notifications {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
