//! What is peculiar to one format.

use std::time::{Duration, SystemTime};

use checkjail_agents::{Account, Trouble};
use checkjail_model::Usage;
use serde_json::{Value, json};

use crate::{agent, fixture, own, read};

fn account(name: &str, events: &[Value]) -> Account {
    read(name, &events.iter().map(|event| format!("{event}\n")).collect::<String>()).1
}

#[test]
fn claude_counts_a_reply_once_however_many_blocks_it_has() {
    assert_eq!(read("claude", &fixture("claude", "ok")).1.usage[0].requests, Some(3));
}

#[test]
fn claude_s_last_result_holds_the_totals_by_model() {
    let result = |models| json!({"type": "result", "modelUsage": models});
    let last = json!({"big": {"costUSD": 2.0}, "odd": {"costUSD": -9.0}});
    let usage = account("claude", &[result(json!({"big": {"costUSD": 1.0}})), result(last)]).usage;
    let row =
        |model: &str, cost_usd| Usage { model: Some(model.into()), cost_usd, ..Usage::default() };
    assert_eq!(usage, [row("big", Some(2.0)), row("odd", None)]);
}

#[test]
fn claude_cut_off_before_its_result_has_an_unknown_cost() {
    let ok = fixture("claude", "ok");
    let usage = read("claude", ok.trim_end().rsplit_once('\n').unwrap().0).1.usage;
    assert_eq!(
        (usage[0].requests, usage[0].cost_usd, usage[0].input_tokens),
        (Some(3), None, None)
    );
}

#[test]
fn claude_waits_until_its_usage_limit_resets() {
    let at = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() + 7200;
    let info = json!({"status": "rejected", "resetsAt": at});
    let limit = json!({"type": "rate_limit_event", "rate_limit_info": info});
    let trouble = read("claude", &format!("{limit}\n{}", fixture("claude", "busy"))).1.trouble;
    let Some(Trouble::Busy { retry_after: Some(wait), .. }) = trouble else {
        panic!("{trouble:?}")
    };
    assert!(wait.abs_diff(Duration::from_secs(7200)) < Duration::from_secs(60));
}

#[test]
fn gemini_s_status_41_is_a_bad_key() {
    let mut transcript = agent("gemini").transcript();
    transcript.feed_stderr(b"Please set an Auth method\n");
    let trouble = transcript.finish(Some(41)).trouble;
    assert_eq!(trouble, Some(Trouble::BadKey("Please set an Auth method".into())));
}

#[test]
fn opencode_s_zero_is_no_price() {
    let step = json!({"type": "step_finish", "part": {"cost": 0, "tokens": {"input": 5}}});
    let expected = Usage { input_tokens: Some(5), requests: Some(1), ..Usage::default() };
    assert_eq!(account("opencode", &[step]).usage, [expected]);
}

#[test]
fn copilot_counts_only_its_output() {
    let message = json!({"type": "assistant.message", "data": {"content": "a", "outputTokens": 7}});
    let expected = Usage { output_tokens: Some(14), requests: Some(2), ..Usage::default() };
    assert_eq!(account("copilot", &[message.clone(), message]).usage, [expected]);
}

#[test]
fn aider_s_model_may_quote_an_error() {
    let reply = "litellm.RateLimitError: is what the test expects.";
    let account = read("aider", &fixture("aider", "ok").replace("Fixed the parser.", reply)).1;
    assert_eq!((account.text.as_str(), account.trouble), (reply, None));
}

#[test]
fn goose_s_model_may_speak_of_an_error() {
    let content = json!([{"type": "text", "text": "Ran into this error: Rate limit exceeded."}]);
    let event = json!({"type": "message", "message": {"role": "assistant", "content": content}});
    assert_eq!(account("goose", &[event]).trouble, None);
}

#[test]
fn spent_credit_is_no_reason_to_try_again() {
    let notice = json!({"type": "systemNotification", "notificationType": "creditsExhausted", "msg": "Top up."});
    let goose = (
        "goose",
        json!({"type": "message", "message": {"role": "assistant", "content": [notice]}}),
    );
    let codex = [
        "You're out of credits.",
        "You hit your spend cap.",
        "Missing environment variable: `KEY`.",
    ]
    .map(|message| ("codex", json!({"type": "turn.failed", "error": {"message": message}})));
    for (name, event) in codex.into_iter().chain([goose]) {
        let trouble = account(name, std::slice::from_ref(&event)).trouble;
        assert!(matches!(trouble, Some(Trouble::BadKey(_))), "{event}");
    }
}

#[test]
fn aider_s_answer_leaves_out_its_model_s_reasoning() {
    let thought = "► **THINKING**\n\nHm.\n\n► **ANSWER**\n\nFixed the parser.";
    let printed = fixture("aider", "ok").replace("Fixed the parser.", thought);
    assert_eq!(read("aider", &printed).1.text, "Fixed the parser.");
}

#[test]
fn a_preset_of_one_s_own_says_where_its_figures_are() {
    let preset = "program = 'mine'\n[[event]]\nwhen.kind = 'end'\nsay = 'words'
        usage = { cost_usd = 'bill.usd', input_tokens = 'fresh + cached' }";
    let mut transcript = own(preset).unwrap().transcript();
    transcript
        .feed(br#"{"kind": "end", "words": "Done.", "bill": {"usd": 2}, "fresh": 3, "cached": 4}"#);
    let Account { text, usage, .. } = transcript.finish(Some(0));
    assert_eq!((&*text, usage[0].cost_usd, usage[0].input_tokens), ("Done.", Some(2.0), Some(7)));
    assert!(own(&preset.replace("bill.usd", "bill usd")).unwrap_err().contains("is no path"));
}

#[test]
fn goose_s_content_of_the_type_error_is_an_error() {
    let trouble = |kind: &str, message: &str| {
        let content = json!([{"type": "error", "kind": kind, "message": message}]);
        let event =
            json!({"type": "message", "message": {"role": "assistant", "content": content}});
        account("goose", &[event]).trouble
    };
    for kind in ["authentication", "creditsExhausted"] {
        assert_eq!(trouble(kind, "No."), Some(Trouble::BadKey("No.".into())));
    }
    assert!(matches!(trouble("other", "Rate limit exceeded"), Some(Trouble::Busy { .. })));
    assert_eq!(trouble("contextLengthExceeded", "Too long."), None);
}

#[test]
fn opencode_2_names_the_kind_of_an_error() {
    let trouble = |kind: &str| {
        let event = json!({"type": "error", "error": {"type": kind, "message": "No."}});
        account("opencode", &[event]).trouble
    };
    for kind in ["provider.auth", "provider.quota"] {
        assert_eq!(trouble(kind), Some(Trouble::BadKey("No.".into())));
    }
    for kind in ["provider.rate-limit", "provider.free-limit", "provider.internal"] {
        assert!(matches!(trouble(kind), Some(Trouble::Busy { .. })), "{kind}");
    }
    assert_eq!(trouble("provider.invalid-request"), None);
}

#[test]
fn cursor_s_limit_counts_in_the_middle_of_a_turn() {
    let mut transcript = agent("cursor").transcript();
    transcript.feed(fixture("cursor", "ok").trim_end().rsplit_once('\n').unwrap().0.as_bytes());
    transcript.feed_stderr(fixture("cursor", "busy.stderr").as_bytes());
    assert!(matches!(transcript.finish(Some(1)).trouble, Some(Trouble::Busy { .. })));
}

#[test]
fn qwen_s_zero_is_no_count() {
    assert_eq!(read("qwen", &fixture("qwen", "busy")).1.usage, []);
}
