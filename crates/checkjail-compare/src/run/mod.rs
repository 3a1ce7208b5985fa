//! Making the runs of a plan, several at a time, from wherever an earlier `compare` stopped.

mod attempt;
mod attempts;
mod child;
mod copy;
mod cover;
mod git;
mod grading;
mod keys;
mod logs;
mod preflight;
mod printed;
mod repository;
mod schedule;
mod scorer;
mod setup;
mod task;
mod trial;
mod work_folder;

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use checkjail_model::{Outcome, Tier, text};
use checkjail_tree::{Hash, files};
use signal_hook::consts::{SIGINT, SIGTERM};

use self::attempts::{Attempt, Attempts, End, Event, Finish, Grade, Start};
pub use self::child::die_with_parent_if_asked;
use self::preflight::{MakersGate, Preflight};
pub use self::schedule::Shard;
use self::setup::{SCORER_PART, Setup};
use self::work_folder::TempFolders;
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
    temp_folders: TempFolders,
    plan_id: String,
    scorer_id: String,
    is_signalled: Arc<AtomicBool>,
    /// The first error, which stops every job.
    error: Mutex<Option<Error>>,
}

enum Job<'a> {
    Run(&'a Key),
    Grade(Box<Start>, Finish),
}

/// What the pre-flight made of each task that has runs to make: how it is run, or why it isn't.
type Preflights<'a> = BTreeMap<&'a str, std::result::Result<MakersGate, String>>;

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
        temp_folders: TempFolders::claim(log.file.path()),
        log: log.into(),
        plan_id: setup.plan_id(),
        scorer_id: format!("{:.16}", Hash::of(scorer.as_bytes())),
        is_signalled: Arc::default(),
        error: Mutex::default(),
        setup,
        store,
        options,
        tell,
    };
    files::make_private_folder(&store.reports())?;
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&lab.is_signalled))?;
    }
    let mut jobs = lab.jobs(&keys, attempts)?;
    if lab.setup.cover.folder.is_none() && !jobs.is_empty() {
        let why = "the plan's folder holds your home or the temporary folder, so only the plan, \
                   the scorer and the tasks are hidden from makers; give it a folder of its own";
        tell(Progress::Trouble(why.into()));
    }
    let preflights: Preflights<'_> = lab.preflights(&jobs)?;
    let fault = |key: &Key| preflights.get(&*key.task)?.as_ref().err();
    let is_all_left_out = preflights.len() == lab.setup.tasks.len()
        && preflights.values().all(|preflight| preflight.is_err());
    if is_all_left_out && results == 0 {
        return Err(no_task_left(&preflights));
    }
    jobs.retain(|job| !matches!(job, Job::Run(key) if fault(key).is_some()));
    let total = keys.iter().filter(|key| fault(key).is_none()).count().max(jobs.len());
    tell(Progress::Step(format!(
        "{} to make, of {total}; the record is in {}",
        text::count(jobs.len(), "run"),
        store.folder.display()
    )));
    let done = AtomicUsize::new(total - jobs.len());
    lab.side_by_side(&jobs, |job| {
        let news: String = lab.work(job, &preflights)?;
        let done = done.fetch_add(1, Ordering::Relaxed) + 1;
        tell(Progress::Step(format!("[{done}/{total}] {news}")));
        Ok(())
    })?;

    let attempts = store.attempts()?;
    let row =
        |key: &Key| match (attempts.get(key).and_then(|it| attempts::row(store, it)), fault(key)) {
            (row, Some(why)) if !row.as_ref().is_some_and(Row::is_finished) => {
                let blank = || Row { plan: Some(lab.plan_id.clone()), ..Row::blank(key.clone()) };
                let logs: PathBuf = Preflight::of(&lab, &key.task).logs();
                Some(attempts::left_out(row.unwrap_or_else(blank), why, &logs))
            }
            (row, _) => row,
        };
    Ok(keys.iter().filter_map(row).collect())
}

fn no_task_left(preflights: &Preflights<'_>) -> Error {
    let faults = preflights.iter().filter_map(|(task, it)| Some((task, it.as_ref().err()?)));
    let faults: String = faults.take(10).map(|(task, why)| format!("\n{task}: {why}")).collect();
    Error::Refused(format!(
        "no task has passed the pre-flight, so there is nothing to run.{faults}"
    ))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Lab<'_> {
    /// What is left to do, once the attempts that a crash left open are closed.
    fn jobs<'k>(&self, keys: &'k [Key], mut attempts: Attempts) -> Result<Vec<Job<'k>>> {
        let mut jobs: Vec<Job<'_>> = Vec::new();
        for key in keys {
            let mut job = Some(Job::Run(key));
            for Attempt { start, end, grades } in attempts.remove(key).unwrap_or_default() {
                let End::Finished(finish) = end.map_or_else(|| self.recover(&start), Ok)? else {
                    continue;
                };
                if grades.is_empty() && self.is_lost(&start) {
                    let end = End::lost(finish.cost);
                    self.record(&Event::Ended { attempt: start.attempt, end })?;
                    continue;
                }
                // A scorer is asked again once it has changed. A trial's grade names no scorer, so
                // a patch that couldn't be tried is always tried again.
                let may_now_work = |grade: &Grade| {
                    grade.error.is_some() && grade.scorer != self.scorer_id && !self.is_lost(&start)
                };
                job = grades
                    .last()
                    .is_none_or(may_now_work)
                    .then(|| Job::Grade(start.into(), finish));
            }
            jobs.extend(job);
        }
        Ok(jobs)
    }

    /// Checks each task that has a run to make, unless it has passed as it now is.
    fn preflights<'k>(&self, jobs: &[Job<'k>]) -> Result<Preflights<'k>> {
        let tasks = jobs.iter().filter_map(|job| match job {
            Job::Run(key) => Some(key.task.as_str()),
            Job::Grade(..) => None,
        });
        let sound: BTreeMap<String, MakersGate> =
            self.store.sound_tasks()?.into_iter().map(|it| (it.id, it.gate)).collect();
        let (mut known, mut unknown) = (Preflights::new(), Vec::new());
        for task in tasks.collect::<BTreeSet<&str>>() {
            match sound.get(&Preflight::of(self, task).id()) {
                Some(gate) => drop(known.insert(task, Ok(*gate))),
                None => unknown.push(task),
            }
        }
        let known = Mutex::new(known);
        self.side_by_side(&unknown, |task| {
            let preflight = match Preflight::of(self, task).run() {
                Err(Error::Refused(why)) => Err(attempts::one_line(&why)),
                other => Ok(other?),
            };
            (self.tell)(match &preflight {
                Ok(MakersGate::Given) => Progress::Step(format!("pre-flight: {task} is sound")),
                Ok(MakersGate::Withheld) => Progress::Step(format!(
                    "pre-flight: {task} is sound; its gate needs the test patch, so makers work without it"
                )),
                Err(why) => Progress::Trouble(format!("pre-flight: {task} is left out: {why}")),
            });
            lock(&known).insert(task, preflight);
            Ok(())
        })?;
        Ok(known.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    /// Works through the items, `--jobs` at a time, until one fails.
    fn side_by_side<T: Sync>(
        &self,
        items: &[T],
        work: impl Fn(&T) -> Result<()> + Sync,
    ) -> Result<()> {
        let taken = AtomicUsize::new(0);
        let worker = || {
            while let Some(item) = items.get(taken.fetch_add(1, Ordering::Relaxed)) {
                if let Err(error) = self.go_on().and_then(|()| work(item)) {
                    lock(&self.error).get_or_insert(error);
                    return;
                }
            }
        };
        std::thread::scope(|scope| {
            for _ in 0..self.options.jobs.get().min(items.len()) {
                scope.spawn(worker);
            }
        });
        lock(&self.error).take().map_or(Ok(()), Err)
    }

    /// Returns a line on how the run came out.
    fn work(&self, job: &Job<'_>, preflights: &Preflights<'_>) -> Result<String> {
        let key = match job {
            Job::Run(key) => key,
            Job::Grade(start, finish) => return self.conclude(start, *finish),
        };
        let gate: MakersGate = preflights[&*key.task].clone().map_err(Error::Refused)?;
        for retries_left in (0..=self.setup.plan.retries).rev() {
            match self.attempt(key, gate, retries_left)? {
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
        let (Start { key, attempt, .. }, work) = (start, self.work_folder(start));
        let task = &self.setup.tasks[&key.task];
        let grade = match (task.instance(), &self.setup.scorer) {
            _ if self.is_lost(start) => {
                Grade { error: Some("the copy is gone".into()), ..Grade::default() }
            }
            (Some(instance), _) => grading::grade(self, (task, instance), start)?,
            (None, Some(scorer)) => self.grade(scorer, &key.task, &work)?,
            (None, None) => {
                Grade { score: Some((outcome == Outcome::Passed).into()), ..Grade::default() }
            }
        };
        self.record(&Event::Graded { attempt: attempt.clone(), grade: grade.clone() })?;
        match (grade.error, &self.setup.scorer) {
            (Some(why), Some(_)) => {
                files::remove_all(&work.state())?;
                let copy = work.workspace.display();
                (self.tell)(Progress::Trouble(format!(
                    "{key}: the scorer failed on {copy}: {why}"
                )));
            }
            (Some(why), None) => {
                work.clear()?;
                (self.tell)(Progress::Trouble(format!(
                    "{key}: its patch couldn't be tried, and the same command tries it again: {why}"
                )));
            }
            (None, _) => work.clear()?,
        }
        let score = grade.score.map_or("no score".into(), |score| format!("score {score:.3}"));
        Ok(format!("{key}: {outcome}, {score}, cost {cost}"))
    }

    fn record(&self, event: &Event) -> Result<()> {
        Ok(lock(&self.log).append(event)?)
    }

    fn is_stopping(&self) -> bool {
        self.is_signalled.load(Ordering::Relaxed) || lock(&self.error).is_some()
    }

    fn go_on(&self) -> Result<()> {
        if self.is_stopping() { Err(Error::Interrupted) } else { Ok(()) }
    }
}
