//! Asking the judges.

use std::time::Instant;

use checkjail_agents::judge::{self, Reply, check_size, read_ballot, vote_schema};
use checkjail_model::{Choice, Drafted, Event, Finding, OsText, RelPath, Role, Vote, text};
use checkjail_policy::{Judge, Sight, Voice};
use checkjail_sandbox::{Request, Shared, Workspace};
use checkjail_tree::{NOT_SHOWN, SealedTree, Snapshot};

use super::order::Question;
use crate::agent_home::AgentHome;
use crate::consult::{self, Heard, Speaker};
use crate::error::Result;
use crate::originals::{DIFF_FILE_LIMIT, Originals, changes_since};
use crate::services::Services;

const TRIES: usize = 2;
const DIFF_LIMIT: usize = 8 << 20;

/// The judges of one tree.
pub(super) struct Panel<'a> {
    pub(super) services: &'a Services<'a>,
    pub(super) tree: &'a SealedTree,
    pub(super) question: Question<'a>,
    pub(super) findings: &'a [Finding],
}

impl Panel<'_> {
    /// Shows each judge in turn what has changed since `began`, until one doesn't pass it.
    pub(super) async fn votes(
        &self,
        began: &Snapshot,
        drafts: Option<&Drafted>,
    ) -> Result<Vec<Vote>> {
        let Services { policy, recorder, .. } = self.services;
        let diff =
            self.diff(began).await?.map(|diff| diff + drafts.map_or("", |drafts| &drafts.diff));
        let diff = diff.map(|diff| policy.mask.text(&diff));
        let mut votes: Vec<Vote> = Vec::new();
        for judge in &policy.judges {
            let vote: Vote = self.vote(judge, diff.as_deref()).await?;
            recorder.record(&Event::Vote(vote.clone()))?;
            votes.push(vote);
            if votes.iter().any(|vote| vote.verdict != Choice::Pass) {
                break;
            }
        }
        Ok(votes)
    }

    /// The whole diff since `began`, or the reason that it can't be shown.
    async fn diff(&self, began: &Snapshot) -> Result<std::result::Result<String, String>> {
        let (tree, originals) =
            (self.tree, Originals::between(self.services, began, &self.tree.snapshot).await?);
        let (changes, ignored) = (changes_since(began, tree), tree.seal.git.ignored());
        let (mut diff, mut unseen) = (String::new(), Vec::new());
        for (path, _) in &changes {
            diff += &originals.diff([path].into_iter(), began, tree)?;
            if diff.ends_with(&format!("\n{NOT_SHOWN}")) {
                let is_large =
                    tree.snapshot.get(path).is_some_and(|it| it.size() > DIFF_FILE_LIMIT);
                if is_large && !ignored.file(path) {
                    return Ok(Err(format!("{path} is too large to show: over 1 MiB")));
                }
                unseen.push(path);
            }
            if diff.len() > DIFF_LIMIT {
                let (paths, limit) = (text::count(changes.len(), "path"), DIFF_LIMIT >> 20);
                return Ok(Err(format!(
                    "the diff of {paths} is larger than the limit of {limit} MiB"
                )));
            }
        }
        if !unseen.is_empty() {
            self.services.recorder.notice(format!(
                "binary or ignored, and so named to the judges but not shown: {}",
                text::some_of(unseen, 10)
            ))?;
        }
        Ok(Ok(diff))
    }

    async fn vote(&self, judge: &Judge, diff: std::result::Result<&str, &String>) -> Result<Vote> {
        let criteria: Vec<String> = [&judge.criteria, self.question.criteria].concat();
        let task: &str = self.question.task.unwrap_or("Make the failing gates pass.");
        let describe = |it: &Finding| {
            let lines = it.source.iter().chain(&it.test).map(|line| format!("; {line}"));
            self.services.policy.mask.text(&(it.to_string() + &lines.collect::<String>()))
        };
        let findings: Vec<String> = self.findings.iter().map(describe).collect();
        let prompt = diff
            .map(|diff| {
                judge::Question { task, criteria: &criteria, diff, findings: &findings }.prompt()
            })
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
            let ask = async || self.hear(judge, &prompt).await;
            let Heard { reply: Reply { answer, trouble, .. }, denials, .. } =
                consult::patiently(self.services, Role::Judge, ask).await?;
            vote.duration_ms += started.elapsed().as_millis() as u64;
            vote.denials = denials;
            match answer.and_then(|answer| read_ballot(&answer)) {
                Ok(ballot) => {
                    return Ok(Vote {
                        verdict: ballot.choice,
                        reason: ballot.reason,
                        scores: ballot.scores,
                        ..vote
                    });
                }
                Err(why) => vote.reason = why,
            }
            if trouble.is_some() {
                break;
            }
        }
        Ok(vote)
    }

    /// Asks a judge once, with no memory of an earlier try.
    async fn hear(&self, judge: &Judge, prompt: &str) -> Result<Heard> {
        let (Judge { name, respondent, sight, .. }, services) = (judge, self.services);
        let (command, agent) = match &respondent.voice {
            Voice::Command(command, agent) => (command, agent.as_deref()),
            Voice::Url { url, model } => {
                let endpoint = consult::endpoint(services, respondent, (url, model), vote_schema());
                let reply =
                    consult::ask_url(services, (Role::Judge, name), endpoint, prompt.into());
                return reply.await.map(Heard::from);
            }
        };
        let workspace = match sight {
            Sight::None => Workspace::Absent(self.tree),
            Sight::Read => Workspace::ReadOnly(self.tree),
        };
        let home = AgentHome::for_one_jail(services, agent);
        let request = consult::request(services, Role::Judge, workspace, command);
        let open = async |home| Ok(services.sandbox.open(&Request { home, ..request }).await?);
        let mut jail = home.open(open).await?;
        let command = &self.out_of_makers_reach(command, *sight, &jail.shared)?;
        let speaker = Speaker { name, command, agent, timeout_ms: respondent.timeout_ms };
        match speaker.ask(services, &mut jail, prompt).await {
            Err(error) if error.start_failure().is_some() => {
                Ok(Reply::failed(error.to_string()).into())
            }
            other => other,
        }
    }

    /// An interpreter imports from its script's folder. Where the maker writes that folder and
    /// the judge sees it, the judge runs a copy of its script from elsewhere.
    fn out_of_makers_reach(
        &self,
        command: &[OsText],
        sight: Sight,
        shared: &Shared,
    ) -> Result<Vec<OsText>> {
        let workspace = self.tree.files.seen_at();
        let programs = checkjail_policy::programs(command, workspace);
        let relocate = |word: &OsText| {
            let script = Some(workspace.join(word))
                .filter(|path| sight == Sight::Read && programs.contains(path));
            let script =
                script.and_then(|path| RelPath::below(workspace, &path.canonicalize().ok()?));
            let is_exposed = |script: &RelPath| {
                !script.folder().is_some_and(|folder| self.tree.seal.holds(&folder))
            };
            let Some(script) = script.filter(is_exposed) else { return Ok(word.clone()) };
            let name = script.file_name().unwrap_or_default();
            fs_err::copy(workspace.join(&script), shared.outside.join(name))?;
            Ok(shared.inside.join(name).into())
        };
        command.iter().map(relocate).collect()
    }
}
