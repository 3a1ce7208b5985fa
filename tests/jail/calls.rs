//! System calls that would get round the filter or the audit.

use support::{Project, Ran, jail_test};

use crate::python;

/// With no container's filter around it, so that each refusal is the jail's own.
fn jailed(project: &Project, flags: &[&str], script: &str) -> Ran {
    let start =
        project.unjailed("checkjail").args(["--tier", project.tier(), "exec", "--as", "maker"]);
    start.args(flags).args(["--", "sh", "-c", script]).run()
}

jail_test!(io_uring_and_new_namespaces_are_refused, |project| {
    let ring = python("import ctypes; assert ctypes.CDLL(None).syscall(425, 1, bytes(120)) > 0");
    for script in [&*ring, "unshare --user true"] {
        project.sh(script).exits(0);
        jailed(project, &[], script).exits(1);
        jailed(project, &["--no-audit"], script).exits(1);
    }
});

#[cfg(target_arch = "x86_64")]
jail_test!(a_call_through_another_abi_ends_the_process, |project| {
    const SIGSYS: i32 = 31;
    project.file("abi.c", include_str!("scripts/abi.c"));
    // Most kernels are built without x32, so only i386 is shown to work outside.
    project.sh("cc -no-pie -o abi abi.c && ./abi i386 && rmdir made").exits(0);
    for script in ["./abi i386", "./abi x32"] {
        jailed(project, &[], script).exits(128 + SIGSYS);
        jailed(project, &["--no-audit"], script).exits(128 + SIGSYS);
    }
    assert!(!project.has("made"));
});
