//! `aider --no-pretty`: a banner, then each reply as plain text with a `Tokens:` line after it.

use std::mem;

use checkjail_model::Usage;

use super::Reader;
use crate::Trouble;
use crate::notes::{Draft, Notes};

/// What it says before it starts a login in the browser.
const NO_KEY: [&str; 2] = ["no API keys were provided", "requires an OpenRouter API key"];

#[derive(Debug, Default)]
pub(crate) struct Aider {
    stage: Stage,
    model: Option<String>,
    reply: Draft,
}

#[derive(Debug, Default)]
enum Stage {
    #[default]
    Warnings,
    Banner,
    Chat,
    /// What a model thinks before it replies.
    Reasoning,
    /// An error and its advice, until aider tries again.
    Error,
}

impl Reader for Aider {
    fn read(&mut self, line: &str, notes: &mut Notes) {
        match self.stage {
            Stage::Warnings if line.starts_with("Aider v") => self.stage = Stage::Banner,
            Stage::Warnings if NO_KEY.iter().any(|words| line.contains(words)) => {
                notes.fail(line, Some(Trouble::bad_key(line)));
            }
            Stage::Warnings => notes.show(line),
            Stage::Banner if line.is_empty() => self.stage = Stage::Chat,
            Stage::Banner => self.model = self.model.take().or_else(|| model(line)),
            Stage::Chat | Stage::Reasoning | Stage::Error => self.chat(line, notes),
        }
    }

    fn miss_line(&mut self) {
        self.reply = Draft::Lost;
    }
}

impl Aider {
    fn chat(&mut self, line: &str, notes: &mut Notes) {
        let usage =
            || Usage { model: self.model.clone(), cost_usd: cost(line), ..Usage::default() };
        if let Some((input_tokens, output_tokens)) = tokens(line) {
            // Only a real reply is counted, so any "error" since the last one was a quotation.
            notes.hear();
            notes.tally.add(Usage { input_tokens, output_tokens, requests: Some(1), ..usage() });
            notes.answer = mem::take(&mut self.reply);
            self.stage = Stage::Chat;
        } else if line.starts_with("Cost: $") && cost(line).is_some() {
            notes.tally.add(usage());
        } else if let Some(path) = line.strip_prefix("Applied edit to ") {
            notes.show(&format!("edit {path}"));
        } else if matches!(self.stage, Stage::Chat) && line == "► **THINKING**" {
            self.stage = Stage::Reasoning;
        } else if matches!(self.stage, Stage::Reasoning) && line == "► **ANSWER**"
            || matches!(self.stage, Stage::Error) && line.starts_with("Retrying in ")
        {
            (self.stage, self.reply) = (Stage::Chat, Draft::default());
        } else {
            self.prose(line, notes);
        }
    }

    fn prose(&mut self, line: &str, notes: &mut Notes) {
        self.reply.push(line);
        self.reply.push("\n");
        if line.starts_with("litellm.") && line.contains(": ") {
            self.stage = Stage::Error;
            return notes.fail(line, Trouble::from_error(None, line));
        }
        if !matches!(self.stage, Stage::Error) && !line.is_empty() {
            notes.hear();
        }
        notes.show(line);
    }
}

/// From `Main model: NAME with diff edit format`.
fn model(line: &str) -> Option<String> {
    let rest = line.strip_prefix("Model: ").or_else(|| line.strip_prefix("Main model: "))?;
    Some(rest.split_once(" with ")?.0.into())
}

/// From `Tokens: 2.4k sent, 1k cache hit, 80 received.` aider rounds counts of 1,000 and more.
fn tokens(line: &str) -> Option<(Option<u64>, Option<u64>)> {
    let (sent, rest) = line.strip_prefix("Tokens: ")?.split_once(" sent,")?;
    let received = rest.split_once(" received.")?.0.rsplit(' ').next()?;
    let count = |text: &str| match text.strip_suffix('k') {
        Some(thousands) => thousands.parse().ok().map(|n: f64| (n * 1000.0).round() as u64),
        None => text.parse().ok(),
    };
    Some((count(sent), count(received)))
}

/// From `Cost: $0.01 message, $0.03 session.`
fn cost(line: &str) -> Option<f64> {
    line.split_once("Cost: $")?.1.split_once(" message,")?.0.parse().ok()
}
