//! `opencode run --format json`. It prices each step, and doesn't name the model.

use checkjail_model::Usage;
use serde_json::Value;

use super::{Reader, event, text};
use crate::Trouble;
use crate::notes::Notes;
use crate::tally::sum;

#[derive(Debug)]
pub(super) struct Opencode;

impl Reader for Opencode {
    fn read(&mut self, line: &str, notes: &mut Notes) {
        let Some(event) = event(line, notes) else { return };
        let part = &event["part"];
        match text(&event["type"]) {
            "text" => notes.say(text(&part["text"])),
            "tool_use" => notes.use_tool(text(&part["tool"]), &part["state"]["input"]),
            "step_finish" => notes.tally.add(step(part)),
            "error" => {
                let (name, data) = (text(&event["error"]["name"]), &event["error"]["data"]);
                let message = data["message"].as_str().unwrap_or(name);
                let trouble = match name {
                    "ProviderAuthError" => Some(Trouble::bad_key(message)),
                    _ => Trouble::from_error(data["statusCode"].as_u64(), message),
                };
                notes.fail(message, trouble);
            }
            _ => {}
        }
    }
}

fn step(part: &Value) -> Usage {
    let tokens = &part["tokens"];
    let input = [&tokens["input"], &tokens["cache"]["read"], &tokens["cache"]["write"]];
    Usage {
        // The field can't be left out, so a model with no known price also shows 0.
        cost_usd: part["cost"].as_f64().filter(|&usd| usd > 0.0),
        input_tokens: sum(input.map(Value::as_u64)),
        output_tokens: sum([&tokens["output"], &tokens["reasoning"]].map(Value::as_u64)),
        requests: Some(1),
        model: None,
    }
}
