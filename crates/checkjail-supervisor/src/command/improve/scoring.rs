//! Running the scorer, in a new checker's jail for each scenario.

use checkjail_model::{Classifier, RelPath, Scored, text};
use checkjail_policy::Improve;
use checkjail_tree::Holdouts;
use serde_json::Value;

use crate::check::Outlook;
use crate::consult::Speaker;
use crate::sealing::Standing;
use crate::session::Session;
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scenarios {
    Primary,
    Holdout,
}

/// The files and folders that the patterns match.
pub(super) fn find(
    settings: &Improve,
    standing: &Standing,
    which: Scenarios,
) -> Result<Vec<RelPath>> {
    let patterns = if which == Scenarios::Primary { &settings.primary } else { &settings.holdout };
    let matcher = Classifier::new(patterns.clone())?;
    let is_scenario = |entry: &&checkjail_tree::Entry| {
        let is_visible =
            which == Scenarios::Holdout || entry.class() != checkjail_model::Class::Hidden;
        entry.counts()
            && is_visible
            && matcher.marks(&entry.path, || entry.node.is_folder()).class().is_sealed()
    };
    let mut found: Vec<RelPath> = standing
        .snapshot
        .entries()
        .iter()
        .filter(is_scenario)
        .map(|entry| entry.path.clone())
        .collect();
    found.dedup_by(|inner, outer| outer.covers(inner));
    match patterns.first() {
        Some(pattern) if found.is_empty() => Err(Error::Refused(format!(
            "{}: `{}` matches no scenario",
            pattern.origin,
            text::line(&pattern.text)
        ))),
        _ => Ok(found),
    }
}

impl Session<'_> {
    /// The scores of each scenario, or why the scorer is blocked.
    pub(super) async fn score(
        &self,
        settings: &Improve,
        standing: &Standing,
        which: Scenarios,
    ) -> Result<std::result::Result<Vec<Scored>, String>> {
        // A mistyped holdout is best heard of before any work is done.
        find(settings, standing, Scenarios::Holdout)?;
        let holdouts =
            if which == Scenarios::Holdout { Holdouts::Readable } else { Holdouts::Hidden };
        let mut all: Vec<Scored> = Vec::new();
        for scenario in find(settings, standing, which)? {
            let complete = |draft: &mut crate::jail::Draft<'_>| {
                draft.site.words.clone_from(&settings.score);
                self.share(draft).map(Some)
            };
            let mut checker = self
                .open_checker_with(standing, Outlook { holdouts, absent: &[] }, complete)
                .await?;
            let Some(shared) = checker.shared.take() else { continue };
            checker.room.env.set("CHECKJAIL_SCENARIO", &*scenario);
            let speaker = Speaker {
                name: &format!("score {scenario}"),
                command: &settings.score,
                agent: None,
                timeout_ms: settings.timeout_ms,
            };
            let heard = self.consult(&mut checker.room, &shared, &speaker, "").await?;
            let refused = if heard.denials.is_empty() {
                String::new()
            } else {
                format!("\nIts jail refused: {}", text::some_of(&heard.denials, 3))
            };
            let wrong = |why: String| {
                Error::Refused(
                    self.mask.text(&format!("the scorer failed on {scenario}: {why}{refused}")),
                )
            };
            let answer = heard.reply.answer.map_err(wrong)?;
            let answer: Value = checkjail_agents::judge::read_json(&answer)
                .map_err(|error| wrong(format!("it printed no JSON ({error}): {answer:.200}")))?;
            if let Some(why) = answer["blocked"].as_str() {
                return Ok(Err(self
                    .mask
                    .text(&format!("the scorer is blocked on {scenario}: {why}{refused}"))));
            }
            let scores = checkjail_agents::judge::read_scores(&answer["scores"]).map_err(wrong)?;
            all.push(Scored { scenario, scores, denials: heard.denials });
        }
        Ok(Ok(all))
    }
}
