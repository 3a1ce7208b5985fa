//! A run of some tests in changed copies of their files, and what its results say of them.

use std::collections::{BTreeSet, HashMap};

use checkjail_model::RelPath;

use crate::test_file::{Test, TestFile, Treatment};

/// The most reported tests that are looked for in every file, because the report names none.
const UNPLACED: usize = 1000;

/// A passing test as a runner's report gives it.
#[derive(Clone, Debug)]
pub struct Reported<'a> {
    /// Its name.
    pub name: &'a str,
    /// The files that it may be in, if that is known.
    pub files: Vec<&'a str>,
    /// Whether it failed on the baseline's code, or wasn't there.
    pub has_turned_green: bool,
}

/// A test in the source that passes.
#[derive(Clone, Copy, Debug)]
pub struct Green<'a> {
    pub(crate) file: &'a TestFile,
    pub(crate) test: &'a Test,
    /// Its name in reports. That is empty where the gate has no report.
    pub(crate) name: &'a str,
    pub(crate) has_turned_green: bool,
}

impl<'a> Green<'a> {
    /// The reported tests that are found in exactly one place, in the report's order. A test with
    /// many cases is given once, under the name of one that has turned green if any has.
    pub fn reported(files: &'a [TestFile], reported: &[Reported<'a>]) -> Vec<Self> {
        let by_path: HashMap<_, &TestFile> =
            files.iter().map(|file| (file.path.spelled(), file)).collect();
        let mut unplaced: usize = 0;
        let mut found: Vec<Self> = Vec::new();
        for &Reported { name, files: ref paths, has_turned_green } in reported {
            unplaced += usize::from(paths.is_empty() && !has_turned_green);
            let homes: Vec<&TestFile> = match paths.is_empty() {
                true if unplaced > UNPLACED && !has_turned_green => continue,
                true => files.iter().collect(),
                false => paths.iter().filter_map(|&path| by_path.get(path).copied()).collect(),
            };
            let tests = homes.into_iter().flat_map(Self::all_in);
            let mut tests: Vec<Self> = tests.filter(|it| it.test.is_reported_as(name)).collect();
            if tests.len() > 1 {
                tests.retain(|it| it.test.is_in_scope_of(name));
            }
            let [only] = tests[..] else { continue };
            let green = Self { name, has_turned_green, ..only };
            match found.last_mut().filter(|last| last.is(green.test)) {
                Some(last) if has_turned_green && !last.has_turned_green => *last = green,
                Some(_) => {}
                None => found.push(green),
            }
        }
        found
    }

    /// For gates with no report: every test, though some may not be run.
    pub fn unreported(files: &'a [TestFile]) -> Vec<Self> {
        files.iter().flat_map(Self::all_in).collect()
    }

    fn all_in(file: &'a TestFile) -> impl Iterator<Item = Self> {
        file.tests.iter().map(move |test| Self { file, test, name: "", has_turned_green: false })
    }

    pub(crate) fn is(&self, test: &Test) -> bool {
        std::ptr::eq(self.test, test)
    }
}

/// What came of a trial.
#[derive(Debug)]
pub enum Results {
    /// The tests in the gates' reports.
    Tests {
        /// Those that passed.
        passed: BTreeSet<String>,
        /// Those that failed.
        failed: BTreeSet<String>,
    },
    /// The first exit status that wasn't 0, of gates that have no report.
    Status(i32),
    /// A gate was stopped, so nothing is known.
    Stopped,
}

/// Some tests, to be run while others are disabled. That narrows any runner's work, whatever
/// command starts it.
#[derive(Clone)]
pub struct Trial<'a> {
    files: &'a [TestFile],
    pub(crate) chosen: Vec<Green<'a>>,
    /// With none, every test that isn't chosen.
    disabled: Option<Vec<Green<'a>>>,
}

impl<'a> Trial<'a> {
    /// These tests and no others.
    pub(crate) fn of(files: &'a [TestFile], chosen: Vec<Green<'a>>) -> Self {
        Self { files, chosen, disabled: None }
    }

    /// The same tests, among all the others but `disabled`.
    pub(crate) fn without_only(&self, disabled: Vec<Green<'a>>) -> Self {
        Self { disabled: Some(disabled), ..self.clone() }
    }

    /// The names of the chosen tests in reports.
    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.chosen.iter().map(|green| green.name).filter(|name| !name.is_empty())
    }

    /// Whether the chosen tests are the only ones that are to run.
    pub fn is_exclusive(&self) -> bool {
        self.disabled.is_none()
    }

    /// The files of the chosen tests, and their names there.
    pub fn places(&self) -> impl Iterator<Item = (&'a RelPath, &'a str)> {
        self.chosen.iter().map(|green| (&green.file.path, green.test.name.as_str()))
    }

    /// The first of the chosen tests alone, and whether it has turned green.
    pub fn first(&self) -> (Self, bool) {
        (Self { chosen: self.chosen[..1].into(), ..self.clone() }, self.chosen[0].has_turned_green)
    }

    /// The files to replace, so that the chosen tests get this treatment.
    pub fn copies(&self, treatment: Treatment) -> Vec<(&'a RelPath, String)> {
        let has = |some: &[Green], test: &Test| some.iter().any(|green| green.is(test));
        let choose = |test: &Test| match &self.disabled {
            _ if has(&self.chosen, test) => treatment,
            Some(disabled) if !has(disabled, test) => Treatment::Keep,
            _ => Treatment::Disable,
        };
        self.files.iter().filter_map(|file| Some((&file.path, file.treated(choose)?))).collect()
    }

    /// The chosen tests for which `holds` does, unless there are none.
    pub(crate) fn only(&self, holds: impl Fn(&Green) -> bool) -> Option<Self> {
        let chosen: Vec<Green> = self.chosen.iter().copied().filter(holds).collect();
        (!chosen.is_empty()).then(|| Self { chosen, ..self.clone() })
    }

    /// The chosen tests that passed.
    pub fn passing(&self, results: &Results) -> Option<Self> {
        self.only(|green| results.has_passed(green))
    }

    /// Whether a chosen test failed.
    pub fn has_failed(&self, results: &Results) -> bool {
        self.chosen.iter().any(|green| results.has_failed(green))
    }

    /// Whether a chosen test passed or failed.
    pub fn has_run(&self, results: &Results) -> bool {
        self.has_failed(results) || self.passing(results).is_some()
    }
}

impl Results {
    fn has_passed(&self, green: &Green) -> bool {
        match self {
            Self::Tests { passed, .. } => passed.contains(green.name) && !self.has_failed(green),
            Self::Status(status) => *status == 0,
            Self::Stopped => false,
        }
    }

    fn has_failed(&self, green: &Green) -> bool {
        match self {
            Self::Tests { failed, .. } => failed.contains(green.name),
            Self::Status(status) => *status != 0,
            Self::Stopped => false,
        }
    }
}
