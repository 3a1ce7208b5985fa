//! The seccomp filters: one that refuses what `policies/seccomp.toml` lists, and one that
//! notifies the listener.

use std::collections::BTreeMap;

use checkjail_model::{Audit, Plan};
use nix::sched::CloneFlags;
use rustix::process::{WaitOptions, waitpid};
use rustix::thread::SecureComputingMode;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, sock_filter,
};
use serde::Deserialize;
use syscalls::Sysno;

use super::Sources;
use crate::jail::error::{Error, Result, Step};
use crate::jail::listener::{AIMED, FSTATAT, LOOKING, SENDS, TRAPPED, TRAPPED_NUMBERS};
use crate::jail::protocol::{Kernel, Shape};
use crate::jail::sys;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Policy {
    refused: Vec<String>,
    absent: Vec<String>,
    argument: Vec<Argument>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Argument {
    call: String,
    index: u8,
    mask: Option<u32>,
    value: u32,
}

/// The newest call that the policy has been checked against: `file_setattr`.
const NEWEST_CALL: u32 = 469;

/// The part of the filters that is the same for every plan, and can be made before there is one.
pub(super) struct Common {
    refusing: BpfProgram,
    quiet: Builder,
}

impl Common {
    pub(super) fn compile() -> Result<Self> {
        let policy: Policy = toml::from_str(include_str!("../../../seccomp.toml"))
            .step("read the seccomp policy")?;
        let mut quiet = Builder::new();
        for name in &policy.absent {
            quiet.call(number(name)?, errno(libc::ENOSYS));
        }
        Ok(Self { refusing: refusing(&policy)?, quiet })
    }
}

pub(super) struct Filters {
    pub(super) refusing: BpfProgram,
    /// Answers `ENOSYS`. Installed where [`Self::notifying`] isn't.
    pub(super) quiet: BpfProgram,
    /// Does that too, and notifies.
    pub(super) notifying: BpfProgram,
}

impl Filters {
    pub(super) fn compile(
        Common { refusing, mut quiet }: Common,
        kernel: Kernel,
        plan: &Plan,
        sources: &Sources,
    ) -> Self {
        if kernel.shape != Shape::Full {
            keep_from_host_processes(&mut quiet, kernel);
        }
        if kernel.shape == Shape::Bare {
            stand_in_for_namespaces(&mut quiet, kernel);
        }
        let mut notifying = quiet.clone();
        if kernel.mediates_sockets(plan.network) {
            mediate_sockets(&mut notifying, kernel);
        }
        if !sources.is_empty() {
            serve_paths(&mut notifying);
        }
        notify(&mut notifying, kernel, plan);
        Self { refusing, quiet: quiet.finish(), notifying: notifying.finish() }
    }
}

/// Found by trying in a child, which only a process that has a filter already needs to do.
pub(super) fn is_listener_taken() -> bool {
    if rustix::thread::secure_computing_mode() == Ok(SecureComputingMode::Disabled) {
        return false;
    }
    match sys::fork(CloneFlags::empty()) {
        Ok(None) => {
            let _ = rustix::thread::set_no_new_privs(true);
            sys::exit_child(sys::listen(&Builder::new().finish()).is_err().into())
        }
        Ok(child) => waitpid(child, WaitOptions::empty())
            .is_ok_and(|ended| ended.is_some_and(|(_, status)| status.exit_status() == Some(1))),
        Err(_) => false,
    }
}

fn number(name: &str) -> Result<Sysno> {
    name.parse()
        .map_err(|()| Error::new(format!("the seccomp policy names an unknown call, {name}")))
}

/// `seccompiler` also ends a process that calls through another architecture's table.
fn refusing(policy: &Policy) -> Result<BpfProgram> {
    let mut rules: BTreeMap<i64, Vec<SeccompRule>> = BTreeMap::new();
    for name in &policy.refused {
        rules.insert(number(name)?.id().into(), Vec::new());
    }
    for Argument { call, index, mask, value } in &policy.argument {
        let op = SeccompCmpOp::MaskedEq(mask.unwrap_or(u32::MAX).into());
        let condition = SeccompCondition::new(*index, SeccompCmpArgLen::Dword, op, (*value).into());
        let rule = condition.and_then(|condition| SeccompRule::new(vec![condition]));
        rules
            .entry(number(call)?.id().into())
            .or_default()
            .push(rule.step("read the seccomp policy")?);
    }
    let compile = || {
        let refuse = SeccompAction::Errno(libc::EPERM as u32);
        SeccompFilter::new(rules, SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?
            .try_into()
    };
    compile().step("compile the seccomp filter")
}

fn notify(filter: &mut Builder, kernel: Kernel, plan: &Plan) {
    const NOTIFY: u32 = libc::SECCOMP_RET_USER_NOTIF;
    let writing = (libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC) as u32;
    let opens = [
        #[cfg(target_arch = "x86_64")]
        (Sysno::open, 1),
        (Sysno::openat, 2),
    ];
    for (call, flags) in opens {
        if plan.audit == Audit::Reads {
            filter.call(call, NOTIFY);
        } else {
            filter.argument(call, flags, Test::AnyBit(writing), NOTIFY);
        }
    }
    for call in TRAPPED {
        filter.call(*call, NOTIFY);
    }
    // The listener couldn't read the calls of a process that made itself undumpable.
    filter.argument(Sysno::prctl, 0, Test::Is(libc::PR_SET_DUMPABLE as u32), errno(0));
    if kernel.shape != Shape::Full {
        for call in AIMED {
            // Process 0 is the caller itself.
            filter.argument(*call, 0, Test::AnyBit(u32::MAX), NOTIFY);
        }
        filter.call(Sysno::setpriority, NOTIFY);
        filter.call(Sysno::ioprio_set, NOTIFY);
    }
    if kernel.shape != Shape::Full && !kernel.scopes() {
        for call in [
            Sysno::kill,
            Sysno::tkill,
            Sysno::tgkill,
            Sysno::rt_sigqueueinfo,
            Sysno::rt_tgsigqueueinfo,
        ] {
            filter.call(call, NOTIFY);
        }
        filter.argument(Sysno::fcntl, 1, Test::Is(libc::F_SETOWN as u32), NOTIFY);
    }
}

/// Where neither a PID namespace nor Landlock does it: the ways to signal a process whose target
/// the listener can't read from a register.
fn keep_from_host_processes(filter: &mut Builder, kernel: Kernel) {
    const F_SETOWN_EX: u32 = 15;
    const FIOSETOWN: u32 = 0x8901;
    const SIOCSPGRP: u32 = 0x8902;
    if !kernel.scopes() {
        filter.call(Sysno::pidfd_send_signal, errno(libc::ENOSYS));
        for (call, request) in
            [(Sysno::fcntl, F_SETOWN_EX), (Sysno::ioctl, FIOSETOWN), (Sysno::ioctl, SIOCSPGRP)]
        {
            filter.argument(call, 1, Test::Is(request), errno(libc::EPERM));
        }
    }
}

/// Every call that names a path or reads a folder, where some paths aren't the host's own.
fn serve_paths(filter: &mut Builder) {
    // With this flag they are an `fstat`.
    for (call, flags) in [(FSTATAT, 3), (Sysno::statx, 2)] {
        let is_by_descriptor = Test::AnyBit(libc::AT_EMPTY_PATH as u32);
        filter.argument(call, flags, is_by_descriptor, libc::SECCOMP_RET_ALLOW);
    }
    let opens = [
        #[cfg(target_arch = "x86_64")]
        Sysno::open,
        Sysno::openat,
    ];
    // With an address.
    filter.argument(Sysno::sendto, 5, Test::AnyBit(u32::MAX), libc::SECCOMP_RET_USER_NOTIF);
    for call in LOOKING.iter().chain(&opens) {
        filter.call(*call, libc::SECCOMP_RET_USER_NOTIF);
    }
    // So that a shell's look at a file outlasts the end of its background job.
    let is_for_children = Test::Is(libc::SIGCHLD as u32);
    filter.argument(Sysno::rt_sigaction, 0, is_for_children, libc::SECCOMP_RET_USER_NOTIF);
}

/// What the listener needs in order to decide where sockets lead, and the ways round it.
fn mediate_sockets(filter: &mut Builder, kernel: Kernel) {
    const NOTIFY: u32 = libc::SECCOMP_RET_USER_NOTIF;
    // TCP Fast Open connects by sending. This is the answer of a kernel that has it turned off.
    let no_fast_open = errno(libc::EOPNOTSUPP);
    for (call, flags) in [(Sysno::sendto, 3), (Sysno::sendmsg, 2), (Sysno::sendmmsg, 3)] {
        filter.argument(call, flags, Test::AnyBit(libc::MSG_FASTOPEN as u32), no_fast_open);
    }
    for call in SENDS {
        filter.argument(*call, 0, Test::AllBits(TRAPPED_NUMBERS), NOTIFY);
    }
    // With an address.
    filter.argument(Sysno::sendto, 5, Test::AnyBit(u32::MAX), NOTIFY);
    filter.socket_option(libc::SOL_TCP, libc::TCP_FASTOPEN_CONNECT, no_fast_open);
    // A source route sends packets to an address that was never judged.
    filter.socket_option(libc::SOL_IP, libc::IP_OPTIONS, errno(libc::EPERM));
    for name in [libc::IPV6_RTHDR, libc::IPV6_2292PKTOPTIONS] {
        filter.socket_option(libc::SOL_IPV6, name, errno(libc::EPERM));
    }
    let unix = libc::AF_UNIX as u32;
    filter.argument(Sysno::socketpair, 0, Test::IsNot(unix), errno(libc::EOPNOTSUPP));
    if kernel.guards_sockets() {
        filter.argument(Sysno::socket, 0, Test::IsNot(unix), NOTIFY);
    } else {
        filter.call(Sysno::socket, NOTIFY);
    }
    filter.call(Sysno::listen, NOTIFY);
}

fn stand_in_for_namespaces(filter: &mut Builder, kernel: Kernel) {
    if !kernel.guards_truncation() {
        // Its flags could change to `O_RDONLY | O_TRUNC` after the listener has read them.
        filter.call(Sysno::openat2, errno(libc::ENOSYS));
    }
}

fn errno(errno: i32) -> u32 {
    libc::SECCOMP_RET_ERRNO | errno as u32
}

/// On the low 32 bits of an argument.
enum Test {
    Is(u32),
    IsNot(u32),
    AnyBit(u32),
    AllBits(u32),
}

/// Classic BPF by hand, since `seccompiler` has no action for notifying. The first rule wins.
#[derive(Clone)]
struct Builder(BpfProgram);

impl Builder {
    const NUMBER: u32 = 0;
    const ARGUMENTS: u32 = 16;
    const X32: u32 = 0x4000_0000;

    fn new() -> Self {
        let mut filter = Self(Vec::new());
        filter.load(Self::NUMBER);
        filter.jump(libc::BPF_JGT, NEWEST_CALL, 0, 4);
        // A tracer cancels a call by changing its number to -1.
        filter.jump(libc::BPF_JEQ, u32::MAX, 2, 0);
        filter.jump(libc::BPF_JSET, Self::X32, 0, 1);
        filter.answer(libc::SECCOMP_RET_KILL_PROCESS);
        filter.answer(errno(libc::ENOSYS));
        filter
    }

    fn call(&mut self, call: Sysno, action: u32) {
        self.jump(libc::BPF_JEQ, call.id() as u32, 0, 1);
        self.answer(action);
    }

    fn argument(&mut self, call: Sysno, index: u32, test: Test, action: u32) {
        let masks = u8::from(matches!(test, Test::AllBits(_)));
        self.jump(libc::BPF_JEQ, call.id() as u32, 0, 4 + masks);
        self.load(Self::ARGUMENTS + 8 * index);
        match test {
            Test::Is(value) => self.jump(libc::BPF_JEQ, value, 0, 1),
            Test::IsNot(value) => self.jump(libc::BPF_JEQ, value, 1, 0),
            Test::AnyBit(bits) => self.jump(libc::BPF_JSET, bits, 0, 1),
            Test::AllBits(bits) => {
                self.push(libc::BPF_ALU | libc::BPF_AND | libc::BPF_K, bits, 0, 0);
                self.jump(libc::BPF_JEQ, bits, 0, 1);
            }
        }
        self.answer(action);
        self.load(Self::NUMBER);
    }

    fn socket_option(&mut self, level: i32, name: i32, action: u32) {
        self.jump(libc::BPF_JEQ, Sysno::setsockopt.id() as u32, 0, 6);
        self.load(Self::ARGUMENTS + 8);
        self.jump(libc::BPF_JEQ, level as u32, 0, 3);
        self.load(Self::ARGUMENTS + 16);
        self.jump(libc::BPF_JEQ, name as u32, 0, 1);
        self.answer(action);
        self.load(Self::NUMBER);
    }

    fn finish(mut self) -> BpfProgram {
        self.answer(libc::SECCOMP_RET_ALLOW);
        self.0
    }

    fn load(&mut self, offset: u32) {
        self.push(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset, 0, 0);
    }

    /// Skips `yes` instructions if the test holds, else `no`.
    fn jump(&mut self, test: u32, value: u32, yes: u8, no: u8) {
        self.push(libc::BPF_JMP | test | libc::BPF_K, value, yes, no);
    }

    fn answer(&mut self, action: u32) {
        self.push(libc::BPF_RET | libc::BPF_K, action, 0, 0);
    }

    fn push(&mut self, code: u32, k: u32, jt: u8, jf: u8) {
        self.0.push(sock_filter { code: code as u16, jt, jf, k });
    }
}
