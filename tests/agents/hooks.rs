//! The agent's own loop: `check` inside a jail, and stop hooks.

use support::{Project, Value, jail_test, json};

use crate::broken;

const ASK_TWICE: &str = r#"checkjail check > first; echo "$?" >> first; echo 42 > answer; checkjail --json check > second"#;

jail_test!(check_inside_a_makers_jail_is_a_real_check_without_holdouts_or_receipt, |project| {
    for command in [&["run"][..], &["exec", "--as", "maker"]] {
        let project = project.another();
        broken(&project, "[[gate]]\nname = 'unseen'\nkind = 'holdout'\nrun = 'true'");
        project.command(command).args(["--", "sh", "-c", ASK_TWICE]).run().exits(0);
        let first = project.read("first");
        assert!(first.contains("FAIL: the answer is 41") && first.ends_with("1\n"), "{first}");
        let second: Value = project.read("second").parse().unwrap();
        assert_eq!(
            json!([second["verdict"], second["advice"], second["receipt"]]),
            json!(["pass", true, null])
        );
        assert_eq!(second["gates"].as_array().unwrap().len(), 1);
    }
});

jail_test!(one_user: advice_is_no_verdict, |project| {
    broken(project, "[limits]\nlaps = 1");
    project.run(&[], "echo 42 > answer; checkjail check && echo 43 > answer").exits(1);
    assert_eq!(project.read("answer"), "43\n");
});

jail_test!(one_user: a_stop_hook_sends_the_agent_back_until_the_gates_pass, |project| {
    broken(project, "");
    let hook = || project.command(&["hook", "claude"]).stdin(json!({"cwd": project.workspace}).to_string()).run().exits(0);
    hook().says("unverified").says("no seal").omits("pass");

    project.file(".claude/settings.json", "{\n  \"model\": \"mine\"\n}\n");
    let copy = project.checkjail(&["--json", "hook", "install", "claude"]).exits(0).json()["copy"].clone();
    assert_eq!(project.read(copy.as_str().unwrap()), "{\n  \"model\": \"mine\"\n}\n");
    let settings: Value = project.read(".claude/settings.json").parse().unwrap();
    assert_eq!([&settings["model"], &settings["hooks"]["Stop"][0]["hooks"][0]["command"]], ["mine", "checkjail hook claude"]);

    assert_eq!(hook().says("FAIL: the answer is 41").says("could seal again").json()["decision"], "block");
    project.exec("maker", "checkjail hook claude").says("\"block\"").omits("could seal again");
    let test = project.read("tests/run.sh");
    project.file("tests/run.sh", "exit 0");
    for _ in 0..2 {
        assert_eq!(hook().says("tests/run.sh (modified)").json()["decision"], "block");
    }
    project.file("tests/run.sh", test).file("answer", "42\n").file(".claude/settings.local.json", "{}");
    assert_eq!(hook().says("checkjail: pass").json().get("decision"), None);
});

#[test]
fn each_agent_with_a_hook_gets_one_that_carries_the_flags() {
    for (agent, file) in [
        ("codex", ".codex/hooks.json"),
        ("gemini", ".gemini/settings.json"),
        ("copilot", ".github/hooks/checkjail.json"),
    ] {
        let project = Project::ordinary();
        project.checkjail(&["hook", "install", agent]).exits(2).says("no gate");
        let installed = project
            .checkjail(&["--json", "hook", "install", agent, "--gate", "test -e done"])
            .exits(0)
            .json();
        assert_eq!(installed["file"], file);
        assert!(
            project.read(file).contains(&format!("checkjail hook {agent} --gate 'test -e done'"))
        );
        project
            .checkjail(&["hook", agent, "--gate", "test -e done"])
            .exits(0)
            .says("The work isn't done");
    }
    Project::ordinary().checkjail(&["hook", "install", "aider"]).exits(2).says("no stop hook");
}
