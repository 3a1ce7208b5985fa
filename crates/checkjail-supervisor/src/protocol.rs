//! What a maker or another agent is given, and what it may hand back.

use std::io;
use std::path::{Path, PathBuf};

use checkjail_model::{OsText, Usage, text};
use checkjail_sandbox::{Job, OpenJail, Streams, input};
use checkjail_tree::files;
use serde_json::{Map, Value};

use crate::recorder::Recorder;

/// The kernel takes no argument of 128 KiB or more.
const ARGUMENT_LIMIT: usize = 120 * 1024;
const RESULT_LIMIT: usize = 4 << 20;
const REASON_CHARS: usize = 4000;

const RESULT_FILE: &str = "result.json";

/// A command with a prompt: on its stdin, in a file, and in place of `{prompt}` in its words. The
/// jail must share a folder. `streams` is [`Streams::Merged`] or [`Streams::Split`].
pub(crate) fn job_with_prompt<'a>(
    jail: &OpenJail,
    command: &[OsText],
    prompt: &str,
    lap: u32,
    streams: fn(Option<std::os::fd::OwnedFd>) -> Streams<'a>,
) -> io::Result<Job<'a>> {
    let file: PathBuf = jail.shared.inside.join("prompt.md");
    fs_err::write(jail.shared.outside.join("prompt.md"), prompt)?;
    let argv = command.iter().map(|word| fill_in(word, prompt, &file));
    let mut job = jail.job(argv, streams(Some(input(prompt.as_bytes())?)));
    job.env.set("CHECKJAIL_LAP", lap.to_string());
    job.env.set("CHECKJAIL_PROMPT_FILE", &file);
    job.env.set("CHECKJAIL_RESULT_FILE", jail.shared.inside.join(RESULT_FILE));
    Ok(job)
}

/// What a command wrote to `$CHECKJAIL_RESULT_FILE`.
#[derive(Default)]
pub(crate) struct Claims {
    pub(crate) usage: Usage,
    pub(crate) blocked: Option<String>,
    pub(crate) patch: Option<String>,
}

impl Claims {
    /// Whatever can't be used gets a notice.
    pub(crate) fn read(jail: &OpenJail, recorder: &Recorder<'_>) -> io::Result<Self> {
        let parse = |bytes: Vec<u8>| match text::decode(&bytes).trim() {
            "" => Ok(Map::new()),
            text => Ok(serde_json::from_str(text)?),
        };
        let file: PathBuf = jail.shared.outside.join(RESULT_FILE);
        let result: Map<String, Value> =
            match files::read_untrusted(&file, RESULT_LIMIT).and_then(parse) {
                Ok(result) => result,
                Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Self::default()),
                Err(error) => {
                    let notice = format!("the maker's result file is ignored: {error}");
                    return recorder.notice(notice).map(|()| Self::default());
                }
            };
        // Masked before it is cut, which could leave the start of a secret behind.
        let text = |key: &str| Some(recorder.policy.mask.text(result.get(key)?.as_str()?));
        let short = |text: String| text.chars().take(REASON_CHARS).collect::<String>();
        let number = |key: &str| result.get(key)?.as_f64().filter(|number| *number >= 0.0);
        let count = |key: &str| number(key).map(|count| count as u64);
        let usage = Usage {
            cost_usd: number("cost_usd").filter(|usd| *usd < 1e9),
            input_tokens: count("input_tokens"),
            output_tokens: count("output_tokens"),
            requests: count("requests"),
            model: text("model").map(short),
        };
        let blocked: Option<String> = match result.get("blocked") {
            Some(Value::Bool(true)) => Some("the maker gave no reason".into()),
            _ => text("blocked").filter(|why| !why.trim().is_empty()).map(short),
        };
        let read: Value = serde_json::to_value(&usage)?;
        let is_lost = |(key, value): &(&String, &Value)| match (key.as_str(), value) {
            (_, Value::Null) => false,
            ("blocked", value) => !value.is_boolean() && !value.is_string(),
            (key, _) => read.get(key).is_some_and(Value::is_null),
        };
        for (key, _) in result.iter().filter(is_lost) {
            recorder.notice(format!(
                "`{key}` in the result file has the wrong type or range, and is ignored"
            ))?;
        }
        Ok(Self { usage, patch: text("patch").filter(|_| blocked.is_some()), blocked })
    }
}

/// Replaces `{prompt_file}` and `{prompt}`, and nothing in what replaces them.
fn fill_in(word: &OsText, prompt: &str, file: &Path) -> OsText {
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
