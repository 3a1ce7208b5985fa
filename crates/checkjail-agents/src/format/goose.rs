//! `goose run --output-format stream-json`. It doesn't name the model.

use checkjail_model::Usage;
use serde_json::Value;

use super::{Reader, event, fail, items, text};
use crate::notes::Notes;

#[derive(Debug)]
pub(super) struct Goose;

impl Reader for Goose {
    fn read(&mut self, line: &str, notes: &mut Notes) {
        let Some(event) = event(line, notes) else { return };
        match text(&event["type"]) {
            "message" if event["message"]["role"] == "assistant" => {
                items(&event["message"]["content"]).iter().for_each(|it| content(it, notes));
            }
            "error" => fail(text(&event["error"]), notes),
            "complete" => {
                notes.end_line();
                notes.tally.add(Usage {
                    cost_usd: event["cost_usd"].as_f64(),
                    input_tokens: event["input_tokens"].as_u64(),
                    output_tokens: event["output_tokens"].as_u64(),
                    ..Usage::default()
                });
            }
            _ => {}
        }
    }
}

fn content(content: &Value, notes: &mut Notes) {
    let (words, call) = (text(&content["text"]), &content["toolCall"]["value"]);
    match text(&content["type"]) {
        "text" => match provider_error(words) {
            Some(error) => fail(error, notes),
            None => notes.say_more(words),
        },
        "thinking" => notes.hear(),
        "toolRequest" => notes.use_tool(text(&call["name"]), &call["arguments"]),
        _ => {}
    }
}

/// goose speaks of a provider's error in the model's voice, but whole and in a fixed frame.
fn provider_error(words: &str) -> Option<&str> {
    let advice = ".\n\nPlease retry if you think this is a transient or recoverable error.";
    words.strip_prefix("Ran into this error: ")?.strip_suffix(advice)
}
