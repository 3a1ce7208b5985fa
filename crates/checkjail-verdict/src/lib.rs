//! The rules: from evidence to a verdict, from verdicts to the next step and the next prompt.
//!
//! Internal to checkjail; its API may change in any release. This crate does no I/O, and it alone
//! can construct a [`Pass`].

mod baseline;
mod check;
mod exam;
mod gate;
pub mod improve;
mod known;
mod progress;
mod prompt;
mod scope;
#[cfg(test)]
mod tests;
mod vote;

pub use baseline::refusal;
pub use check::{Findings, Pass, judge, unchecked};
pub use exam::{advice, awaits_exam, bind, defer};
pub use gate::{Attempt, judge_attempt, judge_repeat};
pub use known::{Age, Known, Observed, SealedFile};
pub use progress::{Progress, Step};
pub use prompt::{Brief, describe_failure, prompt};
pub use vote::{awaits_votes, count_votes};
