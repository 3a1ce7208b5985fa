//! A run as one self-contained page.
//!
//! Internal to checkjail; its API may change in any release. Whatever comes from a journal is
//! shown as text, and the page's policy admits only its own stylesheet and script.

mod diff;
mod frame;
mod headline;
mod page;
mod paths;
mod processes;
mod scan;
mod shortlist;
mod show;
mod timeline;

pub use frame::STYLE;
pub use page::report;
