//! Every access of every process is recorded, with who made it and what the policy says.

use std::collections::BTreeSet;
use std::net::TcpListener;

use support::{jail_test, json};

use crate::probe::{self, CREATING, audit, find, making};
use crate::story::{FIX, Holds, story, text, wrong_answer};

jail_test!(each_call_of_a_static_program_is_recorded_with_its_resolved_path, |project| {
    probe::build(project);
    project.sh("mkdir real && ln -s real alias && cp probe real/execveat").exits(0);
    let changing = [
        ("truncate", "write"),
        ("chmod", "attr"),
        ("fchmod", "attr"),
        ("chown", "attr"),
        ("utimensat", "attr"),
        ("setxattr", "attr"),
        ("unlink", "delete"),
        ("unlinkat", "delete"),
    ];
    for (call, _) in changing {
        project.file(format!("real/{call}"), "");
    }
    let calls =
        [&CREATING[..], &changing, &[("connect", "connect"), ("execveat", "exec")]].concat();
    let script: String = calls
        .iter()
        .map(|(call, _)| format!("touch spare; ./probe {call} alias {call}\n"))
        .collect();
    for role in ["checker", "maker"] {
        project.exec(role, &format!("set -ex\n{script}")).exits(0);
        let accesses = audit(project, &[]);
        for (call, op) in &calls {
            let access = find(&accesses, making(op, &format!("real/{call}"), "allow"));
            let program = if *op == "exec" { "/real/execveat" } else { "/probe" };
            assert!(access["role"] == role && text(&access["exe"]).ends_with(program), "{access}");
        }
    }
});

jail_test!(one_user: an_access_has_its_lap_its_process_and_its_parent, |project| {
    wrong_answer(project, "");
    project.run(&[], "echo $$ > signals/pid; sed -i s/wrong/right/ answer; true").exits(0);
    let accesses = audit(project, &[]);
    let shell: u32 = project.read("signals/pid").trim().parse().unwrap();
    let rename = find(&accesses, json!({"op": "rename", "to": "answer"})).holds(json!({
        "schema": 1, "lap": 1, "role": "maker", "ppid": shell, "decision": "allow",
        "argv": ["sed", "-i", "s/wrong/right/", "answer"],
    }));
    assert!(text(&rename["exe"]).ends_with("bin/sed") && text(&rename["time"]).ends_with('Z'));
    find(&accesses, json!({"op": "exec", "pid": rename["pid"], "path": rename["exe"]}));
    find(&accesses, json!({"op": "write", "pid": shell, "path": "signals/pid"}));
    for lap in [0, 1] {
        find(&accesses, json!({"lap": lap, "role": "checker", "argv": ["sh", "tests/answer.sh"]}));
    }
    assert!(accesses.is_sorted_by(|a, b| a["seq"].as_u64() < b["seq"].as_u64()));

    project.exec("judge", "echo 1 > answer").fails();
    find(&audit(project, &[]), json!({"role": "judge", "path": "answer", "decision": "deny"}));
});

jail_test!(one_user: processes_that_live_a_millisecond_and_threads_are_attributed, |project| {
    probe::build(project);
    project.exec("maker", "for n in $(seq 200); do ./probe thread . $n & done; wait").exits(0);
    let accesses = audit(project, &[]);
    for n in (1..=200).map(|n| n.to_string()) {
        let argv = json!(["./probe", "thread", ".", n]);
        let pid = &find(&accesses, json!({"op": "exec", "argv": argv}))["pid"];
        find(&accesses, json!({"op": "write", "path": n, "pid": pid, "argv": argv}));
    }
});

jail_test!(one_user: frequent_signals_lose_no_access, |project| {
    probe::build(project);
    for call in ["storm", "storm-restarting"] {
        let counts = project.exec("maker", &format!("mkdir {call}; ./probe {call} {call} f"));
        let counts = counts.exits(0).json();
        eprintln!("{}, 2,000 calls, {call}: {counts}", project.tier());
        assert!(call == "storm" || counts["interrupted"] == 0);
        let accesses = audit(project, &["--path", &format!("{call}/*")]);
        let paths: BTreeSet<&str> = accesses.iter().map(|access| text(&access["path"])).collect();
        assert_eq!(paths.len(), 2000);
    }
});

jail_test!(one_user: io_uring_is_no_way_round_the_listener, |project| {
    probe::build(project);
    project.sh("./probe io_uring . -").exits(0);
    project.exec("maker", "./probe io_uring . -").fails();
});

jail_test!(one_user: a_connection_is_recorded_with_its_address, |project| {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap();
    let connect = format!("bash -c ': > /dev/tcp/127.0.0.1/{}'", address.port());
    project.config("maker.network = 'on'").exec("maker", &connect).exits(0);
    find(&audit(project, &[]), json!({"op": "connect", "path": address.to_string(), "decision": "allow"}));
});

jail_test!(one_user: reads_are_recorded_when_asked_for, |project| {
    wrong_answer(project, "");
    let reads = |flags: &[&str]| {
        project.command(&["check"]).args(flags).run().exits(1);
        audit(project, &["--path", "answer"]).iter().filter(|access| access["op"] == "read").count()
    };
    assert_eq!((reads(&[]), reads(&["--audit-reads"])), (0, 2));
    wrong_answer(project, "[audit]\nreads = true");
    project.checkjail(&["seal"]).exits(0);
    assert_eq!(reads(&[]), 2);
});

#[test]
fn no_audit_records_nothing_and_says_so_and_the_jail_still_holds() {
    let project = story("");
    project.run(&["--no-audit"], &format!("echo true > tests/answer.sh || {FIX}")).exits(0);
    assert_eq!(project.checkjail(&["--json", "audit"]).exits(0).says("--no-audit").stdout, "");
}

jail_test!(a_checker_that_writes_23_files_and_exits_0_fails_with_all_23_attributed, |project| {
    project.script("fixer", "for n in $(seq 23); do echo fixed > src/$n.c; done");
    for n in 1..=12 {
        project.file(format!("src/{n}.c"), "broken");
    }
    let check = project.checkjail(&["--json", "check", "--gate", "./fixer; true"]).exits(1);
    let check = check
        .says("23 files")
        .holds(json!({"gates": [{"reason": "checker_wrote", "exit_code": 0}]}));

    let accesses = audit(project, &["--role", "checker"]);
    let fixer = &find(&accesses, json!({"op": "exec", "path": "fixer"}))["pid"];
    let wrote = check["gates"][0]["wrote"].as_array().unwrap();
    assert_eq!(wrote.len(), 23);
    for path in wrote {
        find(&accesses, json!({"op": "write", "path": path, "pid": fixer}));
    }
    assert_eq!(project.sh("cat src/*").stdout, "broken".repeat(12));
});
