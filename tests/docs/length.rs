//! The manual must not grow: a new feature makes room by cutting elsewhere.

use std::fs;

use crate::manual::{Page, checkout, pages};

/// For the README and `docs/` together, counted as `wc -w` does in a UTF-8 locale.
const MOST_WORDS: usize = 19_000;

#[test]
fn the_manual_stays_within_its_ceiling() {
    let count = |Page { path, .. }| {
        (fs::read_to_string(checkout().join(&path)).unwrap().split_whitespace().count(), path)
    };
    let counts: Vec<_> = pages().into_iter().map(count).collect();
    let total: usize = counts.iter().map(|(words, _)| words).sum();
    assert!(total <= MOST_WORDS, "{total} words are more than {MOST_WORDS}: {counts:?}");
}
