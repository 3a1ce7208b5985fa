//! Test reports: which tests ran, how each ended, and whether the run reached its end.
//!
//! Each format's module says what counts as a test, how it is named and placed in a file, and when
//! the report is incomplete. In all of them:
//!
//! - A name holds no hash, duration, TAP number, line number or absolute path. Two tests may share one.
//! - Some entries stand for a whole file that reported no tests: a module that pytest, jest, vitest
//!   or unittest couldn't load, a file that node ran as a plain script, a cargo target with
//!   `harness = false`, and a `setUpClass` or `setUpModule` that failed or skipped.
//! - Node reports a file that exits early with status 0 as one passing test. That makes the report
//!   incomplete if the file is named like `a.test.js`, `a_test.js` or `a.spec.js`.
//! - Neither cargo nor go says how many targets or packages will run. Output that is cut between
//!   two of them reads as complete, and only the loss of known tests shows it.
//! - A report is refused if it is empty, in another format, cut inside an XML element or a JSON
//!   event, over 128 MiB, or has tests whose full names take over 256 MiB.

mod builder;
mod cargo;
mod go;
mod junit;
mod libtest;
mod locate;
mod origin;
mod rspec;
mod tap;
mod tap_line;
mod trx;
mod unittest;
mod unittest_text;
mod xml;

use std::borrow::Cow;
use std::fmt;

use checkjail_model::ReportFormat;
use serde::{Deserialize, Serialize};

pub use locate::Location;
pub use origin::Origin;

use crate::output::text::plain;

/// The size in bytes of the largest report that [`parse`] reads.
pub const REPORT_LIMIT: usize = 128 << 20;

/// The form of a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// A JUnit XML file.
    Junit,
    /// The Test Anything Protocol, from stdout.
    Tap,
    /// The stdout and stderr of `cargo test`, merged through one pipe.
    Cargo,
    /// The stdout of `go test -json` or `go test -v`.
    Go,
    /// The stdout and stderr of `python -m unittest -v`, merged through one pipe.
    Unittest,
    /// A file from RSpec's JSON formatter.
    Rspec,
    /// A file from the `trx` logger of `dotnet test`.
    Trx,
}

impl From<ReportFormat> for Format {
    fn from(format: ReportFormat) -> Self {
        match format {
            ReportFormat::Junit => Self::Junit,
            ReportFormat::Tap => Self::Tap,
            ReportFormat::Cargo => Self::Cargo,
            ReportFormat::Go => Self::Go,
            ReportFormat::Unittest => Self::Unittest,
            ReportFormat::Rspec => Self::Rspec,
            ReportFormat::Trx => Self::Trx,
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Junit => "JUnit XML",
            Self::Tap => "TAP",
            Self::Cargo => "`cargo test` output",
            Self::Go => "`go test` output",
            Self::Unittest => "`unittest` output",
            Self::Rspec => "RSpec JSON",
            Self::Trx => "TRX",
        })
    }
}

/// What a runner said about one run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// In the order of the report. Names may repeat.
    pub tests: Vec<Test>,
    /// The first sign that tests are missing from the list.
    pub incomplete: Option<String>,
}

/// One test of a report.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Test {
    /// Stays the same from run to run.
    pub name: String,
    /// How it ended.
    pub status: Status,
    /// Why it failed or was skipped, in a few lines.
    pub message: Option<String>,
    /// Where it lives, for [`Report::locate`].
    pub origin: Origin,
}

impl Test {
    /// Whether this entry stands in for a file that reported no tests of its own: one that failed
    /// to load, exited early, or is a plain program. It goes away when the file's tests do run.
    pub fn stands_for_file(&self) -> bool {
        self.origin.extent == origin::Extent::File
    }

    /// Whether it is an example in a comment of Rust code, which no seal covers.
    pub fn is_documentation(&self) -> bool {
        self.origin.extent == origin::Extent::Documentation
    }

    /// Whether the file that a report places it in is one of tests, and not source that has some.
    pub fn makes_a_test_file(&self, path: &str, text: &str) -> bool {
        let name = self.name.split('[').next().unwrap_or_default();
        let function = name.rsplit([':', '.']).next().unwrap_or_default();
        match path.rsplit('.').next().unwrap_or_default() {
            "rs" | "md" | "rst" | "txt" => false,
            // Doctests, and plugins that lint, make a "test" of each module.
            "py" if self.stands_for_file() => text.contains("def test"),
            "py" => {
                function.starts_with("test")
                    || (text.contains(&format!("def {function}("))
                        && !text.contains(">>>")
                        && !path.ends_with(&format!("{function}.py")))
            }
            _ => !text.contains("import.meta.vitest"),
        }
    }
}

/// How a test ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// It ran and passed.
    Passed,
    /// It failed, or an error kept it from running.
    Failed,
    /// It was skipped, ignored, or marked as still to do.
    Skipped,
}

/// Why a report can't be read at all.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReportError {
    /// There is nothing but white space.
    #[error("the report is empty")]
    Empty,
    /// It is larger than [`REPORT_LIMIT`].
    #[error("the report is larger than the limit of {} MiB", REPORT_LIMIT >> 20)]
    Oversized,
    /// Its tests, with their full names, would take too much memory.
    #[error("the report's tests and their names exceed {} MiB", builder::MEMORY_LIMIT >> 20)]
    TooManyTests,
    /// It ends in the middle of an element or an event.
    #[error("the report is cut off: its {0} ends early")]
    Cut(Format),
    /// It breaks the rules of its format, as the text explains.
    #[error("the report isn't valid {0}: {1}")]
    Malformed(Format, String),
    /// It comes from `cargo test -q`.
    #[error(
        "`cargo test` ran with `-q` or a terse format, which hides test names; remove the flag"
    )]
    NamesHidden,
}

/// Reads a whole report.
pub fn parse(format: Format, bytes: &[u8]) -> Result<Report, ReportError> {
    if bytes.len() > REPORT_LIMIT {
        return Err(ReportError::Oversized);
    }
    let text = checkjail_model::text::decode(bytes);
    if text.trim_ascii().is_empty() {
        return Err(ReportError::Empty);
    }
    let read = match format {
        // XML that had to be converted is no UTF-8, and its reader says where.
        Format::Junit if matches!(text, Cow::Owned(_)) => return junit::read(bytes),
        Format::Junit => return junit::read(text.as_bytes()),
        Format::Rspec => return rspec::read(&text),
        Format::Trx => return trx::read(&text),
        Format::Tap => tap::read,
        Format::Cargo => cargo::read,
        Format::Unittest => unittest::read,
        Format::Go => go::read,
    };
    read(&String::from_utf8_lossy(&plain(text.as_bytes())))
}
