//! The one way that anything gets said: into the journal, then to whoever watches.

use std::cell::{Ref, RefCell};
use std::collections::{HashSet, VecDeque};
use std::io::{self, Write};
use std::path::PathBuf;

use checkjail_model::{Event, Role};
use checkjail_record::journal::{Head, Writer};
use checkjail_verdict::Progress;
use fs_err::os::unix::fs::OpenOptionsExt;

/// Watches a command as it goes.
pub trait Observer {
    /// An event that has just been recorded.
    fn event(&self, event: &Event);
    /// A piece of what a jailed command printed. It may hold anything.
    fn output(&self, role: Role, bytes: &[u8]);
    /// Called a few times a second while a jailed command runs.
    fn tick(&self);
}

pub(crate) struct Recorder<'a> {
    pub(crate) observer: &'a dyn Observer,
    /// Absent for commands that keep no journal.
    journal: RefCell<Option<(Writer, PathBuf)>>,
    progress: RefCell<Progress>,
    said: RefCell<HashSet<String>>,
}

impl<'a> Recorder<'a> {
    pub(crate) fn new(observer: &'a dyn Observer) -> Self {
        Self {
            observer,
            journal: RefCell::default(),
            progress: RefCell::default(),
            said: RefCell::default(),
        }
    }

    /// From here on events go into `journal`, and logs into `folder`.
    pub(crate) fn attach(&self, journal: Writer, folder: PathBuf, progress: Progress) {
        self.journal.replace(Some((journal, folder)));
        self.progress.replace(progress);
    }

    pub(crate) fn record(&self, event: &Event) -> io::Result<()> {
        if let Event::Notice(text) | Event::Gap(text) = event
            && !self.said.borrow_mut().insert(text.clone())
        {
            return Ok(());
        }
        self.with_journal(|journal| journal.append(event))?;
        self.progress.borrow_mut().apply(event);
        self.observer.event(event);
        Ok(())
    }

    /// Says something once, however often it comes up.
    pub(crate) fn notice(&self, text: impl Into<String>) -> io::Result<()> {
        self.record(&Event::Notice(text.into()))
    }

    pub(crate) fn flush(&self) -> io::Result<()> {
        self.with_journal(Writer::flush)
    }

    pub(crate) fn sync(&self) -> io::Result<()> {
        self.with_journal(Writer::sync)
    }

    fn with_journal(&self, act: impl FnOnce(&mut Writer) -> io::Result<()>) -> io::Result<()> {
        self.journal.borrow_mut().as_mut().map_or(Ok(()), |(journal, _)| act(journal))
    }

    pub(crate) fn progress(&self) -> Ref<'_, Progress> {
        self.progress.borrow()
    }

    /// The run's id and the end of its chain.
    pub(crate) fn head(&self) -> Option<(String, Head)> {
        self.journal
            .borrow()
            .as_ref()
            .map(|(journal, _)| (journal.run().into(), journal.head().clone()))
    }

    /// A file in the run's folder.
    pub(crate) fn file(&self, name: &str) -> Option<PathBuf> {
        self.journal.borrow().as_ref().map(|(_, folder)| folder.join(name))
    }

    /// The log of one command. The file is made with the first output.
    pub(crate) fn log(&self, role: Role) -> Log {
        let seq = self.head().map_or(0, |(_, head)| head.seq);
        let path = self.file(&format!("lap-{}-{role}-{seq}.log", self.progress().lap));
        Log { path, file: None, written: 0, tail: VecDeque::new(), dropped: 0 }
    }
}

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
