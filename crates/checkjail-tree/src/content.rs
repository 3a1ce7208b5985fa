//! Hashing and copying a file's content, without reading the holes of a sparse one.
//!
//! A file of up to 64 MiB has its plain BLAKE3 hash. A larger one has a hash over its size and its
//! non-zero 1 MiB blocks.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::fs::{FileExt, MetadataExt};

use rayon::prelude::*;
use rustix::fs::SeekFrom;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The largest manifest or source file that is parsed.
pub(crate) const TEXT_LIMIT: usize = 16 << 20;
/// Files above this size are hashed block by block.
const LARGE: u64 = 64 << 20;
const BLOCK: u64 = 1 << 20;

/// Below this much work, starting threads costs more than it saves.
pub(crate) fn is_worth_threads(paths: usize, bytes: u64) -> bool {
    paths > 1000 || bytes > 4 << 20
}

/// A BLAKE3 hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Hash(pub(crate) blake3::Hash);

impl Hash {
    /// The hash of some bytes.
    pub fn of(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes))
    }

    /// The first 32 hex digits.
    pub fn short(&self) -> [u8; 32] {
        let digit = |index: usize| self.0.as_bytes()[index / 2] >> (4 - index % 2 * 4) & 15;
        std::array::from_fn(|index| b"0123456789abcdef"[usize::from(digit(index))])
    }

    /// The plain hash of the content; for a large file, that of its size and its non-zero blocks.
    pub(crate) fn of_file(file: &File, size: u64) -> io::Result<Self> {
        if size <= LARGE {
            let mut hasher = blake3::Hasher::new();
            // A file that keeps growing must not keep us.
            hasher.update_reader(file.take(LARGE + 1))?;
            return Ok(Self(hasher.finalize()));
        }
        let blocks = map_blocks(file, size, |offset, block| Ok((blake3::hash(block), offset)))?;
        let mut hasher = blake3::Hasher::new_derive_key("checkjail large file 1");
        hasher.update(&size.to_le_bytes());
        for (hash, offset) in blocks {
            hasher.update(hash.as_bytes()).update(&offset.to_le_bytes());
        }
        Ok(Self(hasher.finalize()))
    }
}

/// Copies all of `from`, leaving its holes holes.
pub(crate) fn copy(mut from: &File, mut to: &File) -> io::Result<()> {
    let metadata = from.metadata()?;
    if metadata.len() <= LARGE || metadata.blocks() * 512 >= metadata.len() {
        from.rewind()?;
        return io::copy(&mut from, &mut to).map(drop);
    }
    to.set_len(metadata.len())?;
    map_blocks(from, metadata.len(), |offset, block| to.write_all_at(block, offset)).map(drop)
}

/// What `visit` makes of each block that isn't all zeros, in order.
fn map_blocks<T: Send>(
    file: &File,
    size: u64,
    visit: impl Fn(u64, &[u8]) -> io::Result<T> + Sync,
) -> io::Result<Vec<T>> {
    let mut offsets: Vec<u64> = Vec::new();
    loop {
        let next = offsets.last().map_or(0, |last| last + BLOCK);
        match rustix::fs::seek(file, SeekFrom::Data(next)) {
            Ok(data) if data < size => offsets.push(data - data % BLOCK),
            Ok(_) | Err(rustix::io::Errno::NXIO) => break,
            Err(errno) => return Err(errno.into()),
        }
    }
    let read = |buffer: &mut Vec<u8>, offset: u64| {
        buffer.resize(BLOCK.min(size - offset) as usize, 0);
        file.read_exact_at(buffer, offset)?;
        buffer.iter().any(|byte| *byte != 0).then(|| visit(offset, buffer)).transpose()
    };
    offsets.into_par_iter().map_init(Vec::new, read).filter_map(Result::transpose).collect()
}

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0.to_hex())
    }
}

impl Serialize for Hash {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.serialize_str(&self.0.to_hex())
        } else {
            serializer.serialize_bytes(self.0.as_bytes())
        }
    }
}

impl<'de> Deserialize<'de> for Hash {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        use serde::de::Error;
        if deserializer.is_human_readable() {
            blake3::Hash::from_hex(String::deserialize(deserializer)?)
                .map(Self)
                .map_err(D::Error::custom)
        } else {
            blake3::Hash::from_slice(<&[u8]>::deserialize(deserializer)?)
                .map(Self)
                .map_err(D::Error::custom)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_file_hashes_alike_whether_its_zeros_are_holes_or_not() {
        let size = LARGE + 3 * BLOCK + 5;
        let [sparse, dense, other] = [0, 1, 2].map(|_| tempfile::tempfile().unwrap());
        dense.write_all_at(&vec![0; 3 * BLOCK as usize], BLOCK).unwrap();
        for (file, at) in [(&sparse, LARGE), (&dense, LARGE), (&other, LARGE + BLOCK)] {
            file.set_len(size).unwrap();
            file.write_all_at(b"data", at).unwrap();
        }
        let hash = |file| Hash::of_file(file, size).unwrap();
        assert_eq!(hash(&sparse), hash(&dense));
        assert_ne!(hash(&sparse), hash(&other));
    }
}
