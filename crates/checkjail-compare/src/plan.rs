//! The plan file. `docs/compare.md` says what each key means.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use checkjail_model::OsText;
use serde::Deserialize;
use toml::{Spanned, Table};

use crate::input::{parse_toml, read_text};
use crate::rule::Rule;
use crate::{Error, Result};

/// Each two of them are a pair to resample and to show.
const MOST_ARMS: usize = 16;
const MOST_REPEATS: u32 = 10_000;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    tasks: Patterns,
    runs: Option<u32>,
    seed: u64,
    score: Option<Vec<String>>,
    scorer: Table,
    retries: Option<u8>,
    trajectory: bool,
    allow_green: bool,
    show_tests: bool,
    manifest: Table,
    arm: BTreeMap<Spanned<String>, Table>,
    rule: Rule,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`tasks` is a path, or a list of paths")]
enum Patterns {
    One(String),
    Several(Vec<String>),
}

impl Default for Patterns {
    fn default() -> Self {
        Self::Several(Vec::new())
    }
}

/// One set-up.
pub(crate) struct Arm {
    pub(crate) name: String,
    /// Laid over each task's `checkjail.toml`.
    pub(crate) keys: Table,
}

/// What to run, and how to decide.
pub struct Plan {
    /// With links resolved.
    pub(crate) path: PathBuf,
    pub(crate) text: String,
    pub(crate) tasks: Vec<String>,
    pub(crate) runs: Option<u32>,
    pub(crate) seed: u64,
    pub(crate) score: Option<Vec<String>>,
    /// Laid over each task's `[checker]`, for the scorer's jail.
    pub(crate) scorer: Table,
    pub(crate) retries: u8,
    pub(crate) trajectory: bool,
    pub(crate) allow_green: bool,
    /// Whether makers get the `test_patch` of a manifest's task.
    pub(crate) show_tests: bool,
    /// The keys that each task of a manifest starts from.
    pub(crate) manifest: Table,
    /// In the file's order.
    pub(crate) arms: Vec<Arm>,
    pub(crate) rule: Rule,
}

impl Plan {
    /// Reads and checks a plan. Its tasks and programs need not be on this machine.
    pub fn load(path: &Path) -> Result<Self> {
        let text = read_text(path, 1)?;
        let refuse = |why: &str| Error::Refused(format!("{}: {why}", OsText::from(path)));
        let file: File = parse_toml(path, &text)?;
        let mut arms: Vec<(Spanned<String>, Table)> = file.arm.into_iter().collect();
        arms.sort_by_key(|(name, _)| name.span().start);
        let plan = Self {
            path: fs_err::canonicalize(path)?,
            text,
            tasks: match file.tasks {
                Patterns::One(pattern) => vec![pattern],
                Patterns::Several(patterns) => patterns,
            },
            runs: file.runs,
            seed: file.seed,
            score: file.score,
            scorer: file.scorer,
            retries: file.retries.unwrap_or(2),
            trajectory: file.trajectory,
            allow_green: file.allow_green,
            show_tests: file.show_tests,
            manifest: file.manifest,
            arms: arms
                .into_iter()
                .map(|(name, keys)| Arm { name: name.into_inner(), keys })
                .collect(),
            rule: file.rule,
        };
        plan.check().map_err(|why| refuse(&why)).map(|()| plan)
    }

    fn check(&self) -> std::result::Result<(), String> {
        if !(1..=MOST_ARMS).contains(&self.arms.len()) {
            return Err(format!(
                "a plan has 1 to {MOST_ARMS} arms, each a table like [arm.native]"
            ));
        }
        for Arm { name, .. } in &self.arms {
            if name.is_empty() || name.trim() != name || name.contains(char::is_control) {
                return Err(format!("{name:?} can't be an arm's name in a CSV"));
            }
            if let Some(first) = self.arm_called(name).filter(|first| first != name) {
                return Err(format!("the arms `{first}` and `{name}` differ only in case"));
            }
        }
        if self.runs.is_some_and(|runs| !(1..=MOST_REPEATS).contains(&runs)) {
            return Err(format!("`runs` is a number from 1 to {MOST_REPEATS}"));
        }
        match &self.score {
            Some(words) if words.is_empty() => return Err("`score` is empty".into()),
            Some(_) if self.has_manifest() => {
                return Err(
                    "a manifest's tasks are scored by their tests; leave `score` out".into()
                );
            }
            None if self.trajectory || !self.scorer.is_empty() => {
                return Err("`trajectory` and [scorer] need a `score` command".into());
            }
            _ => {}
        }
        if !self.has_manifest() && (self.show_tests || !self.manifest.is_empty()) {
            return Err("`show_tests` and [manifest] need a manifest in `tasks`".into());
        }
        let mut named = self.rule.clauses().flat_map(|clause| clause.measure.arms());
        match named.find(|name| self.arms.iter().all(|arm| arm.name != *name)) {
            Some(name) => Err(format!("[rule] names {}", self.no_such_arm(name))),
            None => Ok(()),
        }
    }

    /// Whether its rule could come out `continue`.
    pub fn can_continue(&self) -> bool {
        !self.rule.r#continue.is_empty()
    }

    pub(crate) fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// The plan's own spelling of an arm's name.
    pub(crate) fn arm_called(&self, name: &str) -> Option<&str> {
        self.arms.iter().map(|arm| arm.name.as_str()).find(|own| own.eq_ignore_ascii_case(name))
    }

    pub(crate) fn no_such_arm(&self, name: &str) -> String {
        let names: Vec<&str> = self.arms.iter().map(|arm| arm.name.as_str()).collect();
        format!("the arm {name:?}, but the plan's arms are {}", names.join(", "))
    }
}
