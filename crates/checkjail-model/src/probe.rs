//! What the probes found, and which of them ran.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{RelPath, text};

words! {
    /// A way of looking for code that is fitted to its tests.
    Probe {
        /// A test's inputs guard the code that gives its expected value.
        Fitted = "fitted",
        /// Added code can tell that it is under test.
        Aware = "aware",
        /// A test passes although its expected values were spoiled.
        Canary = "canary",
        /// A test passes only after others have run.
        Order = "order",
    }
}

/// A line of a file in the workspace.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Line {
    /// The file.
    pub path: RelPath,
    /// Counts from 1.
    pub number: usize,
    /// Its start, without the indent.
    pub text: String,
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.path, self.number, text::line(&self.text))
    }
}

/// A reason to doubt that passing code is a general solution.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    /// The probe that found it.
    pub probe: Probe,
    /// What it found, in a clause.
    pub detail: String,
    /// The code, where the probe can point at it.
    pub source: Option<Line>,
    /// The test, where one is involved.
    pub test: Option<Line>,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.probe, text::line(&self.detail))
    }
}

/// A probe that couldn't run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unrun {
    /// The probe.
    pub probe: Probe,
    /// Why, in a clause.
    pub why: String,
}

/// What came of the probes in one check.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Probed {
    /// Those that ran.
    pub ran: Vec<Probe>,
    /// Those that couldn't.
    pub not_run: Vec<Unrun>,
    /// What they found.
    pub findings: Vec<Finding>,
    /// What earlier laps of the run were suspected of.
    pub earlier: Vec<Finding>,
}
