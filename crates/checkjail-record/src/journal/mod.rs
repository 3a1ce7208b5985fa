//! The append-only, hash-chained record of a run, and its queries.
//!
//! It decides nothing.
//!
//! A run's id is its start in UTC, to the microsecond. Its `journal.jsonl` has one event on each
//! line. A line's `hash` is the first 32 hex digits of the BLAKE3 hash of the previous line's `hash`
//! (nothing for the first), followed by its own bytes from `"seq"` through the line feed.
//!
//! `heads/ID` gains a line `{"version":1,"seq":…,"hash":"…","closed":…}` when the run starts,
//! resumes or ends, and when a lap starts or ends. The last whole line counts. So a cut within the
//! last lap of a killed run can't be told from the kill. A receipt signs the head.

mod accesses;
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
