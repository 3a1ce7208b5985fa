//! The sealed plan, and each later change to it.

use std::collections::{BTreeMap, BTreeSet};

use checkjail_tree::Hash;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::rule::Clause;
use crate::store::Log;
use crate::{Plan, Result, Store};

/// What each part of an experiment is, by the part's name.
pub(crate) type Parts = BTreeMap<String, String>;

/// The experiment as it stood from one moment on.
#[derive(Serialize, Deserialize)]
struct Edition {
    time: Timestamp,
    /// How many results were known then.
    results: usize,
    keys: Parts,
    /// The hashes of tasks and programs. An analysis alone doesn't read them.
    files: Option<Parts>,
    text: String,
}

/// A change after the seal.
#[derive(Serialize)]
pub(crate) struct Amendment {
    pub(crate) time: Timestamp,
    pub(crate) results_existed: bool,
    pub(crate) results: usize,
    pub(crate) changes: Vec<Change>,
}

#[derive(Serialize)]
pub(crate) struct Change {
    pub(crate) part: String,
    pub(crate) from: Option<String>,
    pub(crate) to: Option<String>,
}

/// What this machine knows of how the plan came to be as it is.
#[derive(Serialize)]
pub(crate) struct History {
    /// When the plan was sealed, if that was before any result.
    pub(crate) sealed: Option<Timestamp>,
    pub(crate) amendments: Vec<Amendment>,
}

impl Plan {
    /// What the file means, whatever its comments, order and spacing.
    fn keys(&self) -> Parts {
        let spell = |mut value: serde_json::Value| {
            value.sort_all_objects();
            value.to_string()
        };
        let list = |clauses: &[Clause]| {
            clauses.iter().map(Clause::to_string).collect::<Vec<String>>().join("; ")
        };
        let settings = [
            ("tasks", spell(json!(self.tasks))),
            ("runs", self.runs.unwrap_or(1).to_string()),
            ("seed", self.seed.to_string()),
            ("score", spell(json!(self.score))),
            ("scorer", spell(json!(self.scorer))),
            ("retries", self.retries.to_string()),
            ("trajectory", self.trajectory.to_string()),
            ("allow_green", self.allow_green.to_string()),
            ("rule.continue", list(&self.rule.r#continue)),
            ("rule.close", list(&self.rule.close)),
        ];
        // A plan without a manifest keeps the id that it has in older records.
        let of_manifest = [
            ("show_tests", self.show_tests.to_string()),
            ("manifest", spell(json!(self.manifest))),
        ];
        let settings =
            settings.into_iter().chain(of_manifest.into_iter().filter(|_| self.has_manifest()));
        let arms =
            self.arms.iter().map(|arm| (format!("arm.{}", arm.name), spell(json!(arm.keys))));
        settings.map(|(name, value)| (name.into(), value)).chain(arms).collect()
    }

    /// How the id of this plan starts, on any machine. The hash of its files follows.
    pub(crate) fn id_start(&self) -> String {
        format!("p{}-", digest(&self.keys()))
    }
}

pub(crate) fn digest(parts: &Parts) -> String {
    format!("{:.8}", Hash::of(json!(parts).to_string().as_bytes()))
}

impl Store {
    /// Seals the plan, or amends the seal if the plan differs from it.
    pub(crate) fn seal(
        &self,
        plan: &Plan,
        files: Option<Parts>,
        results: usize,
    ) -> Result<History> {
        let path = self.folder.join("plan.jsonl");
        let log: Log<Edition> = Log::open(&path)?;
        log.file.file().lock()?;
        let mut editions: Vec<Edition> = Log::read(&path)?;
        let last = editions.last();
        let now = Edition {
            time: Timestamp::now(),
            results: results.max(last.map_or(0, |last| last.results)),
            keys: plan.keys(),
            files: files.or_else(|| last?.files.clone()),
            text: plan.text.clone(),
        };
        // That there are results is news too: a later run would know nothing of a CSV's.
        let is_same = |last: &Edition| {
            (&last.keys, &last.files, last.results > 0) == (&now.keys, &now.files, now.results > 0)
        };
        if !last.is_some_and(is_same) {
            log.mend()?;
            log.append(&now)?;
            editions.push(now);
        }
        let amendments = editions.iter().zip(&editions[1..]).filter_map(|(old, new)| {
            let files = old.files.iter().zip(&new.files);
            let parts = [(&old.keys, &new.keys)].into_iter().chain(files);
            let changes: Vec<Change> = parts.flat_map(|(old, new)| changes(old, new)).collect();
            let Edition { time, results, .. } = *new;
            let amendment = Amendment { time, results_existed: results > 0, results, changes };
            (!amendment.changes.is_empty()).then_some(amendment)
        });
        let first = editions.first().filter(|first| first.results == 0);
        Ok(History { sealed: first.map(|first| first.time), amendments: amendments.collect() })
    }
}

fn changes(old: &Parts, new: &Parts) -> Vec<Change> {
    let names: BTreeSet<&String> = old.keys().chain(new.keys()).collect();
    let change = |name: &String| Change {
        part: name.clone(),
        from: old.get(name).cloned(),
        to: new.get(name).cloned(),
    };
    names.into_iter().map(change).filter(|change| change.from != change.to).collect()
}
