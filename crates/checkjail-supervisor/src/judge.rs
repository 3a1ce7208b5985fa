//! Asking the judges.

use std::time::Instant;

use checkjail_agents::judge::{Question, Reply, check_size, read_ballot, vote_schema};
use checkjail_model::{Check, Choice, Event, OsText, RelPath, Role, Vote};
use checkjail_policy::{Judge, Sight, Voice};
use checkjail_verdict::{Pass, awaits_votes, count_votes};

use crate::consult::{Heard, Speaker};
use crate::jail::Shared;
use crate::sealing::Standing;
use crate::session::Session;
use crate::{Error, Result};

const TRIES: usize = 2;

impl Session<'_> {
    /// Puts a check whose gates pass to each judge in turn, until one doesn't pass it.
    pub(crate) async fn ask_judges(
        &self,
        standing: &mut Standing,
        check: Check,
        pass: Option<Pass>,
    ) -> Result<(Check, Option<Pass>)> {
        let judges = &self.policy.judges;
        if judges.is_empty() || !awaits_votes(&check) {
            return Ok((check, pass));
        }
        let diff = self.diff_since_task_began(standing)?;
        let mut votes: Vec<Vote> = Vec::new();
        for judge in judges {
            let vote = self.vote(judge, standing, diff.as_deref()).await?;
            self.recorder.record(&Event::Vote(vote.clone()))?;
            votes.push(vote);
            if votes.iter().any(|vote| vote.verdict != Choice::Pass) {
                break;
            }
        }
        self.refresh(standing)?;
        let names: Vec<&str> = judges.iter().map(|judge| judge.name.as_str()).collect();
        Ok(count_votes(check, &names, votes, &standing.snapshot.hash().to_string()))
    }

    async fn vote(
        &self,
        judge: &Judge,
        standing: &Standing,
        diff: std::result::Result<&str, &String>,
    ) -> Result<Vote> {
        let criteria = [&judge.criteria[..], &self.policy.criteria].concat();
        let task = self.policy.task.as_deref().unwrap_or("Make the failing gates pass.");
        let prompt = diff
            .map(|diff| Question { task, criteria: &criteria, diff }.prompt())
            .map_err(Clone::clone);
        let prompt = prompt.and_then(|prompt| {
            check_size(&prompt, judge.respondent.context_tokens).map(|()| prompt)
        });
        let mut vote = Vote {
            name: judge.name.clone(),
            verdict: Choice::Error,
            reason: String::new(),
            scores: Default::default(),
            duration_ms: 0,
            denials: Vec::new(),
        };
        let prompt = match prompt {
            Ok(prompt) => prompt,
            Err(reason) => return Ok(Vote { reason, ..vote }),
        };
        for _ in 0..TRIES {
            let started = Instant::now();
            let heard = self.hear(judge, standing, &prompt).await?;
            let duration_ms = started.elapsed().as_millis() as u64;
            self.record_call(Role::Judge, &heard, duration_ms)?;
            let Heard { reply: Reply { answer, .. }, denials, .. } = heard;
            (vote.duration_ms, vote.denials) = (vote.duration_ms + duration_ms, denials);
            match answer.and_then(|answer| read_ballot(&answer)) {
                Ok(ballot) => {
                    return Ok(Vote {
                        verdict: ballot.choice,
                        reason: self.mask.text(&ballot.reason),
                        scores: ballot.scores,
                        ..vote
                    });
                }
                Err(why) => vote.reason = self.mask.text(&why),
            }
        }
        Ok(vote)
    }

    /// An interpreter imports from its script's folder. Where the maker writes that folder and
    /// the judge sees it, the judge runs a copy of its script from elsewhere.
    fn out_of_makers_reach(
        &self,
        command: &[OsText],
        sight: Sight,
        standing: &Standing,
        shared: &Shared,
    ) -> Result<Vec<OsText>> {
        let workspace = &self.policy.workspace;
        let programs = checkjail_policy::programs(command, workspace);
        let relocate = |word: &OsText| {
            let script = Some(workspace.join(word))
                .filter(|path| sight == Sight::Read && programs.contains(path));
            let script =
                script.and_then(|path| RelPath::below(workspace, &path.canonicalize().ok()?));
            let is_exposed = |script: &RelPath| {
                !script.folder().is_some_and(|folder| standing.seal.holds(&folder))
            };
            let Some(script) = script.filter(is_exposed) else { return Ok(word.clone()) };
            let name = script.file_name().unwrap_or_default();
            fs_err::copy(workspace.join(&script), shared.outside.join(name))?;
            Ok(shared.inside.join(name).into())
        };
        command.iter().map(relocate).collect()
    }

    /// One try, from a clean start.
    async fn hear(&self, judge: &Judge, standing: &Standing, prompt: &str) -> Result<Heard> {
        let Judge { name, respondent, sight, .. } = judge;

        let Voice::Command(command, agent) = &respondent.voice else {
            return self
                .ask_url(Role::Judge, name, respondent, vote_schema(), prompt)
                .await
                .map(Heard::from);
        };
        let (mut room, shared) = self
            .open_reader(Role::Judge, standing, *sight, command, |draft| self.share(draft))
            .await?;
        let command = &self.out_of_makers_reach(command, *sight, standing, &shared)?;
        let speaker =
            Speaker { name, command, agent: agent.as_deref(), timeout_ms: respondent.timeout_ms };
        match self.consult(&mut room, &shared, &speaker, prompt).await {
            Err(error @ Error::NotStarted { .. }) => {
                Ok(Heard::from(Reply { answer: Err(error.to_string()), usage: None }))
            }
            other => other,
        }
    }
}
