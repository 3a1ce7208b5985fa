//! Splits a unified diff into files and classifies its lines.

use checkjail_model::text;

use crate::html::show;

/// The bytes of markup that the diffs of one page may take, roughly.
pub(crate) const BUDGET: usize = 2 << 20;

const MARKUP_PER_LINE: usize = 30;

#[derive(Default)]
pub(crate) struct Diff {
    pub(crate) files: Vec<File>,
    /// How many lines didn't fit.
    pub(crate) left_out: usize,
}

pub(crate) struct File {
    pub(crate) name: String,
    /// Each with its class in the stylesheet.
    pub(crate) lines: Vec<(&'static str, String)>,
}

impl File {
    pub(crate) fn count(&self, class: &str) -> usize {
        self.lines.iter().filter(|line| line.0 == class).count()
    }
}

impl Diff {
    pub(crate) fn parse(diff: &str, mut budget: usize) -> Self {
        let mut files = Vec::<File>::new();
        // A removed `-- x` looks like a header, so only a hunk's own count can say where it ends.
        let mut old_lines_due = 0_usize;
        let mut lines = diff.split_terminator('\n');
        while budget > 0
            && let Some(line) = lines.next()
        {
            let shown = show::clip(&text::block(line), 1000);
            budget = budget.saturating_sub(shown.len() + MARKUP_PER_LINE);
            if let Some(old) = line.strip_prefix("--- ").filter(|_| old_lines_due == 0) {
                let new = lines.next().and_then(|line| line.strip_prefix("+++ b/"));
                let name = new.or(old.strip_prefix("a/")).unwrap_or(old);
                files.push(File { name: show::line(name), lines: Vec::new() });
                continue;
            }
            let class = match line.bytes().next() {
                Some(b'+') => "add",
                Some(b'-') => "del",
                Some(b' ') => "same",
                _ => "hunk",
            };
            old_lines_due = old_length(line).unwrap_or_else(|| {
                old_lines_due.saturating_sub(matches!(class, "del" | "same").into())
            });
            if let Some(file) = files.last_mut() {
                file.lines.push((class, shown));
            }
        }
        Self { files, left_out: lines.count() }
    }
}

/// The 7 of `@@ -3,7 +3,8 @@`. A length of 1 isn't written.
fn old_length(line: &str) -> Option<usize> {
    let (range, _) = line.strip_prefix("@@ -")?.split_once(' ')?;
    range.split_once(',').map_or(Some(1), |(_, length)| length.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    const DIFF: &str = "--- a/q.sql\n+++ b/q.sql\n@@ -1 +1 @@\n--- a/x\n+++ b/x\n\
        --- a/gone\n+++ /dev/null\n@@ -1,2 +0,0 @@\n-a\n-b\n";

    #[test]
    fn content_cannot_pose_as_a_header() {
        let files = Diff::parse(DIFF, BUDGET).files;
        let files: Vec<_> =
            files.iter().map(|file| (&*file.name, file.count("add"), file.count("del"))).collect();
        assert_eq!(files, [("q.sql", 1, 1), ("gone", 0, 2)]);
    }

    #[test]
    fn what_does_not_fit_is_counted() {
        assert_eq!(Diff::parse(DIFF, 50).left_out, 7);
    }
}
