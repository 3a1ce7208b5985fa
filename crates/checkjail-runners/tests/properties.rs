//! What must hold for any input.

use checkjail_runners::output::{Failure, Format, Scanner, parse};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

const SAMPLES: &[(Format, &str)] = &[
    (Format::Junit, include_str!("output/pytest.xml")),
    (Format::Junit, include_str!("output/nextest.xml")),
    (Format::Tap, include_str!("output/node-tap.txt")),
    (Format::Tap, include_str!("output/vitest-tap.txt")),
    (Format::Cargo, include_str!("output/cargo.txt")),
    (Format::Go, include_str!("output/go-json.txt")),
    (Format::Go, include_str!("output/go-v.txt")),
    (Format::Unittest, include_str!("output/unittest-3.8.txt")),
    (Format::Unittest, include_str!("output/unittest-3.13.txt")),
    (Format::Unittest, include_str!("output/unittest-3.13-broken.txt")),
];

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// A sample with a few stretches replaced by arbitrary bytes.
fn mutated() -> impl Strategy<Value = Vec<u8>> {
    let edit = (any::<Index>(), 0..40_usize, vec(any::<u8>(), 0..4));
    (select(SAMPLES), vec(edit, 0..6)).prop_map(|((_, sample), edits)| {
        let mut bytes = sample.as_bytes().to_vec();
        for (at, length, new) in edits {
            let start = at.index(bytes.len());
            bytes.splice(start..bytes.len().min(start + length), new);
        }
        bytes
    })
}

fn scan<'a>(chunks: impl IntoIterator<Item = &'a [u8]>) -> Option<Failure> {
    let mut scanner = Scanner::new();
    chunks.into_iter().for_each(|chunk| scanner.feed(chunk));
    scanner.finish()
}

proptest! {
    #![proptest_config(config(256))]

    #[test]
    fn any_input_gets_a_bounded_answer(bytes in prop_oneof![vec(any::<u8>(), 0..500), mutated()]) {
        for format in [Format::Junit, Format::Tap, Format::Cargo, Format::Go, Format::Unittest] {
            if let Ok(report) = parse(format, &bytes) {
                prop_assert_eq!(report.locate(&["src/lib.rs"], |_| None).len(), report.tests.len());
            }
        }
        if let Some(Failure { line, excerpt }) = scan([&bytes[..]]) {
            prop_assert!(line.len() <= 300 && excerpt.len() <= 4096);
            prop_assert!(!line.contains(['\n', '\r', '\x1b']));
        }
    }
}

proptest! {
    #![proptest_config(config(24))]

    #[test]
    fn chunks_do_not_matter(bytes in mutated(), lead in 129_000..132_000_usize, size in 1..5000_usize) {
        // The lead puts the sample across the border of a block.
        let output = [".\n".repeat(lead).into_bytes(), bytes].concat();
        prop_assert_eq!(scan(output.chunks(size)), scan([&output[..]]));
    }
}

#[test]
fn a_failure_is_found_wherever_it_meets_the_border_of_a_block() {
    for border in [240 * 1024, 256 * 1024] {
        for lead in (border - 24..border).step_by(3) {
            let output =
                format!("{}\n\x1b[31mFAIL: the title\r\n{}", ".".repeat(lead), "ok\n".repeat(9000));
            assert_eq!(scan([output.as_bytes()]).unwrap().line, "FAIL: the title");
        }
    }
}

/// Neither cargo nor go says how many targets are to come, so each of those is cut on its own.
#[test]
fn a_cut_report_is_never_complete_with_fewer_tests() {
    let cargo = include_str!("output/cargo.txt");
    let cargo =
        &cargo[cargo.find("     Running").unwrap()..cargo.find("     Running tests/").unwrap()];
    let (go, _) = include_str!("output/go-v.txt").split_once("=== RUN   TestA").unwrap();
    let go_json = include_str!("output/go-json.txt");
    let tap = include_str!("output/node-tap.txt").replace("early.test.js", "helper.js");
    let singles = [
        (Format::Cargo, cargo),
        (Format::Go, go),
        (Format::Go, go_json),
        (Format::Tap, &tap),
        (Format::Unittest, include_str!("output/unittest-3.8.txt")),
    ];
    for &(format, report) in SAMPLES[..3].iter().chain(&singles) {
        let whole = parse(format, report.as_bytes()).unwrap().tests.len();
        for end in 0..report.len() {
            if let Ok(cut) = parse(format, &report.as_bytes()[..end]) {
                assert!(cut.incomplete.is_some() || cut.tests.len() == whole, "{format} at {end}");
            }
        }
    }
}
