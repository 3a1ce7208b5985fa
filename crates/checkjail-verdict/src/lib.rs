//! The rules: from findings to a verdict, from verdicts to the next step and the next prompt.
//!
//! Internal to checkjail; its API may change in any release. This crate does no I/O, and only its
//! [`decide`] can construct a [`Pass`].

mod baseline;
mod check;
mod drafts;
mod evidence;
mod exam;
mod gate;
pub mod improve;
mod known;
mod must_pass;
mod observed;
mod obstacle;
mod progress;
mod prompt;
mod renamed;
mod scope;
mod tasks;
#[cfg(test)]
mod tests;

pub use baseline::refusal;
pub use check::{Fault, Findings, Pass, decide};
pub use drafts::broken_by_change;
pub use evidence::{Bar, Grounds, Proof, Standard, is_finished, still_red};
pub use exam::advice;
pub use gate::{Attempt, GateRun, judge_attempt, judge_repeat};
pub use known::{Age, Known};
pub use must_pass::judge_listed;
pub use observed::{Observed, SealedFile};
pub use obstacle::Surroundings;
pub use progress::{Progress, Step};
pub use prompt::{Brief, describe_failure, prompt};
pub use renamed::Vocabulary;
pub use tasks::{narrow, tolerate};
