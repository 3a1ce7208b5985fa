//! Running the scorer, in a new checker's jail for each scenario.

use checkjail_agents::judge::{read_json, read_scores};
use checkjail_model::{Classifier, RelPath, Scored, text};
use checkjail_policy::Improve;
use checkjail_sandbox::{Request, Sharing};
use checkjail_tree::{Holdouts, SealedTree};
use serde_json::Value;

use crate::cache::open_checker;
use crate::consult::Speaker;
use crate::error::Result;
use crate::refusal::Refusal;
use crate::services::Services;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scenarios {
    Primary,
    Holdout,
}

/// The files and folders that the patterns match.
fn find(settings: &Improve, tree: &SealedTree, which: Scenarios) -> Result<Vec<RelPath>> {
    let patterns = if which == Scenarios::Primary { &settings.primary } else { &settings.holdout };
    let matcher = Classifier::new(patterns.clone())?;
    let is_scenario = |entry: &&checkjail_tree::Entry| {
        let is_visible =
            which == Scenarios::Holdout || entry.class() != checkjail_model::Class::Hidden;
        entry.counts()
            && is_visible
            && matcher.marks(&entry.path, || entry.node.is_folder()).class().is_sealed()
    };
    let mut found: Vec<RelPath> = tree
        .snapshot
        .entries()
        .iter()
        .filter(is_scenario)
        .map(|entry| entry.path.clone())
        .collect();
    found.dedup_by(|inner, outer| outer.covers(inner));
    match patterns.first() {
        Some(pattern) if found.is_empty() => Err(Refusal::NoScenario {
            origin: pattern.origin.clone(),
            pattern: pattern.text.clone(),
        }
        .into()),
        _ => Ok(found),
    }
}

/// The scores of each scenario, or why the scorer is blocked.
pub(super) async fn score(
    services: &Services<'_>,
    settings: &Improve,
    tree: &SealedTree,
    which: Scenarios,
) -> Result<std::result::Result<Vec<Scored>, String>> {
    // A mistyped holdout is best heard of before any work is done.
    find(settings, tree, Scenarios::Holdout)?;
    let holdouts = if which == Scenarios::Holdout { Holdouts::Readable } else { Holdouts::Hidden };
    let complete = |request| Request {
        words: settings.score.clone(),
        sharing: Sharing::Folder,
        holdouts,
        ..request
    };
    let mut all: Vec<Scored> = Vec::new();
    for scenario in find(settings, tree, which)? {
        let mut jail = open_checker(services, tree, complete).await?.jail;
        jail.env.set("CHECKJAIL_SCENARIO", &*scenario);
        let name = &format!("score {scenario}");
        let speaker = Speaker {
            name,
            command: &settings.score,
            agent: None,
            timeout_ms: settings.timeout_ms,
        };
        let heard = speaker.ask(services, &mut jail, "").await?;
        let refused = match &heard.denials[..] {
            [] => String::new(),
            denials => format!("\nIts jail refused: {}", text::some_of(denials, 3)),
        };
        let wrong =
            |why: String| Refusal::ScorerFailed(scenario.clone(), format!("{why}{refused}"));
        let answer: String = services.policy.mask.text(&heard.reply.answer.map_err(wrong)?);
        let answer: Value = read_json(&answer)
            .map_err(|why| wrong(format!("it printed no JSON ({why}): {answer:.200}")))?;
        if let Some(why) = answer["blocked"].as_str() {
            return Ok(Err(format!("the scorer is blocked on {scenario}: {why}{refused}")));
        }
        let scores = read_scores(&answer["scores"]).map_err(wrong)?;
        all.push(Scored { scenario, scores, denials: heard.denials });
    }
    Ok(Ok(all))
}
