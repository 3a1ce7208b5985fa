//! `claude --print --output-format stream-json`.

use std::mem;
use std::time::{Duration, SystemTime};

use checkjail_model::Usage;
use serde_json::Value;

use super::{Reader, event, items, members, text};
use crate::Trouble;
use crate::notes::{Draft, Notes, brief};
use crate::tally::{Tally, sum};

/// The blocks of one reply are separate events with one id, and subagents' replies interleave.
const RECENT_REPLIES: usize = 64;

#[derive(Debug, Default)]
pub(super) struct Claude {
    recent: Vec<String>,
    /// When the usage limit that was hit ends.
    resets_at: Option<SystemTime>,
}

impl Reader for Claude {
    fn read(&mut self, line: &str, notes: &mut Notes) {
        let Some(event) = event(line, notes) else { return };
        match text(&event["type"]) {
            "assistant" if event["error"].is_string() => api_error(&event, notes),
            "assistant" => self.reply(&event["message"], notes),
            "rate_limit_event" => {
                let info = &event["rate_limit_info"];
                let at = info["resetsAt"].as_u64().filter(|_| info["status"] == "rejected");
                self.resets_at =
                    at.and_then(|at| SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(at)));
            }
            "result" => {
                settle(&event, &mut notes.tally);
                self.result(&event, notes);
            }
            _ => {}
        }
    }
}

impl Claude {
    fn reply(&mut self, message: &Value, notes: &mut Notes) {
        notes.hear();
        if self.is_new(text(&message["id"])) {
            let model = message["model"].as_str().map(String::from);
            notes.tally.add(Usage { model, requests: Some(1), ..Usage::default() });
        }
        for block in items(&message["content"]) {
            match text(&block["type"]) {
                "text" => notes.say(text(&block["text"])),
                "tool_use" => notes.use_tool(text(&block["name"]), &block["input"]),
                _ => {}
            }
        }
    }

    fn is_new(&mut self, id: &str) -> bool {
        let id = brief(id);
        let new = !self.recent.contains(&id);
        if new {
            self.recent.truncate(RECENT_REPLIES - 1);
            self.recent.insert(0, id);
        }
        new
    }

    fn result(&self, event: &Value, notes: &mut Notes) {
        let result = text(&event["result"]);
        notes.answer = Draft::default();
        if event["is_error"] != true {
            notes.trouble = None;
            return notes.answer.push(result);
        }
        if notes.trouble.is_none() {
            let told = [&event["result"], &event["errors"][0], &event["subtype"]];
            let message = told.into_iter().find_map(Value::as_str).unwrap_or_default();
            notes.fail(message, Trouble::from_error(event["api_error_status"].as_u64(), message));
        }
        if let (Some(Trouble::Busy { retry_after, .. }), Some(at)) =
            (&mut notes.trouble, self.resets_at)
        {
            *retry_after = at.duration_since(SystemTime::now()).ok().or(*retry_after);
        }
    }
}

/// A failed request is dressed as a reply; only its `error` field tells them apart.
fn api_error(event: &Value, notes: &mut Notes) {
    let message = text(&event["message"]["content"][0]["text"]);
    let trouble = match text(&event["error"]) {
        "authentication_failed" | "oauth_org_not_allowed" | "billing_error" => {
            Some(Trouble::bad_key(message))
        }
        "rate_limit" | "overloaded" | "server_error" => Some(Trouble::busy(message)),
        _ => Trouble::from_error(None, message),
    };
    notes.fail(message, trouble);
}

/// Replaces the tally with a result's figures, which are totals for the whole process.
fn settle(result: &Value, tally: &mut Tally) {
    let counted = mem::take(tally);
    let mut models = members(&result["modelUsage"]).peekable();
    if models.peek().is_none() {
        let used = &result["usage"];
        let input = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];
        return tally.add(Usage {
            cost_usd: result["total_cost_usd"].as_f64(),
            input_tokens: sum(input.map(|key| used[key].as_u64())),
            output_tokens: used["output_tokens"].as_u64(),
            requests: sum(counted.into_rows().iter().map(|row| row.requests)),
            model: None,
        });
    }
    for (model, used) in models {
        let input = ["inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"];
        tally.add(Usage {
            cost_usd: used["costUSD"].as_f64(),
            input_tokens: sum(input.map(|key| used[key].as_u64())),
            output_tokens: used["outputTokens"].as_u64(),
            requests: counted.requests(model),
            model: Some(model.clone()),
        });
    }
}
