//! A gate's report, and where its tests live.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use checkjail_model::{Counts, Gate, Skip};
use checkjail_runners::output::{Location, Report, Status, Test};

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
    /// The files that hold its tests, by the same index.
    pub files: BTreeMap<usize, String>,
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

    pub(crate) fn tests(&self) -> impl Iterator<Item = (&Test, &[usize])> {
        self.report.tests.iter().zip(self.locations.iter().map(Location::files))
    }

    /// Each test, with the files that it may be in.
    pub fn with_files(&self) -> impl Iterator<Item = (&Test, Vec<&str>)> {
        self.tests().map(|(test, files)| {
            (
                test,
                files.iter().filter_map(|file| self.files.get(file)).map(String::as_str).collect(),
            )
        })
    }

    /// The tests that didn't run, and why.
    pub fn skips(&self) -> impl Iterator<Item = Skip> {
        let skip = |test: &Test| Skip { test: test.name.clone(), reason: test.message.clone() };
        self.with(Status::Skipped).map(skip)
    }

    /// A test that can't be placed may be sealed, and is held to be.
    pub(crate) fn sealed_tests(&self) -> impl Iterator<Item = (&Test, &[usize])> {
        let is_sealed = |files: &[usize]| {
            files.is_empty() || files.iter().any(|file| self.sealed.contains_key(file))
        };
        self.tests().filter(move |(_, files)| is_sealed(files))
    }

    /// The tests that a maker could rewrite, each with its file.
    pub fn unsealed_tests(&self) -> impl Iterator<Item = (&Test, &str)> {
        let is_sealed = |file: &usize| self.sealed.contains_key(file);
        let unsealed = self
            .tests()
            .filter(move |(test, files)| test.is_documentation() || !files.iter().any(is_sealed));
        unsealed.filter_map(|(test, files)| Some((test, self.files.get(files.first()?)?.as_str())))
    }

    pub(crate) fn unsealed_failed(&self) -> Option<usize> {
        let failed = self.unsealed_tests().filter(|(test, _)| test.status == Status::Failed);
        Some(failed.count()).filter(|count| *count > 0)
    }

    pub(crate) fn with(&self, status: Status) -> impl Iterator<Item = &Test> {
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
