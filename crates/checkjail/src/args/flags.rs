//! From the command line to the [`Flags`] that the policy lays over `checkjail.toml`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use checkjail_model::{Audit, OsText};
use checkjail_policy::{Contestant, Flags};

use super::Global;
use super::options::{AgentFlags, AuditFlags, MakerFlags, Rules, Run, TaskFlags};
use crate::misuse::Misuse;

/// Each is a copy of the workspace, and holds some descriptors while it waits.
const MOST_ATTEMPTS: usize = 32;

impl Global {
    pub(crate) fn start(&self) -> &Path {
        self.directory.as_deref().unwrap_or(Path::new("."))
    }

    /// A path from the command line. As with git, it is relative to `-C`.
    pub(crate) fn path(&self, given: &Path) -> PathBuf {
        let path = self.start().join(given);
        std::path::absolute(&path).unwrap_or(path)
    }

    fn stored_path(&self, given: &Option<PathBuf>) -> Option<OsText> {
        given.as_deref().map(|given| self.path(given).into())
    }

    pub(crate) fn flags(&self, rules: &Rules) -> Flags {
        let Rules { protect, edits, gates, guards } = rules;
        Flags {
            config: self.stored_path(&self.config),
            protect: protect.clone(),
            edits: *edits,
            gates: gates.clone(),
            guards: guards.clone(),
            ..Flags::default()
        }
    }

    pub(crate) fn jail_flags(
        &self,
        rules: &Rules,
        audit: &AuditFlags,
        key: &Option<PathBuf>,
        command: &[OsString],
    ) -> Flags {
        Flags {
            audit: audit
                .no_audit
                .then_some(Audit::Off)
                .or(audit.audit_reads.then_some(Audit::Reads)),
            key: self.stored_path(key),
            command: command.iter().map(OsText::from).collect(),
            ..self.flags(rules)
        }
    }

    pub(crate) fn run_flags(&self, run: &Run) -> Result<Flags, Misuse> {
        let flags = self.jail_flags(&run.rules, &run.audit, &run.key, &run.command);
        let flags: Flags = run.makers.add_to(run.task.add_to(self, flags))?;
        if flags.race.is_empty() && !run.resume && (flags.race_all || flags.jobs.is_some()) {
            return Err(Misuse::NoRace);
        }
        if !flags.race.is_empty() && run.trajectory.is_some() {
            return Err(Misuse::TrajectoryOfRace);
        }
        Ok(Flags {
            trajectory: self.stored_path(&run.trajectory),
            laps: run.laps,
            escalate_after: run.escalate_after,
            time_ms: run.time.map(|time| u64::try_from(time.as_millis()).unwrap_or(u64::MAX)),
            cost_usd: run.cost,
            commit: run.commit,
            keep_going: run.keep_going,
            allow_green: run.allow_green,
            require_holdout: run.require_holdout,
            ..flags
        })
    }

    pub(crate) fn accept_flags(&self, gates: &[String], key: &Option<PathBuf>) -> Flags {
        Flags { gates: gates.into(), key: self.stored_path(key), ..Flags::default() }
    }
}

impl AgentFlags {
    pub(crate) fn add_to(&self, flags: Flags) -> Flags {
        Flags { agent: self.agent.clone(), model: self.model.clone(), ..flags }
    }
}

impl MakerFlags {
    /// Attempts take the agents in turn.
    fn add_to(&self, flags: Flags) -> Result<Flags, Misuse> {
        let Self { agents, models, race, race_all, jobs } = self;
        let makers: usize = agents.len().max(models.len());
        if [agents, models].iter().any(|given| given.len() > 1 && given.len() != makers) {
            return Err(Misuse::ModelsForAgents(models.len(), agents.len()));
        }
        let attempts: usize = race.map_or(if makers > 1 { makers } else { 0 }, |n| n as usize);
        if attempts > MOST_ATTEMPTS {
            return Err(Misuse::TooManyAttempts(MOST_ATTEMPTS));
        }
        if race.is_some() && attempts < makers {
            return Err(Misuse::FewerAttempts(attempts, makers));
        }
        let nth = |given: &[String], n: usize| given.iter().cycle().nth(n).cloned();
        let contestant = |n: usize| Contestant { agent: nth(agents, n), model: nth(models, n) };
        let Contestant { agent, model } = contestant(0);
        let race: Vec<Contestant> = (0..attempts).map(contestant).collect();
        Ok(Flags { agent, model, race, race_all: *race_all, jobs: *jobs, ..flags })
    }
}

impl TaskFlags {
    pub(crate) fn add_to(&self, global: &Global, flags: Flags) -> Flags {
        Flags { task: self.task.clone(), task_file: global.stored_path(&self.task_file), ..flags }
    }
}
