use checkjail_runners::output::Format::Go;

use crate::{capture, first_failure, outline, read, refusal};

#[test]
fn json_and_text_tell_the_same() {
    for output in [capture!("go-json.txt"), capture!("go-v.txt")] {
        let mut tests = outline(Go, output);
        tests.sort();
        assert_eq!(
            tests,
            [
                "fail example.com/m/title::TestLeads",
                "fail example.com/m/title::TestLeads/long",
                "pass example.com/m/main0::TestA",
                "pass example.com/m/title::TestErrorHandling",
                "pass example.com/m/title::TestLeads/short_one",
                "skip example.com/m/title::TestSlow",
            ]
        );
        let mut messages = read(Go, output).tests.into_iter().filter_map(|test| test.message);
        assert_eq!(messages.next().unwrap(), "t_test.go:6: got 2, want 3");
    }
}

#[test]
fn coverage_fuzz_seeds_and_examples_are_complete() {
    let report = read(Go, capture!("go-v-cover.txt"));
    assert_eq!((report.tests.len(), report.incomplete), (4, None));
}

#[test]
fn a_package_that_does_not_reach_its_end_is_incomplete() {
    for (output, cause) in [
        (capture!("go-json-early.txt"), "early exited before its tests ran"),
        (capture!("go-v-early.txt"), "early exited before its tests ran"),
        (capture!("go-json-build.txt"), "failed to build"),
        (capture!("go-build.txt"), "broken failed to build"),
        (capture!("go-json-panic.txt"), "stopped before the end"),
        (capture!("go.txt"), "without `-v` or `-json`"),
        ("=== RUN   TestA\nok  \tm\t0.1s\n", "m started TestA, which never ended"),
        ("=== RUN   TestA\n--- PASS: TestA (0s)\nPASS\nFAIL\tm\t0.1s\n", "outside of its tests"),
    ] {
        let why = read(Go, output).incomplete.unwrap();
        assert!(why.contains(cause), "{why}");
    }
    assert!(first_failure(Go, capture!("go-json-panic.txt")).starts_with("panic: runtime error"));
}

#[test]
fn a_cut_event_is_refused() {
    assert!(refusal(Go, &capture!("go-json.txt")[..80]).contains("cut off"));
}
