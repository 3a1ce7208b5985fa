//! Each preset against its stand-in.

use support::{Project, jail_test, json};

use crate::{broken, stand_in};

const WRONG_THEN_RIGHT: &str =
    r#"if [ "$CHECKJAIL_LAP" = 1 ]; then echo 43 > answer; else echo 42 > answer; fi; say ok"#;

jail_test!(one_user: each_drives_its_stand_in_through_a_failing_and_a_passing_lap, |project| {
    // Each stream has 1,200 tokens in and 80 out. Some agents report no dollars.
    let at_prices = 1200.0 * 10.0 / 1e6 + 80.0 * 100.0 / 1e6;
    let agents = [("aider", 0.25), ("claude", 0.25), ("goose", 0.25), ("opencode", 0.25), ("codex", at_prices), ("cursor", at_prices), ("gemini", at_prices), ("qwen", at_prices)];
    for (agent, usd) in agents {
        let project = project.another();
        broken(&project, "[prices]\n'*' = { input = 10, output = 100 }");
        stand_in(&project, agent, WRONG_THEN_RIGHT);
        let run = project.checkjail(&["--json", "run", "--agent", agent]).exits(0).json();
        assert_eq!([&run["laps"][0]["reason"], &run["laps"][1]["verdict"]], ["gate", "pass"], "{agent}");
        assert!((run["cost"]["usd"].as_f64().unwrap() - 2.0 * usd).abs() < 1e-9, "{agent}: {}", run["cost"]);
        assert_eq!(run["cost"]["complete"], true, "{agent}");
        assert_eq!([&run["laps"][0]["usage"]["input_tokens"], &run["laps"][0]["usage"]["output_tokens"]], [1200, 80], "{agent}");
    }
    // With no count of input tokens, a price gives no cost.
    broken(project, "[prices]\n'*' = { input = 10, output = 100 }");
    stand_in(project, "copilot", WRONG_THEN_RIGHT);
    let run = project.checkjail(&["--json", "run", "--agent", "copilot"]).exits(0).json();
    assert_eq!(run["laps"][0]["usage"]["output_tokens"], 80);
    assert_eq!(run["cost"]["complete"], false);
});

jail_test!(one_user: the_model_arguments_prompt_and_key_arrive_and_the_key_stays_out_of_the_record, |project| {
    broken(project, "agent = 'claude'\nargs = ['--max-turns', '7']");
    stand_in(project, "claude", r#"echo "$@" > argv; cat > prompt; echo "$ANTHROPIC_API_KEY $OTHER" | tee key >&2; echo 42 > answer; say ok"#);
    let run = project.command(&["-v", "run", "--model", "small", "--", "--effort", "low"]);
    run.env("ANTHROPIC_API_KEY", "not-a-real-key").env("OTHER", "unrelated").run().exits(0).omits("not-a-real-key").omits("\"type\"");
    let argv = project.read("argv");
    for expected in ["--dangerously-skip-permissions", "--model small", "--max-turns 7 --effort low"] {
        assert!(argv.contains(expected), "{argv}");
    }
    assert!(project.read("prompt").contains("FAIL: the answer is 41"));
    let key = project.read("key");
    assert!(key.starts_with("checkjail-dummy-") && !key.contains("unrelated"), "{key}");
    project.sh("grep -r not-a-real-key ~/.local/state/checkjail/workspaces/*/runs").exits(1);
});

jail_test!(a_login_is_open_to_its_own_agent_alone_and_a_refreshed_token_lasts, |project| {
    broken(project, "");
    let (login, other) =
        (project.home.join(".claude/.credentials.json"), project.home.join(".codex/auth.json"));
    project.file(&login, "old-token").file(&other, "codex-token");
    stand_in(
        project,
        "claude",
        "cat ~/.claude/.credentials.json ~/.codex/auth.json; printf new-token > ~/.claude/new; mv ~/.claude/new ~/.claude/.credentials.json; echo planted > ~/.claude/settings.json",
    );
    project.sh("cat ~/.claude/.credentials.json ~/.codex/auth.json").says("old-tokencodex-token");
    project.exec("checker", "cat ~/.claude/.credentials.json").omits("old-token");

    project
        .checkjail(&["exec", "--as", "maker", "--", "claude", "-p", "hi"])
        .exits(0)
        .says("old-token")
        .omits("codex-token");
    assert_eq!(project.read(login), "new-token");
    assert!(!project.has(project.home.join(".claude/settings.json")));
    project
        .sh("cat ~/.local/state/checkjail/workspaces/*/kept/*/*credentials.json")
        .says("old-token");
});

jail_test!(an_agent_cannot_plant_files_that_it_would_run_later, |project| {
    broken(project, "");
    let plant = "mkdir -p .claude/commands && echo x > .claude/commands/x.md";
    project.sh(&format!("{plant} && rm -r .claude")).exits(0);
    project
        .checkjail(&["exec", "--as", "maker", "--agent", "claude", "--", "sh", "-c", plant])
        .fails();
    assert!(!project.has(".claude"));
});

jail_test!(one_user: a_reviewing_agent_runs_the_tests_and_nothing_that_it_writes_lasts, |project| {
    broken(project, "");
    stand_in(project, "claude", r#"echo "asked: $(cat), proxy: $HTTPS_PROXY"; echo 42 > answer && sh tests/run.sh && echo repaired"#);
    let review = project.command(&["exec", "--as", "checker", "--agent", "claude"]).stdin("review this").run();
    review.exits(0).says("asked: review this, proxy: http://127.0.0.1").says("repaired");
    assert_eq!(project.read("answer"), "41\n");
});

#[test]
fn a_user_adds_a_preset_of_their_own() {
    let project = Project::ordinary();
    broken(&project, "");
    stand_in(&project, "claude", r#"[ "$1" = --mine ] && echo 42 > answer; say ok"#);
    project.checkjail(&["run", "--agent", "mine"]).exits(2).says("opencode");
    project.file(
        project.home.join(".config/checkjail/agents/mine.toml"),
        "program = 'claude'\nformat = 'claude'\n[args]\nalways = ['--mine']",
    );
    assert_eq!(
        project.checkjail(&["--json", "run", "--agent", "mine"]).exits(0).json()["cost"],
        json!({"usd": 0.25, "complete": true})
    );
}

#[test]
fn an_agent_that_starts_its_own_sandbox_is_told_the_flag() {
    let project = Project::ordinary();
    broken(&project, "");
    stand_in(
        &project,
        "codex",
        "unshare --user true || { echo 'bwrap: Creating new namespace failed: Operation not permitted' >&2; exit 1; }",
    );
    project.sh("codex").exits(0);
    project
        .checkjail(&["exec", "--as", "maker", "--", "codex"])
        .exits(1)
        .says("--dangerously-bypass-approvals-and-sandbox");
    project
        .checkjail(&["run", "--laps", "1", "--", "codex"])
        .exits(1)
        .says("--dangerously-bypass-approvals-and-sandbox");
}

jail_test!(one_user: doctor_tries_an_install_and_lists_what_was_denied, |project| {
    stand_in(project, "claude", "touch .claude; echo hello > hello.txt; say ok");
    let doctor = || project.command(&["doctor", "--agent", "claude"]).env("TMPDIR", &project.top).run();
    doctor().exits(0).says("claude works in the jail").says("denied: write").says(".claude");
    stand_in(project, "claude", "say bad_key; exit 1");
    doctor().exits(1).says("can't use its model");
});

jail_test!(one_user: a_login_is_followed_to_where_a_variable_has_moved_it, |project| {
    let folder = project.home.join("moved");
    project.file(folder.join("auth.json"), "old-token");
    broken(project, "[checker]\nread = ['~']");
    let moved = |args: &[&str]| project.command(args).env("CODEX_HOME", &folder).run();
    let read = ["exec", "--as", "checker", "--", "sh", "-c", "cat ~/moved/auth.json"];
    project.checkjail(&read).says("old-token");
    moved(&read).omits("old-token");

    stand_in(project, "codex", r#"sed -i s/old/new/ "$CODEX_HOME/auth.json"; echo 42 > answer; say ok"#);
    moved(&["run", "--agent", "codex"]).exits(0);
    assert_eq!(project.read(folder.join("auth.json")), "new-token");
});

#[test]
fn a_known_program_gets_its_preset_whatever_that_is_called() {
    let project = Project::ordinary();
    broken(&project, "");
    project.file(project.home.join(".config/cursor/auth.json"), "cursor-token");
    stand_in(&project, "cursor", "cat ~/.config/cursor/auth.json");
    project.checkjail(&["exec", "--as", "maker", "--", "cursor-agent"]).says("cursor-token");
}

#[test]
fn an_agent_with_a_wrapper_is_still_reported_as_missing() {
    let project = Project::ordinary();
    broken(&project, "");
    project.checkjail(&["run", "--agent", "opencode"]).exits(2).says("opencode");
    project
        .checkjail(&["exec", "--as", "checker", "--agent", "opencode"])
        .exits(127)
        .omits("/bin/sh");
}

#[test]
fn claude_keeps_its_subscription_login_and_has_no_connectors() {
    let project = Project::ordinary();
    broken(&project, "");
    project.file(project.home.join(".claude/.credentials.json"), "token");
    let claude = r#"case "$* $CLAUDE_CODE_SIMPLE" in *--bare* | *1) say bad_key; exit 1; esac
[ "$ENABLE_CLAUDEAI_MCP_SERVERS" = false ] && echo 42 > answer; say ok"#;
    stand_in(&project, "claude", claude);
    // In that mode it reads no login, which must not cost a lap.
    project
        .checkjail(&["run", "--agent", "claude", "--", "--bare"])
        .exits(2)
        .says("can't use its model");
    project.command(&["run", "--agent", "claude"]).env("CLAUDE_CODE_SIMPLE", "1").run().exits(0);
}

#[test]
fn gemini_trusts_the_project_before_it_reads_its_options() {
    let project = Project::ordinary();
    broken(&project, "");
    stand_in(
        &project,
        "gemini",
        r#"[ "$GEMINI_CLI_TRUST_WORKSPACE" = true ] && echo 42 > answer; say ok"#,
    );
    project.checkjail(&["run", "--agent", "gemini"]).exits(0);

    broken(&project, "");
    let ended = "This client is no longer supported for Gemini Code Assist for individuals.";
    stand_in(&project, "gemini", &format!("echo '{ended}' >&2; exit 1"));
    project.checkjail(&["run", "--agent", "gemini"]).exits(2).says("can't use its model");
}
