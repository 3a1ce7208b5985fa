//! What holds for every format.

use std::time::Duration;

use checkjail_agents::{Trouble, names};
use proptest::prelude::*;
use proptest::sample::select;

use crate::{agent, fixture, own, read, seeded};

#[test]
fn a_good_turn_gives_its_answer_and_its_usage() {
    for name in names() {
        let (shown, account) = read(name, &fixture(name, "ok"));
        assert_eq!((account.text.as_str(), account.trouble), ("Fixed the parser.", None), "{name}");

        let [usage] = &account.usage[..] else { panic!("{name}: {:?}", account.usage) };
        let price =
            (!["codex", "copilot", "cursor", "gemini", "qwen"].contains(&name)).then_some(0.25);
        let figures = (usage.input_tokens, usage.output_tokens, usage.cost_usd);
        assert_eq!(figures, ((name != "copilot").then_some(1200), Some(80), price), "{name}");

        let (aside, edit) = ("The 401 and the rate limit come from a test.", "edit src/parser.py");
        match name {
            "aider" => assert_eq!(shown, ["Fixed the parser.", edit]),
            "mini-swe-agent" => assert_eq!(shown[..2], ["$ make test", "Fixed the parser."]),
            _ => assert_eq!(shown, ["$ make test", aside, edit, "Fixed the parser."], "{name}"),
        }
    }
}

#[test]
fn a_limit_and_a_bad_key_are_told_apart_under_any_status() {
    for (name, status) in names().flat_map(|name| [(name, 0), (name, 1)]) {
        let trouble = |turn| {
            let mut transcript = agent(name).transcript();
            let stderr = std::fs::read(format!("fixtures/{name}/{turn}.stderr")).ok();
            stderr.iter().for_each(|bytes| transcript.feed_stderr(bytes));
            let status = if stderr.is_some() { 1 } else { status };
            transcript.feed(fixture(name, turn).as_bytes());
            assert!(!transcript.has_model_output(), "{name} {turn}");
            let account = transcript.finish(Some(status));
            assert_eq!(account.text, "", "{name} {turn}");
            account.trouble
        };
        let Some(Trouble::Busy { retry_after, .. }) = trouble("busy") else { panic!("{name}") };
        assert_eq!(retry_after, Some(Duration::from_secs(1)), "{name}");
        assert!(matches!(trouble("bad_key"), Some(Trouble::BadKey(_))), "{name}");
    }
}

#[test]
fn trouble_that_the_agent_got_over_is_none() {
    for name in names() {
        assert_eq!(read(name, &(fixture(name, "busy") + &fixture(name, "ok"))).1.trouble, None);
    }
}

#[test]
fn a_mention_of_a_limit_is_no_trouble_wherever_the_turn_is_cut_off() {
    for name in names() {
        let ok = fixture(name, "ok");
        for (end, _) in ok.match_indices('\n') {
            let mut transcript = agent(name).transcript();
            transcript.feed(&ok.as_bytes()[..end]);
            assert_eq!(transcript.finish(Some(1)).trouble, None, "{name}");
        }
    }
}

#[test]
fn stderr_counts_only_for_a_failure_before_the_model_spoke() {
    let trouble = |stdout: &str, status| {
        let mut transcript = agent("copilot").transcript();
        transcript.feed(stdout.as_bytes());
        transcript.feed_stderr(&[b'\n'; 100_000]);
        transcript.feed_stderr(b"Error: No authentication info");
        transcript.feed_stderr(b"rmation found.\nSee the manual.\n");
        transcript.finish(status).trouble
    };
    let why = "Error: No authentication information found.";
    assert_eq!(trouble("", Some(1)), Some(Trouble::BadKey(why.into())));
    assert_eq!(trouble("", Some(0)), None);
    assert_eq!(trouble("", None), None);
    assert_eq!(trouble(&fixture("copilot", "ok"), Some(1)), None);
}

#[test]
fn an_earlier_answer_never_stands_in_for_a_line_too_long_to_read() {
    let (ok, long) = (fixture("codex", "ok"), "x".repeat(9 << 20) + "\n");
    assert_eq!(read("codex", &format!("{ok}{long}")).1.text, "");
    assert_eq!(read("codex", &format!("{long}{ok}")).1.text, "Fixed the parser.");
}

#[test]
fn plain_text_is_shown_short_and_safe_but_kept_whole() {
    let text = format!("\x1b[2Jé\n{}\nlast", "é".repeat(500));
    let mut transcript = own("program = 'a'").unwrap().transcript();
    assert_eq!(transcript.feed(text.as_bytes()), [r"\u{1b}[2Jé".into(), "é".repeat(200) + "…"]);
    let account = transcript.finish(Some(0));
    assert_eq!((account.text, account.usage), (text, vec![]));
}

#[test]
fn an_answer_over_the_limit_is_dropped_whole() {
    let mut transcript = own("program = 'a'").unwrap().transcript();
    transcript.feed(format!("fail\n{}\npass\n", "x".repeat(1 << 20)).as_bytes());
    assert_eq!(transcript.finish(Some(0)).text, "");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn chunk_borders_change_nothing(
        name in select(Vec::from_iter(names())),
        turn in select(&["ok", "busy", "bad_key"][..]),
        size in 1..40_usize,
    ) {
        let stdout = fixture(name, turn).replace("parser", "pärser");
        let mut transcript = agent(name).transcript();
        let shown = stdout.as_bytes().chunks(size).flat_map(|chunk| transcript.feed(chunk)).collect();
        prop_assert_eq!((shown, transcript.finish(Some(0))), read(name, &stdout));
    }

    #[test]
    fn damaged_output_is_still_safe_to_print(
        name in select(Vec::from_iter(names())),
        damage in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..20),
    ) {
        let mut stdout = fixture(name, "ok").into_bytes();
        for (at, byte) in damage {
            *at.get_mut(&mut stdout) = byte;
        }
        let shown = agent(name).transcript().feed(&stdout);
        prop_assert!(!shown.concat().contains(char::is_control));
    }
}
