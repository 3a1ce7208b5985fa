//! A race, from top to bottom: the baseline, the attempts side by side, and the winner.

use std::collections::BTreeSet;
use std::pin::pin;
use std::rc::Rc;
use std::time::Instant;

use checkjail_model::{Attempt, Ending, Event, Outcome, text};
use checkjail_policy::Policy;
use checkjail_tree::{Seal, SealedTree};
use futures_util::StreamExt;

use super::apply::{Application, Conflicts};
use super::attempt::{Entrant, describe, discard};
use super::cross;
use crate::budget::SharedBudget;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::originals::Originals;
use crate::recorder::Observer;
use crate::refusal::Refusal;
use crate::run::{self, Run, ending};
use crate::sealing;
use crate::services::Services;

/// How a race with no winner ends: as the first of these that one of its attempts did.
const BEST_FIRST: [Outcome; 5] =
    [Outcome::Review, Outcome::Unverified, Outcome::Escalated, Outcome::Blocked, Outcome::Halted];

pub(crate) struct Race<'a> {
    context: &'a Context,
    services: &'a Services<'a>,
    started: Instant,
    /// The time that it had taken before `started`.
    earlier_ms: u64,
}

impl<'a> Race<'a> {
    pub(crate) fn new(context: &'a Context, services: &'a Services<'a>) -> Self {
        Self { context, services, started: Instant::now(), earlier_ms: 0 }
    }

    /// Takes the race to its end, from its start or from where its journal has it.
    pub(crate) async fn finish(mut self, tree: SealedTree, note: Option<String>) -> Result<Ending> {
        let services @ Services { recorder, .. } = self.services;
        let policies: Vec<Policy> = self.policies()?;
        let observers: Vec<Box<dyn Observer>> =
            (1..).take(policies.len()).map(|n| recorder.observer.of_attempt(n)).collect();
        let known: Vec<Attempt> = self.attempts()?;
        let mut entrants: Vec<Entrant<'_>> = Vec::new();
        let mut tree: SealedTree = if known.len() < policies.len() {
            let tree: SealedTree = Run::new(services, tree).prepare().await?;
            Originals::remember(services, &tree).await?;
            // All at once, since a person may edit the workspace while attempts wait their turn.
            for (policy, observer) in policies.into_iter().zip(&observers) {
                services.go_on()?;
                entrants.push(Entrant::start(services, &tree, policy, &**observer).await?);
            }
            tree
        } else {
            let is_won = known.iter().any(Attempt::is_clean_pass) && !self.runs_all();
            let is_open = |attempt: &Attempt| {
                !is_won && !matches!(attempt.outcome, Some(Outcome::Passed | Outcome::Unverified))
            };
            for ((policy, observer), attempt) in policies.into_iter().zip(&observers).zip(&known) {
                if is_open(attempt) {
                    self.insist_on_same_tests(&tree, attempt)?;
                    let (id, note) = (&attempt.run, note.clone());
                    entrants.push(Entrant::resume(services, id, policy, note, &**observer).await?);
                }
            }
            let times = known.iter().map(|it| it.after_ms);
            self.earlier_ms =
                times.chain(entrants.iter().map(|it| it.spent().1)).max().unwrap_or(0);
            tree
        };
        let first_error: Option<Error> = self.run(&entrants, &known).await?;
        drop(entrants);
        services.go_on()?;

        let attempts: Vec<Attempt> = self.attempts()?;
        tree.refresh()?;
        if let Err(error) = cross::check(services, &tree, &attempts).await {
            services.go_on()?;
            recorder
                .notice(format!("the attempts couldn't be tried on each other's tests: {error}"))?;
        }
        let Some(winner) = self.winner(&attempts) else { return no_winner(&attempts, first_error) };
        let application = Application::new(services, &winner.run, Conflicts::Refuse)?;
        let ending: Ending = application.carry_out(&mut tree).await?;
        if ending.outcome == Some(Outcome::Passed) {
            for attempt in &attempts {
                discard(self.context, services, &attempt.run).await?;
            }
        }
        Ok(ending)
    }

    /// An attempt has the tests that the race began with, so it can't go on once those have changed.
    fn insist_on_same_tests(&self, tree: &SealedTree, attempt: &Attempt) -> Result<()> {
        sealing::insist(tree)?;
        let own = Seal::load(&sealing::seal_file(&self.services.state.of_attempt(&attempt.run)))?;
        if own.is_some_and(|own| own.id != tree.seal.id) {
            return Err(Refusal::SealedSinceRace.into());
        }
        Ok(())
    }

    /// One for each attempt, so that a maker that can't start stops the race before it costs anything.
    fn policies(&self) -> Result<Vec<Policy>> {
        let Policy { workspace, host, flags, .. } = &*self.services.policy;
        let load = |flags| {
            let policy = Policy::load(workspace, host.clone(), flags)?;
            run::check_maker(&policy).map(|()| policy)
        };
        flags.of_attempts().map(load).collect()
    }

    /// The attempts that have a copy, as their own journals have them now.
    fn attempts(&self) -> Result<Vec<Attempt>> {
        let journals = self.services.state.journals();
        let current = |Attempt { n, run, maker, after_ms, .. }: Attempt| {
            Ok(Attempt { n, maker, after_ms, ..describe(&journals, &run)? })
        };
        journals.summary(&self.services.recorder.run())?.attempts.into_iter().map(current).collect()
    }

    /// Runs the entrants until all have ended. Returns the first error that ended one.
    async fn run(&self, entrants: &[Entrant<'_>], known: &[Attempt]) -> Result<Option<Error>> {
        let Services { policy, recorder, .. } = self.services;
        let is_idle = |it: &&Attempt| entrants.iter().all(|entrant| entrant.n != it.n);
        let spent = known.iter().filter(is_idle).filter_map(|it| it.cost.usd);
        let spent: f64 = spent.chain(entrants.iter().map(|it| it.spent().0)).sum();
        let budget = Rc::new(SharedBudget::new(recorder.progress().spent_usd + spent));
        for entrant in entrants {
            recorder.record(&entrant.standing(self.elapsed_ms())?)?;
        }
        recorder.sync()?;

        let jobs: usize = policy.flags.jobs.map_or(entrants.len(), |jobs| jobs as usize).max(1);
        let mut open: BTreeSet<u32> = entrants.iter().map(|entrant| entrant.n).collect();
        let run =
            async |entrant| (entrant, Entrant::run(entrant, &budget, self.elapsed_ms()).await);
        let mut results =
            pin!(futures_util::stream::iter(entrants).map(run).buffer_unordered(jobs));
        let (mut first_error, mut recorded): (Option<Error>, Result<()>) = (None, Ok(()));
        budget.set_spenders(open.len().min(jobs) as u32);
        while let Some((entrant, result)) = results.next().await {
            open.remove(&entrant.n);
            budget.set_spenders(open.len().min(jobs) as u32);
            first_error = first_error.or(result.err());
            let standing: Result<Event> = entrant.standing(self.elapsed_ms());
            let has_won = matches!(&standing, Ok(Event::Attempt(it)) if it.is_clean_pass());
            recorded = recorded.and(standing.and_then(|event| Ok(recorder.record(&event)?)));
            // The others end by themselves, so that each keeps its work.
            if (has_won && !self.runs_all()) || recorded.is_err() {
                entrants.iter().filter(|it| open.contains(&it.n)).for_each(Entrant::stop);
            }
        }
        recorded.map(|()| first_error)
    }

    /// The first clean pass. Failing that, the first that a holdout gate leaves unconfirmed.
    fn winner<'w>(&self, attempts: &'w [Attempt]) -> Option<&'w Attempt> {
        let may_win = |it: &&Attempt| {
            it.is_clean_pass()
                || (it.outcome == Some(Outcome::Passed)
                    && !self.services.policy.flags.require_holdout)
        };
        attempts.iter().filter(may_win).min_by_key(|it| (!it.is_clean_pass(), it.after_ms))
    }

    fn runs_all(&self) -> bool {
        self.services.policy.flags.race_all
    }

    fn elapsed_ms(&self) -> u64 {
        self.earlier_ms + self.started.elapsed().as_millis() as u64
    }
}

fn no_winner(attempts: &[Attempt], first_error: Option<Error>) -> Result<Ending> {
    let has = |outcome: &Outcome| attempts.iter().any(|it| it.outcome == Some(*outcome));
    let none: String = format!("none of {} passed", text::count(attempts.len(), "attempt"));
    match (BEST_FIRST.into_iter().find(has), first_error) {
        (best, _) if has(&Outcome::Passed) => {
            let why = "the holdout gates confirm no attempt's pass";
            Ok(ending(best.unwrap_or(Outcome::Halted), Some(why.into())))
        }
        (None, Some(error)) => Err(error),
        (best, _) => Ok(ending(best.unwrap_or(Outcome::Halted), Some(none))),
    }
}
