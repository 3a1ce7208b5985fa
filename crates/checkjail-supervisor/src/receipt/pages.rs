//! The list of a large tree's files, kept beside the receipts so that they can share it.
//!
//! It is cut into pages where a path's hash says so, and each page is named by its own hash. A
//! change to one file therefore adds one page, and a new index of the pages.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use checkjail_model::{OsText, RelPath};
use checkjail_tree::{Entry, Hash, Objects};

use super::claim::write_summary;

/// About how many files a page lists.
const PAGE: u32 = 512;

pub(super) struct Pages(Objects);

impl Pages {
    /// `state` is the folder of all workspaces, so that any checkout finds them.
    pub(super) fn in_state(state: &Path) -> Self {
        Self(Objects::at(state.join("listings")))
    }

    /// Returns the hash of the index. A page is each path and its summary, with a NUL after both.
    pub(super) fn keep(&self, entries: &[&Entry]) -> io::Result<Hash> {
        let mut index: Vec<Hash> = Vec::new();
        let mut text: Vec<u8> = Vec::new();
        for page in entries.split_inclusive(|entry| ends_page(&entry.path)) {
            text.clear();
            for entry in page {
                text.extend_from_slice(entry.path.bytes());
                text.push(0);
                write_summary(&entry.node, &mut text);
                text.push(0);
            }
            index.push(self.0.keep_text_once(&text)?);
        }
        self.0.keep_text_once(&serde_json::to_vec(&index)?)
    }

    /// `None` if any of it isn't on this machine.
    pub(super) fn read(&self, index: Hash) -> Option<BTreeMap<RelPath, String>> {
        let mut listed: BTreeMap<RelPath, String> = BTreeMap::new();
        for page in serde_json::from_slice::<Vec<Hash>>(&self.0.read(index).ok()?).ok()? {
            let text: Vec<u8> = self.0.read(page).ok()?;
            let fields: Vec<&[u8]> = text.split(|byte| *byte == 0).collect();
            for [path, summary] in fields.as_chunks().0 {
                let path = RelPath::new(OsText::from_bytes(*path))?;
                listed.insert(path, String::from_utf8_lossy(summary).into());
            }
        }
        Some(listed)
    }
}

/// By FNV-1a, which unlike the standard library's hash is the same in every release.
fn ends_page(path: &RelPath) -> bool {
    let step = |hash: u32, byte: &u8| (hash ^ u32::from(*byte)).wrapping_mul(0x0100_0193);
    (path.bytes().iter().fold(0x811c_9dc5, step) >> 8).is_multiple_of(PAGE)
}
