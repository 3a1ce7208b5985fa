//! What a maker is given, and what it may hand back.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Instant;

use checkjail_agents::Trouble;
use checkjail_model::{Exit, OsText, Role, Turn, Usage};
use checkjail_policy::{Chosen, Environment};
use checkjail_runners::output::Failure;
use checkjail_tree::files::{self, Durability};
use serde_json::Value;

use super::{Desk, blank_turn};
use crate::Result;
use crate::jail::{Job, Room, Shared, Stream, Streams};
use crate::sealing::Standing;
use crate::session::Session;

/// The kernel takes no argument of 128 KiB or more.
const ARGUMENT_LIMIT: usize = 120 * 1024;
const RESULT_LIMIT: usize = 4 << 20;
const REASON_CHARS: usize = 4000;

/// What came of one maker process.
pub(super) struct Answer {
    pub(super) turn: Turn,
    /// For each model.
    pub(super) usage: Vec<Usage>,
    pub(super) first_output_ms: Option<u64>,
    pub(super) trouble: Option<Trouble>,
}

impl Session<'_> {
    /// Runs one maker process to its end.
    pub(super) async fn call_maker(
        &self,
        standing: &Standing,
        desk: &Desk,
        prompt: &str,
        timeout_ms: u64,
    ) -> Result<Answer> {
        let (mut room, shared) = self.open_maker(standing, desk, |draft| self.share(draft)).await?;
        let (mut env, prompt_file) = self.hand_over_prompt(&room, &shared, prompt)?;
        let mut argv: Vec<OsText> =
            self.policy.command.iter().map(|word| fill_in(word, prompt, &prompt_file)).collect();
        argv.extend(self.set_up_after_tool_hook(&shared, &mut env)?);
        let command = room.command(argv.iter().map(|word| word.as_os_str()), &env);
        let mut transcript = self.policy.agent.as_ref().and_then(Chosen::transcript);
        let stdin = Some(crate::git::input(prompt.as_bytes())?);
        let streams =
            if transcript.is_some() { Streams::Split { stdin } } else { Streams::Merged { stdin } };

        let started = Instant::now();
        let mut first_output_ms: Option<u64> = None;
        let read = |stream: Stream, bytes: &[u8]| {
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
        let name = self.policy.command.first().map(ToString::to_string).unwrap_or_default();
        let (door, job) =
            (room.take_sockets(), Job { command, streams, timeout_ms: Some(timeout_ms) });
        let output = self
            .while_advising(standing, door, self.watch_through(&mut room, &name, job, read))
            .await?;
        let exit: Option<Exit> = self.go_on().is_ok().then_some(output.ran.exit);
        let mut turn = Turn {
            denials: output.ran.denials.clone(),
            ..blank_turn(Role::Maker, exit, output.ran.duration_ms)
        };
        self.read_result(&shared.outside.join("result.json"), &mut turn)?;
        // The next call mounts the same home layer.
        room.jail.close();
        self.keep_refreshed_logins(desk)?;

        let (usage, trouble) = transcript
            .map(|transcript| transcript.finish(exit.and_then(Exit::code)))
            .map(|account| (account.usage, account.trouble))
            .unwrap_or_default();
        let usage = if usage.is_empty() && turn.usage != Usage::default() {
            vec![turn.usage.clone()]
        } else {
            usage
        };
        if let (Some(Exit::Code(1..)), None) = (exit, &trouble) {
            self.explain_failure(&name, output.failure())?;
        }
        Ok(Answer { turn, usage, first_output_ms, trouble })
    }

    /// Has a preset's agent call `checkjail hook` while an early delivery is due. Returns the options to add.
    fn set_up_after_tool_hook(
        &self,
        shared: &Shared,
        env: &mut Environment,
    ) -> io::Result<Vec<OsText>> {
        let Some(agent) = self.policy.agent.as_ref().filter(|_| self.awaits_early_delivery())
        else {
            return Ok(Vec::new());
        };
        let Some(hook) = agent.after_tool() else {
            let name = &agent.name;
            self.recorder.notice(format!("checkjail adds no after-tool hook to this command of {name}'s; for early delivery, have it run `checkjail hook` after each write"))?;
            return Ok(Vec::new());
        };
        for (path, text) in &hook.files {
            let path = shared.outside.join("hook").join(path);
            files::make_private_folder(&path.with_file_name(""))?;
            fs_err::write(path, text)?;
        }
        let fill =
            |text: &String| text.replace("{folder}", &shared.inside.join("hook").to_string_lossy());
        hook.set_env.iter().for_each(|(name, value)| env.set(name, fill(value)));
        Ok(hook.args.iter().map(|word| fill(word).into()).collect())
    }

    /// Writes the prompt, and returns the variables that say where, and that path itself.
    pub(crate) fn hand_over_prompt(
        &self,
        room: &Room,
        shared: &Shared,
        prompt: &str,
    ) -> io::Result<(Environment, PathBuf)> {
        let prompt_file = shared.inside.join("prompt.md");
        fs_err::write(shared.outside.join("prompt.md"), prompt)?;
        let mut env = room.env.clone();
        env.set("CHECKJAIL_LAP", self.recorder.progress().lap.to_string());
        env.set("CHECKJAIL_PROMPT_FILE", &prompt_file);
        env.set("CHECKJAIL_RESULT_FILE", shared.inside.join("result.json"));
        Ok((env, prompt_file))
    }

    fn explain_failure(&self, program: &str, failure: Option<Failure>) -> io::Result<()> {
        let Some(failure) = failure else { return Ok(()) };
        let hint = checkjail_agents::own_sandbox_hint(program, &failure.excerpt);
        self.recorder.notice(hint.unwrap_or_else(|| format!("the maker failed: {}", failure.line)))
    }

    pub(crate) fn read_result(&self, path: &Path, turn: &mut Turn) -> io::Result<()> {
        let parse = |bytes: Vec<u8>| {
            let text = String::from_utf8_lossy(&bytes);
            let text = text.trim_start_matches('\u{feff}').trim();
            if text.is_empty() {
                Ok(serde_json::Map::new())
            } else {
                Ok(serde_json::from_str(text)?)
            }
        };
        let result: serde_json::Map<String, Value> =
            match files::read_untrusted(path, RESULT_LIMIT).and_then(parse) {
                Ok(result) => result,
                Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
                Err(error) => {
                    return self
                        .recorder
                        .notice(format!("the maker's result file is ignored: {error}"));
                }
            };
        let text = |key: &str| Some(self.mask.text(result.get(key)?.as_str()?));
        let short = |text: String| text.chars().take(REASON_CHARS).collect::<String>();
        let count = |key: &str| {
            result.get(key)?.as_f64().filter(|count| *count >= 0.0).map(|count| count as u64)
        };
        turn.usage = Usage {
            cost_usd: result
                .get("cost_usd")
                .and_then(Value::as_f64)
                .filter(|usd| (0.0..1e9).contains(usd)),
            input_tokens: count("input_tokens"),
            output_tokens: count("output_tokens"),
            requests: count("requests"),
            model: text("model").map(short),
        };
        turn.blocked = match result.get("blocked") {
            Some(Value::Bool(true)) => Some("the maker gave no reason".into()),
            _ => text("blocked").filter(|why| !why.trim().is_empty()).map(short),
        };
        let read = serde_json::to_value(&turn.usage)?;
        let is_lost = |key: &&String| match key.as_str() {
            "blocked" => {
                turn.blocked.is_none() && !matches!(result[*key], Value::Bool(_) | Value::String(_))
            }
            _ => read.get(key).is_some_and(Value::is_null),
        };
        for key in result.keys().filter(|key| !result[*key].is_null()).filter(is_lost) {
            self.recorder.notice(format!(
                "`{key}` in the result file has the wrong type or range, and is ignored"
            ))?;
        }
        if let Some(patch) = text("patch").filter(|_| turn.blocked.is_some()) {
            let folder = self.state.kept();
            files::make_private_folder(&folder)?;
            let file = folder.join(format!("lap-{}.patch", self.recorder.progress().lap));
            files::replace(
                &file,
                format!("{}\n", patch.trim_end_matches('\n')).as_bytes(),
                Durability::Synced,
            )?;
            turn.patch = Some(file.into());
        }
        Ok(())
    }
}

/// Replaces `{prompt_file}` and `{prompt}`, and nothing in what replaces them.
pub(crate) fn fill_in(word: &OsText, prompt: &str, file: &Path) -> OsText {
    let Some(word) = word.to_str().filter(|word| word.contains("{prompt")) else {
        return word.clone();
    };
    let file = file.to_string_lossy();
    let fill = |prompt: &str| {
        word.split("{prompt}")
            .map(|part| part.replace("{prompt_file}", &file))
            .collect::<Vec<String>>()
            .join(prompt)
    };
    let whole = fill(prompt);
    if whole.len() <= ARGUMENT_LIMIT {
        whole.into()
    } else {
        fill(&format!("Your instructions are in the file {file}. Read all of it and follow them."))
            .into()
    }
}
