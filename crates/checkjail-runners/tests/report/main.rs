//! Reports from real runners, and broken ones.

mod cargo;
mod go;
mod junit;
mod locate;
mod tap;
mod unittest;

use checkjail_runners::output::{Format, REPORT_LIMIT, Report, ReportError, Status, parse};

macro_rules! capture {
    ($file:literal) => {
        include_str!(concat!("../output/", $file))
    };
}
use capture;

fn read(format: Format, text: &str) -> Report {
    parse(format, text.as_bytes()).expect("the report is readable")
}

fn refusal(format: Format, text: &str) -> String {
    parse(format, text.as_bytes()).expect_err("the report is refused").to_string()
}

/// A line for each test, and one more if the report is incomplete.
fn outline(format: Format, text: &str) -> Vec<String> {
    let report = read(format, text);
    let tests = report.tests.iter().map(|test| {
        let status = match test.status {
            Status::Passed => "pass",
            Status::Failed => "fail",
            Status::Skipped => "skip",
        };
        let kind = if test.stands_for_file() { " file" } else { "" };
        format!("{status}{kind} {}", test.name)
    });
    tests.chain(report.incomplete.iter().map(|why| format!("incomplete: {why}"))).collect()
}

fn first_failure(format: Format, text: &str) -> String {
    let mut tests = read(format, text).tests.into_iter();
    let failed = tests.find(|test| test.status == Status::Failed);
    failed.and_then(|test| test.message).expect("a test failed with a message")
}

#[test]
fn every_format_refuses_what_is_empty_oversized_or_foreign() {
    for format in [Format::Junit, Format::Tap, Format::Cargo, Format::Go, Format::Unittest] {
        assert_eq!(parse(format, b" \n"), Err(ReportError::Empty));
        assert_eq!(parse(format, &vec![0; REPORT_LIMIT + 1]), Err(ReportError::Oversized));
        assert!(matches!(parse(format, b"all passed\n"), Err(ReportError::Malformed(..))));
    }
}

#[test]
fn a_long_name_over_many_tests_cannot_exhaust_memory() {
    let tap = format!("{}ok - {}\n", "    ok\n".repeat(1000), "a".repeat(1 << 20));
    assert_eq!(parse(Format::Tap, tap.as_bytes()), Err(ReportError::TooManyTests));
}
