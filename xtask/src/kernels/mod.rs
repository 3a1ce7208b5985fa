//! `cargo xtask kernels`: the denial suite and the demo on Debian's kernels, under QEMU.
//!
//! | kernel | Landlock ABI | what checkjail must do without |
//! |---|---|---|
//! | Debian's 6.1 | 2 | Landlock's rules for truncation, TCP, signals and sockets; layers in memory |
//! | Debian's 6.12 | 6 | Landlock's rules for named sockets |
//!
//! It needs Debian 12 on x86-64. The kernels and a small system are unpacked from Debian's packages
//! into `target/kernels`; remove that folder to get newer ones. Each guest has one emulated
//! processor, one ext4 disk that also holds `/tmp`, no network and none of the host's folders.
//!
//! A guest runs the `denial::` tests and the demo, in both tiers, as root and as an ordinary user.
//! It also runs the `cgroup::` tests, which are ignored elsewhere since they need cgroup v2's
//! controllers. A kernel fails on a failed test, a suite with no tests, another ABI than the one
//! declared, or after 30 minutes. `cargo xtask kernels 6.1 jail truncated::landlock_as_user` runs
//! one test on one kernel.

mod console;
mod image;

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use xshell::{Shell, cmd};

use crate::provision;

struct Kernel {
    version: &'static str,
    /// The Debian 12 package that depends on the newest of this series.
    package: &'static str,
    /// Declared, so that a kernel with other features than we think it has can't pass.
    landlock_abi: u64,
}

const KERNELS: &[Kernel] = &[
    Kernel { version: "6.1", package: "linux-image-cloud-amd64", landlock_abi: 2 },
    Kernel { version: "6.12", package: "linux-image-6.12-cloud-amd64", landlock_abi: 6 },
];

/// The tests of one test target whose names hold the filter.
struct Suite<'a> {
    target: &'a str,
    filter: &'a str,
}

const SUITES: &[Suite<'_>] = &[
    Suite { target: "jail", filter: "denial::" },
    Suite { target: "jail", filter: "cgroup::" },
    Suite { target: "laps", filter: "the_demo_" },
];

const TIME_LIMIT: &str = "30m";

pub fn run(sh: &Shell, args: &[String]) -> Result<()> {
    let suites: &[Suite<'_>] = match args {
        [] | [_] => SUITES,
        [_, target, filter] => &[Suite { target, filter }],
        _ => bail!(crate::USAGE),
    };
    let is_chosen = |kernel: &&Kernel| args.first().is_none_or(|wanted| wanted == kernel.version);
    let kernels: Vec<&Kernel> = KERNELS.iter().filter(is_chosen).collect();
    let versions: Vec<&str> = KERNELS.iter().map(|kernel| kernel.version).collect();
    ensure!(!kernels.is_empty(), "no such kernel; there are: {}", versions.join(" "));
    ensure!(
        cfg!(target_arch = "x86_64"),
        "the guest runs this machine's build, so it takes x86-64"
    );
    provision::system_packages(
        sh,
        &[("qemu-system-x86_64", "qemu-system-x86"), ("mke2fs", "e2fsprogs")],
    )?;

    let outcomes: Vec<_> = kernels.iter().map(|kernel| test(sh, kernel, suites)).collect();
    for (Kernel { version, landlock_abi, .. }, outcome) in kernels.iter().zip(&outcomes) {
        match outcome {
            Ok(count) => println!("Linux {version}: Landlock ABI {landlock_abi}, {count} passed"),
            Err(error) => println!("Linux {version}: FAILED: {error:#}"),
        }
    }
    ensure!(outcomes.iter().all(Result::is_ok), "not every kernel passed");
    Ok(())
}

/// Returns how many tests passed.
fn test(sh: &Shell, kernel: &Kernel, suites: &[Suite<'_>]) -> Result<usize> {
    let folder = tempfile::tempdir()?;
    let disk = folder.path().join("disk");
    let linux = image::linux(sh, kernel)?;
    image::make_disk(sh, &linux, suites, &disk)?;
    console::judge(&boot(sh, &linux.join("vmlinuz"), &disk)?, kernel, suites)
}

/// Shows and returns what the guest prints. It has no network, and shares nothing with the host.
fn boot(sh: &Shell, vmlinuz: &Path, disk: &Path) -> Result<Vec<String>> {
    // NVMe and ext4 are built into these kernels, so they need no initramfs.
    let options = "root=/dev/nvme0n1 rootwait rw init=/init console=ttyS0 quiet panic=-1 \
                   mitigations=off";
    let qemu = cmd!(
        sh,
        "timeout --foreground {TIME_LIMIT} nice qemu-system-x86_64 -accel tcg -smp 1 -m 2G
            -nodefaults -display none -serial stdio -no-reboot -kernel {vmlinuz} -append {options}
            -drive file={disk},format=raw,cache=unsafe,if=none,id=root
            -device nvme,drive=root,serial=root"
    );
    let mut qemu = Command::from(qemu).stdin(Stdio::null()).stdout(Stdio::piped()).spawn()?;
    let lines = BufReader::new(qemu.stdout.take().context("no pipe from QEMU")?)
        .split(b'\n')
        .map_while(Result::ok)
        .map(|line| String::from_utf8_lossy(&line).trim_end().to_owned())
        .inspect(|line| println!("{line}"))
        .collect();
    match qemu.wait()? {
        status if status.success() => Ok(lines),
        status if status.code() == Some(124) => bail!("it didn't finish in {TIME_LIMIT}"),
        status => bail!("QEMU ended with {status}"),
    }
}
