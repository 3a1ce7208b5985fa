//! Reads a workspace whose contents a maker may have chosen.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::path::Path;

use regex::bytes::{Regex, RegexBuilder};
use rustix::fs::{Dir, FileType, Mode, OFlags, ResolveFlags};

/// Enough for any manifest, and for the lock files that are parsed.
const READ_LIMIT: u64 = 16 << 20;

pub(crate) struct Workspace(OwnedFd);

impl Workspace {
    pub(crate) fn open(root: &Path) -> io::Result<Self> {
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        Ok(Self(rustix::fs::open(root, flags, Mode::empty())?))
    }

    pub(crate) fn has(&self, path: &str) -> bool {
        self.beneath(path, OFlags::PATH).is_ok()
    }

    pub(crate) fn has_file(&self, path: &str) -> bool {
        let found = self.beneath(path, OFlags::PATH).and_then(rustix::fs::fstat);
        found.is_ok_and(|found| FileType::from_raw_mode(found.st_mode).is_file())
    }

    /// The text of a regular file. Anything else, or nothing, reads as empty.
    pub(crate) fn text(&self, path: &str) -> String {
        checkjail_model::text::decode(&self.bytes(path).unwrap_or_default()).into_owned()
    }

    /// The entries of a folder, without those whose names aren't UTF-8 and so can't go in TOML.
    pub(crate) fn list(&self, path: &str) -> io::Result<Vec<(String, FileType)>> {
        let mut entries = Vec::new();
        for entry in Dir::new(self.beneath(path, OFlags::DIRECTORY)?)? {
            let entry = entry?;
            if let Ok(name) = entry.file_name().to_str() {
                entries.push((name.to_owned(), entry.file_type()));
            }
        }
        Ok(entries)
    }

    fn bytes(&self, path: &str) -> io::Result<Vec<u8>> {
        // Without NONBLOCK, opening a FIFO waits for a writer.
        let file = File::from(self.beneath(path, OFlags::RDONLY | OFlags::NONBLOCK)?);
        let mut bytes = Vec::new();
        if file.metadata()?.is_file() {
            file.take(READ_LIMIT).read_to_end(&mut bytes)?;
        }
        Ok(bytes)
    }

    /// The kernel refuses a path that leaves the workspace at any step.
    fn beneath(&self, path: &str, flags: OFlags) -> rustix::io::Result<OwnedFd> {
        let flags = flags | OFlags::CLOEXEC;
        rustix::fs::openat2(&self.0, path, flags, Mode::empty(), ResolveFlags::BENEATH)
    }
}

/// A regular expression for the text of a file, in which `^` and `$` match at each line.
pub(crate) fn expression(pattern: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(pattern).unicode(false).multi_line(true).crlf(true).build()
}
