//! `memory` and `processes`.

use support::jail_test;

use crate::python;

fn holding(megabytes: u32, seconds: f32) -> String {
    python(&format!("import time; held = b'x' * ({megabytes} << 20); time.sleep({seconds})"))
}

jail_test!(a_gate_that_runs_out_fails_with_that_cause, |project| {
    project.config("[checker]\nmemory = '64M'\nprocesses = 10");
    let crowd = "for n in $(seq 20); do sleep 60 & done; wait";
    let threads = python(
        "import _thread, time\nfor _ in range(20): _thread.start_new_thread(time.sleep, (60,))\ntime.sleep(60)",
    );
    let three = format!("for n in 1 2 3; do {} & done; wait", holding(30, 60.0));
    for (gate, reason) in [
        (&*holding(100, 60.0), "memory"),
        (&three, "memory"),
        (crowd, "processes"),
        (&threads, "processes"),
    ] {
        let check = project.checkjail(&["--json", "check", "--gate", gate]).exits(1).json();
        assert_eq!(check["gates"][0]["reason"], reason, "{gate}");
    }
});

jail_test!(work_within_the_limits_is_left_alone, |project| {
    project.config("[maker]\nmemory = '64M'\nprocesses = 10");
    // Address space that is only reserved, as node's and the JVM's is, doesn't count.
    let reserve = python("import mmap, time; held = mmap.mmap(-1, 1 << 30); time.sleep(0.2)");
    project.exec("maker", &format!("{reserve} && {}", holding(20, 0.2))).exits(0);
    project.exec("maker", &holding(100, 60.0)).exits(137).says("`memory` limit");
});

jail_test!(full: the_private_folders_hold_half_of_the_memory, |project| {
    let sizes = "awk '/MemTotal/ { print $2 / 2048 }' /proc/meminfo; df -m --output=size /tmp /dev/shm | tail -2";
    let sizes = project.exec("checker", sizes).exits(0).stdout;
    let sizes: Vec<f64> = sizes.split_whitespace().map(|size| size.parse().unwrap()).collect();
    assert!(sizes.len() == 3 && sizes.iter().all(|size| (size - sizes[0]).abs() < 2.0), "{sizes:?}");
});
