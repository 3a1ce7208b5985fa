//! A preset: what one agent needs from its jail, and its command for each duty.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::format::{Format, Rule};
use crate::{AfterTool, Hook, Transcript, catalog};

/// What an agent is asked to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Duty {
    /// Change the workspace.
    Make,
    /// Read it and run its tests. Writes are thrown away.
    Review,
    /// Answer the prompt, with as few tools as the agent allows.
    Judge,
}

/// One agent CLI. `docs/agents.md` describes the file that this is read from.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Agent {
    /// The program to run.
    pub program: String,
    /// A shell script that runs in the jail and starts the preset's command, which is its `"$@"`.
    pub wrapper: Option<String>,
    /// Variables to pass on. A trailing `*` makes a prefix.
    #[serde(default)]
    pub env: Vec<String>,
    /// Variables to set.
    #[serde(default)]
    pub set_env: BTreeMap<String, String>,
    /// Entries for a `network` list.
    #[serde(default)]
    pub hosts: Vec<String>,
    /// For each API that it can be pointed at a gateway for, the variable that takes the URL.
    #[serde(default)]
    pub gateway: BTreeMap<checkjail_model::Api, String>,
    /// The base URL that it uses where that variable isn't set, if that is not the API's usual one.
    #[serde(default)]
    pub default_url: BTreeMap<checkjail_model::Api, String>,
    /// Files that must stay readable, as `~/…`.
    #[serde(default)]
    pub logins: Vec<String>,
    /// Its other files in the home. `folder/*` is each entry there, and `!path` takes one out.
    #[serde(default)]
    pub home: Vec<String>,
    /// Those of `logins` in which it stores a refreshed token.
    #[serde(default)]
    pub refreshed: Vec<String>,
    /// Patterns for its project files that run code later.
    #[serde(default)]
    pub protect: Vec<String>,
    /// Patterns for the files that it drops in the workspace.
    #[serde(default)]
    pub scratch: Vec<String>,
    /// What turns its own sandbox off, as typed in a shell. For messages only.
    pub no_sandbox_flag: Option<String>,
    /// Its after-tool hook, through which the examiner's checks are delivered early.
    pub after_tool: Option<AfterTool>,
    /// `text`, `aider`, or the name of a built-in agent that prints the same.
    format: Option<String>,
    #[serde(skip)]
    pub(crate) reads_as: Format,
    /// For the lines of JSON on its stdout.
    #[serde(default)]
    pub(crate) event: Vec<Rule>,
    /// The exit status with which it says that it can't log in.
    pub(crate) bad_key_status: Option<i32>,
    /// Whether it tells of errors on stderr, and passes no tool's output there.
    #[serde(default)]
    pub(crate) errors_on_stderr: bool,
    #[serde(default)]
    args: Args,
    hook: Option<Hook>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Args {
    always: Vec<String>,
    make: Vec<String>,
    review: Option<Vec<String>>,
    judge: Vec<String>,
    model: Option<String>,
}

impl Agent {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let mut agent: Self = toml::from_str(text).map_err(|error| error.to_string())?;
        agent.choose_format()?;
        if agent.program.is_empty() {
            return Err("`program` is empty".into());
        }
        let in_home = |path: &str| {
            let is_start = |start: &str| start == "~" || start.len() > 1 && start.starts_with('$');
            path.split_once('/').is_some_and(|(start, rest)| is_start(start) && stays_inside(rest))
        };
        if let Some(path) = agent.logins.iter().find(|path| !in_home(path)) {
            return Err(format!(
                "{path:?} in `logins` must be a plain path that starts with ~/ or $NAME/"
            ));
        }
        if let Some(path) = agent.home.iter().find(|path| !in_home(path.trim_start_matches('!'))) {
            return Err(format!(
                "{path:?} in `home` must be a plain path that starts with ~/ or $NAME/"
            ));
        }
        if let Some(path) = agent.refreshed.iter().find(|path| !agent.logins.contains(path)) {
            return Err(format!("{path:?} is in `refreshed`, so it must be in `logins` too"));
        }
        if agent.hook().is_some_and(|hook| !stays_inside(hook.settings_file())) {
            return Err("`hook.file` must be a plain path inside the workspace".into());
        }
        if let Some(path) = agent
            .after_tool
            .iter()
            .flat_map(|hook| hook.files.keys())
            .find(|path| !stays_inside(path))
        {
            return Err(format!("{path:?} in `after_tool.files` must be a plain relative path"));
        }
        Ok(agent)
    }

    fn choose_format(&mut self) -> Result<(), String> {
        let has_rules: bool = !self.event.is_empty();
        self.reads_as = match self.format.as_deref() {
            None if has_rules => Format::Json,
            Some(_) if has_rules => return Err("give `format` or `[[event]]`, not both".into()),
            None | Some("text") => Format::Text,
            Some("aider") => Format::Aider,
            Some(name) => {
                let Some(Ok(other)) = catalog::built_in(name) else {
                    let names = Vec::from_iter(catalog::names()).join("`, `");
                    return Err(format!("`format` is {name:?}, and none of `text`, `{names}`"));
                };
                self.event = other.event;
                self.bad_key_status = self.bad_key_status.or(other.bad_key_status);
                self.errors_on_stderr |= other.errors_on_stderr;
                other.reads_as
            }
        };
        Ok(())
    }

    /// The program and its arguments. `{prompt}` and `{prompt_file}` are left for the caller.
    pub fn command(&self, duty: Duty, model: Option<&str>, extra: &[String]) -> Vec<String> {
        let args = &self.args;
        let for_duty = match duty {
            Duty::Make => &args.make,
            Duty::Review => args.review.as_ref().unwrap_or(&args.make),
            Duty::Judge => &args.judge,
        };
        let model = model.map(|model| [args.model.as_deref().unwrap_or("--model"), model]);

        let mut command = vec![self.program.clone()];
        command.extend(args.always.iter().chain(for_duty).cloned());
        command.extend(model.into_iter().flatten().map(String::from));
        command.extend_from_slice(extra);
        command
    }

    /// A reader for the output of one process.
    pub fn transcript(&self) -> Transcript {
        Transcript::new(self)
    }

    /// Its stop hook, if it has one that can send it back to work.
    pub fn hook(&self) -> Option<&Hook> {
        self.hook.as_ref()
    }
}

fn stays_inside(path: &str) -> bool {
    path.split('/').all(|part| !matches!(part, "" | "." | ".."))
}
