//! Installing and answering stop hooks.

use checkjail_agents::{Hook, Verdict};
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use crate::{agent, seeded};

const COMMAND: &str = "checkjail hook \"x\"";

fn hook(name: &str) -> Hook {
    agent(name).hook().unwrap().clone()
}

fn parsed(text: &str) -> Value {
    serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap()
}

#[test]
fn a_new_file_has_each_agent_s_shape_and_unit_of_time() {
    let group = |n| json!([{"hooks": [{"type": "command", "command": COMMAND, "timeout": n}]}]);
    let flat = json!([{"type": "command", "bash": COMMAND, "timeoutSec": 3600}]);
    for (name, expected) in [
        ("claude", json!({"hooks": {"Stop": group(3600)}})),
        ("codex", json!({"hooks": {"Stop": group(3600)}})),
        ("gemini", json!({"hooks": {"AfterAgent": group(3_600_000)}})),
        ("copilot", json!({"version": 1, "hooks": {"agentStop": flat}})),
    ] {
        let installed = hook(name).install(None, COMMAND).unwrap();
        assert_eq!(parsed(&installed), expected);
        assert_eq!(hook(name).install(Some("\u{feff}\r\n"), COMMAND).unwrap(), installed);
        assert_eq!(hook(name).install(Some(&installed), COMMAND).unwrap(), installed);
    }
}

#[test]
fn the_user_s_order_and_layout_stay() {
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let before = "{\n\t\"z\": 1.50,\n\t\"hooks\": {\n\t\t\"agentStop\": []\n\t},\n\t\"a\": 2\n}\n";
    let added = "[\n\t\t\t{\n\t\t\t\t\"bash\": \"c\",\n\t\t\t\t\"timeoutSec\": 3600,\n\
                 \t\t\t\t\"type\": \"command\"\n\t\t\t}\n\t\t]";
    let after = hook("copilot").install(Some(&windows(before)), "c").unwrap();
    assert_eq!(after, windows(&before.replace("[]", added)));
}

#[test]
fn a_broken_file_is_refused_with_the_place_of_the_fault() {
    for (text, fault) in [
        ("{\n// mine\n}", "line 2"),
        ("[]", "its content is not an object"),
        (r#"{"hooks": []}"#, "`hooks` is not an object"),
        (r#"{"hooks": {"Stop": {}}}"#, "`Stop` is not an array"),
    ] {
        let error = hook("claude").install(Some(text), COMMAND).unwrap_err().to_string();
        assert!(error.contains(".claude/settings.json") && error.contains(fault), "{error}");
    }
}

#[test]
fn answers_are_json_with_status_0() {
    let answer = |name, verdict| {
        let answer = hook(name).answer(verdict);
        assert_eq!(answer.exit_code, 0);
        parsed(&answer.stdout)
    };
    let block = answer("gemini", Verdict::Block { reason: "FAIL \"a\"\n".into() });
    assert_eq!(block, json!({"decision": "block", "reason": "FAIL \"a\"\n"}));
    let noted = Verdict::Allow { note: Some("passed".into()) };
    assert_eq!(answer("claude", noted.clone()), json!({"systemMessage": "passed"}));
    assert_eq!(answer("copilot", noted), json!({}));
}

#[test]
fn the_workspace_is_an_absolute_cwd() {
    let hook = hook("claude");
    assert_eq!(hook.workspace(r#"{"cwd": "/a b"}"#), Some("/a b".into()));
    assert_eq!(
        [r#"{"cwd": "a"}"#, "{}", ""].map(|stdin| hook.workspace(stdin)),
        [None, None, None]
    );
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn installing_adds_one_entry_and_changes_nothing_else(
        others in prop::collection::btree_map(r#"[a-z{}\]"é]{0,3}"#, r#"[a-z{}\]"\r\n ]{0,5}"#, 0..4),
        hooks in select(vec![json!({}), json!({"Start": []}), json!({"Stop": [{"hooks": []}]})]),
        pretty: bool,
    ) {
        let mut settings = json!(others);
        settings["hooks"] = hooks;
        let before = if pretty { format!("{settings:#}") } else { format!(" {settings} ") };
        let after = hook("claude").install(Some(&before), COMMAND).unwrap();
        prop_assert_eq!(&hook("claude").install(Some(&after), COMMAND).unwrap(), &after);

        let mut stop = settings["hooks"]["Stop"].as_array().cloned().unwrap_or_default();
        stop.push(json!({"hooks": [{"type": "command", "command": COMMAND, "timeout": 3600}]}));
        settings["hooks"]["Stop"] = stop.into();
        prop_assert_eq!(parsed(&after), settings);
    }
}
