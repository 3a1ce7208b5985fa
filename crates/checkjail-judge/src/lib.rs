//! What a judge is asked, how its answer is read, and calling a model's URL.
//!
//! Internal to checkjail; its API may change in any release.

mod ballot;
mod endpoint;
mod question;

pub use ballot::{Ballot, read_ballot, read_scores};
pub use endpoint::{Endpoint, Reply};
pub use question::{Question, check_size};
