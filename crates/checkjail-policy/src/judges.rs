//! `[[judge]]`.

use std::num::NonZeroU64;

use checkjail_model::Role;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::command::Words;
use crate::file::{Millis, Text};
use crate::respondent::keys_of;
use crate::source::Source;
use crate::spanned::Spanned;
use crate::{Host, Respondent, Result, Voice};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct JudgeTable {
    /// Unique among the judges.
    name: Option<Text>,
    /// A program that gets the prompt and prints its vote.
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
    /// What the work must meet.
    #[serde(default)]
    criteria: Vec<String>,
    /// How much of the workspace it has.
    #[serde(default)]
    workspace: Sight,
    /// How long one try may take.
    timeout: Option<Millis>,
    /// The size of its context. A diff that may not fit is an error.
    context_tokens: Option<NonZeroU64>,
    /// The variable that holds its key.
    api_key_env: Option<String>,
}

/// How much of the workspace a judge has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Sight {
    /// Only its own program.
    #[default]
    None,
    /// All of it, read-only.
    Read,
}

/// A command or model that reads and votes.
pub struct Judge {
    /// Unique among the judges.
    pub name: String,
    /// Who answers.
    pub respondent: Respondent,
    /// What the work must meet.
    pub criteria: Vec<String>,
    /// How much of the workspace it has.
    pub sight: Sight,
}

pub(crate) fn judges(
    tables: &[Spanned<JudgeTable>],
    source: &Source,
    host: &Host,
) -> Result<Vec<Judge>> {
    let mut judges: Vec<Judge> = Vec::new();
    for spanned in tables {
        let (table, wrong) = (spanned.get_ref(), |why: &str| source.error(spanned.span(), why));
        let respondent = keys_of!(spanned).resolve(Role::Judge, source, host)?;
        if matches!(respondent.voice, Voice::Url { .. }) && table.workspace == Sight::Read {
            return Err(wrong(
                "a judge behind a `url` has no tools, so it can't read the workspace",
            ));
        }
        let name = table
            .name
            .as_ref()
            .map_or_else(|| (judges.len() + 1).to_string(), |name| name.get_ref().clone());
        if judges.iter().any(|other| other.name == name) {
            return Err(wrong("each judge needs a name of its own"));
        }
        judges.push(Judge {
            name,
            respondent,
            criteria: table.criteria.clone(),
            sight: table.workspace,
        });
    }
    Ok(judges)
}
