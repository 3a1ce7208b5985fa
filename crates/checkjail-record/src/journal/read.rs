//! Reading a journal, a record at a time.

use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;

use checkjail_model::Event;
use jiff::Timestamp;

use crate::journal::accesses::Batch;
use crate::journal::line::{self, Body, Head, Recent, VERSION};
use crate::journal::{Journals, Record};

/// No record that checkjail writes comes near this.
const LINE_LIMIT: u64 = 256 << 20;

/// The records of a journal, up to the last whole one. A record that breaks the chain is an
/// error of kind `InvalidData`. After `None`, more may come if the run is live.
pub struct Reader {
    file: BufReader<fs_err::File>,
    line: Vec<u8>,
    /// Absent if batches of accesses are only counted.
    accesses: Option<PathBuf>,
    /// The rest of the latest batch.
    waiting: std::vec::IntoIter<Record>,
    recent: Recent,
    pub(crate) head: Head,
    /// Where the last whole record ends.
    pub(crate) offset: u64,
    pub(crate) batched: Batched,
}

/// The batches so far, all together.
#[derive(Default)]
pub(crate) struct Batched {
    pub(crate) count: u64,
    pub(crate) denied: u64,
    pub(crate) bytes: u64,
    pub(crate) latest: Option<Timestamp>,
}

impl Journals {
    /// Opens a run's journal.
    pub fn read(&self, run: &str) -> io::Result<Reader> {
        Ok(Reader { accesses: Some(self.accesses(run)), ..self.skim(run)? })
    }

    /// The same, for a reader that has no use for accesses. It may still be given some.
    pub fn skim(&self, run: &str) -> io::Result<Reader> {
        Ok(Reader {
            file: BufReader::with_capacity(64 * 1024, fs_err::File::open(self.journal(run))?),
            line: Vec::new(),
            accesses: None,
            waiting: Vec::new().into_iter(),
            recent: Recent::new(),
            head: Head::default(),
            offset: 0,
            batched: Batched::default(),
        })
    }
}

impl Reader {
    /// Whether the journal ends in the middle of a record, or has accesses after its last.
    pub(crate) fn is_torn(&self) -> bool {
        let stored = self.accesses.as_ref().and_then(|path| path.metadata().ok());
        !self.line.is_empty() || stored.is_some_and(|file| file.len() > self.batched.bytes)
    }

    fn read(&mut self) -> io::Result<Option<Record>> {
        loop {
            if let Some(record) = self.waiting.next() {
                return Ok(Some(record));
            }
            if !self.line.ends_with(b"\n") {
                self.file.by_ref().take(LINE_LIMIT).read_until(b'\n', &mut self.line)?;
            }
            if !self.line.ends_with(b"\n") {
                return Ok(None);
            }
            let parsed = self.parse().inspect_err(|_| self.line.clear());
            let (head, Body { time, again, event, accesses, .. }) = parsed.map_err(invalid)?;
            // After a power cut, the accesses may be shorter than the journal says.
            if accesses.map(|batch| self.take_batch(&batch, time)).transpose()? == Some(false) {
                return Ok(None);
            }
            self.offset += self.line.len() as u64;
            self.line.clear();
            self.head = head;
            if let Some(event) = event {
                return Ok(Some(Record {
                    seq: self.head.seq,
                    time,
                    event: self.whole(event, again),
                }));
            }
        }
    }

    fn parse(&self) -> Result<(Head, Body<Event>), String> {
        let seq = self.head.seq + 1;
        let edited = || format!("record {seq} was edited");
        let (hash, rest) = line::split(&self.line).ok_or_else(edited)?;
        let body = serde_json::from_slice::<Body<Event>>(&self.line);
        let count =
            body.as_ref().ok().and_then(|body| body.accesses.as_ref()).map_or(1, |it| it.count);
        let head = self.head.next(count, rest);
        if head.hash.as_bytes() != hash {
            return Err(match body {
                Ok(body) if body.seq > seq => {
                    format!("record {seq} was dropped: record {} stands in its place", body.seq)
                }
                _ => edited(),
            });
        }
        let body =
            body.map_err(|error| format!("record {seq} is from a newer checkjail ({error})"))?;
        if body.version.is_some_and(|version| version > VERSION) {
            return Err("the journal is from a newer checkjail".into());
        }
        Ok((head, body))
    }

    /// Returns whether all of it was there.
    fn take_batch(&mut self, batch: &Batch, time: Timestamp) -> io::Result<bool> {
        if let Some(path) = &self.accesses {
            let mut lines: Vec<u8> = vec![0; batch.bytes.min(LINE_LIMIT) as usize];
            let file = std::fs::File::open(path);
            match file.and_then(|file| file.read_exact_at(&mut lines, self.batched.bytes)) {
                Err(error)
                    if matches!(
                        error.kind(),
                        io::ErrorKind::NotFound | io::ErrorKind::UnexpectedEof
                    ) =>
                {
                    return Ok(false);
                }
                other => other?,
            }
            let first: u64 = self.head.seq + 1;
            let edited = || invalid(format!("an access was edited, at or after record {first}"));
            self.waiting =
                batch.open(&lines, first, &mut self.recent).ok_or_else(edited)?.into_iter();
        }
        let Batched { count, denied, bytes, .. } = self.batched;
        self.batched = Batched {
            count: count + batch.count,
            denied: denied + batch.denied,
            bytes: bytes + batch.bytes,
            latest: Some(time),
        };
        Ok(true)
    }

    /// Version 1 has each access in the journal itself, and leaves out a process that comes `again`.
    fn whole(&mut self, mut event: Event, again: bool) -> Event {
        if let Event::Access(audited) = &mut event {
            let process = &mut audited.access.process;
            let slot = self.recent.slot(process.pid);
            match slot {
                Some(known) if again => *process = Arc::clone(known),
                _ => *slot = Some(Arc::clone(process)),
            }
        }
        event
    }
}

fn invalid(why: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, why)
}

impl Iterator for Reader {
    type Item = io::Result<Record>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}
