//! The hunks of a unified diff, in time that grows no faster than sorting the lines does.
//!
//! Myers's algorithm finds the shortest diff, but takes the square of its length. So it is given
//! only short stretches: a long text is first cut at lines that each side has just once.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use std::ops::Range;

use similar::udiff::UnifiedHunkHeader;
use similar::{Algorithm, DiffOp};

/// The most lines of each side that Myers's algorithm is given at once.
const STRETCH: usize = 300;
const CONTEXT: usize = 3;

/// The hunks of a unified diff of two texts.
pub fn text_diff(old: &str, new: &str) -> String {
    let [old, new]: [Vec<&str>; 2] = [old, new].map(|text| text.split_inclusive('\n').collect());
    let mut matcher = Matcher { old: &old, new: &new, ops: Vec::new() };
    let mut from: (usize, usize) = (0, 0);
    let is_long: bool = old.len().max(new.len()) > STRETCH;
    for (old_index, new_index) in if is_long { anchors(&old, &new) } else { Vec::new() } {
        matcher.between(from.0..old_index, from.1..new_index);
        matcher.push(DiffOp::Equal { old_index, new_index, len: 1 });
        from = (old_index + 1, new_index + 1);
    }
    matcher.between(from.0..old.len(), from.1..new.len());

    let mut diff = String::new();
    for hunk in similar::group_diff_ops(matcher.ops, CONTEXT) {
        let _ = writeln!(diff, "{}", UnifiedHunkHeader::new(&hunk));
        for change in hunk.iter().flat_map(|op| op.iter_changes(&old, &new)) {
            let line: &str = change.value();
            let end = if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
            let _ = write!(diff, "{}{line}{end}", change.tag());
        }
    }
    diff
}

/// The most lines that each side has just once, and that come in the same order on both.
fn anchors(old: &[&str], new: &[&str]) -> Vec<(usize, usize)> {
    let (in_old, in_new) = (unique(old), unique(new));
    let pair = |line: &&str| in_old[line].zip(*in_new.get(line)?);
    let pairs: Vec<(usize, usize)> = old.iter().filter_map(pair).collect();
    // For each length, the pair that ends the lowest chain of it; for each pair, the one before.
    let (mut ends, mut before): (Vec<usize>, Vec<Option<usize>>) = Default::default();
    for (index, (_, place)) in pairs.iter().enumerate() {
        let length: usize = ends.partition_point(|end| pairs[*end].1 < *place);
        before.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        match ends.get_mut(length) {
            Some(end) => *end = index,
            None => ends.push(index),
        }
    }
    let chain = std::iter::successors(ends.pop(), |index| before[*index]);
    let mut anchors: Vec<(usize, usize)> = chain.map(|index| pairs[index]).collect();
    anchors.reverse();
    anchors
}

/// Each line, with its place if it has only one.
fn unique<'a>(lines: &[&'a str]) -> HashMap<&'a str, Option<usize>> {
    let mut places: HashMap<&str, Option<usize>> = HashMap::with_capacity(lines.len());
    for (index, line) in lines.iter().enumerate() {
        places.entry(line).and_modify(|place| *place = None).or_insert(Some(index));
    }
    places
}

struct Matcher<'a> {
    old: &'a [&'a str],
    new: &'a [&'a str],
    ops: Vec<DiffOp>,
}

impl Matcher<'_> {
    /// Matches the lines between two anchors, a stretch at a time.
    fn between(&mut self, mut old: Range<usize>, mut new: Range<usize>) {
        while !old.is_empty() || !new.is_empty() {
            let [old_part, new_part] =
                [&old, &new].map(|side| side.start..side.end.min(side.start + STRETCH));
            let is_last: bool = (old_part.end, new_part.end) == (old.end, new.end);
            let mut ops: Vec<DiffOp> = self.shortest(old_part, new_part);
            // What follows the last match may match the next stretch. To drop at most half keeps it linear.
            let is_late = |op: &DiffOp| {
                let done = (op.old_range().end - old.start).max(op.new_range().end - new.start);
                matches!(op, DiffOp::Equal { .. }) && done >= STRETCH / 2
            };
            if let Some(last) = ops.iter().rposition(is_late).filter(|_| !is_last) {
                ops.truncate(last + 1);
            }
            for op in ops {
                old.start += op.old_range().len();
                new.start += op.new_range().len();
                self.push(op);
            }
        }
    }

    fn shortest(&self, old: Range<usize>, new: Range<usize>) -> Vec<DiffOp> {
        let known: HashSet<&&str> = self.old[old.clone()].iter().collect();
        if self.new[new.clone()].iter().any(|line| known.contains(line)) {
            return similar::capture_diff(Algorithm::Myers, self.old, old, self.new, new);
        }
        let (old_index, new_index) = (old.start, new.start);
        vec![DiffOp::Replace { old_index, old_len: old.len(), new_index, new_len: new.len() }]
    }

    /// Joins it to the last, if both are matches or both are changes.
    fn push(&mut self, op: DiffOp) {
        let is_match = |op: &DiffOp| matches!(op, DiffOp::Equal { .. });
        let (mut old_len, mut new_len) = (op.old_range().len(), op.new_range().len());
        if let Some(last) = self.ops.pop_if(|last| is_match(last) == is_match(&op)) {
            old_len += last.old_range().len();
            new_len += last.new_range().len();
        }
        let (old_index, new_index) =
            self.ops.last().map_or((0, 0), |last| (last.old_range().end, last.new_range().end));
        self.ops.push(match is_match(&op) {
            true => DiffOp::Equal { old_index, new_index, len: old_len },
            false => DiffOp::Replace { old_index, old_len, new_index, new_len },
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Applies the hunks as strictly as `patch` would with no fuzz.
    fn apply(old: &str, diff: &str) -> String {
        let (old, mut new, mut next) = (Vec::from_iter(old.lines()), Vec::new(), 0);
        for line in diff.lines() {
            if let Some(range) = line.strip_prefix("@@ -") {
                let range = range.split(' ').next().unwrap();
                let start: usize = range.split(',').next().unwrap().parse().unwrap();
                let start = start - usize::from(!range.ends_with(",0"));
                new.extend(&old[next..start]);
                next = start;
                continue;
            }
            if !line.starts_with('+') {
                assert_eq!(old[next], &line[1..]);
                next += 1;
            }
            new.extend((!line.starts_with('-')).then_some(&line[1..]));
        }
        new.iter().chain(&old[next..]).flat_map(|line| [line, "\n"]).collect()
    }

    fn text(lines: impl IntoIterator<Item = usize>) -> String {
        lines.into_iter().map(|line| format!("{line}\n")).collect()
    }

    #[test]
    fn every_diff_gives_the_new_text() {
        let mut seed = 7_usize;
        let mut below = |bound: usize| {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (seed >> 33) % bound
        };
        for (length, kinds, edits) in [
            (0, 9, 3),
            (40, 9, 9),
            (700, 5, 30),
            (700, 9999, 30),
            (700, 400, 700),
            (400, 9999, 900),
        ] {
            let old: Vec<usize> = (0..length).map(|_| below(kinds)).collect();
            let mut new = old.clone();
            for _ in 0..edits {
                let moved = (below(3) > 0 && !new.is_empty()).then(|| new.remove(below(new.len())));
                new.insert(below(new.len() + 1), moved.unwrap_or_else(|| below(kinds)));
            }
            let (old, new) = (text(old), text(new));
            assert_eq!(apply(&old, &text_diff(&old, &new)), new);
            assert_eq!(apply(&new, &text_diff(&new, &old)), old);
        }
    }

    #[test]
    fn a_small_edit_of_a_long_text_has_a_small_diff() {
        for kinds in [7, 5000] {
            let old: Vec<usize> = (0..5000).map(|n| n % kinds).collect();
            let mut new = old.clone();
            new.remove(4000);
            new.splice(100..100, [9001, 9002]);
            let diff = text_diff(&text(old), &text(new));
            assert_eq!(
                diff.lines().filter(|line| line.starts_with(['+', '-'])).count(),
                3,
                "{diff}"
            );
        }
    }

    #[test]
    fn a_missing_line_end_is_marked() {
        assert_eq!(text_diff("a\n", "a"), "@@ -1 +1 @@\n-a\n+a\n\\ No newline at end of file\n");
        assert_eq!(text_diff("a\n", "a\n"), "");
    }
}
