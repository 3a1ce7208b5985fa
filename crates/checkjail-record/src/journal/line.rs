//! One line of a journal: `{"hash":"…","seq":1,"time":"…","event":{…}}`.
//!
//! The hash covers the hash before it and the rest of its own line, byte for byte.

use std::sync::Arc;

use checkjail_model::{Event, Process};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::journal::accesses::Batch;

/// The format, as the first record and the head state it.
pub(crate) const VERSION: u32 = 2;

const OPENING: &[u8] = b"{\"hash\":\"";
const HASH_DIGITS: usize = 32;

/// An event, and when it was recorded.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    /// Counts from 1.
    pub seq: u64,
    /// When the supervisor learnt of it.
    pub time: Timestamp,
    /// What happened.
    pub event: Event,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Body<E> {
    pub(crate) seq: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) version: Option<u32>,
    pub(crate) time: Timestamp,
    /// In version 1, an access whose program and arguments are those last given for its pid.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) again: bool,
    #[serde(default = "Option::default", skip_serializing_if = "Option::is_none")]
    pub(crate) event: Option<E>,
    /// Stands in place of an event. `seq` is then that of the first of them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) accesses: Option<Batch>,
}

/// The end of a chain.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    /// The number of records.
    pub seq: u64,
    /// The hash of the last.
    pub hash: String,
}

impl Head {
    /// The head after a line that stands for `count` records, given the part behind its hash.
    pub(crate) fn next(&self, count: u64, rest: &[u8]) -> Self {
        Self { seq: self.seq.saturating_add(count), hash: digest(&[self.hash.as_bytes(), rest]) }
    }

    /// What a line with this hash starts with.
    pub(crate) fn prefix(&self) -> [&[u8]; 3] {
        [OPENING, self.hash.as_bytes(), b"\","]
    }
}

pub(crate) fn digest(parts: &[&[u8]]) -> String {
    let mut hasher = blake3::Hasher::new();
    let hash = parts.iter().fold(&mut hasher, |hasher, part| hasher.update(part)).finalize();
    hash.to_hex()[..HASH_DIGITS].into()
}

/// A line's hash, and the part behind it.
pub(crate) fn split(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let (hash, rest) = line.strip_prefix(OPENING)?.split_at_checked(HASH_DIGITS)?;
    Some((hash, rest.strip_prefix(b"\",")?))
}

/// The head as it is stored, apart from the journal.
#[derive(Serialize, Deserialize)]
pub(crate) struct StoredHead {
    pub(crate) version: u32,
    #[serde(flatten)]
    pub(crate) head: Head,
    /// Whether the run ended there, rather than having got that far.
    pub(crate) closed: bool,
}

/// The processes that writer and reader both remember. Its fixed size bounds their memory.
pub(crate) struct Recent(Vec<Option<Arc<Process>>>);

impl Recent {
    const SLOTS: usize = 256;

    pub(crate) fn new() -> Self {
        Self(vec![None; Self::SLOTS])
    }

    pub(crate) fn slot(&mut self, pid: u32) -> &mut Option<Arc<Process>> {
        &mut self.0[pid as usize % Self::SLOTS]
    }
}
