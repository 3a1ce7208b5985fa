use checkjail_model::{GateReason, GateResult};

use super::{path, run_of};
use crate::{GateRun, judge_listed};

fn judged(run: GateRun, listed: &[&str]) -> GateResult {
    judge_listed(run, &Vec::from_iter(listed.iter().map(|it| it.to_string()))).result
}

#[test]
fn each_listed_test_must_be_reported_as_passed_and_others_may_fail() {
    assert!(judged(run_of("+a@0 +b@0 -c@0 ~d@0"), &["a", "b"]).passed());
    for report in ["+a@0", "+a@0 -b@0", "+a@0 ~b@0", "+a@0 +b@0 -b@1", "+a@0 +bb@0"] {
        let result = judged(run_of(report), &["a", "b"]);
        assert!(result.failed() && result.first_failing_line.is_some(), "{report}");
        assert_eq!(result.unmet, ["b"], "{report}");
    }
    assert!(judged(GateRun { observed: None, ..run_of("+a@0") }, &["a"]).failed());
    assert!(judged(run_of("+a@0 -c@0"), &[]).failed());
}

#[test]
fn only_failing_tests_are_excused() {
    let spoil: [fn(&mut GateResult); 4] = [
        |result| result.reason = Some(GateReason::Timeout),
        |result| result.exit_code = Some(128 + 11),
        |result| result.wrote = vec![path("answer")],
        |result| result.tests.iter_mut().for_each(|tests| tests.failed = 0),
    ];
    for spoil in spoil {
        let mut run = run_of("+a@0 -c@0");
        spoil(&mut run.result);
        assert!(judged(run, &["a"]).failed());
    }
}

#[test]
fn a_test_may_be_named_as_its_runner_prints_it() {
    let report = "+t.a.Case::one@0 +t.a::two[x::y.py]@0 +t.a::cut[p_1]@0 -t.a::cut[q_1]@0 \
                  +t.a::cut[q_2]@0 +t.a::twin@0 -t.b::twin@1 +src::own@9";
    for (listed, has_passed) in [
        ("t/a.py::Case::one", true),
        ("t/b.py::Case::one", false),
        ("t/a.py::one", false),
        ("one (t.a.Case)", true),
        ("one (t.a.Case.one)", true),
        ("t.a.Case.one", true),
        ("one", true),
        ("t/a.py::two[x::y.py]", true),
        ("t/a.py::two", false),
        ("t/a.py::cut[p", true),
        ("t/a.py::cut[q", false),
        ("t/a.py::twin", true),
        ("twin", false),
        ("src::own", true),
        ("own", false),
    ] {
        assert_eq!(judged(run_of(report), &[listed]).passed(), has_passed, "{listed}");
    }
}
