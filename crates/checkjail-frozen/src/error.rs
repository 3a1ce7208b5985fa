//! What can go wrong with the configuration or the sealed text.

use std::path::PathBuf;

/// A fault in the configuration or the sealed text. Nothing that a maker writes causes one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The file's name doesn't show a type that these parts apply to.
    #[error(
        "can't freeze part of {}: it is not {expected}; protect the whole file instead",
        path.display()
    )]
    UnknownType {
        /// The file.
        path: PathBuf,
        /// The types that would do.
        expected: &'static str,
    },

    /// A key is not a dotted path.
    #[error("can't freeze the key `{key}`: {reason}")]
    MalformedKey {
        /// The key, as it was configured.
        key: String,
        /// What is wrong with it.
        reason: &'static str,
    },

    /// The text to be sealed doesn't parse.
    #[error("can't read {}: {reason}", path.display())]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// What the parser said.
        reason: String,
    },
}

/// Why a text doesn't parse.
#[derive(Debug)]
pub(crate) struct Syntax(pub(crate) String);

impl Syntax {
    pub(crate) fn at_line(number: usize, reason: &str) -> Self {
        Self(format!("line {number}: {reason}"))
    }
}

impl<E: std::error::Error> From<E> for Syntax {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}
