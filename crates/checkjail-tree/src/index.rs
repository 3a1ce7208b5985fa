//! A snapshot as a file: a header, a checksum, the snapshot, and what marked it.

use std::io;
use std::path::Path;

use crate::Snapshot;
use crate::files::{self, Durability};

/// Changes with the layout of [`Snapshot`]. A file of another version is made again.
const HEADER: &[u8] = b"checkjail index 1\n";

impl Snapshot {
    /// Reads a saved snapshot. `None` if it is missing, damaged or from another version.
    pub fn load(path: &Path) -> Option<Self> {
        let bytes = std::fs::read(path).ok()?;
        let (checksum, body) = bytes.strip_prefix(HEADER)?.split_first_chunk()?;
        if blake3::hash(body) != *checksum {
            return None;
        }
        let (snapshot, rest) = postcard::take_from_bytes(body).ok()?;
        Some(Self { marked_by: postcard::from_bytes(rest).unwrap_or_default(), ..snapshot })
    }

    /// Saves this snapshot, as a cache.
    pub fn save(&self, path: &Path) -> io::Result<()> {
        let body = postcard::to_stdvec(&(self, self.marked_by)).map_err(io::Error::other)?;
        files::replace_with(path, Durability::Cached, |file| {
            file.write_all(&[HEADER, blake3::hash(&body).as_bytes()].concat())?;
            file.write_all(&body)
        })
    }
}
