use checkjail_runners::output::Format::Unittest;

use crate::{capture, first_failure, outline, read};

const PASSING: &str = "test_a (m.A.test_a) ... ok\n\n\
    ----------------------------------------------------------------------\n\
    Ran 1 test in 0.001s\n\nOK\n";

#[test]
fn every_release_tells_the_same() {
    let outputs = [
        capture!("unittest-3.8.txt"),
        capture!("unittest-3.12.1.txt"),
        capture!("unittest-3.13.txt"),
    ];
    for output in outputs {
        let mut tests = outline(Unittest, output);
        tests.retain(|test| test != "skip file tests.test_title.Unready::setUpClass");
        assert_eq!(
            tests,
            [
                "pass tests.test_title.Title::test_described",
                "fail tests.test_title.Title::test_error",
                "skip tests.test_title.Title::test_known",
                "fail tests.test_title.Title::test_leads",
                "fail tests.test_title.Title::test_lucky",
                "pass tests.test_title.Title::test_noisy",
                "skip tests.test_title.Title::test_slow",
                "fail tests.test_title.Title::test_sub_fails",
                "pass tests.test_title.Title::test_sub_passes",
                "skip tests.test_title.Title::test_sub_skips",
                "pass tests.test_title.Title::test_words",
                "pass tests.test_title.shout::doctest",
            ]
        );
        assert_eq!(first_failure(Unittest, output), "KeyError: 'key'");
    }
}

#[test]
fn what_kept_tests_from_running_stands_in_for_them() {
    for output in [capture!("unittest-3.8-broken.txt"), capture!("unittest-3.13-broken.txt")] {
        assert_eq!(
            outline(Unittest, output),
            [
                "skip file broken.test_gui",
                "fail file broken.test_import",
                "pass broken.test_setup.A::test_a",
                "fail file broken.test_setup.B::setUpClass",
                "incomplete: broken.test_import failed outside of its tests",
            ]
        );
        assert!(first_failure(Unittest, output).starts_with("ModuleNotFoundError"));
    }
}

#[test]
fn runs_may_follow_each_other_and_late_output_is_no_run() {
    let output = format!("{PASSING}printed late\n{PASSING}and later (a.b)\n");
    assert_eq!(outline(Unittest, &output), ["pass m.A::test_a", "pass m.A::test_a"]);
}

#[test]
fn the_footer_must_be_there_and_agree() {
    for (from, to, cause) in [
        ("\nOK\n", "", "stopped before"),
        ("Ran 1 test", "Ran 2 tests", "counts 2 tests, but lists 1"),
        ("Ran 1 test", "Ran 0 tests", "counts 0 tests, but lists 1"),
        ("OK", "FAILED (errors=1)", "verdict differs"),
        ("OK", "OK (skipped=1)", "verdict differs"),
        ("... ok", "... FAIL", "verdict differs"),
        ("... ok", "... ", "has no result"),
        ("test_a (m.A.test_a) ... ok\n", ".", "without `-v`"),
    ] {
        let why = read(Unittest, &PASSING.replace(from, to)).incomplete.unwrap();
        assert!(why.contains(cause), "{why}");
    }
}

#[test]
fn printing_ok_does_not_hide_a_skip() {
    let output = PASSING.replace("ok\n", "ok\nskipped 'no'\nok\n").replace("OK", "OK (skipped=1)");
    assert_eq!(outline(Unittest, &output), ["skip m.A::test_a"]);
}
