//! The log of one command's output.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::path::PathBuf;

use fs_err::os::unix::fs::OpenOptionsExt;

/// The start and the end of a command's output.
pub(crate) struct Log {
    path: Option<PathBuf>,
    file: Option<fs_err::File>,
    written: usize,
    tail: VecDeque<u8>,
    dropped: u64,
}

impl Log {
    const HEAD: usize = 4 << 20;
    const TAIL: usize = 1 << 20;

    /// The file is made with the first output. With no path, nothing is kept.
    pub(crate) fn new(path: Option<PathBuf>) -> Self {
        Self { path, file: None, written: 0, tail: VecDeque::new(), dropped: 0 }
    }

    pub(crate) fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        let (head, rest) = bytes.split_at(bytes.len().min(Self::HEAD - self.written));
        self.written += head.len();
        self.tail.extend(rest);
        let excess = self.tail.len().saturating_sub(Self::TAIL);
        self.tail.drain(..excess);
        self.dropped += excess as u64;
        self.write(head)
    }

    pub(crate) fn finish(mut self) -> io::Result<()> {
        if self.dropped > 0 {
            self.write(
                format!("\n[checkjail: {} bytes are left out here]\n", self.dropped).as_bytes(),
            )?;
        }
        let tail = Vec::from(std::mem::take(&mut self.tail));
        self.write(&tail)
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        if let Some(path) = self.path.take_if(|_| !bytes.is_empty()) {
            self.file =
                Some(fs_err::OpenOptions::new().append(true).create(true).mode(0o600).open(path)?);
        }
        self.file.as_mut().map_or(Ok(()), |file| file.write_all(bytes))
    }
}
