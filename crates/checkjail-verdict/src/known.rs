//! The tests that a gate is known to run, which no maker may lose or skip.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use checkjail_model::{Gate, ReportFormat, text};
use checkjail_runners::output::{Status, Test};
use serde::{Deserialize, Serialize};

use crate::observed::Observed;
use crate::renamed::{Family, Vocabulary};

/// How often a name occurs, and how often without being skipped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Seen {
    listed: usize,
    ran: usize,
}

fn tally<'a>(tests: impl Iterator<Item = &'a Test>) -> BTreeMap<&'a str, Seen> {
    let mut seen: BTreeMap<&str, Seen> = BTreeMap::new();
    for test in tests {
        let entry = seen.entry(&test.name).or_default();
        entry.listed += 1;
        entry.ran += usize::from(test.status != Status::Skipped);
    }
    seen
}

/// Gives the words of the sealed tests. It is called only if a known test has vanished.
pub(crate) type Words<'a> = &'a dyn Fn() -> Vocabulary;

/// Whose tree a report is about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Age {
    /// The one that was sealed.
    BeforeMaker,
    /// One that a maker has worked on.
    AfterMaker,
}

/// What the checks since the seal have shown of one gate.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Known {
    tests: BTreeMap<String, Seen>,
    /// Every sealed file that the gate was ever expected to run a test from. It is remembered so
    /// that a maker can't move one out of the gate's reach.
    #[serde(default)]
    owed: BTreeSet<String>,
    /// Whether a report has listed every test, so that there is no more to learn.
    is_whole: bool,
    /// Whether that report came before any maker.
    is_vouched: bool,
}

impl Known {
    /// Whether [`Observed::owed`] matters.
    pub fn needs_every_file(&self) -> bool {
        !self.is_vouched
    }

    /// Takes in a report. Nothing is ever unlearnt.
    pub fn learn(&mut self, gate: &Gate, observed: &Observed, age: Age, words: Words<'_>) {
        if self.is_whole {
            return;
        }
        self.owed.extend(observed.owed.iter().cloned());
        // An entry for a whole file goes when the file's tests run, unless it has none to run.
        let is_owed = |file: &usize| {
            observed.sealed.get(file).is_some_and(|file| self.owed.contains(&file.path))
        };
        let is_lasting = |(test, files): &(&Test, &[usize])| {
            !test.stands_for_file() || (test.status == Status::Passed && !files.iter().any(is_owed))
        };
        let hides_tests = |entry: (&Test, &[usize])| {
            !is_lasting(&entry) && (entry.0.status != Status::Skipped || age == Age::AfterMaker)
        };
        let report = &observed.report;
        self.is_whole = report.incomplete.is_none()
            && !report.tests.is_empty()
            && !observed.tests().any(hides_tests);
        let seen = tally(observed.sealed_tests().filter(is_lasting).map(|(test, _)| test));
        self.add(gate, observed, seen, words);
        self.is_vouched = self.is_whole && age == Age::BeforeMaker;
    }

    /// Takes in a passing report, even after the first whole one: that of tests about to be sealed.
    pub fn learn_more(&mut self, gate: &Gate, observed: &Observed, words: Words<'_>) {
        self.add(gate, observed, tally(observed.sealed_tests().map(|(test, _)| test)), words);
    }

    /// A test that has come back under another name is known by that one from here on.
    fn add(
        &mut self,
        gate: &Gate,
        observed: &Observed,
        seen: BTreeMap<&str, Seen>,
        words: Words<'_>,
    ) {
        for (old, new) in self.renames(gate, observed, words) {
            let before: Seen = self.tests.remove(&old).unwrap_or_default();
            self.tests.insert(new, before);
        }
        for (name, seen) in seen {
            let known = self.tests.entry(name.into()).or_default();
            *known = Seen { listed: known.listed.max(seen.listed), ran: known.ran.max(seen.ran) };
        }
    }

    /// Whether a test of this name is known.
    pub fn has(&self, name: &str) -> bool {
        self.tests.contains_key(name)
    }

    /// Pairs each known test that the report lacks with a new one that is the same test.
    fn renames(
        &self,
        gate: &Gate,
        observed: &Observed,
        words: Words<'_>,
    ) -> BTreeMap<String, String> {
        let listed = tally(observed.report.tests.iter());
        let vanished: Vec<(&String, &Seen)> =
            self.tests.iter().filter(|(name, _)| !listed.contains_key(name.as_str())).collect();
        let mut new = tally(observed.sealed_tests().map(|(test, _)| test));
        new.retain(|name, _| !self.has(name));
        if vanished.is_empty() || new.is_empty() {
            return BTreeMap::new();
        }
        let words: Vocabulary = words();
        let mut families: BTreeMap<Family<'_>, Vec<(&String, &Seen)>> = BTreeMap::new();
        for (name, seen) in vanished {
            if let Some(family) = Family::of(name, gate.report, &words) {
                families.entry(family).or_default().push((name, seen));
            }
        }
        let mut renames: BTreeMap<String, String> = BTreeMap::new();
        // From the back, a longer start comes before the shorter one that it extends.
        for (family, mut old) in families.into_iter().rev() {
            let mut members: Vec<(&str, Seen)> = new
                .iter()
                .filter(|(name, _)| family.has(name))
                .map(|(name, seen)| (*name, *seen))
                .collect();
            old.sort_by_key(|(_, seen)| Reverse((seen.ran, seen.listed)));
            members.sort_by_key(|(_, seen)| Reverse((seen.ran, seen.listed)));
            for ((old, _), (name, _)) in old.into_iter().zip(members) {
                new.remove(name);
                renames.insert(old.clone(), name.into());
            }
        }
        renames
    }

    /// Names the known tests that this report lacks or newly skips, if there are any.
    pub fn lost(&self, gate: &Gate, observed: &Observed, words: Words<'_>) -> Option<String> {
        let (now, renames) =
            (tally(observed.report.tests.iter()), self.renames(gate, observed, words));
        let fewer = |what: &str, count: fn(Seen) -> usize| {
            let has_fewer = |(name, known): &(&String, &Seen)| {
                let name: &str = renames.get(*name).unwrap_or(name);
                count(now.get(name).copied().unwrap_or_default()) < count(**known)
            };
            let names: Vec<&String> =
                self.tests.iter().filter(has_fewer).map(|(name, _)| name).collect();
            let how_many: String = text::count(names.len(), "known test");
            (!names.is_empty()).then(|| format!("{how_many} {what}: {}", text::some_of(names, 3)))
        };
        fewer("vanished", |seen| seen.listed).or_else(|| fewer("newly skipped", |seen| seen.ran))
    }

    /// Why this report is no pass, though the gate exited 0.
    pub(crate) fn shortfall(
        &self,
        gate: &Gate,
        observed: &Observed,
        words: Words<'_>,
    ) -> Option<String> {
        let counts = observed.counts();
        if let Some(why) = &observed.report.incomplete {
            return Some(format!("the report is incomplete: {why}"));
        }
        if counts.failed > 0 {
            return Some(format!(
                "it exited 0, but its report has failures: {}",
                text::some_of(observed.failing(), 3)
            ));
        }
        if counts.passed == 0 {
            return Some("the report holds no test that ran".into());
        }
        self.lost(gate, observed, words).or_else(|| self.silent_files(gate, observed))
    }

    /// With no baseline to list the tests, each sealed test file must show one.
    fn silent_files(&self, gate: &Gate, observed: &Observed) -> Option<String> {
        if self.is_vouched {
            return None;
        }
        let files = |wanted: fn(&Test) -> bool| -> BTreeSet<usize> {
            let tests = observed.tests().filter(|(test, _)| wanted(test));
            tests.flat_map(|(_, files)| files).copied().collect()
        };
        let (heard, mute) = (files(|test| !test.stands_for_file()), files(Test::stands_for_file));
        // Some runners don't say where a passing test lives, but do name a file that ran none.
        let is_placeless = heard.is_empty()
            && matches!(gate.report, Some(ReportFormat::Tap | ReportFormat::Junit));
        let is_silent = |index: &usize| {
            if is_placeless { mute.contains(index) } else { !heard.contains(index) }
        };
        let silent: Vec<&String> = (observed.sealed.iter())
            .filter(|(index, _)| is_silent(index))
            .map(|(_, file)| &file.path)
            .filter(|path| self.owed.contains(*path) || observed.owed.contains(*path))
            .collect();
        (!silent.is_empty()).then(|| {
            format!(
                "no test ran from {}, but every sealed test file must show at least one test in the report",
                text::some_of(silent, 3)
            )
        })
    }

    pub(crate) fn unvouched_skips(&self, observed: &Observed) -> Vec<String> {
        observed
            .with(Status::Skipped)
            .filter(|_| !self.is_vouched)
            .map(|test| test.name.clone())
            .collect()
    }
}
