//! `memory` and `processes`.

use support::jail_test;

use crate::python;

fn holding(megabytes: u32, seconds: f32) -> String {
    python(&format!("import time; held = b'x' * ({megabytes} << 20); time.sleep({seconds})"))
}

jail_test!(a_gate_that_runs_out_fails_with_that_cause, |project| {
    project.config("[checker]\nmemory = '64M'\nprocesses = 10");
    let crowd = "for n in $(seq 20); do sleep 60 & done; wait";
    let three = format!("for n in 1 2 3; do {} & done; wait", holding(30, 60.0));
    for (gate, reason) in
        [(&*holding(100, 60.0), "memory"), (&three, "memory"), (crowd, "processes")]
    {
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
