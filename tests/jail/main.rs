//! What each role's jail refuses, and the ordinary work that it must not break.

#![allow(clippy::unwrap_used)]

mod denial;

/// The roles that `checkjail exec --as` takes.
const ROLES: [&str; 3] = ["maker", "checker", "judge"];
