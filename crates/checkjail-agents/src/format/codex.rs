//! `codex exec --json`. It names neither the model nor a price.

use checkjail_model::Usage;
use serde_json::Value;

use super::{Reader, event, fail, items, text};
use crate::notes::Notes;

#[derive(Debug)]
pub(super) struct Codex;

impl Reader for Codex {
    fn read(&mut self, line: &str, notes: &mut Notes) {
        let Some(event) = event(line, notes) else { return };
        match text(&event["type"]) {
            "item.started" => started(&event["item"], notes),
            "item.completed" => completed(&event["item"], notes),
            "turn.completed" => {
                notes.trouble = None;
                notes.tally.add(Usage {
                    input_tokens: event["usage"]["input_tokens"].as_u64(),
                    output_tokens: event["usage"]["output_tokens"].as_u64(),
                    ..Usage::default()
                });
            }
            "turn.failed" => fail(text(&event["error"]["message"]), notes),
            "error" => fail(text(&event["message"]), notes),
            _ => {}
        }
    }
}

fn started(item: &Value, notes: &mut Notes) {
    match text(&item["type"]) {
        "command_execution" => notes.use_tool("shell", item),
        "mcp_tool_call" => notes.use_tool(text(&item["tool"]), &item["arguments"]),
        _ => {}
    }
}

fn completed(item: &Value, notes: &mut Notes) {
    match text(&item["type"]) {
        "agent_message" => notes.say(text(&item["text"])),
        "reasoning" => notes.hear(),
        "file_change" => items(&item["changes"]).iter().for_each(|it| notes.use_tool("edit", it)),
        "error" => notes.show(&format!("warning: {}", text(&item["message"]))),
        _ => {}
    }
}
