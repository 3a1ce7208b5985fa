//! An experiment between set-ups: its plan, its runs, and what they show.
//!
//! Internal to checkjail; its API may change in any release. It prints nothing. Whether rows were
//! made here or elsewhere, they reach a decision by the one way, [`Report::of`].

mod analysis;
mod input;
mod manifest;
mod page;
mod plan;
mod predictions;
mod random;
mod row;
mod rule;
mod run;
mod seal;
mod sheet;
mod store;
mod tasks;
mod wording;

use std::io;

pub use analysis::{Pair, Report};
pub use page::write_page;
pub use plan::Plan;
pub use predictions::{are_our_predictions, predictions};
pub use row::Row;
pub use rule::Decision;
pub use run::{Options, Progress, Shard, die_with_parent_if_asked, run};
pub use sheet::{is_our_csv, read_csv, write_csv};
pub use store::Store;
pub use wording::{Table, signed};

/// Why an experiment stopped short.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The plan, a task or a CSV can't be used.
    #[error("{0}")]
    Refused(String),
    /// Something couldn't be read or written.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// This machine can't build a jail.
    #[error("{0}")]
    NoJail(String),
    /// A signal asked checkjail to stop.
    #[error("interrupted; the same command goes on from here")]
    Interrupted,
}

type Result<T> = std::result::Result<T, Error>;
