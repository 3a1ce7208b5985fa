use checkjail_model::GateKind::{Guard, Target};
use checkjail_model::GateStatus::{Fail, Pass};
use checkjail_model::{Check, Evidence, Gate, Reason};

use super::{check_of, failure, gate};
use crate::refusal;

fn refused(baseline: &Check) -> Option<String> {
    refusal(&[], baseline, Evidence::RedToGreen)
}

#[test]
fn a_run_starts_from_a_failing_target_and_passing_guards() {
    assert_eq!(refused(&check_of("t", &[(Target, Fail), (Guard, Pass)])), None);
    assert_eq!(refused(&failure("t", Reason::Unverified)), None);
    assert!(refused(&check_of("t", &[(Target, Fail), (Guard, Fail)])).unwrap().contains("guard"));
    let green = check_of("t", &[(Target, Pass)]);
    assert!(refused(&green).unwrap().contains("--allow-green"));
    assert_eq!(refusal(&[], &green, Evidence::GuardsOnly), None);
    for reason in [Reason::Setup, Reason::TreeChanged, Reason::Link] {
        assert_eq!(refused(&failure("t", reason)).as_deref(), Some("why"));
    }
}

#[test]
fn a_target_that_fails_for_want_of_its_program_is_not_red() {
    for (command, status, line, is_missing) in [
        ("make check", 127, "sh: 1: jest: not found", true),
        ("'./run.sh'", 127, "sh: 1: ./run.sh: not found", true),
        ("sh run.sh", 127, "run.sh: 1: ./to-be-written: not found", false),
        ("make check", 1, "sh: 1: jest: not found", false),
        ("./run.sh", 126, "sh: 1: ./run.sh: Permission denied", true),
        ("./run.sh", 127, "/usr/bin/env: 'ruby': No such file or directory", true),
        ("./run.sh", 126, "run.sh: ./to-be-written: Permission denied", false),
        ("sh run.sh", 2, "sh: 0: cannot open run.sh: No such file", true),
        ("sh run.sh", 2, "sh: 0: cannot open other.sh: No such file", false),
        ("python -m pytest", 1, "python: No module named pytest", true),
        ("python -m parser", 1, "python: No module named parser", false),
        ("sh run.sh", 1, "python: No module named pytest", false),
    ] {
        let mut baseline = check_of("t", &[(Target, Fail)]);
        baseline.gates[0].exit_code = Some(status);
        baseline.gates[0].first_failing_line = Some(line.into());
        let other = Gate { run: "./to-be-written other.sh pytest".into(), ..gate("other", Guard) };
        let gates = [other, Gate { run: command.into(), ..gate("target", Target) }];
        let why = refusal(&gates, &baseline, Evidence::RedToGreen);
        assert_eq!(why.is_some_and(|why| why.contains("isn't installed")), is_missing, "{line}");
    }
}
