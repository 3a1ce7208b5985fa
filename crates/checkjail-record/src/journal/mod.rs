//! The append-only, hash-chained record of a run, and its queries.
//!
//! It decides nothing.
//! `docs/formats.md` describes what is on disk.

mod ledger;
mod line;
mod read;
mod store;
mod summary;
mod verify;
mod write;

pub use ledger::LedgerRow;
pub use line::{Head, Record};
pub use read::Reader;
pub use store::Journals;
pub use summary::{LapRecord, Summary};
pub use verify::Integrity;
pub use write::Writer;
