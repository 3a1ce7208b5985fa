//! The hosts that a `network` list names, and those that a jail asks for.

mod entry;
mod target;

pub use entry::{BadEntry, Entry};
pub use target::{Host, Target, split_port};
