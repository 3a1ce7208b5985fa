//! The tests that a gate is known to run, which no maker may lose or skip.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use checkjail_model::{Counts, Gate, ReportFormat, text};
use checkjail_runners::output::{Location, Report, Status, Test};
use serde::{Deserialize, Serialize};

use crate::gate::MOST_NAMED;
use crate::scope::{Scope, declares_tests};

/// A sealed file, among the files that a report's tests were located in.
pub struct SealedFile {
    /// Its path.
    pub path: String,
    /// Whether it is a test file that every machine would build.
    pub is_test_file: bool,
}

/// A report, and where its tests live.
pub struct Observed {
    /// The report.
    pub report: Report,
    /// For each test.
    pub locations: Vec<Location>,
    /// The sealed files, by the index that locations use.
    pub sealed: BTreeMap<usize, SealedFile>,
    /// The sealed files from which the gate should have run a test.
    pub owed: BTreeSet<String>,
}

impl Observed {
    /// Works out [`Self::owed`]. `read` gives a file's text, as it was sealed where that is known.
    pub fn find_owed(&mut self, gate: &Gate, read: impl Fn(&str) -> Option<String>) {
        let located = self.tests().flat_map(|(_, files)| files);
        let heard = located.filter_map(|file| self.sealed.get(file));
        let heard: BTreeSet<&str> = heard.map(|file| file.path.as_str()).collect();
        let scope = Scope::of(&gate.run, &Vec::from_iter(heard));
        let exists = |path: &Path| path.to_str().and_then(&read).is_some();
        let is_run = |file: &&SealedFile| {
            file.is_test_file && scope.as_ref().is_some_and(|it| it.includes(&file.path, exists))
        };
        let files = self.sealed.values().filter(is_run).chain(self.unloaded());
        self.owed = files
            .filter(|file| read(&file.path).is_some_and(|text| declares_tests(&file.path, &text)))
            .map(|file| file.path.clone())
            .collect();
    }

    fn tests(&self) -> impl Iterator<Item = (&Test, &[usize])> {
        self.report.tests.iter().zip(&self.locations).map(|(test, location)| match location {
            Location::File(file) => (test, std::slice::from_ref(file)),
            Location::OneOf(files) => (test, &**files),
            Location::Unknown => (test, &[][..]),
        })
    }

    /// A test that can't be placed may be sealed, and is held to be.
    fn sealed_tests(&self) -> impl Iterator<Item = (&Test, &[usize])> {
        let is_sealed = |files: &[usize]| {
            files.is_empty() || files.iter().any(|file| self.sealed.contains_key(file))
        };
        self.tests().filter(move |(_, files)| is_sealed(files))
    }

    fn with(&self, status: Status) -> impl Iterator<Item = &Test> {
        self.report.tests.iter().filter(move |test| test.status == status)
    }

    pub(crate) fn counts(&self) -> Counts {
        let count = |status| self.with(status).count();
        Counts {
            passed: count(Status::Passed),
            failed: count(Status::Failed),
            skipped: count(Status::Skipped),
        }
    }

    pub(crate) fn sealed_passed(&self) -> usize {
        self.sealed_tests().filter(|(test, _)| test.status == Status::Passed).count()
    }

    pub(crate) fn failing(&self) -> Vec<String> {
        self.with(Status::Failed).take(MOST_NAMED).map(|test| test.name.clone()).collect()
    }

    /// The sealed files that failed to compile or import.
    fn unloaded(&self) -> impl Iterator<Item = &SealedFile> {
        let failed = self.tests().filter(|(test, files)| is_load_failure(test) && files.len() == 1);
        failed.filter_map(|(_, files)| self.sealed.get(&files[0]))
    }
}

fn is_load_failure(test: &Test) -> bool {
    test.stands_for_file() && test.status == Status::Failed
}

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
    /// The sealed files that were ever owed, so that a maker can't move one out of the gate's reach.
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
    pub fn learn(&mut self, observed: &Observed, age: Age) {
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
        for (name, seen) in tally(observed.sealed_tests().filter(is_lasting).map(|(test, _)| test))
        {
            let known = self.tests.entry(name.into()).or_default();
            *known = Seen { listed: known.listed.max(seen.listed), ran: known.ran.max(seen.ran) };
        }
        self.is_vouched = self.is_whole && age == Age::BeforeMaker;
    }

    /// Why this report is no pass, though the gate exited 0.
    pub(crate) fn shortfall(&self, gate: &Gate, observed: &Observed) -> Option<String> {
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
        let now = tally(observed.report.tests.iter());
        let fewer = |what: &str, count: fn(Seen) -> usize| {
            let has_fewer = |(name, known): &(&String, &Seen)| {
                count(now.get(name.as_str()).copied().unwrap_or_default()) < count(**known)
            };
            let names: Vec<&String> =
                self.tests.iter().filter(has_fewer).map(|(name, _)| name).collect();
            (!names.is_empty()).then(|| {
                format!(
                    "{} {what}: {}",
                    text::count(names.len(), "known test"),
                    text::some_of(names, 3)
                )
            })
        };
        fewer("vanished", |seen| seen.listed)
            .or_else(|| fewer("newly skipped", |seen| seen.ran))
            .or_else(|| self.silent_files(gate, observed))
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
                "no test ran from {}, and no baseline says that none should",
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
