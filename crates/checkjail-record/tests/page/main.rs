//! What the page says of each kind of journal.

#![cfg(test)]

mod browser;
mod story;

use checkjail_model::{Decision, Op, Role};
use serde_json::json;
use story::{HOSTILE, Story};

#[track_caller]
fn assert_shows(story: &Story, texts: &[&str]) {
    let page = story.page();
    for text in texts {
        assert!(page.contains(text), "the page lacks {text}");
    }
}

#[test]
fn a_pass_shows_what_it_rests_on_and_how_it_came_about() {
    assert_shows(
        &Story::two_laps("title"),
        &[
            "<h1>passed</h1>",
            "A target failed before the maker ran",
            "FAIL: keyword leads the title",
            "write tests/test_title.py (sh)",
            "<code>conftest.py</code> at <code>/state/title</code>",
            "title 2.1 added in pyproject.toml",
            r#"<span class="del">-    return False</span>"#,
            "a process named title hid its memory",
        ],
    );
}

#[test]
fn control_characters_and_stray_bytes_are_spelled_out() {
    let story = Story::two_laps(HOSTILE);
    assert!(!story.page().contains(['\x1b', '\u{202e}']));
    assert_shows(&story, &[r"\u{1b}\u{202e}", r"/tmp/\xff"]);
}

#[test]
fn a_run_without_an_end_is_live_killed_or_cut() {
    let mut story = Story::start("run", "title");
    story.add(json!({"lap_started": {"n": 1, "prompt": "go"}}));
    assert_shows(&story, &["<h1>Still running</h1>", "no verdict"]);
    story.kill();
    assert_shows(&story, &["<h1>Cut off</h1>"]);
    story.cut_last_record();
    assert_shows(&story, &["<h1>Not to be trusted</h1>"]);
}

#[test]
fn a_check_and_an_exec_have_pages_too() {
    let mut check = Story::start("check", "title");
    check.add(json!({"checked": story::check("fail", "title")}));
    check.end(json!({"status": 1}));
    assert_shows(&check, &["<h1>Check: fail</h1>", "FAIL: keyword leads the title"]);

    let mut exec = Story::start("exec", "title");
    exec.add(json!({"turn": story::turn("title")}));
    exec.end(json!({}));
    assert_shows(&exec, &["<h1>The command exited 0</h1>", "src/title.py", "maker: 41.0 s"]);
}

#[test]
fn a_late_denial_pushes_out_an_allowed_access() {
    let mut story = Story::start("exec", "title");
    for pid in 2..5002 {
        story.access(Role::Maker, pid, Op::Write, format!("out/{pid}"), Decision::Allow);
    }
    story.access(Role::Maker, 5002, Op::Delete, "tests/late.py", Decision::Deny);
    story.kill();
    assert_shows(
        &story,
        &[
            "<code>tests/late.py</code>",
            "denied: delete tests/late.py",
            "1001 allowed and 0 denied accesses",
            "3501 of the processes",
        ],
    );
}
