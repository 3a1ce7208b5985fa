//! `gemini --output-format stream-json`. It counts tokens by model, and names no price.

use checkjail_model::Usage;

use super::{Reader, event, fail, members, text};
use crate::Trouble;
use crate::notes::Notes;

const AUTHENTICATION_FAILED: i32 = 41;

#[derive(Debug)]
pub(super) struct Gemini;

impl Reader for Gemini {
    fn read(&mut self, line: &str, notes: &mut Notes) {
        let Some(event) = event(line, notes) else { return };
        match text(&event["type"]) {
            "message" if event["role"] == "assistant" => notes.say_more(text(&event["content"])),
            "tool_use" => notes.use_tool(text(&event["tool_name"]), &event["parameters"]),
            "error" => notes.show(&format!("warning: {}", text(&event["message"]))),
            "result" => {
                notes.end_line();
                if event["status"] == "error" {
                    fail(text(&event["error"]["message"]), notes);
                }
                for (model, used) in members(&event["stats"]["models"]) {
                    let (input, total) =
                        (used["input_tokens"].as_u64(), used["total_tokens"].as_u64());
                    // Thinking is billed as output, but appears only in the total.
                    let produced =
                        total.zip(input).and_then(|(total, input)| total.checked_sub(input));
                    notes.tally.add(Usage {
                        input_tokens: input,
                        output_tokens: used["output_tokens"].as_u64().max(produced),
                        model: Some(model.clone()),
                        ..Usage::default()
                    });
                }
            }
            _ => {}
        }
    }

    fn trouble_of_exit(&self, exit_code: i32, message: &str) -> Option<Trouble> {
        (exit_code == AUTHENTICATION_FAILED).then(|| Trouble::bad_key(message))
    }
}
