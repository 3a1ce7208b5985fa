use checkjail_model::{Gate, GateKind, ReportFormat};
use checkjail_runners::output::{Format, Location, Origin, Report, Status, Test};

use super::gate;
use crate::Age::{AfterMaker, BeforeMaker};
use crate::{Age, Known, Observed, SealedFile, Vocabulary};

/// Sealed, under these indices. The last two aren't test files, or have no test in them.
const FILES: [&str; 4] = ["tests/a.py", "tests/b.py", "tests/helper.py", "tests/empty.py"];

/// A report such as `+passed@0 -failed@1 ~skipped@0,1 +nowhere@`, with the files of each test. The
/// name `FILE` stands for a whole file.
pub(super) fn observed(report: &str) -> Observed {
    let entry = |word: &str| {
        let (name, files) = word[1..].split_once('@').unwrap();
        let files: Vec<usize> = files.split_terminator(',').map(|n| n.parse().unwrap()).collect();
        let status = match &word[..1] {
            "+" => Status::Passed,
            "-" => Status::Failed,
            _ => Status::Skipped,
        };
        let origin = if name == "FILE" { whole_file() } else { Origin::default() };
        let location = match files[..] {
            [] => Location::Unknown,
            [file] => Location::File(file),
            _ => Location::OneOf(files.into()),
        };
        (Test { name: name.into(), status, message: None, origin }, location)
    };
    let (tests, locations) = report.split_whitespace().map(entry).unzip();
    let sealed = FILES.map(|path| SealedFile { path: path.into(), is_test_file: path != FILES[2] });
    Observed {
        report: Report { tests, incomplete: None },
        locations,
        sealed: sealed.into_iter().enumerate().collect(),
        owed: Default::default(),
        files: FILES.map(Into::into).into_iter().enumerate().collect(),
    }
}

fn whole_file() -> Origin {
    let xml = r#"<testsuite><testcase classname="" name="a"><error message="collection failure"/></testcase></testsuite>"#;
    let test =
        checkjail_runners::output::parse(Format::Junit, xml.as_bytes()).unwrap().tests.remove(0);
    assert!(test.stands_for_file());
    test.origin
}

/// What the sealed files spell out.
fn words() -> Vocabulary {
    let mut words = Vocabulary::default();
    words.add("a b c d FILE unplaced either loads saves user");
    words
}

/// One gate, over the checks since a seal.
struct History(Gate, Known);

impl History {
    /// `pytest` must show a test from `a.py` and from `b.py`. What `./run` runs is unknown.
    fn of(command: &str) -> Self {
        let report = Some(ReportFormat::Junit);
        Self(Gate { report, ..gate(command, GateKind::Target) }, Known::default())
    }

    fn observe(&self, report: &str) -> Observed {
        let mut observed = observed(report);
        if self.1.needs_every_file() {
            let read = |path: &str| Some(if path == FILES[3] { "" } else { "def test():" }.into());
            observed.find_owed(&self.0, read);
        }
        observed
    }

    fn after(mut self, age: Age, report: &str) -> Self {
        self.1.learn(&self.0, &self.observe(report), age, &words);
        self
    }

    #[track_caller]
    fn accepts(&self, report: &str) -> &Self {
        assert_eq!(self.1.shortfall(&self.0, &self.observe(report), &words), None);
        self
    }

    #[track_caller]
    fn refuses(&self, report: &str, expected: &str) -> &Self {
        let why = self.1.shortfall(&self.0, &self.observe(report), &words);
        assert!(why.as_ref().is_some_and(|why| why.contains(expected)), "{why:?}");
        self
    }
}

#[test]
fn a_report_needs_a_test_that_ran_and_none_that_failed() {
    let history = History::of("./run");
    history.accepts("+a@0 ~b@0").refuses("+a@0 -b@9", "has failures: b");
    history.refuses("", "no test that ran").refuses("~a@0", "no test that ran");
    let mut cut = observed("+a@0");
    cut.report.incomplete = Some("it bailed out".into());
    assert!(history.1.shortfall(&history.0, &cut, &words).unwrap().contains("bailed out"));
}

#[test]
fn a_known_test_can_neither_vanish_nor_be_skipped() {
    History::of("./run")
        .after(BeforeMaker, "+a@0 -b@1 ~c@1")
        .accepts("+a@0 +b@1 ~c@1")
        .accepts("+a@0 +b@1 +c@1 +d@1")
        .refuses("+a@0 ~c@1", "1 known test vanished: b")
        .refuses("+a@0 +b@1", "vanished: c")
        .refuses("+a@0 ~b@1 ~c@1", "newly skipped: b");
}

#[test]
fn tests_of_one_name_are_counted() {
    History::of("./run")
        .after(BeforeMaker, "+a@0 -a@1")
        .accepts("+a@0 +a@1")
        .refuses("+a@0", "vanished")
        .refuses("+a@0 ~a@1", "newly skipped");
}

#[test]
fn a_test_is_free_to_go_only_if_it_surely_is_not_sealed() {
    History::of("./run")
        .after(BeforeMaker, "+a@0 -own@9 -unplaced@ -either@1,9")
        .accepts("+a@0 +unplaced@ +either@1,9")
        .refuses("+a@0 +either@1,9", "unplaced")
        .refuses("+a@0 +unplaced@", "either");
}

#[test]
fn learning_goes_on_until_a_report_hides_no_test() {
    let mut cut = History::of("./run");
    let mut first = observed("+a@0");
    first.report.incomplete = Some("it bailed out".into());
    cut.1.learn(&cut.0, &first, BeforeMaker, &words);
    let after = |age, report| History::of("./run").after(age, report);
    for partial in [
        cut,
        after(BeforeMaker, ""),
        after(BeforeMaker, "+a@0 -FILE@1"),
        after(AfterMaker, "+a@0 ~FILE@1"),
    ] {
        assert!(partial.1.needs_every_file());
        let history = partial.after(AfterMaker, "+a@0 -b@1").after(AfterMaker, "+a@0 +b@1 +c@1");
        history.refuses("+a@0", "vanished: b").accepts("+a@0 +b@1");
        assert!(history.1.needs_every_file(), "a maker's report vouches for nothing");
    }
}

#[test]
fn a_whole_baseline_vouches_for_what_it_skips_and_leaves_out() {
    let history = History::of("pytest").after(BeforeMaker, "+a@0 ~FILE@1 +FILE@3");
    assert!(!history.1.needs_every_file());
    history.accepts("+a@0 +FILE@3").refuses("+a@0", "vanished: FILE");
    assert_eq!(history.1.unvouched_skips(&observed("~a@0")), [""; 0]);
}

#[test]
fn with_no_baseline_each_test_file_must_be_heard_from() {
    let history = History::of("pytest");
    history.accepts("+a@0 +b@1").accepts("+a@0,1");
    history.refuses("+a@0", "no test ran from tests/b.py,").refuses("+a@0 +FILE@1", "tests/b.py");
    // A file that loads and runs nothing hides its tests as well as one that doesn't load.
    history.after(BeforeMaker, "+a@0 +FILE@1").refuses("+a@0 +FILE@1", "tests/b.py");
}

#[test]
fn a_runner_that_places_no_passing_test_is_held_to_the_files_that_it_names() {
    let mut history = History::of("pytest");
    history.accepts("+a@").refuses("+a@ +FILE@1", "from tests/b.py,");
    history.0.report = Some(ReportFormat::Go);
    history.refuses("+a@", "tests/a.py, tests/b.py");
}

#[test]
fn a_file_that_once_failed_to_load_stays_owed_whatever_the_command() {
    let after = |report| History::of("./run").after(BeforeMaker, report);
    after("+a@0 -FILE@1").refuses("+a@0", "tests/b.py").accepts("+a@0 +b@1");
    after("+a@0 -FILE@1,2").accepts("+a@0");
    after("+a@0 -FILE@3").accepts("+a@0");
    History::of("./run").after(AfterMaker, "+a@0 ~FILE@1").accepts("+a@0");
}

#[test]
fn a_test_whose_name_is_computed_may_come_back_under_another() {
    History::of("./run")
        .after(BeforeMaker, "-a[3f2c]@0 +a[91be]@0 +loads.user.1766@1 +saves@1")
        .accepts("+a[77aa]@0 +a[0c4d]@0 +loads.user.1802@1 +saves@1")
        .refuses("+a[77aa]@0 +loads.user.1802@1 +saves@1", "1 known test vanished")
        .refuses("+a[77aa]@0 +b[0c4d]@0 +loads.user.1802@1 +saves@1", "vanished: a[")
        .refuses("+a[77aa]@0 ~a[0c4d]@0 +loads.user.1802@1 +saves@1", "newly skipped")
        .refuses("+a[3f2c]@0 +a[91be]@0 +saves.user.1802@1 +saves@1", "vanished: loads")
        .refuses("+a[3f2c]@0 +a[91be]@0 +loads.user.1766@1 +other@1", "vanished: saves")
        .refuses("+a[3f2c]@0 +a[own]@9 +loads.user.1766@1 +saves@1", "vanished: a[91be]");
}
