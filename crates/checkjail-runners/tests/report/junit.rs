use checkjail_runners::output::Format::Junit;

use crate::{capture, first_failure, outline, read, refusal};

#[test]
fn pytest_names_tests_by_module_and_class() {
    assert_eq!(
        outline(Junit, capture!("pytest.xml")),
        [
            "pass tests.test_title.TestTitle::test_error_handling",
            "fail tests.test_title.TestTitle::test_long_keyword_that_leads_the_title",
            "fail tests.test_title::test_plain",
        ]
    );
    assert_eq!(first_failure(Junit, capture!("pytest.xml")), "AssertionError: False != True");
}

#[test]
fn a_module_that_pytest_cannot_import_is_no_test() {
    assert_eq!(
        outline(Junit, capture!("pytest-collect.xml")),
        ["fail file pytest::tests.test_gone", "incomplete: tests.test_gone couldn't be collected",]
    );
}

#[test]
fn node_shows_a_test_file_that_exits_early() {
    assert_eq!(
        outline(Junit, capture!("node.xml")),
        [
            "pass file test/early.test.js",
            "pass file test/helper.js",
            "pass error handling",
            "fail title::leads",
            "skip title::later # maybe",
            "pass empty",
            "incomplete: test/early.test.js exited without reporting a test",
        ]
    );
}

#[test]
fn each_way_to_give_a_status_is_read() {
    let report = "\u{feff}<testsuite tests='9'>
        <testcase name='a &amp; b'><error><![CDATA[<a><a>]]></error></testcase>
        <testcase name='flaky'><flakyFailure/></testcase>
        <testcase name='off' status='notrun'/>
        <testcase name='todo'><skipped type='todo'/><failure/></testcase>
        <testcase name='teardown'><skipped/><error/></testcase>
    </testsuite>";
    assert_eq!(
        outline(Junit, report),
        ["fail a & b", "pass flaky", "skip off", "skip todo", "fail teardown"]
    );
    assert_eq!(first_failure(Junit, report), "<a><a>");
}

#[test]
fn an_error_of_a_whole_suite_is_not_lost() {
    let report = "<testsuite name='s'><testcase name='a'/><error/></testsuite>";
    assert_eq!(
        outline(Junit, report),
        ["pass s::a", "incomplete: the suite `s` failed outside of its tests"]
    );
}

#[test]
fn broken_and_hostile_files_are_refused_with_the_cause() {
    let attributes: String = (0..100).map(|n| format!(" a{n}=''")).collect();
    for (report, cause) in [
        ("<testsuite><testcase name='a", "cut off"),
        ("<testsuite><testcase/>", "cut off"),
        ("<testsuite><testcase></testsuite>", "expected 'testcase' tag"),
        ("<html/>", "its root is <html>"),
        ("<!DOCTYPE a [<!ENTITY b 'c'>]><testsuite/>", "DTD"),
        ("<testsuite><testcase><testcase/></testcase></testsuite>", "holds another"),
        (&"<testsuite a='/>'><!-- </a> -->".repeat(100_000), "nest over"),
        (&"<testsuite xmlns:a='b'>".repeat(20), "namespaces"),
        (&format!("<testsuite{attributes}/>"), "attributes"),
    ] {
        let refusal = refusal(Junit, report);
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn the_deepest_report_allowed_fits_a_thread_stack() {
    let report = format!("{}<testcase/>{}", "<testsuite>".repeat(64), "</testsuite>".repeat(64));
    assert_eq!(outline(Junit, &report), ["pass (unnamed)"]);
}

#[test]
fn a_hundred_thousand_tests_fit() {
    let cases = "<testcase classname='a' name='b'/>\n".repeat(100_000);
    assert_eq!(read(Junit, &format!("<testsuite>{cases}</testsuite>")).tests.len(), 100_000);
}

#[test]
fn a_pytest_item_with_a_class_and_no_name_is_a_test() {
    let report =
        |case| format!(r#"<testsuites><testsuite name="pytest">{case}</testsuite></testsuites>"#);
    assert_eq!(
        outline(Junit, &report(r#"<testcase classname="tests.a.txt" name=""/>"#)),
        ["pass tests.a.txt::(unnamed)"]
    );
    assert_eq!(
        outline(Junit, &report(r#"<testcase time="0.000"/>"#)),
        ["incomplete: a test started and never ended"]
    );
}
