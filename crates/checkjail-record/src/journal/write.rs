//! Appending to a journal.

use std::collections::BinaryHeap;
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use checkjail_model::{Audited, Event};
use fs_err::os::unix::fs::OpenOptionsExt;
use fs_err::{File, OpenOptions};
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use crate::journal::accesses::{Batch, Gathered};
use crate::journal::line::{Body, Head, Recent, StoredHead, VERSION};
use crate::journal::{Integrity, Journals};

/// The one writer of a run's journal. It holds a lock on it, which a crash lets go of.
pub struct Writer {
    run: String,
    journal: File,
    accesses: File,
    heads: File,
    head: Head,
    recent: Recent,
    gathered: Option<Gathered>,
    has_unsynced_accesses: bool,
    /// Set while a record is half written. If that fails, another behind it would read as an edit.
    is_torn: bool,
}

fn open_private(path: &Path) -> io::Result<File> {
    let open = || OpenOptions::new().append(true).create(true).mode(0o600).open(path);
    open().or_else(|_| {
        std::fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(path.parent().unwrap_or(path))?;
        open()
    })
}

impl Journals {
    /// Starts the journal of a new run. Ids sort in the order of their making: if the clock has
    /// gone back, the id is just after the latest one.
    pub fn create(&self) -> io::Result<Writer> {
        const FORMAT: &str = "%Y%m%d-%H%M%S-%6f";
        let after = |run: &String| {
            let time =
                DateTime::strptime(FORMAT, run).and_then(|time| time.to_zoned(TimeZone::UTC));
            time.ok()?.timestamp().checked_add(SignedDuration::from_micros(1)).ok()
        };
        let earliest: Option<Timestamp> = {
            let mut runs: BinaryHeap<String> = self.ids()?.into();
            std::iter::from_fn(|| runs.pop()).find_map(|run| after(&run))
        };
        let run: String =
            Timestamp::now().max(earliest.unwrap_or_default()).strftime(FORMAT).to_string();
        let writer = self.writer(run)?;
        if writer.journal.metadata()?.len() == 0 { Ok(writer) } else { self.create() }
    }

    /// Starts the journal of an attempt, whose id comes from its race.
    pub fn create_as(&self, run: String) -> io::Result<Writer> {
        self.writer(run)
    }

    /// Goes on with a run's journal, after its last whole record.
    pub fn reopen(&self, run: &str) -> io::Result<Writer> {
        if let Integrity::Broken(why) = self.verify(run)? {
            return Err(io::Error::new(
                io::ErrorKind::InvalidData,
                format!("the journal of run {run} can't be trusted: {why}"),
            ));
        }
        let mut writer = self.writer(run.into())?;
        let mut reader = self.read(run)?;
        reader.by_ref().try_for_each(|record| record.map(drop))?;
        writer.journal.set_len(reader.offset)?;
        writer.accesses.set_len(reader.batched.bytes)?;
        writer.head = reader.head;
        writer.store_head(Ending::Open)?;
        Ok(writer)
    }

    fn writer(&self, run: String) -> io::Result<Writer> {
        let journal = open_private(&self.journal(&run))?;
        journal.file().lock()?;
        let heads = open_private(&self.head(&run))?;
        let accesses = open_private(&self.accesses(&run))?;
        Ok(Writer {
            run,
            journal,
            accesses,
            heads,
            head: Head::default(),
            recent: Recent::new(),
            gathered: None,
            has_unsynced_accesses: false,
            is_torn: false,
        })
    }
}

#[derive(PartialEq)]
enum Ending {
    Open,
    Closed,
}

impl Writer {
    /// The run's id.
    pub fn run(&self) -> &str {
        &self.run
    }

    /// The end of the chain so far.
    pub fn head(&self) -> &Head {
        &self.head
    }

    /// Appends a record. An access may wait in memory for [`Self::flush`]; nothing else does.
    pub fn append(&mut self, event: &Event) -> io::Result<()> {
        if let Event::Access(audited) = event {
            return self.gather(audited);
        }
        self.flush()?;
        self.write(Timestamp::now(), Some(event), None)?;
        match event {
            Event::Ended(_) => self.store_head(Ending::Closed),
            Event::Started(_) => self.store_head(Ending::Open),
            // After a power cut, a head that is ahead of its journal would read as a cut.
            Event::LapStarted { .. } | Event::Lap(_) => {
                self.sync().and_then(|()| self.store_head(Ending::Open))
            }
            _ => Ok(()),
        }
    }

    fn gather(&mut self, audited: &Audited) -> io::Result<()> {
        if self.gathered.as_ref().is_some_and(|gathered| !gathered.has_room_for(audited)) {
            self.flush()?;
        }
        let gathered: &mut Gathered = self.gathered.get_or_insert_with(|| Gathered::new(audited));
        Ok(gathered.push(&audited.access, &mut self.recent)?)
    }

    /// Writes an event, or a batch after its lines.
    fn write(
        &mut self,
        time: Timestamp,
        event: Option<&Event>,
        batch: Option<(Batch, Vec<u8>)>,
    ) -> io::Result<()> {
        let ((accesses, lines), seq) = (batch.unzip(), self.head.seq + 1);
        let count: u64 = accesses.as_ref().map_or(1, |batch| batch.count);
        let version: Option<u32> = (seq == 1).then_some(VERSION);
        let body = Body { seq, version, time, again: false, event, accesses };
        let mut line: Vec<u8> = serde_json::to_vec(&body)?;
        line.push(b'\n');
        if std::mem::replace(&mut self.is_torn, true) {
            return Err(io::Error::other("the journal ends in a record that couldn't be written"));
        }
        lines.map_or(Ok(()), |lines| self.accesses.write_all(&lines))?;
        self.head = self.head.next(count, &line[1..]);
        line.splice(..1, self.head.prefix().concat());
        self.journal.write_all(&line)?;
        self.is_torn = false;
        Ok(())
    }

    /// Hands what is waiting to the kernel, where a killed supervisor can't lose it.
    pub fn flush(&mut self) -> io::Result<()> {
        let Some((batch, time, lines)) = self.gathered.take().map(Gathered::finish) else {
            return Ok(());
        };
        self.has_unsynced_accesses = true;
        self.write(time, None, Some((batch, lines)))
    }

    /// Makes what has been written survive a power cut.
    pub fn sync(&mut self) -> io::Result<()> {
        self.flush()?;
        if std::mem::take(&mut self.has_unsynced_accesses) {
            self.accesses.sync_data()?;
        }
        self.journal.sync_data()
    }

    fn store_head(&mut self, ending: Ending) -> io::Result<()> {
        let stored = StoredHead {
            version: VERSION,
            head: self.head.clone(),
            closed: ending == Ending::Closed,
        };
        self.heads.write_all(&[b"\n", &serde_json::to_vec(&stored)?[..]].concat())
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        let _ = self.flush();
    }
}
