//! Whoever is asked a question, as a judge or the examiner is: a command, an agent or a URL.

use std::num::NonZeroU64;
use std::ops::Range;

use checkjail_agents::Duty;
use checkjail_model::{OsText, Role};

use crate::command::{DEFAULT_TIMEOUT_MS, Words, command};
use crate::file::{Millis, Text};
use crate::source::Source;
use crate::{Chosen, Host, Result, RolePolicy};

/// The command, agent or URL that answers for a judge or the examiner.
pub struct Respondent {
    /// Who answers.
    pub voice: Voice,
    /// How long one try may take.
    pub timeout_ms: u64,
    /// The size of its context.
    pub context_tokens: Option<u64>,
    /// The variable that holds its key.
    pub api_key_env: Option<String>,
}

/// See [`Respondent::voice`].
pub enum Voice {
    /// A command in a jail, and its preset if it is an agent.
    Command(Vec<OsText>, Option<Box<Chosen>>),
    /// An OpenAI-compatible server.
    Url {
        /// Its base URL.
        url: String,
        /// The model's name there.
        model: String,
    },
}

/// The keys that name a respondent, in whichever table they stand.
pub(crate) struct Keys<'a> {
    pub(crate) table: Range<usize>,
    pub(crate) command: &'a Option<Words>,
    pub(crate) agent: &'a Option<Text>,
    pub(crate) url: &'a Option<Text>,
    pub(crate) model: &'a Option<String>,
    pub(crate) args: &'a [String],
    pub(crate) timeout: Option<Millis>,
    pub(crate) context_tokens: Option<NonZeroU64>,
    pub(crate) api_key_env: &'a Option<String>,
}

/// The [`Keys`] of a `Spanned` table that has them all.
macro_rules! keys_of {
    ($spanned:expr) => {{
        let table = $spanned.get_ref();
        $crate::respondent::Keys {
            table: $spanned.span(),
            command: &table.command,
            agent: &table.agent,
            url: &table.url,
            model: &table.model,
            args: &table.args,
            timeout: table.timeout,
            context_tokens: table.context_tokens,
            api_key_env: &table.api_key_env,
        }
    }};
}
pub(crate) use keys_of;

impl Keys<'_> {
    pub(crate) fn resolve(self, role: Role, source: &Source, host: &Host) -> Result<Respondent> {
        let (who, duty) = if role == Role::Judge {
            ("a judge", Duty::Judge)
        } else {
            ("the examiner", Duty::Review)
        };
        let voice = match (self.command, self.agent, self.url, self.model, self.args) {
            (Some(words), None, None, None, []) => Voice::Command(command(words, source)?, None),
            (None, Some(name), None, model, args) => {
                let agent = Chosen::headless(name.get_ref(), host)
                    .map_err(|error| source.error(name.span(), error))?;
                let words = agent.preset.command(duty, model.as_deref(), args);
                Voice::Command(words.iter().map(OsText::from).collect(), Some(agent.into()))
            }
            (None, None, Some(url), Some(model), []) => {
                if !["http://", "https://"].iter().any(|scheme| url.get_ref().starts_with(scheme)) {
                    return Err(source.error(
                        url.span(),
                        format!("{who}'s `url` starts with http:// or https://"),
                    ));
                }
                Voice::Url { url: url.get_ref().clone(), model: model.clone() }
            }
            _ => {
                return Err(source.error(
                    self.table,
                    format!("{who} has one of: `command`; `agent`, with `model` and `args` if you like; `url` with `model`"),
                ));
            }
        };
        Ok(Respondent {
            timeout_ms: self.timeout.map_or(DEFAULT_TIMEOUT_MS, |millis| millis.0),
            context_tokens: self.context_tokens.map(Into::into),
            api_key_env: self.api_key_env.clone(),
            voice,
        })
    }
}

impl Respondent {
    /// Its command, unless it is behind a URL.
    pub fn command(&self) -> Option<&Vec<OsText>> {
        match &self.voice {
            Voice::Command(command, _) => Some(command),
            Voice::Url { .. } => None,
        }
    }

    pub(crate) fn agent(&self) -> Option<&Chosen> {
        match &self.voice {
            Voice::Command(_, agent) => agent.as_deref(),
            Voice::Url { .. } => None,
        }
    }

    /// Adds what it needs to its role's table.
    pub(crate) fn equip(&self, table: &mut RolePolicy, role: Role) -> Result<()> {
        table.env.extend(self.api_key_env.clone());
        self.agent().map_or(Ok(()), |agent| agent.equip(table, role))
    }
}
