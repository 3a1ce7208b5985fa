//! Why a jail can't be built, and what to do about it.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

/// The part of a jail that the machine refused, where a weaker jail can do without it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Obstacle {
    /// User namespaces, or mounting in one.
    Namespaces,
    /// Mounting a new `/proc`.
    Proc,
    /// Mounting an overlay.
    Layer,
    /// Anything else.
    Other,
}

/// A jail that can't be built, or that broke down.
#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
#[error("{cause}{}", fix.as_ref().map(|fix| format!("\n{fix}")).unwrap_or_default())]
pub struct Error {
    /// What was refused.
    pub obstacle: Obstacle,
    /// What failed, on which path, and why.
    pub cause: String,
    /// What a person can do about it.
    pub fix: Option<String>,
}

impl Error {
    pub(crate) fn new(cause: impl Into<String>) -> Self {
        Self { obstacle: Obstacle::Other, cause: cause.into(), fix: None }
    }

    pub(crate) fn blame(self, obstacle: Obstacle) -> Self {
        Self { obstacle, ..self }
    }

    pub(crate) fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Names the step that a system call was part of.
pub(crate) trait Step<T> {
    fn step(self, what: impl Display) -> Result<T>;
}

impl<T, E: Display> Step<T> for std::result::Result<T, E> {
    fn step(self, what: impl Display) -> Result<T> {
        self.map_err(|error| Error::new(format!("can't {what}: {error}")))
    }
}
