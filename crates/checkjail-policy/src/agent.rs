//! Which command runs, and what an agent preset adds for it.

use checkjail_agents::{AfterTool, Agent, Duty, Transcript};
use checkjail_model::{List, Network, OsText, Pattern, Role};

use crate::source::Source;
use crate::{Error, Flags, Host, Policy, Result, RolePolicy, file};

/// An agent preset in use.
pub struct Chosen {
    /// Its name.
    pub name: String,
    /// The preset.
    pub preset: Agent,
    /// Whether the command is the preset's own, so that its output has the preset's format.
    is_headless: bool,
}

/// A built-in preset, or one from the user's own folder of them.
pub fn load_agent(name: &str, host: &Host) -> Result<Agent> {
    let config =
        host.expand("$XDG_CONFIG_HOME").or(host.expand("~/.config")).unwrap_or("/etc".into());
    checkjail_agents::load(name, &config.join("checkjail/agents"))
        .map_err(|error| Error(error.to_string()))
}

/// The command, and the preset that goes with it. Flags win over the file.
pub(crate) fn choose(
    maker: &file::Maker,
    flags: &Flags,
    source: &Source,
    host: &Host,
) -> Result<(Vec<OsText>, Option<Chosen>)> {
    if let (Some(agent), Some(_)) = (&maker.agent, &maker.command) {
        return Err(
            source.error(agent.span(), "give the maker's `agent` or its `command`, not both")
        );
    }
    let duty = match flags.role {
        None | Some(Role::Maker) => Duty::Make,
        Some(Role::Checker | Role::Examiner) => Duty::Review,
        Some(Role::Judge | Role::Setup | Role::Notifier) => Duty::Judge,
    };
    let from_file = maker.agent.as_ref().filter(|_| duty == Duty::Make && flags.agent.is_none());
    let named: Option<(String, Agent)> = match (&flags.agent, from_file) {
        (Some(name), _) => Some((name.clone(), load_agent(name, host)?)),
        (_, Some(name)) => Some((
            name.get_ref().clone(),
            load_agent(name.get_ref(), host).map_err(|error| source.error(name.span(), error))?,
        )),
        (None, None) => None,
    };
    // After an agent's name, words that start with an option are for the agent.
    let is_arguments = flags.command.first().is_none_or(|word| word.bytes().starts_with(b"-"));
    if let Some((name, preset)) = named.clone().filter(|_| is_arguments) {
        let own = from_file.map(|_| maker);
        let extra = own
            .into_iter()
            .flat_map(|maker| maker.args.clone())
            .chain(flags.command.iter().map(|word| word.to_string_lossy().into()));
        let model = flags.model.as_deref().or(own.and_then(|maker| maker.model.as_deref()));
        let mut command = preset.command(duty, model, &extra.collect::<Vec<String>>());
        if flags.role.is_some() {
            // `exec` has no prompt but its stdin.
            command.iter_mut().for_each(|word| *word = word.replace("{prompt_file}", "/dev/stdin"));
        }
        return Ok((
            command.iter().map(OsText::from).collect(),
            Some(Chosen { name, preset, is_headless: true }),
        ));
    }
    if flags.model.is_some()
        || (maker.agent.is_none() && (maker.model.is_some() || !maker.args.is_empty()))
    {
        return Err(Error("a model or extra arguments go with an agent's own command: give --agent NAME, or `agent` under [maker]".into()));
    }
    let command: Vec<OsText> = match &maker.command {
        _ if !flags.command.is_empty() || flags.role.is_some() => flags.command.clone(),
        Some(command) if command.get_ref().is_empty() => {
            return Err(source.error(command.span(), "the maker's `command` is empty"));
        }
        Some(command) => command.get_ref().iter().map(OsText::from).collect(),
        None => Vec::new(),
    };
    // A maker that is plainly a known agent gets what that agent needs, unasked.
    let program = command
        .first()
        .and_then(|program| program.file_name()?.to_str())
        .filter(|_| duty == Duty::Make && named.is_none());
    let known = program
        .and_then(checkjail_agents::name_of)
        .map(|name| load_agent(name, host).map(|preset| (name.to_owned(), preset)))
        .transpose()?;
    Ok((command, named.or(known).map(|(name, preset)| Chosen { name, preset, is_headless: false })))
}

impl Chosen {
    pub(crate) fn headless(name: &str, host: &Host) -> Result<Self> {
        Ok(Self { name: name.into(), preset: load_agent(name, host)?, is_headless: true })
    }

    /// A reader for its output, if that has a known format.
    pub fn transcript(&self) -> Option<Transcript> {
        self.is_headless.then(|| self.preset.transcript())
    }

    /// Its after-tool hook, if it has one and options can be added to its command.
    pub fn after_tool(&self) -> Option<&AfterTool> {
        self.preset.after_tool.as_ref().filter(|_| self.is_headless)
    }

    /// Its command, as started through the preset's wrapper if there is one.
    pub fn wrap(&self, command: Vec<OsText>, policy: &Policy, role: Role) -> Vec<OsText> {
        // A program that is missing is reported as such, not as a script that failed.
        let exists = || command.first().is_some_and(|it| policy.find_program(role, it).is_some());
        match self.preset.wrapper.as_deref().filter(|_| self.is_headless && exists()) {
            Some(script) => ["/bin/sh", "-c", script, &self.name]
                .map(OsText::from)
                .into_iter()
                .chain(command)
                .collect(),
            None => command,
        }
    }

    /// For a command of the user's own that has failed, and lacks the flag.
    pub fn sandbox_hint(&self, command: &[OsText]) -> Option<String> {
        let flag = self.preset.no_sandbox_flag.as_ref()?;
        let has_flag = command.iter().any(|word| flag.split(' ').next() == word.to_str());
        (!has_flag).then(|| format!("{}'s own sandbox can't start inside a jail; if that is why it failed, give it {flag}", self.name))
    }

    pub(crate) fn equip(&self, table: &mut RolePolicy, role: Role) -> Result<()> {
        let preset = &self.preset;
        table.env.extend(preset.env.iter().cloned());
        table.logins.extend(preset.logins.iter().cloned());
        table.agent_files.extend(preset.home.iter().cloned());
        for (name, value) in &preset.set_env {
            table.set_env.entry(name.clone()).or_insert_with(|| value.clone());
        }
        // A maker's `network = "off"` is meant as it stands. The checker's is only its default.
        if table.network == Network::Off && (role == Role::Checker || !table.hosts.is_empty()) {
            for host in &preset.hosts {
                table.hosts.push(
                    host.parse()
                        .map_err(|error| Error(format!("the preset {}: {error}", self.name)))?,
                );
            }
        }
        for (api, variable) in &preset.gateway {
            table.offer_gateway(*api, variable, preset.default_url.get(api));
        }
        Ok(())
    }

    pub(crate) fn patterns(&self) -> impl Iterator<Item = Pattern> {
        let (protect, scratch) = (&self.preset.protect, &self.preset.scratch);
        let lists = [(List::Protect, protect), (List::Locked, protect), (List::Scratch, scratch)];
        lists.into_iter().flat_map(move |(list, texts)| {
            texts
                .iter()
                .map(move |text| Pattern::new(list, text, format!("the preset {}", self.name)))
        })
    }
}
