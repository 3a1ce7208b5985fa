//! Putting a question to a command that may not write the workspace, or to a model behind a URL:
//! a judge, the examiner, a proposer, a scorer, `on_end`.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use checkjail_agents::Trouble;
use checkjail_agents::judge::{Endpoint, Reply};
use checkjail_model::{Call, Denial, Event, Exit, Figures, OsText, Role, Usage};
use checkjail_policy::{Chosen, Respondent};
use checkjail_sandbox::{OpenJail, Request, Sharing, Stream, Streams, Workspace};

use crate::error::{Error, Result};
use crate::patience::Patience;
use crate::protocol::{Claims, job_with_prompt};
use crate::services::Services;
use crate::usage::reconcile;
use crate::watch::Feed;

const ANSWER_LIMIT: usize = 16 << 20;

/// What a jailed command answered to a prompt.
pub(crate) struct Heard {
    pub(crate) reply: Reply,
    pub(crate) denials: Vec<Denial>,
    /// Whether it was stopped, and so may have used more than it said.
    is_cut_off: bool,
    metered: Vec<Usage>,
}

impl From<Reply> for Heard {
    fn from(reply: Reply) -> Self {
        Self { reply, denials: Vec::new(), is_cut_off: false, metered: Vec::new() }
    }
}

/// A command to put a prompt to.
pub(crate) struct Speaker<'a> {
    pub(crate) name: &'a str,
    pub(crate) command: &'a [OsText],
    pub(crate) agent: Option<&'a Chosen>,
    pub(crate) timeout_ms: u64,
}

/// The request for a jail in which `command` can be consulted.
pub(crate) fn request<'a>(
    services: &Services<'_>,
    role: Role,
    workspace: Workspace<'a>,
    command: &[OsText],
) -> Request<'a> {
    let programs = checkjail_policy::programs(command, &services.policy.workspace);
    let programs: Vec<PathBuf> = programs.iter().filter_map(|it| it.canonicalize().ok()).collect();
    Request {
        words: command.into(),
        programs,
        sharing: Sharing::Folder,
        ..Request::new(role, workspace)
    }
}

impl Speaker<'_> {
    /// Gives the command a prompt as a maker gets one, and takes its stdout for the answer.
    pub(crate) async fn ask(
        &self,
        services: &Services<'_>,
        jail: &mut OpenJail,
        prompt: &str,
    ) -> Result<Heard> {
        let lap: u32 = services.recorder.progress().lap;
        let mut job = job_with_prompt(jail, self.command, prompt, lap, Streams::Split)?;
        if let Some(agent) = self.agent {
            job.argv = agent.wrap(job.argv, &services.policy, jail.role);
        }
        job.timeout_ms = Some(self.timeout_ms);
        let mut transcript = self.agent.and_then(Chosen::transcript);
        let mut printed: Vec<u8> = Vec::new();
        let mut read = |stream: Stream, bytes: &[u8]| {
            match (&mut transcript, stream) {
                (Some(transcript), Stream::Stdout) => drop(transcript.feed(bytes)),
                (Some(transcript), Stream::Stderr) => transcript.feed_stderr(bytes),
                (None, Stream::Stdout) if printed.len() < ANSWER_LIMIT => printed.extend(bytes),
                (None, _) => {}
            }
            None
        };
        let output = Feed::live(&services.recorder).watch(jail, self.name, job, &mut read).await?;
        services.go_on()?;
        let (exit, denials, metered) =
            (output.exit, output.denials.clone(), output.metered.clone());
        let claims = Claims::read(jail, &services.recorder)?;
        let (text, usage, trouble) =
            match transcript.map(|transcript| transcript.finish(exit.code())) {
                Some(account) => (account.text, Usage::sum(account.usage.iter()), account.trouble),
                None => (checkjail_model::text::decode(&printed).into(), claims.usage, None),
            };
        let line =
            || output.failure().map(|failure| format!(": {}", failure.line)).unwrap_or_default();
        let answer =
            if exit == Exit::Code(0) { Ok(text) } else { Err(format!("it {exit}{}", line())) };
        let usage: Option<Usage> = Some(usage).filter(|usage| *usage != Usage::default());
        Ok(Heard {
            reply: Reply { answer, usage, trouble: trouble.filter(|_| exit.code().is_some()) },
            denials,
            is_cut_off: exit.code().is_none(),
            metered,
        })
    }
}

/// A model behind a URL, with the form that its answer must have.
pub(crate) fn endpoint(
    services: &Services<'_>,
    respondent: &Respondent,
    (url, model): (&str, &str),
    schema: serde_json::Value,
) -> Endpoint {
    let api_key = respondent.api_key_env.as_ref().and_then(|name| services.policy.host.var(name));
    Endpoint {
        url: url.into(),
        model: model.into(),
        api_key: api_key.map(|key| key.to_string_lossy().into_owned()),
        timeout: Duration::from_millis(respondent.timeout_ms),
        context_tokens: respondent.context_tokens,
        schema,
    }
}

/// Asks it, as the `role` called `name`.
pub(crate) async fn ask_url(
    services: &Services<'_>,
    (role, name): (Role, &str),
    endpoint: Endpoint,
    prompt: String,
) -> Result<Reply> {
    services.recorder.record(&Event::Running { role, name: name.into() })?;
    let mut call = tokio::task::spawn_blocking(move || endpoint.ask(&prompt));
    loop {
        tokio::select! {
            reply = &mut call => return Ok(reply.map_err(std::io::Error::other)?),
            () = services.sandbox.stop().asked() => return Err(Error::Interrupted),
            () = tokio::time::sleep(Duration::from_millis(100)) => services.recorder.observer.tick(),
        }
    }
}

/// Calls `ask` until the model isn't busy or the limits are reached, and enters each call in the ledger.
pub(crate) async fn patiently(
    services: &Services<'_>,
    role: Role,
    mut ask: impl AsyncFnMut() -> Result<Heard>,
) -> Result<Heard> {
    let mut patience = Patience::new(services);
    loop {
        let started = Instant::now();
        let mut heard: Heard = ask().await?;
        let mut call: Call = heard.call(services, role, started.elapsed().as_millis() as u64);
        if let Some(Trouble::Busy { why, retry_after }) = heard.reply.trouble.clone()
            && let Err(why) = patience.plan_wait(&mut call, why, retry_after)
        {
            heard.reply.answer = Err(why);
        }
        services.recorder.record(&Event::Call(call.clone()))?;
        if call.wait_ms == 0 {
            return Ok(heard);
        }
        if !patience.wait(&call).await {
            return Err(Error::Interrupted);
        }
    }
}

impl Heard {
    /// What the ledger gets of this answer.
    pub(crate) fn call(&self, services: &Services<'_>, role: Role, duration_ms: u64) -> Call {
        let usage = self.reply.usage.clone().map(|usage| services.policy.priced(usage));
        let (usage, figures) = reconcile(self.metered.clone(), usage.into_iter().collect());
        Call {
            role,
            usage,
            figures,
            is_cut_off: self.is_cut_off && figures != Figures::Metered,
            duration_ms,
            first_output_ms: None,
            busy: None,
            wait_ms: 0,
        }
    }
}
