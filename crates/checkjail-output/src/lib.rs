//! Reads what test runners print and report. Internal to checkjail.
//!
//! [`Scanner`] finds the first failing line in the output of any gate.
//! Nothing here does I/O, and no input is trusted.

mod go_event;
mod scan;
mod text;

pub use scan::{Failure, Scanner};
