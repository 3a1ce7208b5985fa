//! The hosts that a `network` list names, and those that a jail asks for.

mod address;
mod entry;
mod target;

pub use address::special;
pub use entry::{BadEntry, Entry};
pub use target::{Host, Target, split_port};
