//! `[examiner]`.

use std::num::NonZeroU64;

use checkjail_model::{Delivery, OsText, Role};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::command::{DEFAULT_TIMEOUT_MS, Words};
use crate::file::{Millis, Text};
use crate::respondent::keys_of;
use crate::source::Source;
use crate::spanned::Spanned;
use crate::{Chosen, Host, Respondent, Result, Voice};

/// Short, since a model's check may well hang, and an agent waits for an early one.
const DEFAULT_CHECK_TIMEOUT_MS: u64 = 2 * 60 * 1000;

/// Writes checks from the task alone, before the maker starts.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ExaminerTable {
    /// A program that writes executable checks into `$CHECKJAIL_CHECKS_DIR`.
    command: Option<Words>,
    /// An agent's preset, in place of `command`.
    agent: Option<Text>,
    /// An OpenAI-compatible server, in place of `command`.
    url: Option<Text>,
    /// The model, for `agent` or `url`.
    model: Option<String>,
    /// Further options for `agent`.
    #[serde(default)]
    args: Vec<String>,
    /// How long writing the checks may take.
    timeout: Option<Millis>,
    /// The size of the context of the model behind `url`.
    context_tokens: Option<NonZeroU64>,
    /// The variable that holds its key.
    api_key_env: Option<String>,
    /// When failures reach the maker.
    #[schemars(with = "Option<String>", extend("enum" = Delivery::ALL))]
    delivery: Option<Delivery>,
    /// Whether the checks are gates, rather than advice.
    #[serde(default)]
    binding: bool,
    /// How long one check may run.
    check_timeout: Option<Millis>,
}

/// Writes checks from the task alone, before the maker starts.
pub struct Examiner {
    /// Who writes them.
    pub respondent: Respondent,
    /// When failures reach the maker.
    pub delivery: Delivery,
    /// Whether the checks are gates, rather than advice.
    pub binding: bool,
    /// How long one check may run.
    pub check_timeout_ms: u64,
}

impl Examiner {
    pub(crate) fn resolve(
        table: &Spanned<ExaminerTable>,
        source: &Source,
        host: &Host,
    ) -> Result<Self> {
        let ExaminerTable { delivery, binding, check_timeout, .. } = table.get_ref();
        Ok(Self {
            respondent: keys_of!(table).resolve(Role::Examiner, source, host)?,
            delivery: delivery.unwrap_or(Delivery::Stop),
            binding: *binding,
            check_timeout_ms: check_timeout.map_or(DEFAULT_CHECK_TIMEOUT_MS, |millis| millis.0),
        })
    }

    /// One that the command line names.
    pub(crate) fn given(command: Vec<OsText>, agent: Option<Chosen>) -> Self {
        Self {
            respondent: Respondent {
                voice: Voice::Command(command, agent.map(Box::new)),
                timeout_ms: DEFAULT_TIMEOUT_MS,
                context_tokens: None,
                api_key_env: None,
            },
            delivery: Delivery::Stop,
            binding: false,
            check_timeout_ms: DEFAULT_CHECK_TIMEOUT_MS,
        }
    }
}
