use checkjail_runners::output::Format::Tap;

use crate::{capture, first_failure, outline, read};

#[test]
fn node_shows_a_test_file_that_exits_early() {
    assert_eq!(
        outline(Tap, capture!("node-tap.txt")),
        [
            "pass file early.test.js",
            "pass error handling",
            "fail title > leads",
            "skip title > later # maybe",
            "incomplete: early.test.js exited without reporting a test",
        ]
    );
    assert!(first_failure(Tap, capture!("node-tap.txt")).ends_with("equal:\n2 !== 3"));
}

#[test]
fn a_helper_that_node_runs_leaves_the_report_complete() {
    let stream = "ok 1 - test/helper.js\n  ---\n  duration_ms: 1\n  ...\n1..1\n";
    assert_eq!(outline(Tap, stream), ["pass file test/helper.js"]);
}

#[test]
fn subtests_may_follow_their_parent_in_braces() {
    assert_eq!(
        outline(Tap, capture!("vitest-tap.txt")),
        ["pass a.test.js > title > error handling", "fail a.test.js > title > leads",]
    );
}

#[test]
fn names_lose_numbers_times_and_directives() {
    let stream = "1..5\r\nok 1 - a # time=3ms\r\nnot ok b # todo soon\r\nok 3 c \\# SKIP\r\n\
                  okay\r\nok 4 - issue #12\r\nok 5 # Skipped: no disk\r\n";
    assert_eq!(
        outline(Tap, stream),
        ["pass a", "skip b", "pass c # SKIP", "pass issue #12", "skip (unnamed)"]
    );
}

#[test]
fn a_parent_that_fails_alone_counts() {
    let stream = "    ok 1 - a\n    1..1\nnot ok 1 - suite\n1..1\n";
    assert_eq!(outline(Tap, stream), ["pass suite > a", "fail suite"]);
}

#[test]
fn diagnostics_are_not_read_as_points() {
    let stream = "not ok 1 - a\n  ---\n  message: |\n    ok 1\n    Bail out!\n  ...\n1..1\n";
    assert_eq!(outline(Tap, stream), ["fail a"]);
}

#[test]
fn streams_may_follow_each_other() {
    assert_eq!(outline(Tap, &"TAP version 13\nok 1 - a\n1..1\n".repeat(2)), ["pass a", "pass a"]);
}

#[test]
fn a_stream_that_breaks_its_plan_is_incomplete() {
    for (stream, why) in [
        ("1..1\nok 1 - a {\n", "the plan says 1, but 0 ran"),
        ("ok 1\n", "there is no plan"),
        ("1..2\nok 1\n", "the plan says 2, but 1 ran"),
        ("1..2\nok 1\nok 1\n", "test 2 of the plan is missing"),
        ("1..2\nok 1\n1..1\n", "there are two plans for the same tests"),
        ("1..1\nok 1\nBail out! no disk\n", "the run bailed out: no disk"),
        ("1..1\n    1..2\n    ok 1\nok 1 - a\n", "under `a`, the plan says 2, but 1 ran"),
        ("1..1\nok 1\n    ok 1\n", "a subtest started and never ended"),
    ] {
        assert_eq!(read(Tap, stream).incomplete.as_deref(), Some(why));
    }
}
