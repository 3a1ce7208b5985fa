//! The local and private addresses that the user has told their tools to use, and that
//! `network = "public"` therefore lets a role reach.

use checkjail_model::hosts::Target;
use checkjail_model::{OsText, Role};
use checkjail_policy::Policy;

use super::private_home::agent_files;
use super::settings;
use super::survey::Survey;

pub(crate) fn exceptions(
    policy: &Policy,
    role: Role,
    words: &[OsText],
    survey: &Survey,
    is_for_gateway: impl Fn(&str) -> bool,
) -> Vec<Target> {
    let mut targets: Vec<Target> = policy.role(role).exceptions.clone();
    // A model behind a gateway is reached only through that, and so is metered.
    let is_key = |key: &str| policy.is_address_key(key) && !is_for_gateway(key);
    for (name, value) in policy.environment(role).pairs() {
        // A variable may leave out the scheme.
        let value = value.to_str().filter(|_| name.to_str().is_some_and(is_key));
        targets.extend(value.and_then(Target::of_url));
    }

    targets.extend(given_to_agent(policy, role, words, Policy::is_address_key));
    let registries = survey.registries.iter().filter_map(|found| settings::read(&found.route.end));
    let variables = policy.registry_variables().map(|(_, value)| value.to_string_lossy().into());
    for text in registries.chain(variables) {
        targets.extend(urls(&text).map(|(_, target)| target));
    }
    targets
}

/// Whether the agent is told where its model is, other than by a variable.
pub(crate) fn names_own_base_url(policy: &Policy, role: Role, words: &[OsText]) -> bool {
    !given_to_agent(policy, role, words, Policy::is_base_url_key).is_empty()
}

/// The addresses under such a key in the agent's own settings, or in its command.
fn given_to_agent(
    policy: &Policy,
    role: Role,
    words: &[OsText],
    is_key: fn(&Policy, &str) -> bool,
) -> Vec<Target> {
    let files = agent_files(policy, role).into_iter().filter(|file| {
        let endings = [".json", ".jsonc", ".toml", ".yaml", ".yml", ".env"];
        endings.iter().any(|ending| file.to_string_lossy().ends_with(ending))
    });
    let mut texts: Vec<String> =
        files.filter_map(|it| settings::read(&it.canonicalize().ok()?)).collect();
    // A model may have written the checker's commands.
    if role != Role::Checker {
        texts.push(words.iter().map(|word| word.to_string_lossy() + " ").collect());
    }
    let given = texts.iter().flat_map(|text| urls(text));
    given.filter(|(key, _)| is_key(policy, key)).map(|(_, target)| target).collect()
}

/// Each web address outside a comment, with the word before it.
fn urls(text: &str) -> impl Iterator<Item = (&str, Target)> {
    let is_comment =
        |line: &&str| ["#", ";", "//"].iter().any(|it| line.trim_start().starts_with(it));
    text.lines().filter(move |line| !is_comment(line)).flat_map(|line| {
        let starts = ["http://", "https://"].into_iter().flat_map(|it| line.match_indices(it));
        starts.filter_map(|(start, _)| {
            let url = line[start..].split([' ', '\t', '"', '\'', '<', ',', '|']).next()?;
            let before = line[..start].trim_end_matches([' ', '"', '\'', ':', '=']);
            Some((before.rsplit([' ', '"', '\'']).next()?, Target::of_url(url)?))
        })
    })
}
