//! A run at a glance: everything in its journal but the accesses.

use std::io;

use checkjail_model::{
    Attempt, Call, Check, Cost, CrossCheck, Decision, Ending, Event, Examination, Improvement,
    Kind, Lap, Requests, Role, Start, TaskResult, Tier, Times, Turn, Work,
};
use jiff::Timestamp;

use crate::journal::{Journals, Record};

/// One lap, as far as it got.
#[derive(Clone, Debug)]
pub struct LapRecord {
    /// Counts from 1.
    pub n: u32,
    /// Its task, if there are several.
    pub task: Option<String>,
    /// When its maker started.
    pub started: Timestamp,
    /// What the maker was told.
    pub prompt: String,
    /// The maker's turn, once it has ended.
    pub turn: Option<Turn>,
    /// The verdict, once there is one.
    pub lap: Option<Lap>,
}

/// What a journal says.
#[derive(Clone, Debug)]
pub struct Summary {
    /// How the run began.
    pub start: Start,
    /// When the run began.
    pub started: Timestamp,
    /// The time of the last record.
    pub latest: Timestamp,
    /// The weakest tier that any part of it ran in.
    pub tier: Tier,
    /// The check before the first lap.
    pub baseline: Option<Check>,
    /// The laps.
    pub laps: Vec<LapRecord>,
    /// The check of a `check`.
    pub check: Option<Check>,
    /// The latest check of any kind.
    pub latest_check: Option<Check>,
    /// The turn of an `exec`.
    pub turn: Option<Turn>,
    /// Each maker process that has ended, with its lap.
    pub calls: Vec<(u32, Call)>,
    /// The tasks that have ended, if there are several.
    pub tasks: Vec<TaskResult>,
    /// Where the examiner's checks stand.
    pub examination: Option<Examination>,
    /// When their failures reached the maker.
    pub delivered_at: Option<Timestamp>,
    /// Where an `improve` stands.
    pub improvement: Option<Improvement>,
    /// Notices, and the notes given with `--resume`.
    pub notices: Vec<String>,
    /// Why the audit is incomplete, if it is.
    pub gaps: Vec<String>,
    /// How many accesses were recorded.
    pub accesses: u64,
    /// How many of them were denied.
    pub denied: u64,
    /// Where the time went.
    pub time_ms: Times,
    /// What it changed in all, if it has ended and changed anything.
    pub work: Option<Work>,
    /// Whether a person has accepted its drafts.
    pub is_accepted: bool,
    /// The attempts, if it is a race.
    pub attempts: Vec<Attempt>,
    /// How they did on each other's tests.
    pub cross_checks: Vec<CrossCheck>,
    /// The id of the attempt whose work it applied.
    pub picked: Option<String>,
    /// How it ended, unless it is live or was killed.
    pub ending: Option<Ending>,
    /// The commands that were started and are expected to make a [`Call`].
    callers: usize,
    /// The task that is being worked on, if there are several.
    pub task: Option<String>,
}

impl Journals {
    /// Sums a run up.
    pub fn summary(&self, run: &str) -> io::Result<Summary> {
        self.sum_up(run, |event| event)
    }

    /// The same without each lap's prompt and diff, which are most of a long run.
    pub fn brief_summary(&self, run: &str) -> io::Result<Summary> {
        self.sum_up(run, |event| match event {
            Event::LapStarted { n, .. } => Event::LapStarted { n, prompt: String::new() },
            Event::Turn(turn) => Event::Turn(Turn { diff: String::new(), ..turn }),
            other => other,
        })
    }

    fn sum_up(&self, run: &str, trim: fn(Event) -> Event) -> io::Result<Summary> {
        let mut reader = self.skim(run)?;
        let Some(Record { time, event: Event::Started(start), .. }) = reader.next().transpose()?
        else {
            return Err(io::Error::new(
                io::ErrorKind::InvalidData,
                format!("run {run} was killed before its first record"),
            ));
        };
        let mut summary = Summary::new(start, time);
        for record in reader.by_ref() {
            let record: Record = record?;
            summary.add(Record { event: trim(record.event), ..record });
        }
        summary.accesses += reader.batched.count;
        summary.denied += reader.batched.denied;
        summary.latest = summary.latest.max(reader.batched.latest.unwrap_or(time));
        Ok(summary)
    }
}

impl Summary {
    fn new(start: Start, started: Timestamp) -> Self {
        Self {
            tier: start.tier,
            start,
            started,
            latest: started,
            baseline: None,
            laps: Vec::new(),
            check: None,
            latest_check: None,
            turn: None,
            calls: Vec::new(),
            tasks: Vec::new(),
            examination: None,
            delivered_at: None,
            improvement: None,
            task: None,
            notices: Vec::new(),
            gaps: Vec::new(),
            accesses: 0,
            denied: 0,
            time_ms: Times::default(),
            work: None,
            is_accepted: false,
            attempts: Vec::new(),
            cross_checks: Vec::new(),
            picked: None,
            ending: None,
            callers: 0,
        }
    }

    fn add(&mut self, Record { time, event, .. }: Record) {
        self.latest = time;
        Examination::apply(&mut self.examination, &event);
        if self.examination.as_ref().is_some_and(|state| state.is_delivered) {
            self.delivered_at.get_or_insert(time);
        }
        match event {
            Event::Resumed { note, tier, .. } => {
                (self.ending, self.work) = (None, None);
                self.tier = self.tier.max(tier);
                self.notices.push(
                    note.map_or("resumed".into(), |note| format!("resumed with the note: {note}")),
                );
            }
            Event::Running { role: Role::Maker | Role::Examiner, .. } => self.callers += 1,
            Event::Running { role: Role::Judge, .. } if self.start.kind == Kind::Run => {
                self.callers += 1
            }
            Event::TaskStarted(task) => self.task = task,
            Event::TaskEnded(result) => {
                self.task = None;
                self.tasks.retain(|earlier| earlier.name != result.name);
                self.tasks.push(result);
            }
            Event::Improved(improvement) => self.improvement = Some(improvement),
            Event::Examined(exam) => self.time_ms.examiner += exam.duration_ms,
            Event::Notice(notice) => self.notices.push(notice),
            Event::Gap(gap) if !self.gaps.contains(&gap) => self.gaps.push(gap),
            Event::Access(audited) => {
                self.accesses += 1;
                self.denied += u64::from(audited.access.decision == Decision::Deny);
            }
            Event::Baseline { check, time_ms } => {
                self.latest_check = Some(check.clone());
                self.baseline.get_or_insert(check);
                self.time_ms += time_ms;
            }
            Event::LapStarted { n, prompt } => {
                self.laps.pop_if(|cut_off| cut_off.n == n);
                self.laps.push(LapRecord {
                    n,
                    task: self.task.clone(),
                    started: time,
                    prompt,
                    turn: None,
                    lap: None,
                });
            }
            Event::Call(call) => self.calls.push((self.laps.len() as u32, call)),
            Event::Turn(turn) => match self.laps.last_mut() {
                Some(lap) => lap.turn = Some(turn),
                None => self.turn = Some(turn),
            },
            Event::Lap(lap) => {
                self.time_ms += lap.time_ms;
                self.latest_check = Some(lap.check.clone());
                if let Some(record) = self.laps.last_mut() {
                    record.lap = Some(lap);
                }
            }
            Event::Checked(check) => {
                self.time_ms.checker +=
                    check.gates.iter().map(|gate| gate.duration_ms).sum::<u64>();
                self.latest_check = Some(check.clone());
                self.check = Some(check);
            }
            Event::Attempt(attempt) => {
                self.attempts.retain(|earlier| earlier.n != attempt.n);
                self.attempts.push(attempt);
                self.attempts.sort_by_key(|attempt| attempt.n);
            }
            Event::CrossChecked(table) => self.cross_checks = table,
            Event::Picked(attempt) => self.picked = Some(attempt),
            Event::Work(work) => self.work = Some(work),
            Event::Accepted(_) => {
                (self.ending, self.is_accepted) = (None, true);
                self.work.iter_mut().for_each(|work| work.applied.append(&mut work.waiting));
            }
            Event::Ended(ending) => self.ending = Some(ending),
            Event::Started(_)
            | Event::Sealed { .. }
            | Event::Gap(_)
            | Event::Running { .. }
            | Event::Vote(_)
            | Event::Sat(_)
            | Event::Stage(_)
            | Event::Gate(_)
            | Event::Setup { .. } => {}
        }
    }

    /// [`Self::work`] or, for a run that has recorded none, its turns one after another.
    pub fn net_change(&self) -> Work {
        self.work.clone().unwrap_or_else(|| {
            let turns = self.laps.iter().filter_map(|lap| lap.turn.as_ref());
            Work {
                changes: turns.clone().flat_map(|turn| turn.changes.clone()).collect(),
                diff: turns.map(|turn| turn.diff.as_str()).collect(),
                ..Work::default()
            }
        })
    }

    /// One that was cut off with its supervisor has cost something too.
    fn unheard(&self) -> usize {
        self.callers.saturating_sub(self.calls.len())
    }

    /// What the makers, judges and examiner say that they cost, in every attempt of a race.
    pub fn cost(&self) -> Cost {
        let unheard = (self.unheard() > 0).then_some(None);
        let parts =
            |Cost { usd, complete }: Cost| [usd].into_iter().chain((!complete).then_some(None));
        let attempts = self.attempts.iter().flat_map(|attempt| parts(attempt.cost));
        let own = self.calls.iter().flat_map(|(_, call)| call.costs());
        own.chain(unheard).chain(attempts).collect()
    }

    /// Their requests to models.
    pub fn requests(&self) -> Requests {
        let unheard = Requests { total: self.unheard() as u64, with_usage: 0 };
        self.calls.iter().map(|(_, call)| call.requests()).chain([unheard]).sum()
    }
}
