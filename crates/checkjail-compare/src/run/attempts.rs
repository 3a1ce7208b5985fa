//! The record of every attempt at a run, from which rows are made and an experiment resumes.

use std::collections::BTreeMap;
use std::fs::TryLockError;
use std::path::{Path, PathBuf};

use checkjail_model::{Cost, Outcome, text};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Shard;
use super::logs::PAGE_FILE;
use crate::analysis::tidy;
use crate::row::{Facts, Key, LEFT_OUT, Requests, UNFINISHED};
use crate::store::Log;
use crate::{Error, Result, Row, Store};

#[derive(Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(super) enum Event {
    Started(Start),
    Ended { attempt: String, end: End },
    Graded { attempt: String, grade: Grade },
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Start {
    pub(super) attempt: String,
    pub(super) time: Timestamp,
    pub(super) key: Key,
    pub(super) plan: String,
    /// Holds its copy of the task, until that has a score.
    pub(super) folder: PathBuf,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(super) enum End {
    /// The arm's result, good or bad.
    Finished(Finish),
    /// It says nothing of the arm, but has cost something.
    Failed { why: String, cost: Cost },
    /// It ended before any model was called.
    Void { why: String },
}

impl End {
    pub(super) fn lost(cost: Cost) -> Self {
        Self::Failed { why: "its copy was lost before it had a score".into(), cost }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Finish {
    pub(super) outcome: Outcome,
    pub(super) cost: Cost,
    pub(super) requests: Requests,
    pub(super) delivered: Option<bool>,
    #[serde(default)]
    pub(super) facts: Facts,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Grade {
    pub(super) score: Option<f64>,
    pub(super) trajectory_score: Option<f64>,
    pub(super) cost_usd: Option<f64>,
    pub(super) error: Option<String>,
    /// The id of the scorer as it then was.
    pub(super) scorer: String,
    /// Why the tests of a manifest's task gave 0.
    pub(super) detail: Option<String>,
    /// What the probes found in the patch, on those tests.
    pub(super) probe_findings: Option<u32>,
}

pub(super) struct Attempt {
    pub(super) start: Start,
    pub(super) end: Option<End>,
    /// A scorer that failed may be mended and asked again.
    pub(super) grades: Vec<Grade>,
}

impl Attempt {
    pub(super) fn is_finished(&self) -> bool {
        matches!(self.end, Some(End::Finished(_)))
    }
}

/// The attempts at each run, oldest first.
pub(super) type Attempts = BTreeMap<Key, Vec<Attempt>>;

impl Store {
    /// The log of one shard, unless a live `compare` may be making the same runs.
    pub(super) fn claim(&self, shard: Shard) -> Result<Log<Event>> {
        // One claim at a time, since to look at another's lock is to hold it for a moment.
        let turn: Log<Event> = Log::open(&self.folder.join("claims.lock"))?;
        turn.file.file().lock()?;
        let own: Log<Event> = Log::open(&self.log_of(shard))?;
        for other in self.shards()?.into_iter().filter(|other| shard.may_overlap(*other)) {
            match Log::<Event>::open(&self.log_of(other))?.file.file().try_lock() {
                Ok(()) => {}
                Err(TryLockError::Error(error)) => return Err(error.into()),
                Err(TryLockError::WouldBlock) => {
                    return Err(Error::Refused(format!(
                        "this plan is in use by another `compare`, which makes part {}/{} of it.\n\
                         Wait for that, or give each a --shard of its own, with the same N.",
                        other.index, other.count
                    )));
                }
            }
        }
        own.file.file().lock()?;
        own.mend()?;
        Ok(own)
    }

    fn log_of(&self, Shard { index, count }: Shard) -> PathBuf {
        self.folder.join(format!("attempts-{index}-of-{count}.jsonl"))
    }

    fn shards(&self) -> Result<Vec<Shard>> {
        let shard = |name: &str| {
            name.strip_prefix("attempts-")?
                .strip_suffix(".jsonl")?
                .replace("-of-", "/")
                .parse()
                .ok()
        };
        let entries = fs_err::read_dir(&self.folder)?.flatten();
        Ok(entries.filter_map(|entry| shard(entry.file_name().to_str()?)).collect())
    }

    /// Those of every shard that has run with this state.
    pub(super) fn attempts(&self) -> Result<Attempts> {
        let mut events: Vec<Event> = Vec::new();
        for shard in self.shards()? {
            events.extend(Log::<Event>::read(&self.log_of(shard))?);
        }
        // One shard may close an attempt that another began, or find that its copy is lost.
        events.sort_by_key(|event| match event {
            Event::Started(_) => 0,
            Event::Ended { end: End::Finished(_), .. } => 1,
            _ => 2,
        });
        let mut by_id: BTreeMap<String, Attempt> = BTreeMap::new();
        for event in events {
            match event {
                Event::Started(start) => {
                    by_id.insert(
                        start.attempt.clone(),
                        Attempt { start, end: None, grades: Vec::new() },
                    );
                }
                Event::Ended { attempt, end } => {
                    by_id.entry(attempt).and_modify(|attempt| attempt.end = Some(end));
                }
                Event::Graded { attempt, grade } => {
                    by_id.entry(attempt).and_modify(|attempt| attempt.grades.push(grade));
                }
            }
        }
        let mut attempts = Attempts::new();
        for attempt in by_id.into_values() {
            attempts.entry(attempt.start.key.clone()).or_default().push(attempt);
        }
        attempts.values_mut().for_each(|of_run| of_run.sort_by_key(|attempt| attempt.start.time));
        Ok(attempts)
    }
}

/// The row of a run that has been attempted.
pub(super) fn row(store: &Store, attempts: &[Attempt]) -> Option<Row> {
    let attempt = attempts.iter().find(|attempt| attempt.is_finished()).or(attempts.last())?;
    let failed = attempts.iter().filter_map(|attempt| match &attempt.end {
        Some(End::Failed { cost, .. }) => Some(cost.usd),
        _ => None,
    });
    let grade = attempt.grades.last();
    let (outcome, cost, requests, delivered, facts) = match attempt.end {
        Some(End::Finished(Finish { outcome, cost, requests, delivered, facts })) => {
            (outcome.word(), cost, requests, delivered, facts)
        }
        _ => (UNFINISHED, Cost::default(), Requests::default(), None, Facts::default()),
    };
    let detail: Option<&String> = match &attempt.end {
        Some(End::Failed { why, .. } | End::Void { why }) => Some(why),
        _ => grade.and_then(|grade| grade.error.as_ref().or(grade.detail.as_ref())),
    };
    let probe_findings = facts.probe_findings.max(grade.and_then(|grade| grade.probe_findings));
    let (report, logs) = links(&store.logs_of(&attempt.start.attempt));
    Some(Row {
        key: attempt.start.key.clone(),
        score: grade.and_then(|grade| grade.score),
        cost_usd: cost.usd.map(tidy),
        cost_complete: Some(cost.complete),
        delivered,
        requests,
        trajectory_score: grade.and_then(|grade| grade.trajectory_score),
        grading_cost_usd: attempt
            .grades
            .iter()
            .map(|grade| grade.cost_usd)
            .collect::<Cost>()
            .usd
            .map(tidy),
        failed_attempts: failed.clone().count() as u32,
        failed_cost_usd: failed.collect::<Cost>().usd.map(tidy),
        outcome: Some(outcome.into()),
        plan: Some(attempt.start.plan.clone()),
        facts: Facts { probe_findings, ..facts },
        detail: detail.map(|why| one_line(why)),
        report,
        logs,
    })
}

/// What a run's row becomes when its task has failed the pre-flight, whose logs are in `logs`.
pub(super) fn left_out(row: Row, why: &str, logs: &Path) -> Row {
    let (report, logs) = links(logs);
    Row { outcome: Some(LEFT_OUT.into()), detail: Some(one_line(why)), report, logs, ..row }
}

/// The page and the folder, where they exist.
fn links(logs: &Path) -> (Option<PathBuf>, Option<PathBuf>) {
    let existing = |path: PathBuf| path.exists().then_some(path);
    (existing(logs.join(PAGE_FILE)), existing(logs.into()))
}

/// A message may quote a maker, and `--csv -` prints it to a terminal.
pub(super) fn one_line(message: &str) -> String {
    let words: Vec<&str> = message.split_whitespace().collect();
    format!("{:.600}", text::line(&words.join(" "))).trim_end().into()
}
