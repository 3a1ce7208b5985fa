//! `checkjail improve`: score, propose, wait for a person, apply, and score again.

mod course;
mod proposals;
mod scoring;
mod stored;

pub use self::course::improve;
pub use self::stored::Ack;
