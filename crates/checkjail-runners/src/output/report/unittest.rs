//! Reads what `python -m unittest -v` prints.
//!
//! - Each method and doctest counts. A failing subtest or an unexpected success fails it. A skip,
//!   even of one subtest, or an expected failure skips it.
//! - A name is like `tests.test_title.Title::test_leads`, from Python 3.8 to 3.13.
//! - The file is the module of the test's class, or of the subclass that inherits it. A file that is
//!   run as a script has none, since its module is `__main__`.
//! - The report is incomplete without `-v`, without a `Ran N tests` line and a verdict that agree
//!   with the tests, or if a module didn't import or a class or module fixture failed.
//! - Before Python 3.11, a skip in such a fixture is printed with no name, so a test that prints
//!   just `ok` and then skips reads as passed. `-b` keeps a test's output out of the report.

use std::collections::HashMap;

use regex::Captures;

use super::builder::Builder;
use super::origin::{Origin, Place};
use super::unittest_text::{ANNOUNCEMENT, FOOTER, HEADING, Subject, Word, exception, split};
use super::{Format, Report, ReportError, Status};

pub(super) fn read(text: &str) -> Result<Report, ReportError> {
    if !FOOTER.is_match(text) && !ANNOUNCEMENT.is_match(text) {
        return Err(ReportError::Malformed(Format::Unittest, "it names no test".into()));
    }
    let mut builder = Builder::default();
    let (mut body, footers) = split(&FOOTER, text);
    for (footer, rest) in footers {
        let run = Run::read(body, &mut builder)?;
        let doubt = run.disagreement(&footer);
        run.report(&mut builder)?;
        doubt.into_iter().for_each(|why| builder.incomplete(why));
        body = rest;
    }
    // Buffered stdout arrives after the footer, so only a test makes this another run.
    if ANNOUNCEMENT.is_match(body) {
        builder.incomplete("unittest stopped before its `Ran N tests` line and verdict");
        Run::read(body, &mut builder)?.report(&mut builder)?;
    }
    Ok(builder.report)
}

struct Entry<'a> {
    subject: Subject<'a>,
    word: Option<Word<'a>>,
}

/// What one invocation printed before its footer.
#[derive(Default)]
struct Run<'a> {
    entries: Vec<Entry<'a>>,
    announced: usize,
    skips: usize,
    tracebacks: usize,
}

impl<'a> Run<'a> {
    fn read(text: &'a str, builder: &mut Builder) -> Result<Self, ReportError> {
        let mut run = Self::default();
        let (listing, failures) = split(&HEADING, text);
        let is_skip = |line: &&str| matches!(Word::ending(line), Some(Word::Skipped(_)));
        run.skips = listing.lines().filter(is_skip).count();
        for (announcement, said) in split(&ANNOUNCEMENT, listing).1 {
            let description = announcement.name("description").map_or("", |it| it.as_str());
            if let Some(subject) = Subject::parse(description) {
                builder.charge(size_of::<Entry>())?;
                run.announce(subject, Word::after(description, said));
            }
        }
        let mut places: HashMap<_, _> = run.entries.iter().map(|it| it.subject).zip(0..).collect();
        for (_, text) in failures.filter(|(heading, _)| &heading["kind"] != "UNEXPECTED SUCCESS") {
            run.tracebacks += 1;
            let Some(subject) = Subject::parse(text) else { continue };
            builder.charge(size_of::<Entry>())?;
            let place = *places.entry(subject).or_insert_with(|| {
                run.entries.push(Entry { subject, word: None });
                run.entries.len() - 1
            });
            let word = &mut run.entries[place].word;
            if !matches!(word, Some(Word::Traceback(_))) {
                *word = Some(Word::Traceback(exception(text)));
            }
        }
        Ok(run)
    }

    fn announce(&mut self, subject: Subject<'a>, word: Option<Word<'a>>) {
        match self.entries.last_mut() {
            // A test is announced again for a second result, such as an error in `tearDown`.
            Some(last) if last.subject == subject && word == Some(Word::Failed) => {}
            _ => {
                self.announced += usize::from(!matches!(subject, Subject::Fixture { .. }));
                self.entries.push(Entry { subject, word });
            }
        }
    }

    fn disagreement(&self, footer: &Captures<'_>) -> Option<String> {
        let totals = footer.name("totals").map_or("", |totals| totals.as_str());
        let total = |name: &str| {
            let count = totals.split(", ").find_map(|it| it.strip_prefix(name)?.strip_prefix('='));
            count.and_then(|count| count.parse::<u32>().ok()).unwrap_or(0) as usize
        };
        let (ran, listed) = (footer["ran"].parse::<usize>().ok()?, self.announced);
        let failed = self.entries.iter().any(|entry| entry.outcome().0 == Status::Failed);
        if listed == 0 && ran > 0 {
            Some("unittest ran without `-v`, which hides test names; add the flag".into())
        } else if ran > listed || ran + total("skipped") < listed {
            // Python 3.12.1 leaves skipped tests out of the count.
            Some(format!("unittest counts {ran} tests, but lists {listed}"))
        } else if total("failures") + total("errors") != self.tracebacks
            || total("skipped") > self.skips
            || failed != (&footer["verdict"] == "FAILED")
        {
            Some("unittest's verdict differs from the results that it lists".into())
        } else {
            None
        }
    }

    fn report(self, builder: &mut Builder) -> Result<(), ReportError> {
        let origin = |class: &str| Origin::from(Place::Class(class.into()));
        for entry in self.entries {
            let (status, message) = entry.outcome();
            let (name, origin) = match entry.subject {
                Subject::Test { class, method } => (format!("{class}::{method}"), origin(class)),
                Subject::Module(module) => (module.into(), origin(module).whole_file()),
                Subject::Fixture { owner, method } => {
                    (format!("{owner}::{method}"), origin(owner).whole_file())
                }
            };
            if entry.word.is_none() {
                builder.incomplete(format!("{name} has no result"));
            } else if status == Status::Failed && !matches!(entry.subject, Subject::Test { .. }) {
                builder.incomplete(format!("{name} failed outside of its tests"));
            }
            builder.add(name, status, message, origin)?;
        }
        Ok(())
    }
}

impl<'a> Entry<'a> {
    fn outcome(&self) -> (Status, &'a str) {
        match self.word {
            Some(Word::Ok) => (Status::Passed, ""),
            Some(Word::Skipped(why)) => (Status::Skipped, why),
            Some(Word::ExpectedFailure) => (Status::Skipped, "expected failure"),
            Some(Word::UnexpectedSuccess) => (Status::Failed, "unexpected success"),
            Some(Word::Traceback(exception)) => (Status::Failed, exception),
            Some(Word::Failed) | None => (Status::Failed, ""),
        }
    }
}
