//! Appending to a journal.

use std::io::{self, BufWriter, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::sync::Arc;

use checkjail_model::{Access, Audited, Event, Process};
use fs_err::os::unix::fs::OpenOptionsExt;
use fs_err::{File, OpenOptions};
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use crate::journal::line::{Body, Head, Recent, StoredHead, VERSION};
use crate::journal::{Integrity, Journals};

/// The one writer of a run's journal. It holds a lock on it, which a crash lets go of.
pub struct Writer {
    run: String,
    journal: BufWriter<File>,
    heads: File,
    head: Head,
    recent: Recent,
    line: Vec<u8>,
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
        let earliest: Option<Timestamp> = self.list()?.iter().rev().find_map(after);
        let run: String =
            Timestamp::now().max(earliest.unwrap_or_default()).strftime(FORMAT).to_string();
        let writer = self.writer(run)?;
        if writer.journal.get_ref().metadata()?.len() == 0 { Ok(writer) } else { self.create() }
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
        writer.journal.get_ref().set_len(reader.offset)?;
        writer.head = reader.head;
        writer.store_head(Ending::Open)?;
        Ok(writer)
    }

    fn writer(&self, run: String) -> io::Result<Writer> {
        let journal = open_private(&self.journal(&run))?;
        journal.file().lock()?;
        let heads = open_private(&self.head(&run))?;
        let journal = BufWriter::with_capacity(64 * 1024, journal);
        Ok(Writer {
            run,
            journal,
            heads,
            head: Head::default(),
            recent: Recent::new(),
            line: Vec::new(),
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
        let short = self.shorten(event);
        let seq = self.head.seq + 1;
        let version = (seq == 1).then_some(VERSION);
        let body = Body {
            seq,
            version,
            time: Timestamp::now(),
            again: short.is_some(),
            event: short.as_ref().unwrap_or(event),
        };
        self.line.clear();
        serde_json::to_writer(&mut self.line, &body)?;
        self.line.push(b'\n');
        let rest = &self.line[1..];
        if std::mem::replace(&mut self.is_torn, true) {
            return Err(io::Error::other("the journal ends in a record that couldn't be written"));
        }
        self.head = self.head.next(rest);
        self.head
            .prefix()
            .into_iter()
            .chain([rest])
            .try_for_each(|part| self.journal.write_all(part))?;
        self.is_torn = false;
        match event {
            Event::Access(_) => Ok(()),
            Event::Ended(_) => self.store_head(Ending::Closed),
            Event::Started(_) => self.store_head(Ending::Open),
            // After a power cut, a head that is ahead of its journal would read as a cut.
            Event::LapStarted { .. } | Event::Lap(_) => {
                self.sync().and_then(|()| self.store_head(Ending::Open))
            }
            _ => self.flush(),
        }
    }

    /// A compiler's arguments would otherwise stand in each of its thousand records.
    fn shorten(&mut self, event: &Event) -> Option<Event> {
        let Event::Access(Audited { lap, role, access }) = event else { return None };
        let Process { pid, ppid, .. } = *access.process;
        let last = self.recent.slot(pid).replace(Arc::clone(&access.process));
        (last.as_ref() == Some(&access.process)).then(|| {
            let process = Arc::new(Process { pid, ppid, ..Process::default() });
            Event::Access(Audited {
                lap: *lap,
                role: *role,
                access: Access { process, ..access.clone() },
            })
        })
    }

    /// Hands what is waiting to the kernel, where a killed supervisor can't lose it.
    pub fn flush(&mut self) -> io::Result<()> {
        self.journal.flush()
    }

    /// Makes what has been written survive a power cut.
    pub fn sync(&mut self) -> io::Result<()> {
        self.flush()?;
        self.journal.get_ref().sync_data()
    }

    fn store_head(&mut self, ending: Ending) -> io::Result<()> {
        self.flush()?;
        let stored = StoredHead {
            version: VERSION,
            head: self.head.clone(),
            closed: ending == Ending::Closed,
        };
        self.heads.write_all(&[b"\n", &serde_json::to_vec(&stored)?[..]].concat())
    }
}
