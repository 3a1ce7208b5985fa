//! `checkjail improve`: score, propose, wait for a person, apply, and score again.
//!
//! Where the loop stands is written down before each step that changes the repository, so a step
//! that a crash cut off is finished, and never made twice.

mod proposals;
mod scoring;
mod stored;

use checkjail_model::{Ending, Event, Holdout, Improvement, Iteration, Kind, Outcome, Role, text};
use checkjail_policy::{Flags, Improve};
use checkjail_tree::{Keeper, files};
use checkjail_verdict::improve as rules;

use self::scoring::Scenarios;
use self::stored::{FILE, Loop};
use super::Finished;
use super::run::ending;
use crate::sealing::Standing;
use crate::session::Session;
use crate::{Context, Error, Observer, Result};

/// A person's answer to the proposals that await one.
pub enum Ack {
    /// None yet: show them.
    None,
    /// Apply them all.
    All,
    /// Apply these, counted from 1.
    Only(Vec<usize>),
}

/// Takes the loop to its next stop.
pub async fn improve(
    context: &Context,
    flags: Flags,
    ack: Ack,
    observer: &dyn Observer,
) -> Result<Finished> {
    let session =
        Session::load(context, Flags { improve: true, ..flags }, Role::Checker, observer)?;
    let settings = session
        .policy
        .improve
        .as_ref()
        .ok_or_else(|| Error::Refused("checkjail.toml has no [improve] table; it needs the keys `propose`, `score` and `primary`".into()))?;
    session.repository()?;
    session.become_maker("improve")?;
    let run = session.begin(Kind::Improve).await?;
    let result = session.improve(settings, ack).await;
    Ok(Finished { run, ending: session.end(result, Error::status), prompt: None })
}

impl<'a> Session<'a> {
    async fn improve(&'a self, settings: &Improve, ack: Ack) -> Result<Ending> {
        let (head, dirty) = self.head_and_dirt().await?;
        let stored: Option<(Loop, Standing)> = Loop::load(&self.state)?.zip(self.standing()?);
        let is_current = |(state, standing): &(Loop, Standing)| {
            state.head == head && state.tree == standing.snapshot.hash().to_string()
        };
        let (mut state, mut standing) = match (stored, &ack) {
            (Some(stored), _) if stored.0.is_approved && stored.0.can_go_on(&head, &dirty) => {
                stored
            }
            (Some((state, _)), _) if state.is_approved => return Err(self.give_up()),
            (Some(stored), Ack::None) if is_current(&stored) => return self.pause(&stored.0),
            (Some(mut stored), _) if is_current(&stored) => {
                stored.0.approve(&ack)?;
                self.state.write(FILE, &stored.0)?;
                stored
            }
            (Some(_), Ack::All | Ack::Only(_)) => {
                return Err(Error::Refused("the tree or HEAD has changed since these proposals were made; `checkjail improve` starts again".into()));
            }
            (None, Ack::All | Ack::Only(_)) => {
                return Err(Error::Refused(
                    "no proposals await an answer; run `checkjail improve` first".into(),
                ));
            }
            (_, Ack::None) if !dirty.is_empty() => {
                return Err(Error::Refused(format!(
                    "improve needs a clean git tree; commit or stash {}",
                    text::some_of(dirty, 5)
                )));
            }
            (_, Ack::None) => (Loop::starting_at(head), self.seal_afresh().await?),
        };
        self.insist_on_seal(&standing)?;
        if let Some(blocked) = self.iterate(settings, &mut state, &mut standing).await? {
            return self.stop(&state, ending(Outcome::Blocked, Some(blocked)));
        }
        let mut conclusion =
            rules::conclusion(&state.improvement, settings.bar, settings.iterations);
        if conclusion.is_none() {
            self.propose(settings, &standing, &mut state.improvement).await?;
            conclusion = state.improvement.proposals.is_empty().then(|| {
                (Outcome::Halted, "the proposer made no proposal that can be applied".into())
            });
        }
        let Some((outcome, why)) = conclusion else {
            (state.head, state.tree, state.is_approved) =
                (self.head_and_dirt().await?.0, standing.snapshot.hash().to_string(), false);
            self.state.write(FILE, &state)?;
            return self.pause(&state);
        };
        let holdout = self.confirm(settings, &standing, &mut state.improvement).await?;
        self.stop(&state, Ending { holdout, ..ending(outcome, Some(why)) })
    }

    /// Applies what was approved and scores the result. Returns why the scorer is blocked, if it is.
    async fn iterate(
        &'a self,
        settings: &Improve,
        state: &mut Loop,
        standing: &mut Standing,
    ) -> Result<Option<String>> {
        // With no proposals left, the iteration was scored before a crash.
        if !state.improvement.proposals.is_empty() || !state.is_approved {
            let commit = if state.is_approved {
                self.apply(state, standing).await?
            } else {
                state.head.clone()
            };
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
                    match self.score(settings, standing, Scenarios::Primary).await? {
                        Ok(scenarios) => scenarios,
                        Err(blocked) => return Ok(Some(blocked)),
                    };
                iteration.score =
                    rules::total(&iteration.scenarios, so_far).map_err(Error::Refused)?;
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
                self.state.write(FILE, state)?;
            }
        }
        if let Some(commit) = state.to_revert.take() {
            self.revert(&commit).await?;
            self.refresh(standing)?;
        }
        Ok(None)
    }

    /// Writes and commits the approved proposals, unless that was done before a crash.
    async fn apply(&'a self, state: &Loop, standing: &mut Standing) -> Result<String> {
        let Loop { head: before, improvement, .. } = state;
        let (head, dirty) = self.head_and_dirt().await?;
        let paths: Vec<_> = improvement.proposals.iter().map(|proposal| &proposal.path).collect();
        let trailer = format!("Checkjail-Improve: {before}");
        if !dirty.iter().all(|path| paths.contains(&path))
            || (head != *before && !self.message_of(&head).await?.contains(&trailer))
        {
            return Err(self.give_up());
        }
        if head == *before {
            let mut keeper = Keeper::new(&self.tree, self.state.kept());
            for proposal in &improvement.proposals {
                let mode = standing
                    .snapshot
                    .get(&proposal.path)
                    .and_then(|entry| entry.node.mode())
                    .unwrap_or(0o644);
                keeper.put_text(&proposal.path, proposal.content.as_bytes(), mode)?;
            }
            for kept in keeper.finish().iter().filter(|kept| dirty.contains(&kept.path)) {
                self.recorder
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
            self.commit_paths(paths.iter().copied(), &self.mask.text(&message)).await?;
        } else {
            self.unstage(paths.iter().copied()).await?;
        }
        self.refresh(standing)?;
        let (head, dirty) = self.head_and_dirt().await?;
        if dirty.is_empty() { Ok(head) } else { Err(self.give_up()) }
    }

    /// What is scored must be what is committed.
    fn give_up(&self) -> Error {
        let why = "the tree or HEAD has changed since these proposals were approved; `checkjail improve` starts again";
        files::remove_all(&self.state.path(FILE))
            .map_or_else(Error::from, |()| Error::Refused(why.into()))
    }

    /// Holdouts confirm, and never change the outcome.
    async fn confirm(
        &self,
        settings: &Improve,
        standing: &Standing,
        improvement: &mut Improvement,
    ) -> Result<Option<Holdout>> {
        if settings.holdout.is_empty() {
            return Ok(None);
        }
        let scored = match self.score(settings, standing, Scenarios::Holdout).await {
            Err(Error::Refused(why)) => Err(why),
            other => other?,
        };
        match scored.and_then(|scored| rules::total(&scored, improvement).map(|_| scored)) {
            Ok(scored) => improvement.holdouts = scored,
            Err(why) => self.recorder.notice(format!("the holdouts couldn't be scored: {why}"))?,
        }
        let is_confirmed = !improvement.holdouts.is_empty()
            && rules::below_bar(&improvement.holdouts, settings.bar).is_empty();
        Ok(Some(if is_confirmed { Holdout::Confirmed } else { Holdout::Unconfirmed }))
    }

    fn pause(&self, state: &Loop) -> Result<Ending> {
        self.recorder.record(&Event::Improved(self.for_record(&state.improvement)))?;
        Ok(ending(Outcome::AwaitingAck, None))
    }

    fn stop(&self, state: &Loop, ending: Ending) -> Result<Ending> {
        self.recorder.record(&Event::Improved(Improvement {
            proposals: Vec::new(),
            ..self.for_record(&state.improvement)
        }))?;
        self.recorder.sync()?;
        files::remove_all(&self.state.path(FILE))?;
        Ok(ending)
    }

    fn for_record(&self, improvement: &Improvement) -> Improvement {
        let mut masked = improvement.clone();
        let texts = masked
            .proposals
            .iter_mut()
            .flat_map(|proposal| [&mut proposal.content, &mut proposal.diff, &mut proposal.why]);
        texts.for_each(|text| *text = self.mask.text(text));
        masked
    }
}
