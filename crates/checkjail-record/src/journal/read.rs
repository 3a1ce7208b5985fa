//! Reading a journal, a record at a time.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::Arc;

use checkjail_model::Event;

use crate::journal::line::{self, Body, Head, Recent, VERSION};
use crate::journal::{Journals, Record};

/// No record that checkjail writes comes near this.
const LINE_LIMIT: u64 = 256 << 20;

/// The records of a journal, up to the last whole one. A record that breaks the chain is an
/// error of kind `InvalidData`. After `None`, more may come if the run is live.
pub struct Reader {
    file: BufReader<fs_err::File>,
    line: Vec<u8>,
    recent: Recent,
    pub(crate) head: Head,
    /// Where the last whole record ends.
    pub(crate) offset: u64,
}

impl Journals {
    /// Opens a run's journal.
    pub fn read(&self, run: &str) -> io::Result<Reader> {
        let file = BufReader::with_capacity(64 * 1024, fs_err::File::open(self.journal(run))?);
        Ok(Reader {
            file,
            line: Vec::new(),
            recent: Recent::new(),
            head: Head::default(),
            offset: 0,
        })
    }
}

impl Reader {
    /// Whether the journal ends in the middle of a record.
    pub(crate) fn is_torn(&self) -> bool {
        !self.line.is_empty()
    }

    fn read(&mut self) -> io::Result<Option<Record>> {
        self.file.by_ref().take(LINE_LIMIT).read_until(b'\n', &mut self.line)?;
        if !self.line.ends_with(b"\n") {
            return Ok(None);
        }
        let record = self.parse().map_err(|why| io::Error::new(io::ErrorKind::InvalidData, why));
        self.offset += self.line.len() as u64;
        self.line.clear();
        record.map(Some)
    }

    fn parse(&mut self) -> Result<Record, String> {
        let seq = self.head.seq + 1;
        let edited = || format!("record {seq} was edited");
        let (hash, rest) = line::split(&self.line).ok_or_else(edited)?;
        let head = self.head.next(rest);
        let body = serde_json::from_slice::<Body<Event>>(&self.line);
        if head.hash.as_bytes() != hash {
            return Err(match body {
                Ok(body) if body.seq > seq => {
                    format!("record {seq} was dropped: record {} stands in its place", body.seq)
                }
                _ => edited(),
            });
        }
        let Body { version, time, again, mut event, .. } =
            body.map_err(|error| format!("record {seq} is from a newer checkjail ({error})"))?;
        if version.is_some_and(|version| version > VERSION) {
            return Err("the journal is from a newer checkjail".into());
        }
        if let Event::Access(audited) = &mut event {
            let process = &mut audited.access.process;
            let slot = self.recent.slot(process.pid);
            match slot {
                Some(known) if again => *process = Arc::clone(known),
                _ => *slot = Some(Arc::clone(process)),
            }
        }
        self.head = head;
        Ok(Record { seq, time, event })
    }
}

impl Iterator for Reader {
    type Item = io::Result<Record>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}
