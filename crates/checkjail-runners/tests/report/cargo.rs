use checkjail_runners::output::Format::Cargo;

use crate::{capture, first_failure, outline, read, refusal};

const TARGET: &str = "     Running tests/a.rs (target/debug/deps/a-0123456789abcdef)\n";
const ONE_PASSED: &str =
    "test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out\n";

#[test]
fn every_kind_of_test_has_a_name_without_hash_or_line() {
    assert_eq!(
        outline(Cargo, capture!("cargo.txt")),
        [
            "pass title_check::src/lib.rs::tests::panics",
            "skip title_check::src/lib.rs::tests::slow",
            "pass title_check::src/lib.rs::words::tests::splits",
            "pass title_check::src/lib.rs::tests::error_handling",
            "pass file tests/plain.rs",
            "fail tests/title.rs::leads",
            "fail tests/title.rs::returns",
            "pass tests/title.rs::short",
            "pass title_check::doc::src/lib.rs - two - compile",
            "pass title_check::doc::src/lib.rs - two - compile fail",
            "pass title_check::doc::src/lib.rs - two",
        ]
    );
    assert!(first_failure(Cargo, capture!("cargo.txt")).ends_with("left: 2\nright: 3"));
}

#[test]
fn output_inside_the_harness_lines_changes_nothing() {
    let quiet = outline(Cargo, capture!("cargo.txt"));
    let noisy = outline(Cargo, capture!("cargo-nocapture.txt"));
    assert_eq!(noisy.len(), 7);
    assert!(noisy.iter().all(|test| quiet.contains(test)), "{noisy:?}");
}

#[test]
fn a_test_that_exits_leaves_the_report_incomplete_and_the_rest_readable() {
    assert_eq!(
        outline(Cargo, capture!("cargo-workspace.txt")),
        [
            "pass pkg_a::src/lib.rs::unit",
            "pass tests/api.rs::a",
            "pass pkg_b::src/lib.rs::unit",
            "pass tests/api.rs::a",
            "pass pkg_a::doc::a/src/lib.rs",
            "skip pkg_a::doc::a/src/lib.rs - f",
            "fail pkg_a::doc::a/src/lib.rs - f - compile fail",
            "pass pkg_b::doc::b/src/lib.rs",
            "skip pkg_b::doc::b/src/lib.rs - f",
            "fail pkg_b::doc::b/src/lib.rs - f - compile fail",
            "incomplete: tests/api.rs ended with no `test result:` line",
        ]
    );
}

#[test]
fn verbose_and_coloured_output_is_read() {
    assert_eq!(outline(Cargo, capture!("cargo-verbose.txt")), ["pass pkg_b::unit", "pass api::a"]);
}

#[test]
fn quiet_output_is_refused() {
    assert!(refusal(Cargo, capture!("cargo-q.txt")).contains("hides test names"));
    assert!(refusal(Cargo, &format!("{TARGET}running 1 test\n.\n{ONE_PASSED}")).contains("hides"));
}

#[test]
fn a_build_that_fails_is_an_incomplete_report() {
    let outline = outline(Cargo, capture!("cargo-build.txt"));
    assert!(
        matches!(&outline[..], [why] if why.starts_with("incomplete: cargo could not compile"))
    );
}

#[test]
fn stopping_at_the_first_failure_is_incomplete() {
    let (stopped, _) = capture!("cargo.txt").split_once("   Doc-tests").unwrap();
    assert!(read(Cargo, stopped).incomplete.unwrap().contains("--no-fail-fast"));
}

#[test]
fn totals_must_agree_with_the_tests() {
    let output = format!("{TARGET}running 2 tests\ntest a ... ok\n{ONE_PASSED}");
    assert!(read(Cargo, &output).incomplete.unwrap().contains("disagree"));
}

#[test]
fn what_other_harnesses_print_inside_a_test_is_not_counted() {
    for inner in [
        "test tests/ui/bad.rs ... ok\n".to_owned(),
        format!("running 1 test\ntest inner ... ok\n{ONE_PASSED}"),
    ] {
        let output = format!("{TARGET}running 1 test\n{inner}test ui ... ok\n{ONE_PASSED}");
        assert_eq!(outline(Cargo, &output), ["pass tests/a.rs::ui"]);
    }
}
