//! One run of Rust's test harness, from `running 3 tests` to `test result:`.
//!
//! What tests and their children print can land inside the harness's lines. So a status that
//! can't be read comes from the closing list of failures, and the totals must confirm it all.

use std::collections::{HashMap, HashSet};

use super::Status;
use super::builder::MESSAGE_LINES;

pub(super) struct Run<'a> {
    pub(super) announced: usize,
    entries: Vec<Entry<'a>>,
    part: Part,
    failures: HashSet<&'a str>,
    /// The first lines that each failed test printed.
    output: Vec<(&'a str, Vec<&'a str>)>,
}

enum Part {
    Progress,
    Output,
    FailureList,
    SuccessList,
}

struct Entry<'a> {
    name: &'a str,
    status: Option<Status>,
    reason: &'a str,
}

pub(super) struct Outcome<'a> {
    pub(super) name: &'a str,
    pub(super) status: Status,
    pub(super) message: String,
}

/// The counts of a `test result:` line.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Totals {
    passed: usize,
    failed: usize,
    ignored: usize,
}

/// How the tests that a run named compare with its totals.
pub(super) enum Tally {
    Agrees,
    Differs,
    /// It named none, as with `--format terse`.
    Terse,
}

impl Totals {
    pub(super) fn parse(line: &str) -> Option<Self> {
        let (_, counts) = line.strip_prefix("test result: ")?.split_once(". ")?;
        let mut counts = counts.split("; ");
        let mut next = |label| counts.next()?.strip_suffix(label)?.parse::<u32>().ok();
        let [passed, failed, ignored, measured] =
            [next(" passed")?, next(" failed")?, next(" ignored")?, next(" measured")?]
                .map(|count| count as usize);
        Some(Self { passed: passed + measured, failed, ignored })
    }

    pub(super) fn status(self) -> Status {
        if self.failed == 0 { Status::Passed } else { Status::Failed }
    }

    pub(super) fn sum(self) -> usize {
        self.passed + self.failed + self.ignored
    }
}

impl<'a> Run<'a> {
    pub(super) fn start(line: &str) -> Option<Self> {
        let (count, noun) = line.strip_prefix("running ")?.split_once(' ')?;
        matches!(noun, "test" | "tests").then_some(Self {
            announced: count.parse().ok()?,
            entries: Vec::new(),
            part: Part::Progress,
            failures: HashSet::new(),
            output: Vec::new(),
        })
    }

    pub(super) fn read(&mut self, line: &'a str) {
        let heading = line.strip_prefix("---- ").and_then(|rest| rest.strip_suffix(" stdout ----"));
        match (line, heading, &self.part) {
            ("", ..) => {}
            ("failures:", ..) => self.part = Part::FailureList,
            ("successes:", ..) => self.part = Part::SuccessList,
            (_, Some(name), _) => {
                self.part = Part::Output;
                self.output.push((name, Vec::new()));
            }
            (.., Part::Output) => {
                if let Some((_, lines)) = self.output.last_mut()
                    && lines.len() < MESSAGE_LINES
                    && !line.starts_with("note: run with")
                {
                    lines.push(line);
                }
            }
            (.., Part::FailureList) if line.starts_with("    ") => {
                self.failures.insert(line.trim_start());
            }
            _ => self.entries.extend(Entry::parse(line)),
        }
    }

    /// Settles each status against the totals.
    pub(super) fn close(&mut self, totals: Totals) -> Tally {
        if self.entries.is_empty() && totals.sum() > 0 {
            return Tally::Terse;
        }
        // Tools such as trybuild print lines of the same form about files that they check.
        if self.entries.len() > totals.sum() {
            self.entries.retain(|entry| !entry.name.contains([' ', '/', '.']));
        }
        if self.entries.len() > totals.sum() {
            self.entries.retain(|entry| entry.status.is_some());
        }
        let mut seen = Totals::default();
        for entry in &mut self.entries {
            if self.failures.contains(entry.listed_name()) {
                entry.status = Some(Status::Failed);
            }
            match entry.status.get_or_insert(Status::Passed) {
                Status::Passed => seen.passed += 1,
                Status::Failed => seen.failed += 1,
                Status::Skipped => seen.ignored += 1,
            }
        }
        if seen == totals && totals.sum() == self.announced {
            return Tally::Agrees;
        }
        Tally::Differs
    }

    /// The tests that are known to have ended.
    pub(super) fn outcomes(&self) -> impl Iterator<Item = Outcome<'a>> {
        let output: HashMap<_, _> =
            self.output.iter().map(|(name, lines)| (*name, lines)).collect();
        self.entries.iter().filter_map(move |entry| {
            let output = output.get(entry.listed_name()).copied().into_iter().flatten();
            let output = output.map(|line| format!("{line:.400}\n")).collect::<String>();
            Some(Outcome {
                name: entry.name,
                status: entry.status?,
                message: output + entry.reason,
            })
        })
    }
}

impl<'a> Entry<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (head, result) = line.split_once(" ...")?;
        let head = head.trim_end().trim_end_matches(" - should panic");
        let name = head.strip_prefix("test ").or_else(|| Some(head.rsplit_once("test ")?.1))?;
        let (word, reason) = result.split_once(", ").unwrap_or((result, ""));
        let status = match word.trim() {
            "ok" => Some(Status::Passed),
            "FAILED" => Some(Status::Failed),
            "ignored" => Some(Status::Skipped),
            _ => None,
        };
        Some(Self { name, status, reason })
    }

    /// The closing lists leave out how a doctest is run.
    fn listed_name(&self) -> &'a str {
        self.name.trim_end_matches(" - compile fail").trim_end_matches(" - compile")
    }
}
