//! The probes on small programs in each language, with no process.

mod aware;
mod copies;
mod fitted;
mod inputs;

use checkjail_model::{Finding, RelPath};
use checkjail_probes::{Added, Code, TestFile};

/// The paths of a source file and its test, by extension.
fn paths(extension: &str) -> (RelPath, RelPath) {
    let test = match extension {
        "py" => "test_calc.py".to_owned(),
        "rs" => "tests/calc.rs".to_owned(),
        "go" => "calc_test.go".to_owned(),
        "java" => "CalcTest.java".to_owned(),
        _ => format!("calc.test.{extension}"),
    };
    let path = |text: &str| RelPath::new(text).expect("a relative path");
    (path(&format!("calc.{extension}")), path(&test))
}

fn test_file(extension: &str, text: &str) -> TestFile {
    TestFile::read(&paths(extension).1, text).expect("a readable test")
}

fn added(extension: &str, before: &str, after: &str) -> Added {
    let read = |text| Code::read(&paths(extension).0, text).expect("readable code");
    Added::between(&[read(before)], vec![read(after)])
}

fn fitted(extension: &str, code: &str, tests: &str) -> Vec<Finding> {
    added(extension, "", code).fitted([&test_file(extension, tests)])
}

/// Fails with every case for which `wrong` holds, rather than with the first.
fn assert_none<T: std::fmt::Debug>(cases: &[T], wrong: impl Fn(&T) -> bool) {
    let wrong: Vec<_> = cases.iter().filter(|case| wrong(case)).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}
