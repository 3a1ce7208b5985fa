//! One maker process, from its prompt to what it hands back.

use std::io;
use std::path::PathBuf;
use std::time::Instant;

use checkjail_agents::Trouble;
use checkjail_model::{Delivery, Exit, Figures, OsText, Role, Turn, Usage};
use checkjail_policy::Chosen;
use checkjail_sandbox::{Job, Shared, Sharing, Stream, Streams};
use checkjail_tree::files::{self, Durability};

use super::advice::Adviser;
use super::jail::Maker;
use crate::error::Result;
use crate::exam;
use crate::protocol::{Claims, job_with_prompt};
use crate::services::Services;
use crate::usage::reconcile;
use crate::watch::Output;

/// The most of a maker's last message that the journal holds.
const MESSAGE_BYTES: usize = 8 << 10;

/// What came of one maker process.
pub(super) struct Answer {
    pub(super) turn: Turn,
    /// For each model, and priced.
    pub(super) usage: Vec<Usage>,
    pub(super) figures: Figures,
    pub(super) first_output_ms: Option<u64>,
    pub(super) trouble: Option<Trouble>,
}

pub(super) async fn run(
    maker: &Maker<'_>,
    adviser: &Adviser<'_>,
    prompt: &str,
    timeout_ms: u64,
) -> Result<Answer> {
    let services @ Services { policy, recorder, .. } = maker.services;
    let mut jail = maker.open(adviser.tree, Sharing::Folder, None).await?;
    let mut transcript = policy.agent.as_ref().and_then(Chosen::transcript);
    let streams = if transcript.is_some() { Streams::Split } else { Streams::Merged };
    let lap: u32 = recorder.progress().lap;
    let mut job = job_with_prompt(&jail, &policy.command, prompt, lap, streams)?;
    if let Some(agent) = &policy.agent {
        job.argv = agent.wrap(job.argv, policy, jail.role);
    }
    job.timeout_ms = Some(timeout_ms);
    job.budget_usd = recorder.turn_budget_usd();
    add_after_tool_hook(services, &jail.shared, &mut job)?;
    let started = Instant::now();
    let mut first_output_ms: Option<u64> = None;
    let mut read = |stream: Stream, bytes: &[u8]| {
        let transcript = transcript.as_mut()?;
        if stream == Stream::Stderr {
            transcript.feed_stderr(bytes);
            return None;
        }
        let lines = transcript.feed(bytes);
        first_output_ms = first_output_ms
            .or(transcript.has_model_output().then(|| started.elapsed().as_millis() as u64));
        Some(lines)
    };
    let name: String = policy.command.first().map(ToString::to_string).unwrap_or_default();
    let (sockets, feed) = (std::mem::take(&mut jail.sockets), maker.feed());
    let output: Output =
        adviser.while_running(sockets, feed.watch(&mut jail, &name, job, &mut read)).await?;

    let exit: Option<Exit> = services.go_on().is_ok().then_some(output.exit);
    let Claims { usage: claimed, blocked, patch } = Claims::read(&jail, recorder)?;
    drop(jail);
    let account = transcript.map(|transcript| transcript.finish(exit.and_then(Exit::code)));
    let message: Option<String> = account.as_ref().and_then(|it| shortened(&it.text));
    let (mut usage, trouble) = account.map(|it| (it.usage, it.trouble)).unwrap_or_default();
    if usage.is_empty() && claimed != Usage::default() {
        usage.push(claimed);
    }
    let reported: Vec<Usage> = usage.into_iter().map(|usage| policy.priced(usage)).collect();
    let (usage, figures) = reconcile(output.metered.clone(), reported);
    note_budget(services, &output)?;
    // The gateway's refusal may read like a provider's.
    let (is_over_budget, trouble) =
        (output.is_over_budget, trouble.filter(|_| !output.is_over_budget));
    let turn = Turn {
        denials: output.denials.clone(),
        patch: patch.map(|patch| keep_patch(services, &patch, lap)).transpose()?,
        blocked,
        message,
        ..Turn::blank(Role::Maker, exit, output.duration_ms)
    };
    if let (Some(Exit::Code(1..)), None, false) = (exit, &trouble, is_over_budget)
        && let Some(failure) = output.failure()
    {
        let hint = checkjail_agents::own_sandbox_hint(&name, &failure.excerpt);
        recorder.notice(hint.unwrap_or_else(|| format!("the maker failed: {}", failure.line)))?;
    }
    Ok(Answer { turn, usage, figures, first_output_ms, trouble })
}

/// The start of a message, in whole lines, so that no secret is cut and then missed by the mask.
fn shortened(message: &str) -> Option<String> {
    let message: &str = message.trim();
    let end: usize = match message.as_bytes().get(..MESSAGE_BYTES) {
        Some(start) => start.iter().rposition(|byte| *byte == b'\n').unwrap_or(0),
        None => return (!message.is_empty()).then(|| message.into()),
    };
    Some(format!("{}\n… the rest is in the log", &message[..end]).trim().into())
}

/// Says that the cost limit stopped a turn, or why it couldn't have.
fn note_budget(
    Services { policy, recorder, .. }: &Services<'_>,
    output: &Output,
) -> io::Result<()> {
    if output.is_over_budget {
        return recorder.notice("the maker was stopped, since it has reached the cost limit");
    }
    let unpriced =
        output.metered.iter().filter(|it| it.tokens().is_some() && it.cost_usd.is_none());
    unpriced.filter(|_| policy.limits.cost_usd.is_some()).try_for_each(|Usage { model, .. }| {
        let model: &str = model.as_deref().unwrap_or("*");
        recorder
            .notice(format!("the cost limit can't stop a turn midway until [prices] has {model:?}"))
    })
}

/// Has a preset's agent call `checkjail hook` while an early delivery is due.
fn add_after_tool_hook(
    services: &Services<'_>,
    shared: &Shared,
    job: &mut Job<'_>,
) -> io::Result<()> {
    let is_due: bool = exam::awaiting(services, Delivery::Early).is_some();
    let Some(agent) = services.policy.agent.as_ref().filter(|_| is_due) else { return Ok(()) };
    let Some(hook) = agent.after_tool() else {
        let name = &agent.name;
        return services.recorder.notice(format!("checkjail adds no after-tool hook to this command of {name}'s; for early delivery, have it run `checkjail hook` after each write"));
    };
    for (path, text) in &hook.files {
        let path = shared.outside.join("hook").join(path);
        files::make_private_folder(&path.with_file_name(""))?;
        fs_err::write(path, text)?;
    }
    let fill =
        |text: &String| text.replace("{folder}", &shared.inside.join("hook").to_string_lossy());
    hook.set_env.iter().for_each(|(name, value)| job.env.set(name, fill(value)));
    job.argv.extend(hook.args.iter().map(|word| fill(word).into()));
    Ok(())
}

fn keep_patch(services: &Services<'_>, patch: &str, lap: u32) -> io::Result<OsText> {
    let folder: PathBuf = services.state.kept();
    files::make_private_folder(&folder)?;
    let (file, text) = (folder.join(format!("lap-{lap}.patch")), patch.trim_end_matches('\n'));
    files::replace(&file, format!("{text}\n").as_bytes(), Durability::Synced).map(|()| file.into())
}
