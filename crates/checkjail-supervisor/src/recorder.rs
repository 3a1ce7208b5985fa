//! The one way that anything gets said: masked, into the journal, then to whoever watches.

use std::borrow::Cow;
use std::cell::{OnceCell, Ref, RefCell};
use std::collections::HashSet;
use std::io;
use std::path::PathBuf;
use std::rc::Rc;

use checkjail_model::{Ending, Event, Role};
use checkjail_policy::Policy;
use checkjail_record::journal::{Head, Writer};
use checkjail_verdict::Progress;

use crate::budget::SharedBudget;
use crate::error::{Error, Result, Status};

/// Watches a command as it goes.
pub trait Observer {
    /// An event that has just been recorded.
    fn event(&self, event: &Event);
    /// A piece of what a jailed command printed. It may hold anything.
    fn output(&self, role: Role, bytes: &[u8]);
    /// Called a few times a second while a jailed command runs.
    fn tick(&self);
    /// One that watches this attempt of a race.
    fn of_attempt(&self, n: u32) -> Box<dyn Observer>;
}

/// For work of which a person needs to see only the result.
pub(crate) struct Unwatched;

impl Observer for Unwatched {
    fn event(&self, _: &Event) {}

    fn output(&self, _: Role, _: &[u8]) {}

    fn tick(&self) {}

    fn of_attempt(&self, _: u32) -> Box<dyn Observer> {
        Box::new(Self)
    }
}

pub(crate) struct Recorder<'a> {
    pub(crate) observer: &'a dyn Observer,
    pub(crate) policy: Rc<Policy>,
    /// With the run's folder. Absent for commands that keep no journal.
    journal: RefCell<Option<(Writer, PathBuf)>>,
    progress: RefCell<Progress>,
    said: RefCell<HashSet<String>>,
    /// In a race, what all its attempts have spent.
    budget: OnceCell<Rc<SharedBudget>>,
}

impl<'a> Recorder<'a> {
    pub(crate) fn new(observer: &'a dyn Observer, policy: Rc<Policy>) -> Self {
        let (journal, progress, said, budget) = Default::default();
        Self { observer, policy, journal, progress, said, budget }
    }

    /// From here on events go into `journal`, and logs into `folder`.
    pub(crate) fn attach(&self, journal: Writer, folder: PathBuf, progress: Progress) {
        self.journal.replace(Some((journal, folder)));
        self.progress.replace(progress);
    }

    /// From here on the limits cover a whole race, which has taken `spent_ms` so far.
    pub(crate) fn share_limits(&self, budget: Rc<SharedBudget>, spent_ms: u64) {
        let mut progress = self.progress.borrow_mut();
        (progress.spent_usd, progress.spent_ms) = (budget.spend(0.0), spent_ms);
        self.budget.get_or_init(|| budget);
    }

    /// What the next turn may spend, if there is a cost limit.
    pub(crate) fn turn_budget_usd(&self) -> Option<f64> {
        let limit: f64 = self.policy.limits.cost_usd?;
        Some(self.budget.get().map_or(limit - self.progress().spent_usd, |all| all.share(limit)))
    }

    pub(crate) fn record(&self, event: &Event) -> io::Result<()> {
        if let Event::Notice(text) | Event::Gap(text) = event
            && !self.said.borrow_mut().insert(text.clone())
        {
            return Ok(());
        }
        self.record_unseen(event).map(|masked| self.observer.event(&masked))
    }

    /// Records an event without showing it, and returns it as it was recorded.
    pub(crate) fn record_unseen<'e>(&self, event: &'e Event) -> io::Result<Cow<'e, Event>> {
        let mut masked: Cow<'_, Event> = self.policy.mask.record(event)?;
        if let (Cow::Owned(Event::Started(start)), Event::Started(own)) = (&mut masked, event) {
            start.run.clone_from(&own.run);
        }
        self.with_journal(|journal| journal.append(&masked))?;
        let mut progress = self.progress.borrow_mut();
        let spent_usd: f64 = progress.spent_usd;
        progress.apply(&masked);
        if let Some(budget) = self.budget.get() {
            progress.spent_usd = budget.spend(progress.spent_usd - spent_usd);
        }
        Ok(masked)
    }

    /// Closes the journal with the result, or with the error and the status that it maps to.
    pub(crate) fn end(
        &self,
        result: Result<Ending>,
        status: fn(&Error) -> Status,
    ) -> Result<Ending> {
        let ending: Ending = result.map_err(|error| self.fail(error, status))?;
        self.record(&Event::Ended(ending.clone()))?;
        Ok(self.policy.mask.record(&ending)?.into_owned())
    }

    /// Closes the journal with an error, if it can still be written.
    pub(crate) fn fail(&self, error: Error, status: fn(&Error) -> Status) -> Error {
        let message: String = error.to_string();
        let _ = self.record(&Event::Ended(Ending {
            outcome: Some(error.outcome()),
            status: status(&error) as u8,
            detail: Some(message.clone()),
            tampered: if let Error::Tampered(paths) = &error { paths.clone() } else { Vec::new() },
            ..Ending::default()
        }));
        let masked: String = self.policy.mask.text(&message);
        if masked == message { error } else { Error::Masked(masked, error.into()) }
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

    /// The run's id. It is empty for a command that keeps no journal.
    pub(crate) fn run(&self) -> String {
        self.journal.borrow().as_ref().map(|(journal, _)| journal.run().into()).unwrap_or_default()
    }

    /// The end of its chain.
    pub(crate) fn head(&self) -> Head {
        self.journal
            .borrow()
            .as_ref()
            .map(|(journal, _)| journal.head().clone())
            .unwrap_or_default()
    }

    /// A file in the run's folder.
    pub(crate) fn file(&self, name: &str) -> io::Result<PathBuf> {
        let path = self.journal.borrow().as_ref().map(|(_, folder)| folder.join(name));
        path.ok_or_else(|| io::Error::other("this command keeps no journal"))
    }
}
