//! `copilot --output-format json`. Its `cost` is a multiplier, not dollars, and is left alone.

use checkjail_model::Usage;
use serde_json::Value;

use super::{Reader, event, text};
use crate::Trouble;
use crate::notes::Notes;
use crate::tally::Tally;

#[derive(Debug, Default)]
pub(super) struct Copilot {
    /// Whether usage events are printed. Until one is, the messages' own counts stand in.
    metered: bool,
}

impl Reader for Copilot {
    fn read(&mut self, line: &str, notes: &mut Notes) {
        let Some(event) = event(line, notes) else { return };
        let data = &event["data"];
        match text(&event["type"]) {
            "assistant.message_delta" | "assistant.reasoning_delta" => notes.hear(),
            "assistant.message" => {
                notes.say(text(&data["content"]));
                if !self.metered {
                    notes.tally.add(request(data));
                }
            }
            "assistant.usage" => {
                if !std::mem::replace(&mut self.metered, true) {
                    notes.tally = Tally::default();
                }
                notes.tally.add(request(data));
            }
            "tool.execution_start" => notes.use_tool(text(&data["toolName"]), &data["arguments"]),
            "session.error" => {
                let message = text(&data["message"]);
                let trouble = match text(&data["errorType"]) {
                    "authentication" | "authorization" => Some(Trouble::bad_key(message)),
                    "rate_limit" | "quota" => Some(Trouble::busy(message)),
                    _ => Trouble::from_error(data["statusCode"].as_u64(), message),
                };
                notes.fail(message, trouble);
            }
            _ => {}
        }
    }
}

fn request(data: &Value) -> Usage {
    Usage {
        cost_usd: None,
        input_tokens: data["inputTokens"].as_u64(),
        output_tokens: data["outputTokens"].as_u64(),
        requests: Some(1),
        model: data["model"].as_str().map(String::from),
    }
}
