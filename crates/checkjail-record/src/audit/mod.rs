//! Views of a journal's accesses: a table, a process tree and JSON lines.
//!
//! Every view streams in bounded memory.

mod family;
mod filter;
mod forest;
mod json;
mod node;
mod style;
mod table;
mod tree;
mod view;

pub use filter::{BadGlob, Filter};
pub use forest::{Forest, Jail};
pub use node::{Node, Touch};
pub use view::{Form, View};
