//! The record of a run: its journal, its receipt, and the views of them.
//!
//! Internal to checkjail; its API may change in any release. It decides nothing.

pub mod audit;
pub mod html;
pub mod journal;
pub mod receipt;
