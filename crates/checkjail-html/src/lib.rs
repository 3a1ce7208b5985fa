//! A run or a comparison as one self-contained page.
//!
//! Internal to checkjail; its API may change in any release. Whatever comes from a journal is
//! shown as text, and the page's policy admits only its own stylesheet and script.

mod comparison;
mod diff;
mod frame;
mod headline;
mod page;
mod paths;
mod plot;
mod processes;
mod scan;
mod shortlist;
mod show;
mod timeline;

/// The tag by which a page is known to be one of ours, and so safe to write over.
pub const GENERATOR: &str = r#"<meta name="generator" content="checkjail">"#;
pub use comparison::comparison;
pub use page::report;
