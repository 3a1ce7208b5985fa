//! Running a jailed command for the record: its log, its accesses, and what it was refused.

use std::cell::RefCell;
use std::io;

use checkjail_model::{Access, Audited, Decision, Denial, Event, Exit, Op, Role, Usage};
use checkjail_runners::output::{Failure, Scanner};
use checkjail_sandbox::{Job, OpenJail, Ran, Stream, Watcher};

use crate::authorship::Authorship;
use crate::error::Result;
use crate::log::Log;
use crate::recorder::Recorder;

const MOST_DENIALS: usize = 20;
/// How many events may wait in memory.
const MOST_HELD: usize = 200_000;

/// Where the events of some commands go.
pub(crate) struct Feed<'a> {
    recorder: &'a Recorder<'a>,
    /// The name of a feed that holds its events back, and those events.
    held: Option<(&'a str, RefCell<Vec<Event>>)>,
    /// Notes what a maker changes.
    authorship: Option<&'a RefCell<Authorship>>,
}

/// What a watched command did, in short.
pub(crate) struct Output {
    pub(crate) exit: Exit,
    pub(crate) duration_ms: u64,
    /// The first that were refused, those in the workspace before the others.
    pub(crate) denials: Vec<Denial>,
    /// What it used through a gateway, for each model.
    pub(crate) metered: Vec<Usage>,
    /// Whether it called a model after its budget was spent.
    pub(crate) is_over_budget: bool,
    scanner: Scanner,
}

impl Output {
    /// The first failing line. Finding it takes a few milliseconds, so ask only after a failure.
    pub(crate) fn failure(self) -> Option<Failure> {
        self.scanner.finish()
    }
}

/// Sees a command's output as it is, and may give lines to show in its place.
pub(crate) type Reader<'a> = &'a mut dyn FnMut(Stream, &[u8]) -> Option<Vec<String>>;

impl<'a> Feed<'a> {
    /// Events are recorded as they happen, and output is shown.
    pub(crate) fn live(recorder: &'a Recorder<'a>) -> Self {
        Self { recorder, held: None, authorship: None }
    }

    /// Like [`Self::live`], and also notes which paths the maker touches.
    pub(crate) fn of_maker(
        recorder: &'a Recorder<'a>,
        authorship: &'a RefCell<Authorship>,
    ) -> Self {
        Self { authorship: Some(authorship), ..Self::live(recorder) }
    }

    /// Events wait for [`Self::release`], and output goes only to logs that carry this name. So the
    /// journal tells of one jail at a time, though several run side by side.
    pub(crate) fn held(recorder: &'a Recorder<'a>, name: &'a str) -> Self {
        Self { recorder, held: Some((name, RefCell::default())), authorship: None }
    }

    pub(crate) fn release(self) -> io::Result<()> {
        let mut events = self.held.into_iter().flat_map(|(_, events)| events.into_inner());
        events.try_for_each(|event| self.recorder.record(&event))
    }

    pub(crate) fn record(&self, event: Event) -> io::Result<()> {
        let Some((_, events)) = &self.held else { return self.recorder.record(&event) };
        if events.borrow().len() >= MOST_HELD && matches!(event, Event::Access(_)) {
            let why =
                format!("a further stage of a check records only its first {MOST_HELD} accesses");
            return self.recorder.record(&Event::Gap(why));
        }
        events.borrow_mut().push(event);
        Ok(())
    }

    /// Announces a command as `name`, and runs it to its end. Its output is logged and shown with
    /// secrets masked.
    pub(crate) async fn watch(
        &self,
        jail: &mut OpenJail,
        name: &str,
        job: Job<'_>,
        read: Reader<'_>,
    ) -> Result<Output> {
        let (role, recorder) = (jail.role, self.recorder);
        tracing::debug!("running {} as the {role}", recorder.policy.mask.text(name));
        self.record(Event::Running { role, name: name.into() })?;
        let mut file = format!("lap-{}-{role}-{}", recorder.progress().lap, recorder.head().seq);
        file.extend(self.held.as_ref().map(|(name, _)| format!("-{name}")));
        let mut watch = Watch {
            feed: self,
            role,
            read,
            log: Log::new(recorder.file(&format!("{file}.log")).ok()),
            scanner: Scanner::new(),
            unfinished: Default::default(),
            denials: Vec::new(),
        };
        let Ran { exit, duration_ms, metered, is_over_budget } = jail.run(job, &mut watch).await?;
        let Watch { mut log, mut scanner, unfinished, mut denials, .. } = watch;
        for rest in unfinished {
            scanner.feed(&rest);
            log.append(&rest)?;
        }
        log.finish()?;
        denials.sort_by_key(|denial| denial.path.is_absolute());
        Ok(Output { exit, duration_ms, denials, metered, is_over_budget, scanner })
    }
}

/// One command, while it runs.
struct Watch<'a, 'r> {
    feed: &'a Feed<'a>,
    role: Role,
    read: Reader<'r>,
    log: Log,
    scanner: Scanner,
    /// For each stream, the end that may be the start of a secret.
    unfinished: [Vec<u8>; 2],
    denials: Vec<Denial>,
}

impl Watcher for Watch<'_, '_> {
    fn output(&mut self, stream: Stream, bytes: &[u8]) -> io::Result<()> {
        let Recorder { observer, policy, .. } = self.feed.recorder;
        let masked: Vec<u8> = policy.mask.stream(&mut self.unfinished[stream as usize], bytes);
        match (self.read)(stream, bytes) {
            _ if self.feed.held.is_some() => {}
            Some(lines) => lines.iter().for_each(|line| {
                observer.output(self.role, policy.mask.text(&format!("{line}\n")).as_bytes())
            }),
            None => observer.output(self.role, &masked),
        }
        self.scanner.feed(&masked);
        self.log.append(&masked)
    }

    fn access(&mut self, access: Access) -> io::Result<()> {
        if access.decision == Decision::Deny && is_telling(&access) {
            let is_alike = |seen: &&Denial| seen.path.is_absolute() == access.path.is_absolute();
            let has_room = self.denials.iter().filter(is_alike).count() < MOST_DENIALS;
            if has_room && self.denials.iter().all(|seen| seen.path != access.path) {
                self.denials.push(Denial::from(&access));
            }
        }
        self.feed.authorship.iter().for_each(|it| it.borrow_mut().note(&access));
        let lap: u32 = self.feed.recorder.progress().lap;
        self.feed.record(Event::Access(Audited { lap, role: self.role, access }))
    }

    fn gap(&mut self, why: String) -> io::Result<()> {
        self.feed.authorship.iter().for_each(|it| it.borrow_mut().give_up());
        self.feed.recorder.record(&Event::Gap(why))
    }

    fn hint(&mut self, hint: String) -> io::Result<()> {
        self.feed.recorder.notice(hint)
    }

    fn tick(&mut self) -> io::Result<()> {
        self.feed.recorder.observer.tick();
        self.feed.recorder.flush()
    }
}

/// Programs try these as a matter of course and do without, so they explain no failure.
fn is_telling(access: &Access) -> bool {
    let is_bytecode = access.path.iter().any(|part| part == "__pycache__");
    let is_index_refresh = access.path.ends_with("index.lock")
        && access.process.argv.iter().any(|word| ["status", "diff"].contains(&&*word.spelled()));
    let is_link_from_store = access.op == Op::Link
        && access.to.as_ref().is_some_and(|to| to.is_absolute() && to.is_file());
    // After `git stash`, git removes each folder above its log that is empty.
    let is_git_folder = access.op == Op::Delete && access.path.ends_with(".git");
    !is_git_folder && !is_bytecode && !is_index_refresh && !is_link_from_store
}
