//! The ledger, the cost limit, and failures that aren't the maker's.

use support::{Project, jail_test, json};

use crate::{broken, stand_in};

const SPEND: &str = r#"echo "$CHECKJAIL_LAP" > answer; echo '{"cost_usd": 0.5, "requests": 3, "model": "m"}' > "$CHECKJAIL_RESULT_FILE""#;

jail_test!(one_user: the_cost_limit_halts_before_the_next_call, |project| {
    broken(project, "[limits]\ncost_usd = 1");
    let run = project.run(&[], SPEND).exits(1).json();
    assert_eq!((&run["outcome"], run["laps"].as_array().unwrap().len()), (&json!("halted"), 2));
    assert_eq!(run["cost"], json!({"usd": 1.0, "complete": true}));
    let row = &run["ledger"][1];
    assert_eq!(json!([row["lap"], row["role"], row["model"], row["requests"], row["files_changed"]]), json!([2, "maker", "m", 3, 1]));
    project.checkjail(&["report"]).says("tokens in").says("$0.5000").says("cost $1.00");
    project.checkjail(&["report", "--html", "../page.html"]).exits(0);
    assert!(project.read("../page.html").contains("<td>$0.5000"));

    let resumed = project.checkjail(&["--json", "run", "--resume", "--cost", "1.2"]).exits(1).json();
    assert_eq!(resumed["cost"]["usd"], 1.5);
});

#[test]
fn missing_usage_is_never_zero() {
    let project = Project::ordinary();
    broken(&project, "[limits]\ncost_usd = 5\nlaps = 2");
    let silent = project
        .run(&[], r#"echo "$CHECKJAIL_LAP" > answer"#)
        .exits(1)
        .says("the cost limit can't be enforced");
    assert_eq!(silent.json()["cost"], json!({"usd": null, "complete": false}));
    let half =
        project.run(&[], &format!(r#"if [ "$CHECKJAIL_LAP" = 1 ]; then {SPEND}; fi"#)).exits(1);
    assert_eq!(half.json()["cost"], json!({"usd": 0.5, "complete": false}));
    project.checkjail(&["report"]).says("at least $0.50");
}

#[test]
fn tokens_become_dollars_only_with_prices() {
    let project = Project::ordinary();
    broken(&project, "");
    stand_in(&project, "codex", "echo 42 > answer; say ok");
    let run = project.checkjail(&["--json", "run", "--agent", "codex"]).exits(0).json();
    assert_eq!(json!([run["cost"]["usd"], run["ledger"][0]["input_tokens"]]), json!([null, 1200]));
}

jail_test!(one_user: a_busy_model_is_waited_for_and_costs_no_lap, |project| {
    broken(project, "[limits]\nlaps = 1");
    stand_in(project, "claude", "if [ -e ~/tried ]; then echo 42 > answer; say ok; else touch ~/tried; say busy; exit 1; fi");
    let run = project.checkjail(&["--json", "run", "--agent", "claude"]).exits(0).says("the model is busy").json();
    assert_eq!(run["laps"].as_array().unwrap().len(), 1);
    assert_eq!([&run["ledger"][0]["retried"], &run["ledger"][1]["retried"]], [true, false]);
});

#[test]
fn an_agent_that_judges_is_waited_for_too() {
    let project = Project::ordinary();
    broken(&project, "[[judge]]\nagent = 'cursor'");
    stand_in(&project, "cursor", "echo Usage limit reached. Try again in 2h. >&2; exit 1");
    project.run(&["--time", "1h"], "echo 42 > answer").exits(4).says("would pass the time limit");
}

#[test]
fn a_wait_past_the_time_limit_halts_and_the_lap_is_still_there_to_resume() {
    let project = Project::ordinary();
    broken(&project, "[limits]\nlaps = 1");
    stand_in(&project, "claude", "say busy; exit 1");
    let run =
        project.checkjail(&["--json", "run", "--agent", "claude", "--time", "6s"]).exits(1).json();
    assert_eq!(json!([run["outcome"], run["laps"]]), json!(["halted", []]));
    stand_in(&project, "claude", "echo 42 > answer; say ok");
    assert_eq!(
        project.checkjail(&["--json", "run", "--resume", "--time", "1h"]).exits(0).json()["laps"]
            [0]["n"],
        1
    );
}

#[test]
fn a_bad_key_stops_at_once_with_the_cause() {
    for agent in
        ["aider", "claude", "codex", "copilot", "cursor", "gemini", "goose", "opencode", "qwen"]
    {
        let project = Project::ordinary();
        broken(&project, "");
        stand_in(
            &project,
            agent,
            "[ \"$2\" = --help ] && exit; echo called >> calls; say bad_key; exit 1",
        );
        project
            .checkjail(&["run", "--agent", agent])
            .exits(2)
            .says("the maker can't use its model: ");
        assert_eq!(project.read("calls"), "called\n", "{agent}");
    }
}
