//! Putting a question to a command that may not write the workspace: a judge, the examiner, a
//! proposer, `on_end`.

use std::path::PathBuf;
use std::time::Duration;

use checkjail_agents::judge::{Endpoint, Reply};
use checkjail_model::{Call, Denial, Ending, Event, Exit, OsText, Role, Usage, View};
use checkjail_policy::{Blueprint, Chosen, Respondent, Sight, Voice, Workspace};
use checkjail_tree::Holdouts;

use crate::jail::{Draft, HomeStore, Job, Room, Shared, Stream, Streams};
use crate::sealing::Standing;
use crate::session::Session;
use crate::turn::{blank_turn, fill_in};
use crate::{Error, Result};

const ANSWER_LIMIT: usize = 16 << 20;

/// What a jailed command answered to a prompt.
pub(crate) struct Heard {
    pub(crate) reply: Reply,
    pub(crate) denials: Vec<Denial>,
    /// Whether it was stopped, and so may have used more than it said.
    is_cut_off: bool,
}

impl From<Reply> for Heard {
    fn from(reply: Reply) -> Self {
        Self { reply, denials: Vec::new(), is_cut_off: false }
    }
}

/// A command to put a prompt to.
pub(crate) struct Speaker<'a> {
    pub(crate) name: &'a str,
    pub(crate) command: &'a [OsText],
    pub(crate) agent: Option<&'a Chosen>,
    pub(crate) timeout_ms: u64,
}

impl Session<'_> {
    /// A jail that can write nothing that lasts in the workspace. `complete` adds to the plan.
    pub(crate) async fn open_reader<T>(
        &self,
        role: Role,
        standing: &Standing,
        sight: Sight,
        command: &[OsText],
        complete: impl Fn(&mut Draft<'_>) -> Result<T>,
    ) -> Result<(Room, T)> {
        let workspace = &self.policy.workspace;
        let programs: Vec<PathBuf> = checkjail_policy::programs(command, workspace)
            .iter()
            .filter_map(|program| program.canonicalize().ok())
            .collect();
        let open = async || {
            let layout = standing.seal.layout(
                &standing.snapshot,
                &standing.classifier,
                Holdouts::Hidden,
                |_| true,
            );
            let mut draft =
                self.draft(role, &standing.classifier, Workspace::ReadOnly(layout)).await?;
            draft.site.words = command.into();
            self.lay_home(&mut draft, HomeStore::Jail).await?;
            if sight == Sight::None {
                let repository = self
                    .policy
                    .repository
                    .iter()
                    .flat_map(|repository| [&repository.common, &repository.git]);
                repository
                    .for_each(|folder| draft.grant(folder, View::Hidden, "`workspace = \"none\"`"));
            }
            programs
                .iter()
                .for_each(|program| draft.grant(program, View::ReadOnly, "its own program"));
            let completed = complete(&mut draft)?;
            let blind = |blueprint: &mut Blueprint| {
                let grants = &mut blueprint.plan.grants;
                grants.retain(|grant| {
                    !grant.path.starts_with(workspace)
                        || *grant.path == **workspace
                        || programs.iter().any(|program| *grant.path == **program)
                });
                grants
                    .iter_mut()
                    .filter(|grant| *grant.path == **workspace)
                    .for_each(|grant| grant.view = View::Hidden);
            };
            Ok((
                self.build(draft, |blueprint| {
                    if sight == Sight::None {
                        blind(blueprint)
                    }
                })
                .await?,
                completed,
            ))
        };
        self.jails.with_or_without_layers(open).await
    }

    /// Gives a command a prompt as a maker gets one, and takes its stdout for the answer.
    pub(crate) async fn consult(
        &self,
        room: &mut Room,
        shared: &Shared,
        speaker: &Speaker<'_>,
        prompt: &str,
    ) -> Result<Heard> {
        let (env, prompt_file) = self.hand_over_prompt(room, shared, prompt)?;
        let argv: Vec<OsText> =
            speaker.command.iter().map(|word| fill_in(word, prompt, &prompt_file)).collect();
        let command = room.command(argv.iter().map(|word| word.as_os_str()), &env);
        let job = Job {
            command,
            streams: Streams::Split { stdin: Some(crate::git::input(prompt.as_bytes())?) },
            timeout_ms: Some(speaker.timeout_ms),
        };
        let mut transcript = speaker.agent.and_then(Chosen::transcript);
        let mut printed: Vec<u8> = Vec::new();
        let read = |stream: Stream, bytes: &[u8]| match (&mut transcript, stream) {
            (Some(transcript), Stream::Stdout) => drop(transcript.feed(bytes)),
            (Some(transcript), Stream::Stderr) => transcript.feed_stderr(bytes),
            (None, Stream::Stdout) if printed.len() < ANSWER_LIMIT => printed.extend(bytes),
            (None, _) => {}
        };
        let output = self.watch(room, speaker.name, job, read).await?;
        self.go_on()?;

        let (exit, denials) = (output.ran.exit, output.ran.denials.clone());
        let mut claimed = blank_turn(room.role, None, 0);
        self.read_result(&shared.outside.join("result.json"), &mut claimed)?;
        let (text, usage) = match transcript.map(|transcript| transcript.finish(exit.code())) {
            Some(account) => (account.text, Usage::sum(account.usage.iter())),
            None => (String::from_utf8_lossy(&printed).into_owned(), claimed.usage),
        };
        let answer = match exit {
            Exit::Code(0) => Ok(text),
            _ => Err(format!(
                "it {exit}{}",
                output.failure().map(|failure| format!(": {}", failure.line)).unwrap_or_default()
            )),
        };
        Ok(Heard {
            reply: Reply {
                answer,
                usage: Some(usage).filter(|usage| *usage != Default::default()),
            },
            denials,
            is_cut_off: exit.code().is_none(),
        })
    }

    /// Asks a model behind a URL for an answer that fits `schema`.
    pub(crate) async fn ask_url(
        &self,
        role: Role,
        name: &str,
        respondent: &Respondent,
        schema: serde_json::Value,
        prompt: &str,
    ) -> Result<Reply> {
        let Respondent {
            voice: Voice::Url { url, model },
            timeout_ms,
            context_tokens,
            api_key_env,
        } = respondent
        else {
            return Err(Error::Refused(format!("the {role} `{name}` has no `url`")));
        };
        let api_key = api_key_env.as_ref().and_then(|name| self.policy.host.var(name));
        let endpoint = Endpoint {
            url: url.clone(),
            model: model.clone(),
            api_key: api_key.map(|key| key.to_string_lossy().into_owned()),
            timeout: Duration::from_millis(*timeout_ms),
            context_tokens: *context_tokens,
            schema,
        };
        self.recorder.record(&Event::Running { role, name: name.into() })?;
        let prompt = prompt.to_owned();
        let mut call = tokio::task::spawn_blocking(move || endpoint.ask(&prompt));
        loop {
            tokio::select! {
                reply = &mut call => return Ok(reply.map_err(std::io::Error::other)?),
                () = self.stopped() => return Err(Error::Interrupted),
                () = tokio::time::sleep(Duration::from_millis(100)) => self.recorder.observer.tick(),
            }
        }
    }

    /// Enters what one answer used in the ledger.
    pub(crate) fn record_call(&self, role: Role, heard: &Heard, duration_ms: u64) -> Result<()> {
        let priced = |usage: Usage| Usage {
            cost_usd: usage.cost_usd.or(self.policy.price(&usage)),
            ..usage
        };
        Ok(self.recorder.record(&Event::Call(Call {
            role,
            usage: heard.reply.usage.clone().map(priced).into_iter().collect(),
            is_cut_off: heard.is_cut_off,
            duration_ms,
            first_output_ms: None,
            busy: None,
            wait_ms: 0,
        }))?)
    }

    /// `on_end`: tells a command of the user's how the run has ended. It changes no outcome.
    pub(crate) async fn notify(&self, ending: &Ending) -> Result<()> {
        let Some((command, standing)) = self.policy.on_end.as_ref().zip(self.standing()?) else {
            return Ok(());
        };
        // With the maker's network and variables, and whatever it may write outside.
        let (mut room, shared) = self
            .open_reader(Role::Notifier, &standing, Sight::Read, command, |draft| self.share(draft))
            .await?;
        room.env.set("CHECKJAIL_OUTCOME", ending.outcome.map_or("", |outcome| outcome.word()));
        room.env.set("CHECKJAIL_RUN", self.recorder.head().map(|(run, _)| run).unwrap_or_default());
        let speaker = Speaker { name: "on_end", command, agent: None, timeout_ms: 60_000 };
        let heard =
            self.consult(&mut room, &shared, &speaker, &serde_json::to_string(ending)?).await?;
        heard.reply.answer.map(drop).map_err(Error::Refused)
    }
}
