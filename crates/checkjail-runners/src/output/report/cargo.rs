//! The output of `cargo test`: cargo names each target on stderr, then its harness prints a run.
//!
//! - Each unit test, integration test and doctest counts, and an `ignored` one is skipped.
//! - A name is like `title_check::src/lib.rs::tests::leads`, `tests/title.rs::leads` or
//!   `title_check::doc::src/lib.rs - leads`. `-q` and `--format terse` hide names, and are refused.
//! - The file follows from the target's root file and the test's module path. That fails with
//!   `cargo test -v`, and for packages that each have a `tests/api.rs`. A module moved with
//!   `#[path]` counts as its parent's file.
//! - The report is incomplete if the build failed, if a run has no `test result:` line or totals
//!   that differ from its tests, or if cargo stopped at a failing target, as it does without
//!   `--no-fail-fast`.

use std::sync::Arc;

use super::builder::Builder;
use super::libtest::{Run, Tally, Totals};
use super::origin::{Origin, RustTarget};
use super::{Format, Report, ReportError, Status};

/// A test can start another harness, but a stack of runs this high is only noise.
const NESTING_LIMIT: usize = 8;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Unit,
    Doc,
    /// May be built with `harness = false`.
    Other,
}

struct Target<'a> {
    kind: Kind,
    label: String,
    source: Arc<RustTarget>,
    /// The runs that haven't ended. Those after the first were started by a test.
    open: Vec<Run<'a>>,
    /// How the runs that have ended went, taken together.
    ran: Option<Status>,
    exit: Status,
}

pub(super) fn read(text: &str) -> Result<Report, ReportError> {
    let mut builder = Builder::default();
    let mut target: Option<Target> = None;
    let mut stopped_early = false;
    for line in text.lines().map(str::trim_end) {
        if let Some(next) = Target::start(line) {
            if let Some(previous) = target.replace(next) {
                previous.end(&mut builder)?;
            }
            continue;
        }
        let in_run = target.as_ref().is_some_and(|target| !target.open.is_empty());
        let error = line.strip_prefix("error: ").unwrap_or_default();
        if error.starts_with("test failed") || error.starts_with("doctest failed") {
            stopped_early = true;
            target.iter_mut().for_each(|target| target.exit = Status::Failed);
        } else if error.ends_with(" target failed:") || error.ends_with(" targets failed:") {
            // Only `--no-fail-fast` prints this, once every target has run.
            stopped_early = false;
        } else if !in_run
            && (error.starts_with("could not compile")
                || error.starts_with("failed to run custom build"))
        {
            builder.incomplete(format!("cargo {error}"));
        } else if let Some(target) = &mut target {
            target.read(line, &mut builder)?;
        } else if Run::start(line).is_some() {
            return Err(ReportError::NamesHidden);
        }
    }
    match target {
        Some(last) => last.end(&mut builder)?,
        None if builder.report.incomplete.is_some() => {}
        None => {
            return Err(ReportError::Malformed(Format::Cargo, "it runs no target".to_owned()));
        }
    }
    if stopped_early {
        builder
            .incomplete("cargo stopped at the first target that failed; `--no-fail-fast` runs all");
    }
    Ok(builder.report)
}

impl<'a> Target<'a> {
    /// Reads `Running [unittests] ROOT (BINARY)`, its verbose form, or `Doc-tests CRATE`.
    fn start(line: &str) -> Option<Self> {
        // A test that exits leaves its line unfinished, and cargo goes on from there.
        if let Some((_, name)) = line.split_once("   Doc-tests ") {
            return Some(Self::new(Kind::Doc, format!("{name}::doc"), None, Some(name)));
        }
        let (_, rest) = line.split_once("     Running ")?;
        if let Some(command) = rest.strip_prefix('`') {
            let name = binary_name(command.split([' ', '`']).next()?)?;
            return Some(Self::new(Kind::Other, name.to_owned(), None, None));
        }
        let (root, binary) = rest.strip_suffix(')')?.split_once(" (")?;
        let name = binary_name(binary)?;
        Some(match root.strip_prefix("unittests ") {
            Some(root) => Self::new(Kind::Unit, format!("{name}::{root}"), Some(root), Some(name)),
            None => Self::new(Kind::Other, root.to_owned(), Some(root), None),
        })
    }

    fn new(kind: Kind, label: String, root: Option<&str>, declared: Option<&str>) -> Self {
        let source = Arc::new(RustTarget {
            roots: root.into_iter().map(str::to_owned).collect(),
            declared: declared.map(str::to_owned),
        });
        Self { kind, label, source, open: Vec::new(), ran: None, exit: Status::Passed }
    }

    fn read(&mut self, line: &'a str, builder: &mut Builder) -> Result<(), ReportError> {
        if let Some(run) = Run::start(line).filter(|_| self.open.len() < NESTING_LIMIT) {
            self.open.push(run);
        } else if let Some(totals) = Totals::parse(line) {
            let ended = self.open.iter().rposition(|run| run.announced == totals.sum());
            let ended = ended.unwrap_or(self.open.len().saturating_sub(1));
            let run = self.open.drain(ended..).next();
            if let Some(run) = run.filter(|_| self.open.is_empty()) {
                self.close(run, totals, builder)?;
            }
        } else if let Some(run) = self.open.last_mut() {
            run.read(line);
        }
        Ok(())
    }

    fn close(
        &mut self,
        mut run: Run,
        totals: Totals,
        builder: &mut Builder,
    ) -> Result<(), ReportError> {
        if self.ran != Some(Status::Failed) {
            self.ran = Some(totals.status());
        }
        match run.close(totals) {
            Tally::Agrees => {}
            Tally::Terse => return Err(ReportError::NamesHidden),
            Tally::Differs => builder.incomplete(format!(
                "the tests that {:.200} lists disagree with its totals",
                self.label
            )),
        }
        self.record(&run, builder)
    }

    fn end(self, builder: &mut Builder) -> Result<(), ReportError> {
        if let Some(run) = self.open.first() {
            builder.incomplete(format!("{} ended with no `test result:` line", self.label));
            return self.record(run, builder);
        }
        match self.kind {
            _ if self.ran.is_some() => {
                if self.exit == Status::Failed && self.ran == Some(Status::Passed) {
                    builder.incomplete(format!("{} failed outside of its tests", self.label));
                }
            }
            Kind::Unit | Kind::Doc => {
                builder.incomplete(format!("{} ended before its tests started", self.label));
            }
            Kind::Other => {
                let origin = Origin::rust(self.source, "").whole_file();
                builder.add(self.label, self.exit, "", origin)?;
            }
        }
        Ok(())
    }

    fn record(&self, run: &Run, builder: &mut Builder) -> Result<(), ReportError> {
        for outcome in run.outcomes() {
            let (name, origin) = match self.kind {
                Kind::Doc => self.doctest(outcome.name),
                _ => (outcome.name.to_owned(), Origin::rust(self.source.clone(), outcome.name)),
            };
            let name = format!("{}::{name}", self.label);
            builder.charge(outcome.message.len())?;
            builder.add(name, outcome.status, &outcome.message, origin)?;
        }
        Ok(())
    }

    /// Drops the line from `src/lib.rs - two (line 4) - compile`, so that the test may move.
    fn doctest(&self, name: &str) -> (String, Origin) {
        let path = name.split(" - ").next().unwrap_or(name);
        let source =
            RustTarget { roots: vec![path.to_owned()], declared: self.source.declared.clone() };
        let (item, rest) = name.rsplit_once(" (line ").unwrap_or((name, ""));
        let mode = rest.split_once(')').map_or("", |(_, mode)| mode);
        (
            format!("{}{mode}", item.trim_end_matches(" -")),
            Origin::rust(Arc::new(source), "").in_documentation(),
        )
    }
}

/// The `title` of `target/debug/deps/title-6e4ffd4fa48c97fd`.
fn binary_name(path: &str) -> Option<&str> {
    let (name, hash) = path.rsplit_once('/')?.1.rsplit_once('-')?;
    (hash.len() == 16 && hash.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(name)
}
