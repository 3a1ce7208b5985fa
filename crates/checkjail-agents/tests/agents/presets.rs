//! Loading presets, and the commands that they give.

use checkjail_agents::{Duty, all_logins, load, names, own_sandbox_hint};

use crate::{agent, own};

#[test]
fn every_preset_is_complete_and_documented() {
    let manual = std::fs::read_to_string("../../docs/agents.md").unwrap();
    for name in names() {
        let agent = agent(name);
        assert!(manual.contains(&format!("| `{name}` |")), "{name}");
        assert!(!agent.hosts.is_empty() && !agent.protect.is_empty(), "{name}");
        assert!(agent.logins.iter().all(|path| all_logins().contains(&path.as_str())), "{name}");
        if let Some(hook) = agent.hook() {
            assert!(agent.protect.iter().any(|path| hook.settings_file().starts_with(path)));
        }
    }
}

#[test]
fn the_manual_s_example_loads() {
    let manual = std::fs::read_to_string("../../docs/agents.md").unwrap();
    let example = manual.split("```").find_map(|block| block.strip_prefix("toml")).unwrap();
    assert_eq!(own(example).unwrap().hook().unwrap().advice(), Some("Restart the agent."));
}

#[test]
fn no_duty_leaves_the_agent_s_own_sandbox_on() {
    for agent in names().map(agent) {
        let Some(flag) = &agent.no_sandbox_flag else { continue };
        for duty in [Duty::Make, Duty::Review, Duty::Judge] {
            assert!(agent.command(duty, None, &[]).join(" ").contains(&flag.replace('\'', "")));
        }
    }
}

#[test]
fn a_command_ends_with_the_model_and_the_extra_arguments() {
    let agent = own("program = 'a'\nargs = { always = ['run'], make = ['-y'], model = '-m' }");
    let command = |duty| agent.as_ref().unwrap().command(duty, Some("big"), &["-x".into()]);
    assert_eq!(command(Duty::Make), ["a", "run", "-y", "-m", "big", "-x"]);
    assert_eq!(command(Duty::Review), command(Duty::Make));
    assert_eq!(command(Duty::Judge), ["a", "run", "-m", "big", "-x"]);
}

#[test]
fn a_user_s_file_wins_and_is_listed() {
    let folder = tempfile::tempdir().unwrap();
    for file in ["claude.toml", "mine.toml"] {
        std::fs::write(folder.path().join(file), "program = 'wrapper'").unwrap();
    }
    assert_eq!(load("claude", folder.path()).unwrap().program, "wrapper");
    let error = load("cloud", folder.path()).unwrap_err().to_string();
    assert!(
        error.contains("aider, claude, codex, copilot, cursor, gemini, goose, mine, mini"),
        "{error}"
    );

    let by_path = folder.path().join("mine");
    assert!(load(by_path.to_str().unwrap(), folder.path()).is_err());
}

#[test]
fn a_bad_preset_is_refused_with_its_file_and_fault() {
    for (line, fault) in [
        ("host = []", "unknown field `host`"),
        ("args.maker = []", "unknown field `maker`"),
        ("format = 'xml'", "`claude`"),
        ("logins = ['~/../key']", "starts with ~/"),
        ("refreshed = ['~/.profile']", "in `logins` too"),
        ("hook = { file = '/x.json', dialect = 'claude' }", "inside the workspace"),
    ] {
        let error = own(&format!("program = 'a'\n{line}")).unwrap_err();
        assert!(error.contains("mine.toml") && error.contains(fault), "{error}");
    }
}

#[test]
fn a_failed_inner_sandbox_is_answered_with_the_agent_s_flag() {
    let output = "starting\nbwrap: No permissions to create new namespace";
    let hint = own_sandbox_hint("bin/codex", output).unwrap();
    assert!(hint.ends_with("--dangerously-bypass-approvals-and-sandbox"), "{hint}");
    assert_eq!(own_sandbox_hint("make", output), None);
    assert_eq!(own_sandbox_hint("codex", "chmod: Operation not permitted"), None);
}
