//! Snapshots of a workspace, their differences, the seal, and putting it back.
//!
//! Internal to checkjail; its API may change in any release. It runs no process, and takes every
//! path for hostile: it follows no link and waits on no FIFO. A tree past a limit is an error of
//! kind [`InvalidInput`](std::io::ErrorKind::InvalidInput).

mod content;
pub mod files;
mod ignored;
mod layout;
mod links;
mod mirror;
mod objects;
mod parts;
mod patch;
mod restore;
mod seal;
mod snapshot;
mod tree;
mod upper;
mod walk;

pub use content::Hash;
pub use ignored::{GitFacts, Ignored};
pub use layout::{Holdouts, hard_links_in};
pub use objects::Objects;
pub use patch::{NOT_SHOWN, text_diff, unified_diff};
pub use restore::Keeper;
pub use seal::Seal;
pub use snapshot::{Entry, Node, Snapshot};
pub use tree::Tree;
pub use upper::writes_in_upper;
