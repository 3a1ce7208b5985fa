//! `[improve]`.

use std::num::NonZeroU32;

use checkjail_model::{List, OsText, Rules};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::command::{DEFAULT_TIMEOUT_MS, Words, command};
use crate::file::{Millis, Rights, Text};
use crate::source::Source;
use crate::spanned::Spanned;
use crate::{Error, Result};

const MOST_ITERATIONS: u32 = 5;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ImproveTable {
    /// A command that prints proposals.
    propose: Words,
    /// A command that prints the scores of `$CHECKJAIL_SCENARIO`.
    score: Words,
    /// The scenarios that decide.
    primary: Vec<Text>,
    /// Scenarios that run once at the end, unseen by the proposer.
    #[serde(default)]
    holdout: Vec<Text>,
    /// The score that every criterion must reach.
    #[schemars(range(min = 0, max = 10))]
    bar: Option<Spanned<f64>>,
    /// How many sets of proposals are tried.
    #[schemars(range(max = MOST_ITERATIONS))]
    iterations: Option<Spanned<NonZeroU32>>,
    /// How long either command may take.
    timeout: Option<Millis>,
    /// What both commands may reach.
    #[schemars(with = "Option<crate::schema::Network>")]
    network: Option<Spanned<toml::Value>>,
    /// Variables to pass on to both.
    #[serde(default)]
    env: Vec<Text>,
}

/// The improvement loop.
pub struct Improve {
    /// Prints proposals.
    pub propose: Vec<OsText>,
    /// Prints the scores of one scenario.
    pub score: Vec<OsText>,
    /// Match the scenarios that decide.
    pub primary: Rules,
    /// Match the scenarios that confirm.
    pub holdout: Rules,
    /// The score that every criterion must reach.
    pub bar: f64,
    /// How many iterations there may be.
    pub iterations: u32,
    /// How long one call of either command may take.
    pub timeout_ms: u64,
}

impl ImproveTable {
    pub(crate) fn resolve(&self, source: &Source) -> Result<Improve> {
        if let Some(iterations) = self
            .iterations
            .as_ref()
            .filter(|iterations| iterations.get_ref().get() > MOST_ITERATIONS)
        {
            return Err(source.error(iterations.span(), format!("`iterations` is at most {MOST_ITERATIONS}: a longer loop fits the scorer, not the task")));
        }
        if let Some(bar) = self.bar.as_ref().filter(|bar| !(0.0..=10.0).contains(bar.get_ref())) {
            return Err(source.error(bar.span(), "`bar` is a score from 0 to 10"));
        }
        if self.primary.is_empty() {
            return Err(Error(format!("{}: [improve] has no `primary` scenario", source.name)));
        }
        Ok(Improve {
            propose: command(&self.propose, source)?,
            score: command(&self.score, source)?,
            primary: source.patterns(List::Always, &self.primary).collect(),
            holdout: source.patterns(List::Hide, &self.holdout).collect(),
            bar: self.bar.as_ref().map_or(8.0, |bar| *bar.get_ref()),
            iterations: self.iterations.as_ref().map_or(3, |iterations| iterations.get_ref().get()),
            timeout_ms: self.timeout.map_or(DEFAULT_TIMEOUT_MS, |millis| millis.0),
        })
    }

    /// Lays its `network` and `env` over a role's own.
    pub(crate) fn widen(&self, rights: &mut Rights) {
        rights.network = self.network.clone().or(rights.network.take());
        rights.env.extend(self.env.iter().cloned());
    }
}
