//! The words that the crates of checkjail share.
