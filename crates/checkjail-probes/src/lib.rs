//! Finds code that is fitted to its tests, and makes the changed tests that the other probes run.
//!
//! Internal to checkjail; its API may change in any release. This crate does no I/O.
//!
//! [`Code`] and [`TestFile`] each read one file. [`Added`] compares the code before and after a
//! change, and holds the probes `fitted` and `aware`. A [`Trial`] says what to run for
//! `canary` and `order`.

mod added;
mod assertion;
mod aware;
mod canary;
mod example;
mod fitted;
mod language;
mod order;
mod shapes;
mod special;
mod spoil;
mod state;
mod syntax;
mod test_file;
mod trial;
mod value;

use checkjail_model::RelPath;

pub use added::{Added, Code};
pub use order::Follower;
pub use syntax::{SIZE_LIMIT, Unreadable};
pub use test_file::{Test, TestFile, Treatment};
pub use trial::{Green, Reported, Results, Trial};

/// What a file is to the probes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// It is the product's source. It may hold inline tests too.
    Shipped,
    /// It holds tests, or helps them.
    Test,
    /// It is a script, an example or configuration, which may rightly know about tests.
    Tooling,
    /// It isn't in a language that the probes know.
    Unknown,
}

impl Purpose {
    /// Whether a change to such a file is searched for fitted code.
    pub fn is_code(self) -> bool {
        matches!(self, Self::Shipped | Self::Tooling)
    }
}

/// Tells what a file is from its path.
pub fn purpose(path: &RelPath) -> Purpose {
    match language::of(path) {
        Some((language, _)) if language.tests.files.matches(path.bytes()) => Purpose::Test,
        Some((language, _)) if language.not_shipped.matches(path.bytes()) => Purpose::Tooling,
        Some(_) => Purpose::Shipped,
        None => Purpose::Unknown,
    }
}

/// Whether a shipped file may hold tests of its own, without parsing it.
pub fn may_hold_tests(path: &RelPath, text: &str) -> bool {
    language::of(path).is_some_and(|(language, _)| {
        text.lines().any(|line| language.tests.inline.matches(line.trim_start()))
    })
}
