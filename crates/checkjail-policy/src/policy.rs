//! The configuration of one invocation: the file, the flags and the presets together.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use checkjail_model::{
    Audit, EditMode, GateKind, Limits, List, Mask, Network, OsText, RelPath, Role, Rules,
};
use checkjail_tree::files::read_untrusted;

use crate::base::{Base, HostPaths};
use crate::command::{self, programs};
use crate::file::{self, File};
use crate::home::HomeRules;
use crate::patterns::{Inputs, Patterns};
use crate::price::Price;
use crate::role::Named;
use crate::source::Source;
use crate::{
    CONFIG_FILE, Chosen, Error, Examiner, Flags, GateSpec, GitMode, Host, Improve, Judge,
    Repository, Result, RolePolicy, Task, gates,
};

const CONFIG_LIMIT: usize = 1 << 20;
const TASK_LIMIT: usize = 8 << 20;
const DEFAULT_TIMEOUT_MS: u64 = 30 * 60 * 1000;

/// How dependencies are installed.
#[derive(Clone, Debug)]
pub struct Setup {
    /// A shell command.
    pub run: String,
    /// The program and arguments that run it.
    pub argv: Vec<String>,
    /// It runs again when a file that these match changes.
    pub inputs: Rules,
    /// How long it may take.
    pub timeout_ms: u64,
}

/// Everything that was asked for, checked.
pub struct Policy {
    /// The workspace, with links resolved.
    pub workspace: PathBuf,
    /// The user.
    pub host: Host,
    /// The flags that went into this.
    pub flags: Flags,
    /// The text of the configuration file, or nothing.
    pub config_text: String,
    /// The task.
    pub task: Option<String>,
    /// The maker, or the command of an `exec`.
    pub command: Vec<OsText>,
    /// The agent that this command is, if a preset knows it.
    pub agent: Option<Chosen>,
    /// How long one turn of the maker may take, if the file says.
    pub timeout_ms: Option<u64>,
    /// What becomes of the maker's edits to protected paths.
    pub edits: EditMode,
    /// What the maker can do with the repository.
    pub git: GitMode,
    /// The repository, if there is one.
    pub repository: Option<Repository>,
    /// The patterns.
    pub rules: Rules,
    /// Those of them that the file doesn't give.
    pub flag_rules: Rules,
    /// The runner presets in use.
    pub presets: Vec<String>,
    /// The gates, in order.
    pub gates: Vec<GateSpec>,
    /// The judges, in order.
    pub judges: Vec<Judge>,
    /// Writes checks before the maker starts.
    pub examiner: Option<Examiner>,
    /// The tasks, if there are several.
    pub tasks: Vec<Task>,
    /// Is told how a run ended.
    pub on_end: Option<Vec<OsText>>,
    /// The improvement loop.
    pub improve: Option<Improve>,
    /// The scratch folders of which the checker keeps its own copy.
    pub caches: Vec<RelPath>,
    /// How dependencies are installed.
    pub setup: Option<Setup>,
    /// When a run gives up.
    pub limits: Limits,
    /// Which accesses are recorded.
    pub audit: Audit,
    /// Whether checks look for code that is fitted to its tests.
    pub has_probes: bool,
    /// Keeps the values of passed variables out of the record.
    pub mask: Mask,
    /// The holdouts that lie outside the workspace.
    pub hidden_outside: Vec<Named>,
    /// What a role finds of the home folder.
    pub home_rules: HomeRules,
    pub(crate) base: Base,
    pub(crate) gate_env: BTreeMap<String, String>,
    pub(crate) expected: Rules,
    pub(crate) prices: BTreeMap<String, Price>,
    roles: BTreeMap<Role, RolePolicy>,
}

/// The nearest folder upward from `start` that holds a `checkjail.toml`, else `start`.
pub fn find_workspace(start: &Path) -> &Path {
    start
        .ancestors()
        .find(|folder| folder.join(CONFIG_FILE).symlink_metadata().is_ok())
        .unwrap_or(start)
}

impl Policy {
    /// Reads the workspace's configuration and lays the flags over it.
    pub fn load(workspace: &Path, host: Host, flags: Flags) -> Result<Self> {
        let config: PathBuf =
            flags.config.as_deref().map_or_else(|| workspace.join(CONFIG_FILE), Path::to_owned);
        let name = OsText::from(config.strip_prefix(workspace).unwrap_or(&config)).to_string();
        let has_file = flags.config.is_some() || config.symlink_metadata().is_ok();
        let source = if has_file {
            Source::new(name, read_text(&config, CONFIG_LIMIT)?)
        } else {
            Source::default()
        };
        Self::resolve(workspace, host, flags, source)
    }

    /// The policy of a workspace with no configuration and no flags.
    pub fn bare(workspace: &Path, host: Host) -> Result<Self> {
        Self::resolve(workspace, host, Flags::default(), Source::default())
    }

    fn resolve(workspace: &Path, host: Host, flags: Flags, source: Source) -> Result<Self> {
        let base = Base::load()?;
        let mut file: File = source.parse()?;
        let runners = crate::load_runners(&host)?;
        let gates = gates::resolve(&file.gate, &flags, &source, &runners)?;
        let inputs = Inputs {
            base: &base,
            file: &file,
            source: &source,
            flags: &flags,
            gates: &gates,
            runners: &runners,
            host: &host,
            workspace,
        };
        let mut patterns = Patterns::gather(&inputs)?;

        if let (Some(_), Some(task_file)) = (&file.task, &file.task_file) {
            return Err(source.error(task_file.span(), "give `task` or `task_file`, not both"));
        }
        let task_file: Option<PathBuf> =
            file.task_file.as_ref().map(|path| workspace.join(path.get_ref()));
        task_file
            .iter()
            .for_each(|path| patterns.add_file(List::Always, path, "task_file", workspace));
        patterns.add_file(List::Always, &workspace.join(CONFIG_FILE), CONFIG_FILE, workspace);
        patterns.for_flags(|patterns| {
            for (path, flag) in [(&flags.config, "--config"), (&flags.task_file, "--task-file")] {
                path.iter().for_each(|path| patterns.add_file(List::Always, path, flag, workspace));
            }
        });
        let task = match (&flags.task, flags.task_file.as_deref().or(task_file.as_deref())) {
            (Some(task), _) => Some(task.clone()),
            (None, Some(path)) => Some(read_text(path, TASK_LIMIT)?.replace("\r\n", "\n")),
            (None, None) => file.task.take().map(|task| task.into_inner()),
        };

        if task.as_ref().is_some_and(|task| task.trim().is_empty()) {
            return Err(Error("the task is empty; write one, or leave it out to have the failing gates be the task".into()));
        }
        let (mut command, mut agent) = crate::agent::choose(&file.maker, &flags, &source, &host)?;
        let resolve =
            |rights, default| RolePolicy::resolve(rights, default, &source, &host, workspace);
        let (mut maker, mut checker) = (file.maker.take_rights(), file.checker.take_rights());
        if let Some(improve) = file.improve.as_ref().filter(|_| flags.improve) {
            [&mut maker, &mut checker].into_iter().for_each(|rights| improve.widen(rights));
        }
        checker.write = patterns.take_copies(checker.write, &source, &host, workspace)?;
        // `on_end` is the user's own command, and often calls a service nearby.
        let mut notifier = resolve(maker.clone(), Network::On)?;
        let (mut maker, mut checker) =
            (resolve(maker, Network::Public)?, resolve(checker, Network::Off)?);
        if let Some(gateway) = &file.maker.gateway {
            [&mut maker, &mut notifier]
                .into_iter()
                .try_for_each(|it| it.choose_gateway(gateway, &source))?;
            checker.takes_gateways = maker.takes_gateways;
        }
        let mut judge = RolePolicy { write: Vec::new(), sockets: Vec::new(), ..maker.clone() };

        let mut examining = judge.clone();
        let written = file
            .examiner
            .as_ref()
            .map(|table| Examiner::resolve(table, &source, &host))
            .transpose()?;
        if let (Some(table), false) = (&file.examiner, file.tasks.is_empty()) {
            return Err(source.error(
                table.span(),
                "the examiner writes checks for one task, so it can't go with [[tasks]]",
            ));
        }
        let examiner = if flags.role == Some(Role::Examiner) && !command.is_empty() {
            Some(Examiner::given(std::mem::take(&mut command), agent.take()))
        } else {
            written
        };
        let judges = crate::judges::judges(&file.judge, &source, &host)?;
        let on_end =
            file.on_end.as_ref().map(|words| command::command(words, &source)).transpose()?;
        let improve = file.improve.as_ref().map(|table| table.resolve(&source)).transpose()?;
        let mut trusted: Vec<&Vec<OsText>> = on_end
            .iter()
            .chain(improve.iter().flat_map(|improve| [&improve.propose, &improve.score]))
            .collect();
        let respondents = judges.iter().map(|judge| (&judge.respondent, Role::Judge));
        for (respondent, role) in respondents
            .chain(examiner.iter().map(|examiner| (&examiner.respondent, Role::Examiner)))
        {
            respondent
                .equip(if role == Role::Judge { &mut judge } else { &mut examining }, role)?;
            trusted.extend(respondent.command());
            // One that reads the workspace would load these from there.
            patterns.rules.extend(respondent.agent().into_iter().flat_map(Chosen::patterns));
        }
        for program in trusted.into_iter().flat_map(|command| programs(command, workspace)) {
            patterns.add_file(
                List::Always,
                &program,
                "the program of a judge, examiner, proposer, scorer or `on_end`",
                workspace,
            );
        }
        patterns.rules.extend(
            improve
                .iter()
                .flat_map(|improve| improve.primary.iter().chain(&improve.holdout))
                .cloned(),
        );
        if let Some(first) = file.tasks.first().filter(|_| task.is_some()) {
            return Err(source.error(
                first.name.span(),
                "[[tasks]] stands in place of a single task; give one or the other",
            ));
        }
        let installer = resolve(
            file.setup.as_mut().map(file::Setup::take_rights).unwrap_or_default(),
            Network::On,
        )?;
        let mut roles = BTreeMap::from([
            (Role::Notifier, notifier),
            (Role::Maker, maker),
            (Role::Checker, checker),
            (Role::Judge, judge),
            (Role::Setup, installer),
            (Role::Examiner, examining),
        ]);
        // One seal serves every attempt of a race.
        for name in flags.race.iter().filter_map(|contestant| contestant.agent.as_ref()) {
            let rival = Chosen::headless(name, &host)?;
            patterns.for_flags(|patterns| patterns.rules.extend(rival.patterns()));
        }
        if let Some(agent) = &agent {
            let role = flags.role.unwrap_or(Role::Maker);
            roles.get_mut(&role).map(|table| agent.equip(table, role)).transpose()?;
            patterns.for_flags(|patterns| patterns.rules.extend(agent.patterns()));
            // Again, so that a `!path` of the user's has the last word.
            let lifts: Rules = patterns
                .rules
                .iter()
                .filter(|pattern| pattern.is_lift() && pattern.literal().is_some())
                .cloned()
                .collect();
            patterns.rules.extend(lifts);
        }
        let policy = Self {
            mask: Mask::default(),
            home_rules: HomeRules::load(&host)?,
            task,
            command,
            tasks: crate::tasks::tasks(&file.tasks, &gates, &source)?,
            judges,
            examiner,
            on_end,
            improve,
            agent,
            prices: file.prices,
            timeout_ms: file.maker.timeout.map(|millis| millis.0),
            // A proposer is scored by the protected files, so it never drafts them.
            edits: (flags.edits.or(file.protect.edits).filter(|_| !flags.improve))
                .unwrap_or(EditMode::Refuse),
            // An attempt's commits would land on the user's branch before it had won.
            git: match (file.maker.git, flags.attempt) {
                (GitMode::Commit, Some(_)) => GitMode::Read,
                (git, _) => git,
            },
            repository: Repository::around(workspace),
            setup: file.setup.as_ref().map(|setup| Setup::resolve(setup, &source)).transpose()?,
            limits: Limits {
                laps: flags.laps.or(file.limits.laps.map(Into::into)).unwrap_or(10),
                escalate_after: flags
                    .escalate_after
                    .or(file.limits.escalate_after.map(Into::into))
                    .unwrap_or(3),
                time_ms: flags.time_ms.or(file.limits.time.map(|millis| millis.0)),
                cost_usd: flags.cost_usd.or(file.limits.cost_usd.map(|dollars| dollars.0)),
            },
            audit: flags.audit.unwrap_or(if file.audit.reads {
                Audit::Reads
            } else {
                Audit::Writes
            }),
            has_probes: file.probes.unwrap_or(true),
            roles,
            rules: patterns.rules,
            flag_rules: patterns.from_flags,
            presets: patterns.presets,
            caches: patterns.caches,
            hidden_outside: patterns.hidden_outside,
            gate_env: patterns.gate_env,
            expected: patterns.expected,
            config_text: source.text,
            workspace: workspace.into(),
            gates,
            host,
            flags,
            base,
        };
        Ok(policy.with_mask())
    }

    /// Gates are matched to their recorded results by name, so a name must hold no secret. One with
    /// no name of its own goes by the start of its command, which may even end inside a secret.
    fn with_mask(mut self) -> Self {
        self.mask = Mask::new(self.passed_variables());
        for GateSpec { gate, .. } in &mut self.gates {
            let command: String = self.mask.text(&gate.run);
            let name: String = if command != gate.run && gate.run.trim().starts_with(&gate.name) {
                command.trim().lines().next().unwrap_or_default().into()
            } else {
                self.mask.text(&gate.name)
            };
            let mentions = self.tasks.iter_mut().flat_map(|task| &mut task.targets);
            mentions
                .filter(|target| **target == gate.name)
                .for_each(|target| target.clone_from(&name));
            gate.name = name;
        }
        self
    }

    /// The paths on this machine that every jail treats specially.
    pub fn host_paths(&self) -> HostPaths {
        self.base.host_paths(&self.host)
    }

    /// Whether a role is kept from the repository. The checker runs the maker's code, which could
    /// print holdouts from the history.
    pub fn hides_git(&self, role: Role) -> bool {
        let has_holdouts = || self.rules.iter().any(|pattern| pattern.list == List::Hide);
        self.git == GitMode::Hidden && (role != Role::Checker || has_holdouts())
    }

    /// Whether there is a target or a guard.
    pub fn has_gates(&self) -> bool {
        self.gates.iter().any(|spec| spec.gate.kind != GateKind::Holdout)
    }

    /// Whether the examiner's checks are gates.
    pub fn has_binding_examiner(&self) -> bool {
        self.examiner.as_ref().is_some_and(|examiner| examiner.binding)
    }

    /// One role's table. A judge has the maker's, without its writes and sockets.
    pub fn role(&self, role: Role) -> &RolePolicy {
        &self.roles[&role]
    }

    /// Where a role would find a program.
    pub fn find_program(&self, role: Role, program: &Path) -> Option<PathBuf> {
        self.host.find_program(program, self.environment(role).get("PATH"), &self.workspace)
    }

    /// How long one turn of the maker may take in a run.
    pub fn lap_timeout_ms(&self) -> u64 {
        self.timeout_ms.unwrap_or(DEFAULT_TIMEOUT_MS)
    }
}

impl Setup {
    fn resolve(setup: &file::Setup, source: &Source) -> Result<Self> {
        let run = setup
            .run
            .as_ref()
            .ok_or_else(|| Error(format!("{}: [setup] needs the key `run`", source.name)))?;
        Ok(Self {
            run: run.get_ref().clone(),
            argv: gates::shell_argv(run.get_ref(), &source.origin(run))?,
            inputs: source.patterns(List::Protect, &setup.inputs).collect(),
            timeout_ms: setup.timeout.map_or(DEFAULT_TIMEOUT_MS, |millis| millis.0),
        })
    }
}

fn read_text(path: &Path, limit: usize) -> Result<String> {
    let bytes = path.canonicalize().and_then(|path| read_untrusted(&path, limit));
    let bytes =
        bytes.map_err(|error| Error(format!("can't read {}: {error}", OsText::from(path))))?;
    let (text, is_malformed) = encoding_rs::UTF_8.decode_with_bom_removal(&bytes);
    if is_malformed {
        return Err(Error(format!("{} isn't UTF-8; save it as UTF-8", OsText::from(path))));
    }
    Ok(text.into())
}
