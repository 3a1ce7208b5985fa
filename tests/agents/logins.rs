//! Tokens that an agent refreshes, against a stand-in whose every call spends the one that it has.

use std::path::PathBuf;

use support::{Project, jail_test, json, wait_until};

use crate::{broken, stand_in};

/// Logs in with token 0. Each call of the stand-in stores the next, and then runs `body`.
fn rotating(project: &Project, body: &str) -> PathBuf {
    let login = project.home.join(".claude/.credentials.json");
    project.file(&login, "0");
    let rotate = "(cd ~/.claude && printf $(($(cat .credentials.json) + 1)) > new && mv new .credentials.json)";
    stand_in(project, "claude", &format!("{rotate}\n{body}"));
    login
}

jail_test!(a_reviewer_keeps_the_token_that_it_refreshed_and_nothing_else, |project| {
    broken(project, "");
    let login = rotating(project, "echo planted > ~/.claude/settings.json");
    project
        .command(&["exec", "--as", "checker", "--agent", "claude"])
        .stdin("review")
        .run()
        .exits(0);
    assert_eq!(project.read(&login), "1");
    assert!(!project.has(project.home.join(".claude/settings.json")));

    project.exec("checker", "mkdir -p ~/.claude; echo planted > ~/.claude/.credentials.json");
    assert_eq!(project.read(&login), "1");
});

jail_test!(a_maker_and_a_judge_take_turns_with_one_token, |project| {
    broken(project, "[[judge]]\nagent = 'claude'\nmodel = 'other'");
    let vote = |verdict: &str| {
        let vote = json!({"verdict": verdict, "reason": "so"}).to_string();
        json!({"type": "result", "subtype": "success", "is_error": false, "result": vote})
    };
    let (fail, pass) = (vote("fail"), vote("pass"));
    let login = rotating(
        project,
        &format!(
            r#"case "$* $CHECKJAIL_LAP" in
            *other*1) echo '{fail}' ;;
            *other*) echo '{pass}' ;;
            *) echo 42 > answer; echo "$(cat ~/.claude/.credentials.json)" >> tokens; say ok ;;
        esac"#
        ),
    );
    project.checkjail(&["run", "--agent", "claude"]).exits(0);
    assert_eq!([project.read("tokens"), project.read(login)], ["1\n3\n", "4"]);
});

jail_test!(one_user: an_examiner_keeps_the_token_that_it_refreshed, |project| {
    broken(project, "[examiner]\nagent = 'claude'");
    let login = rotating(project, "say ok");
    project.run(&["--task", "Mend it"], "echo 42 > answer").exits(0);
    assert_eq!(project.read(login), "1");
});

jail_test!(one_user: a_token_is_kept_though_the_jail_ends_in_an_error_of_the_supervisors, |project| {
    for command in [&["run", "--laps", "1"][..], &["exec", "--as", "maker"], &["exec", "--as", "checker"]] {
        let project = project.another();
        let signals = project.top.join("signals");
        let role = if command.contains(&"checker") { "[checker]\n" } else { "" };
        broken(project.folder(&signals), &format!("{role}write = [{signals:?}]"));
        // It is at work until the test lets go of the other end.
        project.sh("mkfifo ../signals/working").exits(0);
        let working = std::fs::File::options().read(true).write(true).open(signals.join("working")).unwrap();
        let login = rotating(&project, "exec < ../signals/working; touch ../signals/refreshed; cat");
        let mut running = project.command(command).args(["--agent", "claude"]).start();
        wait_until("the token is refreshed", || project.has(signals.join("refreshed")));

        // A jail is held by a child of the supervisor's, or by that one's child.
        let children = "children() { for id; do cat /proc/$id/task/$id/children; done; }";
        let supervisor = running.child().id();
        project.sh(&format!("{children}; wardens=$(children {supervisor}); kill -KILL $wardens $(children $wardens)"));
        drop(working);
        running.wait().fails().says("hear from the jail");
        assert_eq!(project.read(login), "1", "{command:?}");
    }
});

jail_test!(what_agents_keep_beside_their_logins_is_hidden_even_in_an_open_home, |project| {
    let files = [
        ".claude/backups/.claude.json.backup.1",
        ".config/opencode/service.json",
        ".local/share/opencode/opencode.db",
        ".local/share/opencode/opencode.db-wal",
        ".local/state/opencode/service.json",
    ];
    for file in files {
        project.file(project.home.join(file), "secret ");
    }
    project.file(project.home.join(".config/opencode/opencode.json"), "settings");
    let read = format!("cd; cat {} .config/opencode/opencode.json", files.join(" "));
    project.sh(&read).says(&"secret ".repeat(files.len()));

    broken(project, "[checker]\nread = ['~']");
    project.exec("checker", &read).says("settings").omits("secret ");
    let as_agent = |name| {
        project.checkjail(&["exec", "--as", "maker", "--agent", name, "--", "sh", "-c", &read])
    };
    as_agent("opencode").says("settings").omits("secret ");
    as_agent("claude").omits("secret ");
});

#[test]
fn each_agents_own_variable_moves_its_login() {
    let project = Project::ordinary();
    broken(&project, "[checker]\nread = ['~']");
    for (agent, variable, file) in [
        ("claude", "CLAUDE_CONFIG_DIR", ".credentials.json"),
        ("copilot", "COPILOT_HOME", "config.json"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/oauth_creds.json"),
        ("mini-swe-agent", "MSWEA_GLOBAL_CONFIG_DIR", ".env"),
        ("qwen", "QWEN_HOME", "oauth_creds.json"),
    ] {
        let folder = project.home.join(agent);
        project.file(folder.join(file), "moved-token");
        let read = |role: &[&str]| {
            let exec = project.command(&["exec", "--as"]).args(role);
            exec.args(["--", "sh", "-c", &format!("cat ~/{agent}/{file}")])
        };
        read(&["checker"]).run().says("moved-token");
        read(&["checker"]).env(variable, &folder).run().omits("moved-token");
        read(&["judge", "--agent", agent]).env(variable, &folder).run().says("moved-token");
    }
}
