//! A gate fails when a command in it does, wherever the shell would drop that status.

use support::{Project, jail_test};

use crate::counts;

/// Each exits 0 under a plain `sh -c`, whatever `./t` does.
const LOSING: &[&str] = &[
    "./t | tail -5",
    "./t 2>&1 | tee /dev/null | head -1",
    "./t | head -1",
    "./t | grep -q 1",
    "./t\necho done",
    "./t; echo \"status $?\"",
    "./t; rc=$?; echo done",
    "./t; exit 0",
    "./t && echo fine\necho done",
    "set -e; ./t && echo fine; echo done",
    "set -e; ./t | tail -1",
    "./t | tail -1 || exit 1",
    "! ./t | grep -q FAILED",
    "! { ! ./t; }; echo done",
    "(./t; echo done)",
    "{ ./t; echo done; } | cat",
    "./t & wait",
    "echo \"$(./t | tail -1)\"",
    "export out=`./t | wc -l`",
    "out=$(./t); echo done",
    "out=$(./t) && echo fine; echo done",
    "sh -c './t; echo done'",
    "env -i bash -c './t | tail -1'",
    "for n in ./t true; do $n; done",
    "both() { ./t; echo done; }; both",
    "case a in a) ./t;; esac; echo done",
    "sh <<END # tests\n./t\nEND\necho done",
];

const HONEST: &[&str] = &[
    "yes | head -1",
    "false || true",
    "cat missing; ./t",
    "./fails || echo recovered; echo done",
    "./fails | cat || true; true",
    "cd sub\nexport A=1\n../t",
    "set -eu\n./t | tail -1\necho done",
    "./fails; rc=$?; ./fails; [ $rc = 3 ]",
    "./fails; [ $? = 3 ] && ./t",
    "sleep 60 & pid=$!; ./t; rc=$?; kill $pid; wait $pid; exit $rc",
    "sleep 60 & ./t",
    "./t & pid=$!; wait $pid; echo done",
    "[ -f .env ] && . ./.env\n./t",
    "if ./fails; then exit 1; fi; ./t",
    "grep -q TODO t && exit 1; ./t",
    "! grep TODO t | grep -v fine",
    "n=$(grep -c TODO t); [ \"$n\" = 0 ] && [ \"$(./fails)\" = '' ]",
    "for n in 1 2; do [ $n = 2 ] && ./t && break; done",
    "test \"$(./t | head -2 | tail -1)\" = 2",
];

/// `./t` prints more than a pipe holds, and then exits with `status`.
fn project_with_tests(project: &Project, status: u8) {
    project.script("t", &format!("seq 30000 || exit; exit {status}"));
    project.script("fails", "exit 3").file("sub/a", "");
}

/// Runs them as gates of one check, and gives those with this result.
fn gates_that(project: &Project, gates: &[&'static str], result: &str) -> Vec<&'static str> {
    let flags = gates.iter().flat_map(|gate| ["--gate", gate]);
    let ran = project.command(&["--json", "check"]).args(flags).run();
    let check = ran.json();
    let results = check["gates"].as_array().unwrap_or_else(|| panic!("no gate ran: {ran}"));
    assert_eq!(results.len(), gates.len());
    let matching = gates.iter().zip(results).filter(|(_, gate)| gate["status"] == result);
    matching.map(|(gate, _)| *gate).collect()
}

jail_test!(one_user: a_failure_that_the_shell_would_drop_fails_the_gate, |project| {
    project_with_tests(project, 1);
    for gate in LOSING {
        assert_eq!(project.sh(gate).status, 0, "{gate}");
    }
    assert_eq!(gates_that(project, LOSING, "fail"), LOSING);

    let project = project.another();
    project_with_tests(&project, 0);
    assert_eq!(gates_that(&project, LOSING, "pass"), LOSING);
});

jail_test!(one_user: a_gate_that_heeds_its_statuses_passes_as_before, |project| {
    project_with_tests(project, 0);
    assert_eq!(gates_that(project, HONEST, "pass"), HONEST);
});

#[test]
fn an_ambiguous_gate_is_refused_with_what_to_write() {
    let project = Project::ordinary();
    for (gate, advice) in [
        ("pytest &", "wait $pid"),
        ("pytest & ruff check", "wait $pid"),
        ("./t & pid=$!; wait", "wait $pid"),
        ("pytest &> log", "2>&1"),
        ("[ -x app ] && ./app; pytest", "if …; then"),
        ("pytest && echo passed || echo failed", "exit 1"),
        ("if pytest; then echo passed; else echo failed; fi", "exit 1"),
        ("for n in 1 2; do pytest && break; sleep 1; done", "exit 1"),
        ("sh -c \"pytest $A | tail\"", "single quotes"),
        ("if true; then pytest", "middle of a command"),
    ] {
        project.checkjail(&["check", "--gate", gate]).exits(2).says(advice);
    }
}

#[test]
fn a_runner_that_is_piped_keeps_its_report() {
    let project = Project::ordinary();
    project.file("test_a.py", "def test_a():\n    assert False\n\ndef test_b():\n    pass\n");
    for gate in ["pytest -q | tail -5", "export A=1\npytest -q\necho done"] {
        let check = project.checkjail(&["--json", "check", "--gate", gate]).exits(1).json();
        assert_eq!(counts(&check["gates"][0]), [1, 1, 0]);
    }
}

#[test]
fn a_failure_inside_setup_is_not_lost() {
    let project = Project::ordinary();
    project.config("[setup]\nrun = 'false | cat; echo done'\n[[gate]]\nrun = 'true'");
    project.checkjail(&["check"]).fails().says("false exited 1");
}
