//! The course of the loop.
//!
//! Where it stands is written down before each step that changes the repository, so a step that a
//! crash cut off is finished, and never made twice.

use checkjail_model::{Ending, Event, Holdout, Improvement, Iteration, Kind, Outcome, Role, text};
use checkjail_policy::{Flags, Improve};
use checkjail_tree::{Keeper, SealedTree};
use checkjail_verdict::improve as rules;

use super::proposals::propose;
use super::scoring::{Scenarios, score};
use super::stored::{Ack, FILE, Loop};
use crate::command::run::Finished;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::git::{self, Git};
use crate::recorder::Observer;
use crate::refusal::Refusal;
use crate::run::ending;
use crate::sealing::{self, Sealer};
use crate::services::Services;

/// Takes the loop to its next stop.
pub async fn improve(
    context: &Context,
    flags: Flags,
    ack: Ack,
    observer: &dyn Observer,
) -> Result<Finished> {
    let services =
        Services::load(context, Flags { improve: true, ..flags }, Role::Checker, observer)?;
    let settings: &Improve = services.policy.improve.as_ref().ok_or(Refusal::NoImproveTable)?;
    git::repository(&services)?;
    services.become_maker("improve")?;
    let run: String = services.begin(Kind::Improve).await?;
    let result = Course { services: &services, settings }.advance(ack).await;
    Ok(Finished { run, ending: services.recorder.end(result, Error::status), prompt: None })
}

struct Course<'a> {
    services: &'a Services<'a>,
    settings: &'a Improve,
}

impl Course<'_> {
    async fn advance(&self, ack: Ack) -> Result<Ending> {
        let (head, dirty) = git::head_and_dirt(self.services).await?;
        let stored: Option<(Loop, SealedTree)> =
            Loop::load(&self.services.state)?.zip(Sealer(self.services).load()?);
        let is_current =
            |(state, tree): &(Loop, SealedTree)| state.head == head && state.tree == tree.hash();
        let (mut state, mut tree) = match (stored, &ack) {
            (Some(stored), _) if stored.0.is_approved && stored.0.can_go_on(&head, &dirty) => {
                stored
            }
            (Some((state, _)), _) if state.is_approved => return Err(self.give_up()),
            (Some(stored), Ack::None) if is_current(&stored) => return self.pause(&stored.0),
            (Some(mut stored), _) if is_current(&stored) => {
                stored.0.approve(&ack)?;
                FILE.write(&self.services.state, &stored.0)?;
                stored
            }
            (Some(_), Ack::All | Ack::Only(_)) => {
                return Err(Refusal::StaleProposals("made").into());
            }
            (None, Ack::All | Ack::Only(_)) => {
                return Err(Refusal::NoProposals.into());
            }
            (_, Ack::None) if !dirty.is_empty() => {
                return Err(Refusal::DirtyTree(text::some_of(dirty, 5)).into());
            }
            (_, Ack::None) => (Loop::starting_at(head), Sealer(self.services).afresh().await?),
        };
        sealing::insist(&tree)?;
        if let Some(blocked) = self.iterate(&mut state, &mut tree).await? {
            return self.stop(&state, ending(Outcome::Blocked, Some(blocked)));
        }
        let mut conclusion =
            rules::conclusion(&state.improvement, self.settings.bar, self.settings.iterations);
        if conclusion.is_none() {
            propose(self.services, self.settings, &tree, &mut state.improvement).await?;
            conclusion = state.improvement.proposals.is_empty().then(|| {
                (Outcome::Halted, "the proposer made no proposal that can be applied".into())
            });
        }
        let Some((outcome, why)) = conclusion else {
            (state.head, state.tree, state.is_approved) =
                (git::head_and_dirt(self.services).await?.0, tree.hash(), false);
            FILE.write(&self.services.state, &state)?;
            return self.pause(&state);
        };
        let holdout = self.confirm(&tree, &mut state.improvement).await?;
        self.stop(&state, Ending { holdout, ..ending(outcome, Some(why)) })
    }

    /// Applies what was approved and scores the result. Returns why the scorer is blocked, if it is.
    async fn iterate(&self, state: &mut Loop, tree: &mut SealedTree) -> Result<Option<String>> {
        // With no proposals left, the iteration was scored before a crash.
        if !state.improvement.proposals.is_empty() || !state.is_approved {
            let commit =
                if state.is_approved { self.apply(state, tree).await? } else { state.head.clone() };
            let so_far = &state.improvement;
            let mut iteration = Iteration {
                n: so_far.iterations.len() as u32,
                commit,
                score: 0.0,
                scenarios: Vec::new(),
                reverted: false,
                fell: Vec::new(),
            };
            // Scorers are noisy, so a fall counts only if it shows twice.
            for _ in 0..2 {
                iteration.scenarios =
                    match score(self.services, self.settings, tree, Scenarios::Primary).await? {
                        Ok(scenarios) => scenarios,
                        Err(blocked) => return Ok(Some(blocked)),
                    };
                iteration.score =
                    rules::total(&iteration.scenarios, so_far).map_err(Refusal::UnevenScores)?;
                iteration.reverted = rules::is_regression(iteration.score, so_far);
                if !iteration.reverted {
                    break;
                }
            }
            iteration.fell = rules::fallen(&iteration, so_far);
            state.to_revert = iteration.reverted.then(|| iteration.commit.clone());
            state.improvement.iterations.push(iteration);
            state.improvement.proposals.clear();
            if state.is_approved {
                FILE.write(&self.services.state, state)?;
            }
        }
        if let Some(commit) = state.to_revert.take() {
            git::revert(self.services, &commit).await?;
            tree.refresh()?;
        }
        Ok(None)
    }

    /// Writes and commits the approved proposals, unless that was done before a crash.
    async fn apply(&self, state: &Loop, tree: &mut SealedTree) -> Result<String> {
        let Loop { head: before, improvement, .. } = state;
        let (head, dirty) = git::head_and_dirt(self.services).await?;
        let paths: Vec<_> = improvement.proposals.iter().map(|proposal| &proposal.path).collect();
        let trailer = format!("Checkjail-Improve: {before}");
        if !dirty.iter().all(|path| paths.contains(&path))
            || (head != *before
                && !Git::open(self.services, &[])
                    .await?
                    .line(&["cat-file", "commit", &head])
                    .await?
                    .contains(&trailer))
        {
            return Err(self.give_up());
        }
        if head == *before {
            let mut keeper = Keeper::new(&self.services.files, self.services.state.kept());
            for proposal in &improvement.proposals {
                let mode = tree
                    .snapshot
                    .get(&proposal.path)
                    .and_then(|entry| entry.node.mode())
                    .unwrap_or(0o644);
                keeper.put_text(&proposal.path, proposal.content.as_bytes(), mode)?;
            }
            for kept in keeper.finish().iter().filter(|kept| dirty.contains(&kept.path)) {
                self.services
                    .recorder
                    .notice(format!("the uncommitted {} is kept in {}", kept.path, kept.at))?;
            }
            let reasons: String = improvement
                .proposals
                .iter()
                .map(|proposal| format!("{}: {}\n", proposal.path, text::line(&proposal.why)))
                .collect();
            let criteria = text::some_of(
                improvement.proposals.iter().map(|proposal| text::line(&proposal.criterion)),
                3,
            );
            let message = format!(
                "Improve {criteria} (iteration {})\n\n{reasons}\n{trailer}\n",
                improvement.iterations.len()
            );
            git::commit_paths(self.services, paths.iter().copied(), &message).await?;
        } else {
            Git::writing(self.services, &[]).await?.unstage(paths.iter().copied()).await?;
        }
        tree.refresh()?;
        let (head, dirty) = git::head_and_dirt(self.services).await?;
        if dirty.is_empty() { Ok(head) } else { Err(self.give_up()) }
    }

    /// What is scored must be what is committed.
    fn give_up(&self) -> Error {
        let refusal = Refusal::StaleProposals("approved");
        FILE.remove(&self.services.state).map_or_else(Error::from, |()| refusal.into())
    }

    /// Holdouts confirm, and never change the outcome.
    async fn confirm(
        &self,
        tree: &SealedTree,
        improvement: &mut Improvement,
    ) -> Result<Option<Holdout>> {
        if self.settings.holdout.is_empty() {
            return Ok(None);
        }
        let scored = match score(self.services, self.settings, tree, Scenarios::Holdout).await {
            Err(Error::Refused(why)) => Err(why.to_string()),
            other => other?,
        };
        match scored.and_then(|scored| rules::total(&scored, improvement).map(|_| scored)) {
            Ok(scored) => improvement.holdouts = scored,
            Err(why) => {
                self.services.recorder.notice(format!("the holdouts couldn't be scored: {why}"))?
            }
        }
        let is_confirmed = !improvement.holdouts.is_empty()
            && rules::below_bar(&improvement.holdouts, self.settings.bar).is_empty();
        Ok(Some(if is_confirmed { Holdout::Confirmed } else { Holdout::Unconfirmed }))
    }

    fn pause(&self, state: &Loop) -> Result<Ending> {
        self.services.recorder.record(&Event::Improved(state.improvement.clone()))?;
        Ok(ending(Outcome::AwaitingAck, None))
    }

    fn stop(&self, state: &Loop, ending: Ending) -> Result<Ending> {
        self.services.recorder.record(&Event::Improved(Improvement {
            proposals: Vec::new(),
            ..state.improvement.clone()
        }))?;
        self.services.recorder.sync()?;
        FILE.remove(&self.services.state)?;
        Ok(ending)
    }
}
