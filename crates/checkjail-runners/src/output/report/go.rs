//! The output of `go test -json` and `go test -v`. Subtests and their parents all count.
//!
//! - Examples and fuzz seeds count too, but not benchmarks. `t.Skip` skips a test.
//! - A name is like `example.com/m/title::TestLeads/long`.
//! - The file is the package's `_test.go` file that defines the function. That needs a `go.mod`.
//! - The report is incomplete if a package didn't build or failed outside its tests, if a test or
//!   package never ended, or if a package exited 0 before its tests ran, as with `os.Exit(0)` in
//!   `init` or `TestMain`.

use std::collections::BTreeMap;

use super::builder::Builder;
use super::origin::Place;
use super::{Format, Report, ReportError, Status};
use crate::output::go_event::GoEvent;

const OUTPUT_LIMIT: usize = 2000;

#[derive(Default)]
struct Package {
    /// What each running test has printed.
    running: BTreeMap<String, String>,
    ended: Vec<(String, Status, String)>,
    /// Whether the test binary printed its own `PASS` or `FAIL`, the last thing that it does.
    concluded: bool,
    /// Whether `go` printed `ok`, which only says that the binary exited 0.
    exited_ok: bool,
    unbuilt: bool,
}

#[derive(Default)]
struct Reader {
    builder: Builder,
    /// In JSON, the events of packages are mixed.
    packages: BTreeMap<String, Package>,
    /// In text, packages come one at a time and are named at their end.
    unnamed: Package,
    /// In text, the test that was last announced and what has been printed since.
    speaker: String,
    speech: String,
    packages_ended: usize,
}

pub(super) fn read(text: &str) -> Result<Report, ReportError> {
    let mut reader = Reader::default();
    for line in text.split_inclusive('\n') {
        // In text, a running test may print anything.
        let is_event = GoEvent::opens(line.as_bytes()) && reader.unnamed.running.is_empty();
        match is_event.then(|| serde_json::from_str(line)) {
            Some(Ok(event)) => reader.event(event)?,
            Some(Err(_)) if !line.ends_with('\n') => return Err(ReportError::Cut(Format::Go)),
            _ => reader.text(line.trim_end())?,
        }
    }
    reader.finish()
}

impl Reader {
    fn event(&mut self, event: GoEvent) -> Result<(), ReportError> {
        if event.package.is_empty() {
            if event.action == "build-fail" {
                self.builder.incomplete("a package failed to build");
            }
            return Ok(());
        }
        let package = self.packages.entry(event.package.clone()).or_default();
        match (event.test, status(&event.action)) {
            (Some(test), Some(status)) => package.end(&test, status),
            (Some(test), None) if event.action == "run" => package.start(test),
            (Some(test), None) => package.print(&test, &event.output),
            (None, None) => package.note(event.output.trim_end()),
            (None, Some(status)) => {
                let package = self.packages.remove(&event.package).unwrap_or_default();
                self.close(&event.package, package, status)?;
            }
        }
        Ok(())
    }

    fn text(&mut self, line: &str) -> Result<(), ReportError> {
        self.unnamed.note(line);
        if let Some((name, status)) = package_result(line) {
            let package = std::mem::take(&mut self.unnamed);
            return self.close(name, package, status);
        }
        // Output with no line break at its end runs into the next marker.
        if let Some((_, test)) = line.split_once("=== RUN   ") {
            self.unnamed.start(test.to_owned());
            self.give_floor(test);
        } else if let Some(test) =
            ["=== CONT  ", "=== NAME  "].iter().find_map(|marker| line.strip_prefix(marker))
        {
            self.give_floor(test);
        } else if let Some((test, status)) = test_result(line) {
            self.give_floor("");
            self.unnamed.end(test, status);
        } else if self.speech.len() < OUTPUT_LIMIT {
            self.speech.extend([line, "\n"]);
        }
        Ok(())
    }

    fn give_floor(&mut self, test: &str) {
        self.unnamed.print(&self.speaker, &self.speech);
        self.speech.clear();
        test.clone_into(&mut self.speaker);
    }

    fn close(&mut self, name: &str, package: Package, status: Status) -> Result<(), ReportError> {
        self.packages_ended += 1;
        if let Some(fault) = package.fault(status) {
            self.builder.incomplete(format!("{name} {fault}"));
        }
        for (test, status, output) in package.ended {
            let function = test.split('/').next().unwrap_or_default().to_owned();
            let place = Place::Go { package: name.to_owned(), function };
            self.builder.add(format!("{name}::{test}"), status, &output, place.into())?;
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Report, ReportError> {
        while let Some((name, package)) = self.packages.pop_first() {
            self.builder.incomplete(format!("{name} started and never ended"));
            self.close(&name, package, Status::Failed)?;
        }
        if !self.unnamed.running.is_empty() || !self.unnamed.ended.is_empty() {
            self.builder.incomplete("the last package started and never ended");
        }
        if self.packages_ended == 0 && self.builder.report.incomplete.is_none() {
            return Err(ReportError::Malformed(Format::Go, "it names no package".to_owned()));
        }
        Ok(self.builder.report)
    }
}

impl Package {
    fn start(&mut self, test: String) {
        // A benchmark that passes has no end.
        if !test.starts_with("Benchmark") {
            self.running.insert(test, String::new());
        }
        self.concluded = false;
    }

    fn print(&mut self, test: &str, text: &str) {
        let is_marker = text.starts_with("=== ") || test_result(text).is_some();
        let output = self.running.get_mut(test);
        if let Some(output) = output.filter(|output| output.len() < OUTPUT_LIMIT && !is_marker) {
            output.push_str(text);
        }
    }

    fn end(&mut self, test: &str, status: Status) {
        if let Some((test, output)) = self.running.remove_entry(test) {
            self.ended.push((test, status, output));
        }
    }

    /// Takes in a line about the package as a whole.
    fn note(&mut self, line: &str) {
        self.concluded |= matches!(line, "PASS" | "FAIL");
        self.exited_ok |= line.starts_with("ok  \t");
        self.unbuilt |= line.starts_with("FAIL\t") && line.ends_with(" failed]");
    }

    fn fault(&self, status: Status) -> Option<String> {
        let test_failed = self.ended.iter().any(|(_, status, _)| *status == Status::Failed);
        if let Some(test) = self.running.keys().next() {
            return Some(format!("started {test}, which never ended"));
        }
        let fault = match status {
            _ if self.unbuilt => "failed to build",
            Status::Failed if self.ended.is_empty() => {
                "failed before its tests ran, or ran without `-v` or `-json`"
            }
            Status::Failed if !test_failed => "failed outside of its tests",
            _ if self.concluded => return None,
            _ if !self.ended.is_empty() => "stopped before the end of its tests",
            _ if self.exited_ok => "exited before its tests ran, or ran without `-v` or `-json`",
            // It has no test files.
            _ => return None,
        };
        Some(fault.to_owned())
    }
}

fn status(action: &str) -> Option<Status> {
    match action {
        "pass" | "PASS" | "ok" => Some(Status::Passed),
        "fail" | "FAIL" => Some(Status::Failed),
        "skip" | "SKIP" | "?" => Some(Status::Skipped),
        _ => None,
    }
}

/// Reads `--- PASS: TestTitle (0.00s)`.
fn test_result(line: &str) -> Option<(&str, Status)> {
    let (word, rest) = line.rsplit_once("--- ")?.1.split_once(": ")?;
    Some((rest.split_once(" (")?.0, status(word)?))
}

/// Reads `ok  <tab>example.com/title<tab>0.003s`.
fn package_result(line: &str) -> Option<(&str, Status)> {
    let (word, rest) = line.split_once('\t')?;
    let word = ["ok  ", "FAIL", "?   "].contains(&word).then(|| word.trim_end())?;
    Some((rest.split(['\t', ' ']).next()?, status(word)?))
}
