//! Cuts passages out of the output and joins them into one short text.

use std::iter::successors;
use std::ops::Range;

use super::window::Window;
use crate::output::text::printable;

const EXCERPT_LIMIT: usize = 4000;
const BEFORE: usize = 450;
const AFTER: usize = 1050;
const GAP: &str = "[…]\n";

/// Consecutive lines, each with its place in the whole output.
#[derive(Debug)]
pub(super) struct Passage(Vec<(Range<u64>, String)>);

impl Passage {
    pub(super) fn around(window: &Window, line_start: usize) -> Self {
        let forward = successors(Some(window.line_at(line_start)), |line| {
            (line.end < window.len()).then(|| window.line_at(line.end))
        });
        let mut passage = Self::before(window, line_start, BEFORE);
        passage.0.extend(Self::take(window, forward, AFTER).0);
        passage
    }

    fn before(window: &Window, end: usize, budget: usize) -> Self {
        let previous = |end: usize| end.checked_sub(1).map(|at| window.line_at(at));
        let backward = successors(previous(end), |line| previous(line.start));
        Self::take(window, backward, budget)
    }

    fn take(window: &Window, lines: impl Iterator<Item = Range<usize>>, mut budget: usize) -> Self {
        let lines = lines.map_while(|at| {
            let text = printable(window.line(&at)) + "\n";
            budget = budget.checked_sub(text.len())?;
            Some((window.offset(at.start)..window.offset(at.end), text))
        });
        Self(lines.collect())
    }
}

/// The passages in order, and as much of the window's end as still fits.
pub(super) fn join(passages: Vec<Passage>, window: &Window) -> String {
    let mut lines: Vec<_> = passages.into_iter().flat_map(|passage| passage.0).collect();
    let in_order = |lines: &mut Vec<(Range<u64>, String)>| {
        lines.sort_by_key(|(at, _)| at.start);
        lines.dedup_by_key(|(at, _)| at.start);
    };
    in_order(&mut lines);
    let used: usize = lines.iter().map(|(_, text)| text.len()).sum();
    lines.extend(Passage::before(window, window.len(), EXCERPT_LIMIT - used).0);
    in_order(&mut lines);

    let mut excerpt = String::new();
    let mut shown = 0;
    for (at, text) in lines {
        if at.start > shown {
            excerpt.push_str(GAP);
        }
        excerpt.push_str(&text);
        shown = at.end;
    }
    excerpt.trim_matches('\n').to_owned()
}
