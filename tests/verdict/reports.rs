//! A gate that exits 0 passes only if its report does.

use support::{Project, jail_test};

use crate::{assert_says, check, counts, laps};

/// The gate exits 0, and leaves the report to `report.sh`, which anyone may write.
fn reporting<'a>(project: &'a Project, format: &str) -> &'a Project {
    project.config(&format!("[[gate]]\nrun = 'eval \"$(cat report.sh)\"'\nreport = '{format}'"))
}

const PASSING: &str = "<testsuite><testcase name='a'/></testsuite>";

jail_test!(one_user: a_junit_report_that_cannot_be_trusted_fails_with_the_cause, |project| {
    let write = |text: &str| format!("echo \"{text}\" > $CHECKJAIL_REPORT");
    reporting(project, "junit").file("old.xml", PASSING);
    for (script, cause) in [
        ("true".into(), "missing"),
        (write(""), "empty"),
        (write(&PASSING[..25]), "cut"),
        (write("<testsuite></testcase>"), "JUnit"),
        (write("<!DOCTYPE a [<!ENTITY b 'c'>]><testsuite/>"), "DTD"),
        (write("<testsuite tests='9'/>"), "no test"),
        ("truncate -s 129M $CHECKJAIL_REPORT".into(), "128 MiB"),
        ("mkfifo $CHECKJAIL_REPORT".into(), "can't be read"),
        ("ln -s $PWD/old.xml $CHECKJAIL_REPORT".into(), "can't be read"),
        ("mkdir $CHECKJAIL_REPORT".into(), "no test"),
    ] {
        let gate = &check(project.file("report.sh", &script), 1)["gates"][0];
        assert_eq!(gate["reason"], "report", "{script}");
        assert_says(&gate["first_failing_line"], cause);
    }
    check(project.file("report.sh", write(PASSING)), 0);
    // The one that just passed is no use to the next check.
    check(project.file("report.sh", "true"), 1);
});

#[test]
fn a_printed_report_that_cannot_be_trusted_fails_with_the_cause() {
    for (format, script, cause) in [
        ("tap", r"printf '1..2\nok 1\n'", "incomplete"),
        ("tap", r"printf '1..1\nnot ok 1 - sum\n'", "its report has failures: sum"),
        ("tap", r"printf '1..1\nok 1 # SKIP\n'", "no test that ran"),
        ("tap", "head -c 129M /dev/zero", "128 MiB"),
        (
            "cargo",
            r"printf '     Running tests/a.rs (deps/a-0123456789abcdef)\nrunning 2 tests\ntest a ... ok\n'",
            "incomplete",
        ),
        ("go", r#"printf '{"Action":"run","Pack'"#, "cut"),
        ("unittest", "echo OK", "unittest"),
    ] {
        let project = Project::ordinary();
        let gate = &check(reporting(&project, format).file("report.sh", script), 1)["gates"][0];
        assert_says(&gate["first_failing_line"], cause);
    }
}

#[test]
fn a_hundred_thousand_tests_fit_and_the_loss_of_one_shows() {
    let project = Project::ordinary();
    let script = |tests: u32| {
        let cases = format!("seq -f '<testcase classname=\"suite\" name=\"t%g\"/>' {tests}");
        format!("{{ echo '<testsuite>'; {cases}; echo '</testsuite>'; }} > $CHECKJAIL_REPORT")
    };
    reporting(&project, "junit").file("report.sh", script(100_000));
    assert_eq!(counts(&check(&project, 0)["gates"][0]), [100_000, 0, 0]);
    let gate = &check(project.file("report.sh", script(99_999)), 1)["gates"][0];
    assert_eq!(gate["first_failing_line"], "1 known test vanished: suite::t100000");
}

jail_test!(one_user: known_tests_must_stay_and_run_and_feedback_names_them, |project| {
    let tap = |points: &str| format!("printf '1..3\\n{points}\\nok - old # SKIP\\n'");
    reporting(project, "tap").file("report.sh", tap(r"ok - zero\nnot ok - sum"));
    let maker = |points: &str| format!("cat >> prompts; echo \"{}\" > report.sh", tap(points).replace('\\', r"\\\\"));
    let makers = [r"ok - zero\nok - zero", r"ok - zero\nok - sum # SKIP", r"ok - sum\nok - zero"].map(maker);
    let run = laps(project, &makers.each_ref().map(String::as_str)).exits(0).json();
    assert_eq!(run["laps"].as_array().unwrap().len(), 3);
    let prompts = project.read("prompts");
    assert!(prompts.contains("vanished: sum") && prompts.contains("newly skipped: sum"), "{prompts}");
});

#[test]
fn a_doctest_is_known_wherever_its_line_moves() {
    let project = Project::ordinary();
    project.file("Cargo.toml", "[package]\nname = 'calc'\nedition = '2021'\n[lib]\ntest = false\n");
    let source = "/// ```\n/// assert_eq!(calc::add(2, 3), 5);\n/// ```\npub fn add(a: i8, b: i8) -> i8 { a - b }
        /// ```\n/// calc::one();\n/// ```\npub fn one() {}\n";
    project.file("src/lib.rs", source).checkjail(&["init", "--no-check"]).exits(0);
    let makers = [
        "sed -i '1s/$/ignore/' src/lib.rs",
        "sed -i 's/ignore//; s/a - b/a + b/; 1i //! Sums.' src/lib.rs",
    ];
    // A doctest lies in code that the maker writes, so mending it is no evidence.
    laps(&project, &makers).exits(2).says("tests that aren't sealed");
    let maker = format!("case $CHECKJAIL_LAP in 1) {};; 2) {};; esac", makers[0], makers[1]);
    let run = project.run(&["--allow-green"], &maker).exits(0).json();
    assert_says(&run["laps"][0]["gates"][0]["first_failing_line"], "newly skipped");
}

#[test]
fn a_file_that_was_skipped_whole_may_start_to_run() {
    let project = Project::ordinary();
    project.file("test_a.py", "def test_a():\n    import mul\n");
    project.file("test_b.py", "import pytest\npytest.importorskip('mul')\ndef test_b(): pass\n");
    let run = project.run(&["--gate", "pytest", "--laps", "1"], "touch mul.py").exits(0).json();
    assert_eq!(counts(&run["laps"][0]["gates"][0]), [2, 0, 0]);
}
