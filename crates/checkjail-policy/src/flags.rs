//! What the command line adds to `checkjail.toml`.

use checkjail_model::{Audit, EditMode, OsText, Role};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// A run stores these, so that it can be resumed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Flags {
    /// `--config`, as an absolute path.
    pub config: Option<OsText>,
    /// `--protect`.
    pub protect: Vec<String>,
    /// `--edits`.
    pub edits: Option<EditMode>,
    /// `--gate`.
    pub gates: Vec<String>,
    /// `--guard`.
    pub guards: Vec<String>,
    /// `--task`.
    pub task: Option<String>,
    /// `--task-file`, as an absolute path.
    pub task_file: Option<OsText>,
    /// The maker, or the command of an `exec`.
    pub command: Vec<OsText>,
    /// `--as`: the role that runs that command, unless it is the maker.
    pub role: Option<Role>,
    /// `--agent`.
    pub agent: Option<String>,
    /// `--model`.
    pub model: Option<String>,
    /// `--cost`.
    pub cost_usd: Option<f64>,
    /// `--keep-going`.
    pub keep_going: bool,
    /// Whether the command is `improve`.
    pub improve: bool,
    /// `--commit`.
    pub commit: bool,
    /// `--laps`.
    pub laps: Option<u32>,
    /// `--escalate-after`.
    pub escalate_after: Option<u32>,
    /// `--time`.
    pub time_ms: Option<u64>,
    /// `--no-audit` or `--audit-reads`.
    pub audit: Option<Audit>,
    /// `--key`, as an absolute path.
    pub key: Option<OsText>,
    /// `--trajectory`, as an absolute path.
    pub trajectory: Option<OsText>,
    /// `--allow-green`.
    pub allow_green: bool,
    /// `--require-holdout`.
    pub require_holdout: bool,
    /// The makers of a race, one for each attempt. Without any, there is no race.
    pub race: Vec<Contestant>,
    /// `--race-all`.
    pub race_all: bool,
    /// `--jobs`.
    pub jobs: Option<u32>,
    /// Which attempt of a race this is, from 1.
    pub attempt: Option<u32>,
}

/// What sets the maker of one attempt apart.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Contestant {
    /// Its `--agent`.
    pub agent: Option<String>,
    /// Its `--model`.
    pub model: Option<String>,
}

impl Flags {
    /// The flags of each attempt of a race. Only the winner's work is committed, and by the race.
    pub fn of_attempts(&self) -> impl Iterator<Item = Self> {
        (1..).zip(&self.race).map(|(n, Contestant { agent, model })| Self {
            agent: agent.clone(),
            model: model.clone(),
            race: Vec::new(),
            attempt: Some(n),
            commit: false,
            ..self.clone()
        })
    }

    /// The flags of a resumed run: its own, with the limits and the maker that are `given` now.
    pub fn resumed_with(self, given: Self) -> Result<Self> {
        let differs = |now: &Vec<String>, then: &Vec<String>| !now.is_empty() && now != then;
        let fixed = [
            ("--protect", differs(&given.protect, &self.protect)),
            ("--edits", given.edits.is_some() && given.edits != self.edits),
            ("--gate", differs(&given.gates, &self.gates)),
            ("--guard", differs(&given.guards, &self.guards)),
            // A task can be undone only from the copies that were made when it began.
            ("--keep-going", given.keep_going && !self.keep_going),
            ("--task", given.task.is_some() && given.task != self.task),
            ("--task-file", given.task_file.is_some() && given.task_file != self.task_file),
            ("--trajectory", given.trajectory.is_some() && given.trajectory != self.trajectory),
            ("--jobs", given.jobs.is_some() && self.race.is_empty()),
            (
                "the number of attempts",
                !given.race.is_empty() && given.race.len() != self.race.len(),
            ),
            ("--config", given.config.is_some() && given.config != self.config),
        ];
        if let Some((flag, _)) = fixed.into_iter().find(|(_, has_changed)| *has_changed) {
            return Err(Error(format!(
                "--resume can't change {flag}; give the maker a --note, or start a new run"
            )));
        }
        let is_new_maker = given.agent.is_some()
            || given.command.first().is_some_and(|word| !word.bytes().starts_with(b"-"));
        let maker = if is_new_maker { &given } else { &self };
        let replace = |old: &Contestant| Contestant {
            agent: if is_new_maker { given.agent.clone() } else { old.agent.clone() },
            model: given.model.clone().or(old.model.clone().filter(|_| !is_new_maker)),
        };
        let names_each = given.race.iter().any(|it| it.agent.is_some() || it.model.is_some());
        Ok(Self {
            race: if names_each {
                given.race.clone()
            } else {
                self.race.iter().map(replace).collect()
            },
            race_all: given.race_all || self.race_all,
            jobs: given.jobs.or(self.jobs),
            agent: maker.agent.clone(),
            model: given.model.clone().or(maker.model.clone()),
            command: if given.command.is_empty() { maker.command.clone() } else { given.command },
            laps: given.laps.or(self.laps),
            escalate_after: given.escalate_after.or(self.escalate_after),
            time_ms: given.time_ms.or(self.time_ms),
            cost_usd: given.cost_usd.or(self.cost_usd),
            audit: given.audit.or(self.audit),
            key: given.key.or(self.key),
            commit: given.commit || self.commit,

            allow_green: given.allow_green || self.allow_green,
            require_holdout: given.require_holdout || self.require_holdout,
            ..self
        })
    }
}
