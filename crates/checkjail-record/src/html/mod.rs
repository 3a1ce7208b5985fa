//! A run as one self-contained page.
//!
//! Whatever comes from a journal is
//! shown as text, and the page's policy admits only its own stylesheet and script.

mod diff;
pub mod frame;
mod headline;
mod page;
mod paths;
mod processes;
mod scan;
mod shortlist;
pub mod show;
mod timeline;

/// The tag by which a page is known to be one of ours, and so safe to write over.
pub const GENERATOR: &str = r#"<meta name="generator" content="checkjail">"#;
pub use page::report;
