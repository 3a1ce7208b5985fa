//! Entering the namespaces.

use std::fs;
use std::io::{self, Read, Write};

use checkjail_model::Network;
use nix::sched::CloneFlags;
use rustix::process::{
    Pid, WaitOptions, getegid, geteuid, getpid, set_child_subreaper, setsid, waitpid,
};

use crate::jail::channel::Channel;
use crate::jail::error::{Error, Obstacle, Result, Step};
use crate::jail::protocol::Shape;
use crate::jail::sys;

/// Returns in the process that is to be the warden.
///
/// With namespaces that is a child, and this process only maps its ids and waits for it.
pub(super) fn enter(shape: Shape, network: Network, channel: &mut Channel) -> Result<()> {
    // Out of reach of the terminal, and of a signal to the supervisor's process group.
    setsid().step("start a session")?;
    if shape != Shape::Bare {
        fork_into_namespaces(shape, network, channel).map_err(refused)?;
        setsid().step("start a session")?;
    }
    set_child_subreaper(Some(getpid())).step("become a subreaper")
}

fn fork_into_namespaces(shape: Shape, network: Network, channel: &mut Channel) -> Result<()> {
    let mut flags = CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNS | CloneFlags::CLONE_NEWIPC;
    flags.set(CloneFlags::CLONE_NEWPID, shape == Shape::Full);
    flags.set(CloneFlags::CLONE_NEWNET, network == Network::Off);
    let (mut mapped, mut say_mapped) = io::pipe().step("make a pipe")?;
    let Some(warden) = sys::fork(flags).step("make a user namespace")? else {
        drop(say_mapped);
        if mapped.read_exact(&mut [0]).is_err() {
            sys::exit_child(1);
        }
        return match network {
            Network::On | Network::Public => Ok(()),
            Network::Off => sys::raise_loopback().step("bring up the loopback interface"),
        };
    };
    map_ids(warden).step("map ids in the user namespace")?;
    say_mapped.write_all(&[1]).step("start the jail")?;
    // Let go of the socket, so that the supervisor sees it close if the warden dies.
    *channel = Channel::new(mapped.into());
    let _ = waitpid(Some(warden), WaitOptions::empty());
    sys::exit_child(0)
}

/// Ids stay what they are. Root maps all of them, so that a layer can copy up anyone's file.
fn map_ids(child: Pid) -> io::Result<()> {
    let file = |name: &str| format!("/proc/{child}/{name}");
    fs::write(file("setgroups"), "deny")?;
    for (name, own) in [("uid_map", geteuid().as_raw()), ("gid_map", getegid().as_raw())] {
        if !geteuid().is_root() || fs::write(file(name), every_id(name)?).is_err() {
            fs::write(file(name), format!("{own} {own} 1"))?;
        }
    }
    Ok(())
}

fn every_id(name: &str) -> io::Result<String> {
    let ours = fs::read_to_string(format!("/proc/self/{name}"))?;
    let fields: Vec<&str> = ours.split_whitespace().collect();
    Ok(fields.chunks_exact(3).map(|range| format!("{0} {0} {1}\n", range[0], range[2])).collect())
}

/// Names the setting that keeps this process from using a user namespace.
pub(super) fn refused(error: Error) -> Error {
    let is = |setting: &str, value: &str| {
        fs::read_to_string(format!("/proc/sys/{setting}")).is_ok_and(|text| text.trim() == value)
    };
    let fix = if is("kernel/apparmor_restrict_unprivileged_userns", "1") {
        "AppArmor restricts user namespaces (kernel.apparmor_restrict_unprivileged_userns = 1). \
         Install the profile that `checkjail doctor --apparmor` prints."
    } else if is("kernel/unprivileged_userns_clone", "0") {
        "Allow user namespaces with `sysctl kernel.unprivileged_userns_clone=1`."
    } else if is("user/max_user_namespaces", "0") {
        "Allow user namespaces with `sysctl user.max_user_namespaces=15000`."
    } else {
        "A container or an outer sandbox probably forbids user namespaces. For Docker, add \
         `--security-opt seccomp=unconfined --security-opt apparmor=unconfined`."
    };
    error.blame(Obstacle::Namespaces).fix(fix)
}
