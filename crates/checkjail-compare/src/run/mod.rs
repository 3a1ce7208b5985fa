//! Making the runs of a plan, several at a time, from wherever an earlier `compare` stopped.

mod attempt;
mod attempts;
mod child;
mod cover;
mod keys;
mod schedule;
mod scorer;
mod setup;

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use checkjail_model::{Outcome, Tier, text};
use checkjail_tree::{Hash, files};
use signal_hook::consts::{SIGINT, SIGTERM};

use self::attempts::{Attempt, Attempts, End, Event, Finish, Grade, Start};
pub use self::child::die_with_parent_if_asked;
pub use self::schedule::Shard;
use self::setup::{SCORER_PART, Setup};
use crate::row::Key;
use crate::store::Log;
use crate::{Error, Plan, Result, Row, Store};

/// What the command line adds to a plan. None of it changes a result.
pub struct Options {
    /// The part to make.
    pub shard: Shard,
    /// How many runs to make at a time.
    pub jobs: NonZeroUsize,
    /// The tier to insist on.
    pub tier: Option<Tier>,
    /// Where results are written, which no maker may read.
    pub outputs: Vec<PathBuf>,
}

/// News for a person. It may quote a maker or the scorer.
pub enum Progress {
    /// The work goes on.
    Step(String),
    /// Something went wrong, and the work goes on all the same.
    Trouble(String),
}

/// What all attempts share.
struct Lab<'a> {
    setup: Setup<'a>,
    store: &'a Store,
    options: &'a Options,
    tell: &'a (dyn Fn(Progress) + Sync),
    log: Mutex<Log<Event>>,
    /// The folder that holds what each `run` printed.
    reports: PathBuf,
    plan_id: String,
    scorer_id: String,
    is_signalled: Arc<AtomicBool>,
    /// The first error, which stops every job.
    error: OnceLock<Error>,
}

enum Job<'a> {
    Run(&'a Key),
    Grade(Start, Finish),
}

/// Makes the shard's runs that have no result yet, and returns the rows of all of them.
pub fn run(
    plan: &Plan,
    store: &Store,
    options: &Options,
    tell: &(dyn Fn(Progress) + Sync),
) -> Result<Vec<Row>> {
    let log = store.claim(options.shard)?;
    let setup = Setup::new(plan, store, &options.outputs)?;
    let tasks = setup.tasks.keys().map(String::as_str).collect();
    let keys = schedule::schedule(plan, tasks, options.shard);
    let cells: BTreeSet<(&str, &str)> = keys.iter().map(|key| (&*key.arm, &*key.task)).collect();
    cells.into_iter().try_for_each(|(arm, task)| setup.check_keys(arm, task))?;

    let attempts = store.attempts()?;
    let results = attempts.values().filter(|run| run.iter().any(Attempt::is_finished)).count();
    store.seal(plan, Some(setup.files.clone()), results)?;

    let scorer = format!("{:?} {} {}", plan.score, plan.scorer, setup.files[SCORER_PART]);
    let lab = Lab {
        log: log.into(),
        reports: store.folder.join("reports"),
        plan_id: setup.plan_id(),
        scorer_id: format!("{:.16}", Hash::of(scorer.as_bytes())),
        is_signalled: Arc::default(),
        error: OnceLock::new(),
        setup,
        store,
        options,
        tell,
    };
    files::make_private_folder(&lab.reports)?;
    let jobs = lab.jobs(&keys, attempts)?;
    if lab.setup.cover.folder.is_none() && !jobs.is_empty() {
        let why = "the plan's folder holds your home or the temporary folder, so only the plan, \
                   the scorer and the tasks are hidden from makers; give it a folder of its own";
        tell(Progress::Trouble(why.into()));
    }
    tell(Progress::Step(format!(
        "{} to make, of {}; the record is in {}",
        text::count(jobs.len(), "run"),
        keys.len(),
        store.folder.display()
    )));
    lab.work_through(&jobs, keys.len())?;
    let attempts = store.attempts()?;
    Ok(keys.iter().filter_map(|key| attempts::row(attempts.get(key)?)).collect())
}

impl Lab<'_> {
    /// What is left to do, once the attempts that a crash left open are closed.
    fn jobs<'k>(&self, keys: &'k [Key], mut attempts: Attempts) -> Result<Vec<Job<'k>>> {
        let mut jobs: Vec<Job<'_>> = Vec::new();
        for key in keys {
            let mut job = Some(Job::Run(key));
            for Attempt { start, end, grades } in attempts.remove(key).unwrap_or_default() {
                let end = end.map_or_else(|| self.recover(&start), Ok)?;
                if let End::Finished(finish) = end {
                    let may_now_work = |grade: &Grade| {
                        grade.error.is_some()
                            && grade.scorer != self.scorer_id
                            && self.desk(&start).is_ours()
                    };
                    job =
                        grades.last().is_none_or(may_now_work).then_some(Job::Grade(start, finish));
                }
            }
            jobs.extend(job);
        }
        Ok(jobs)
    }

    fn work_through(self, jobs: &[Job<'_>], total: usize) -> Result<()> {
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, Arc::clone(&self.is_signalled))?;
        }
        let (taken, done) = (AtomicUsize::new(0), AtomicUsize::new(total - jobs.len()));
        let work = || {
            while let Some(job) = jobs.get(taken.fetch_add(1, Ordering::Relaxed)) {
                match self.go_on().and_then(|()| self.work(job)) {
                    Ok(news) => {
                        let done = done.fetch_add(1, Ordering::Relaxed) + 1;
                        (self.tell)(Progress::Step(format!("[{done}/{total}] {news}")));
                    }
                    Err(error) => return drop(self.error.set(error)),
                }
            }
        };
        std::thread::scope(|scope| {
            for _ in 0..self.options.jobs.get().min(jobs.len()) {
                scope.spawn(work);
            }
        });
        self.error.into_inner().map_or(Ok(()), Err)
    }

    /// Returns a line on how the run came out.
    fn work(&self, job: &Job<'_>) -> Result<String> {
        let key = match job {
            Job::Run(key) => key,
            Job::Grade(start, finish) => return self.conclude(start, *finish),
        };
        for retries_left in (0..=self.setup.plan.retries).rev() {
            match self.attempt(key, retries_left)? {
                (start, End::Finished(finish)) => return self.conclude(&start, finish),
                (_, End::Failed { why, .. } | End::Void { why }) => {
                    self.go_on()?;
                    (self.tell)(Progress::Trouble(format!("{key}: an attempt failed: {why}")));
                }
            }
        }
        Ok(format!("{key}: no result; the same command tries it again"))
    }

    /// Scores a finished run. Its copy is kept for as long as a mended scorer might want it.
    fn conclude(&self, start: &Start, Finish { outcome, cost, .. }: Finish) -> Result<String> {
        let (Start { key, attempt, .. }, desk) = (start, self.desk(start));
        let grade = match &self.setup.scorer {
            Some(scorer) if desk.is_ours() => self.grade(scorer, &key.task, &desk)?,
            Some(_) => Grade { error: Some("the copy is gone".into()), ..Grade::default() },
            None => Grade { score: Some((outcome == Outcome::Passed).into()), ..Grade::default() },
        };
        self.record(&Event::Graded { attempt: attempt.clone(), grade: grade.clone() })?;
        match grade.error {
            Some(why) => {
                files::remove_all(&desk.state())?;
                let copy = desk.workspace.display();
                (self.tell)(Progress::Trouble(format!(
                    "{key}: the scorer failed on {copy}: {why}"
                )));
            }
            None => desk.clear()?,
        }
        let score = grade.score.map_or("no score".into(), |score| format!("score {score:.3}"));
        Ok(format!("{key}: {outcome}, {score}, cost {cost}"))
    }

    fn record(&self, event: &Event) -> Result<()> {
        Ok(self.log.lock().unwrap_or_else(PoisonError::into_inner).append(event)?)
    }

    fn is_stopping(&self) -> bool {
        self.is_signalled.load(Ordering::Relaxed) || self.error.get().is_some()
    }

    fn go_on(&self) -> Result<()> {
        if self.is_stopping() { Err(Error::Interrupted) } else { Ok(()) }
    }
}
