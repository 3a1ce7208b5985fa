//! A run's accesses, which lie beside its journal in `accesses.jsonl`.
//!
//! They can be millions, so the journal holds only a [`Batch`] for each stretch of them, and a
//! reader that doesn't want them never meets them. Each line is a JSON array: the microseconds
//! since the line before, the pid, the operation, how many bytes of the path before are kept, the
//! rest of the path and, where there is anything more to say, an object.

use std::sync::Arc;

use checkjail_model::{Access, Audited, Decision, Event, Op, OsText, Process, Role};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::journal::Record;
use crate::journal::line::{Recent, digest};

/// A batch is written once it is this long.
const FULL_BYTES: usize = 256 << 10;

/// What the journal says of some accesses that follow each other.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Batch {
    lap: u32,
    role: Role,
    /// The time of the first. The journal's record has that of the last.
    since: Timestamp,
    pub(crate) count: u64,
    pub(crate) denied: u64,
    /// The length of their lines.
    pub(crate) bytes: u64,
    /// The hash of those.
    hash: String,
}

#[derive(Serialize, Deserialize)]
struct Line(
    i64,
    u32,
    Op,
    usize,
    OsText,
    #[serde(default, skip_serializing_if = "Option::is_none")] Option<More>,
);

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct More {
    /// Left out if it is the one that was last given for this pid.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    process: Option<Arc<Process>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    to: Option<OsText>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    denied: bool,
}

/// A batch that is being gathered.
pub(crate) struct Gathered {
    batch: Batch,
    lines: Vec<u8>,
    time: Timestamp,
    path: OsText,
}

impl Gathered {
    pub(crate) fn new(&Audited { lap, role, .. }: &Audited) -> Self {
        let since = Timestamp::now();
        let batch = Batch { lap, role, since, count: 0, denied: 0, bytes: 0, hash: String::new() };
        Self { batch, lines: Vec::new(), time: since, path: OsText::default() }
    }

    pub(crate) fn has_room_for(&self, next: &Audited) -> bool {
        (self.batch.lap, self.batch.role) == (next.lap, next.role) && self.lines.len() < FULL_BYTES
    }

    pub(crate) fn push(&mut self, access: &Access, recent: &mut Recent) -> serde_json::Result<()> {
        let Access { process, op, path, to, decision } = access;
        let micros = Timestamp::now().duration_since(self.time).as_micros() as i64;
        self.time += SignedDuration::from_micros(micros);
        let last = recent.slot(process.pid).replace(Arc::clone(process));
        let more = More {
            process: Some(Arc::clone(process)).filter(|process| last.as_ref() != Some(process)),
            to: to.clone(),
            denied: *decision == Decision::Deny,
        };
        self.batch.count += 1;
        self.batch.denied += u64::from(more.denied);

        // Only whole names are kept, so that no character is cut and a search finds each name.
        let same = self.path.bytes().iter().zip(path.bytes()).take_while(|(a, b)| a == b).count();
        let kept =
            path.bytes()[..same].iter().rposition(|byte| *byte == b'/').map_or(0, |at| at + 1);
        let rest = OsText::from_bytes(&path.bytes()[kept..]);
        self.path.clone_from(path);
        let more: Option<More> = Some(more).filter(|more| *more != More::default());
        serde_json::to_writer(&mut self.lines, &Line(micros, process.pid, *op, kept, rest, more))?;
        self.lines.push(b'\n');
        Ok(())
    }

    /// The batch, the time of its last access, and its lines.
    pub(crate) fn finish(self) -> (Batch, Timestamp, Vec<u8>) {
        let (bytes, hash) = (self.lines.len() as u64, digest(&[&self.lines]));
        (Batch { bytes, hash, ..self.batch }, self.time, self.lines)
    }
}

impl Batch {
    /// The records in its `lines`, numbered from `first`. `None` if those aren't the ones written.
    pub(crate) fn open(
        &self,
        lines: &[u8],
        first: u64,
        recent: &mut Recent,
    ) -> Option<Vec<Record>> {
        if digest(&[lines]) != self.hash {
            return None;
        }
        let (mut time, mut path): (Timestamp, Vec<u8>) = (self.since, Vec::new());
        let record = |(seq, line): (u64, serde_json::Result<Line>)| {
            let Line(micros, pid, op, kept, rest, more) = line.ok()?;
            let More { process, to, denied } = more.unwrap_or_default();
            time = time.checked_add(SignedDuration::from_micros(micros)).ok()?;
            path.truncate(kept);
            path.extend(rest.bytes());
            let slot: &mut Option<Arc<Process>> = recent.slot(pid);
            *slot = process.or(slot.take());
            let (path, decision) = (OsText::from_bytes(&path[..]), Decision::allow_if(!denied));
            let access = Access { process: slot.clone()?, op, path, to, decision };
            let event = Event::Access(Audited { lap: self.lap, role: self.role, access });
            Some(Record { seq, time, event })
        };
        (first..).zip(serde_json::Deserializer::from_slice(lines).into_iter()).map(record).collect()
    }
}
