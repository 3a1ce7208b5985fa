//! Snapshots of a workspace, their differences, the seal, and putting it back.
//!
//! Internal to checkjail; its API may change in any release. It runs no process, and takes every
//! path for hostile: it follows no link and waits on no FIFO. A tree past a limit is an error of
//! kind [`InvalidInput`](std::io::ErrorKind::InvalidInput).

mod content;
mod edits;
pub mod files;
mod hunks;
mod ignored;
mod index;
mod keeper;
mod mirror;
mod objects;
mod patch;
mod seal;
mod sealed;
mod snapshot;
#[cfg(test)]
mod tests;
mod tree;
mod upper;
mod walk;

pub use content::Hash;
pub use edits::Edits;
pub use hunks::text_diff;
pub use ignored::{GitFacts, Ignored};
pub use keeper::Keeper;
pub use mirror::GitStandIn;
pub use objects::Objects;
pub use patch::{NOT_SHOWN, unified_diff};
pub use seal::{Holdouts, Seal, hard_links_in};
pub use sealed::SealedTree;
pub use snapshot::{Entry, Node, Snapshot, portable_hash};
pub use tree::{Place, Tree};
pub use upper::writes_in_upper;
