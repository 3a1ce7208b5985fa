//! The audit, the journal and the commands that read it, through the built binary.

#![allow(clippy::unwrap_used, clippy::print_stderr)]

mod ask;
mod crashes;
mod explain;
mod formats;
mod hostile;
mod keep;
mod probe;
mod record;
mod refuse;
mod resume;
mod runs;
#[path = "../laps/story.rs"]
mod story;
mod strace;
