//! Drafts: a maker's edits to sealed files, which stay apart until a pass or a person applies them.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Change, ChangeKind, GateResult, RelPath, text};

words! {
    /// What becomes of a maker's edits to protected paths.
    EditMode {
        /// The jail refuses them.
        Refuse = "refuse",
        /// They are drafts, which only the maker and the drafted suite see.
        Draft = "draft",
    }
}

/// One drafted path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Draft {
    /// The path.
    pub path: RelPath,
    /// How it differs from the sealed one.
    pub change: ChangeKind,
    /// Why a person must look at it. `None` if it only adds tests or their data.
    pub objection: Option<String>,
}

impl fmt::Display for Draft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.objection {
            Some(why) => write!(f, "{} ({})", self.path, text::line(why)),
            None => write!(f, "{} ({})", self.path, self.change),
        }
    }
}

/// A gate that fails as sealed and passes as drafted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Broken {
    /// The gate's name.
    pub gate: String,
    /// The sealed tests that passed at the baseline and fail now. Empty if the report names none,
    /// as when the tests can't be built.
    pub tests: Vec<String>,
}

/// What a check found of the drafts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Drafted {
    /// The hash of the tree with the drafts applied.
    pub tree: String,
    /// The drafted paths.
    pub files: Vec<Draft>,
    /// The same as a unified diff against the sealed files.
    pub diff: String,
    /// The results of the drafted suite, if it ran.
    pub gates: Vec<GateResult>,
    /// What the change breaks in the sealed suite.
    pub broken: Vec<Broken>,
}

/// The net change of a command, with the drafts apart.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Work {
    /// The hash of the tree that it left, with the drafts applied.
    pub tree: String,
    /// What it changed, other than through drafts.
    pub changes: Vec<Change>,
    /// The same as a unified diff.
    pub diff: String,
    /// The drafts that a pass has applied.
    pub applied: Vec<Draft>,
    /// Those that wait for a pass or a person.
    pub waiting: Vec<Draft>,
    /// Both, as a unified diff.
    pub drafts_diff: String,
}

impl Work {
    /// How much it changes, with the drafts.
    pub fn size(&self) -> DiffSize {
        let files: usize = self.changes.len() + self.applied.len() + self.waiting.len();
        let lines = || self.diff.lines().chain(self.drafts_diff.lines());
        let is_heading =
            |(old, new): &(&str, &str)| old.starts_with("--- ") && new.starts_with("+++ ");
        let headings: usize = lines().zip(lines().skip(1)).filter(is_heading).count();
        let count = |mark: char| lines().filter(|line| line.starts_with(mark)).count() - headings;
        DiffSize { files, added: count('+'), removed: count('-') }
    }
}

/// The size of a change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct DiffSize {
    /// Paths.
    pub files: usize,
    /// Lines.
    pub added: usize,
    /// Lines.
    pub removed: usize,
}

impl fmt::Display for DiffSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.files {
            0 => f.write_str("none"),
            files => write!(f, "{} +{} -{}", text::count(files, "file"), self.added, self.removed),
        }
    }
}
