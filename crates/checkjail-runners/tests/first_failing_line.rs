//! The line that the scanner picks from the output of real tools, and from awkward streams.

use checkjail_runners::output::{Failure, Scanner};

fn scan(output: impl AsRef<[u8]>) -> Failure {
    let mut scanner = Scanner::new();
    scanner.feed(output.as_ref());
    scanner.finish().expect("the output isn't blank")
}

/// For each capture: the line, and a part of the cause that the excerpt must hold.
macro_rules! captures {
    ($($name:ident: $file:literal => $line:literal, $cause:literal;)*) => {$(
        #[test]
        fn $name() {
            let output = include_str!(concat!("output/", $file, ".txt"));
            let filler = "ok a test that passes\n".repeat(12_000);
            for output in [output.to_owned(), format!("{filler}{output}{filler}")] {
                let Failure { line, excerpt } = scan(output);
                assert_eq!(line, $line);
                assert!(excerpt.contains($line) && excerpt.contains($cause), "{excerpt}");
            }
        }
    )*};
}

captures! {
    cargo_test: "cargo" => "test leads ... FAILED", "right: 3";
    cargo_build: "cargo-build" => "error[E0308]: mismatched types", "src/words.rs:2:20";
    nextest: "nextest" => "FAIL [   0.026s] (1/3) title-check::title leads", "right: 3";
    pytest: "pytest" => "FAILED tests/test_title.py::TestTitle::test_long_keyword_that_leads_the_title", "False != True";
    pytest_quiet: "pytest-q" => "FAILED tests/test_title.py::test_plain - AssertionError: assert 3 == 4", "len('abc')";
    pytest_collection: "pytest-collect" => "E   ModuleNotFoundError: No module named 'nowhere'", "test_gone.py";
    unittest: "unittest" => "FAIL: test_long_keyword_that_leads_the_title (tests.test_title.TestTitle.test_long_keyword_that_leads_the_title)", "False != True";
    python_traceback: "traceback" => "KeyError: 'title'", "line 4";
    go_test: "go" => "no newline--- FAIL: TestLeads (0.00s)", "got 2, want 3";
    go_verbose: "go-v" => "--- FAIL: TestLeads (0.00s)", "got 2, want 3";
    go_build: "go-build" => "broken/e_test.go:3:27: undefined: nowhere", "build failed";
    go_panic: "go-panic" => "panic: runtime error: index out of range [1] with length 0 [recovered, repanicked]", "TestA";
    go_json: "go-json" => "--- FAIL: TestLeads/long (0.00s)", "got 2, want 3";
    go_json_build: "go-json-build" => "broken/e_test.go:3:27: undefined: nowhere", "build failed";
    node_tap: "node-tap" => "not ok 1 - leads", "2 !== 3";
    node_spec: "node-spec" => "✖ leads (1.748975ms)", "2 !== 3";
    node_load: "node-load" => "# Error: Cannot find module './nowhere'", "early.test.js";
    jest: "jest" => "● title › leads", "Received: 2";
    vitest: "vitest" => "FAIL  a.test.js > title > leads", "expected 2 to be 3";
    make_and_gcc: "make" => "a.c:1:31: error: ‘x’ undeclared (first use in this function)", "return x";
    eslint: "eslint" => "1:9  error    'b' is not defined                      no-undef", "b.js";
    ruff: "ruff" => "I001 [*] Import block is un-sorted or un-formatted", "a.py:1:1";
}

#[test]
fn a_failing_line_stands_out_from_lines_that_only_sound_like_one() {
    let before = "ok: error is reported\ntest error_handling ... ok\nwarning: cannot find a cache\n\
                  a.c:1:2: warning: expected a cast\n3 passed, 0 failed\nnot ok 4 - later # TODO\n";
    for line in [
        "FAIL: keyword leads the title",
        "run.sh: line 3: x: command not found",
        "sh: 1: x: not found",
        "cat: titles.txt: No such file or directory",
        "make: *** No rule to make target 'test'.  Stop.",
        "a.py:3: error: Incompatible return value type",
        "a.ts(1,7): error TS2322: Type 'string' is not assignable to type 'number'.",
        "the title check failed",
    ] {
        assert_eq!(scan(format!("{before}{line}\n1 failed\ndone\n")).line, line);
    }
}

#[test]
fn with_no_sign_of_failure_the_last_line_serves() {
    let output = format!("one\n  two  {}", "\n".repeat(600_000));
    assert_eq!(scan(output).line, "two");
}

#[test]
fn blank_output_shows_no_failure() {
    let mut scanner = Scanner::new();
    scanner.feed(b" \r\n\x1b[0m\n");
    assert_eq!(scanner.finish(), None);
}

#[test]
fn terminal_codes_and_bad_bytes_are_cleaned() {
    let output = b"\x1b]0;title\x0750%\r\x1b[1;31mFAIL\x1b(B\x1b[m: caf\xe9\x08\r\ndone\r\n";
    let Failure { line, excerpt } = scan(output);
    assert_eq!(line, "FAIL: caf\u{fffd}");
    assert_eq!(excerpt, "50%\nFAIL: caf\u{fffd}\ndone");
}

#[test]
fn a_very_long_line_is_cut() {
    let Failure { line, excerpt } = scan(format!("FAIL: {}\nthe end\n", "é".repeat(1_000_000)));
    assert!(line.starts_with("FAIL: é") && line.ends_with('…') && line.len() <= 300);
    assert!(excerpt.ends_with("the end"), "{excerpt}");
}

#[test]
fn the_excerpt_holds_a_cause_far_from_the_line_and_the_end() {
    let dots = "........\n".repeat(50_000);
    let output = format!("{dots}E   assert 3 == 4\n{dots}FAILED t.py::a\n{dots}the end\n");
    let excerpt = scan(output).excerpt;
    let told: Vec<_> = excerpt.lines().filter(|line| !line.starts_with('.')).collect();
    assert_eq!(told, ["[…]", "E   assert 3 == 4", "[…]", "FAILED t.py::a", "[…]", "the end"]);
    assert!(excerpt.len() <= 4096);
}
