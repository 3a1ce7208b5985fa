//! Reads what test runners print and report.
//!
//! [`Scanner`] finds the first failing line in the output of any gate, and [`parse`] reads a test
//! report. Nothing here does I/O, and no input is trusted.

mod go_event;
mod report;
mod scan;
mod text;

pub use report::{
    Format, Location, Origin, REPORT_LIMIT, Report, ReportError, Status, Test, parse,
};
pub use scan::{Failure, Scanner};
