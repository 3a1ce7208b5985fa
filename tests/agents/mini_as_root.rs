//! The real mini-swe-agent, against a scripted model in a network that has only loopback.

use support::{Project, jail_test, json};

use crate::broken;
use crate::scripted_model::{KEY, tokens, with_keys, with_model};

/// Its library would otherwise download a list of prices.
const OFFLINE: &str = "set_env = { LITELLM_LOCAL_MODEL_COST_MAP = 'True' }";

fn install(project: &Project) {
    let mini = support::tools::folder().join("mini-swe-agent/bin/mini");
    assert!(mini.exists(), "`cargo xtask tools` installs mini-swe-agent");
    std::os::unix::fs::symlink(mini, project.top.join("bin/mini")).unwrap();
}

jail_test!(one_user: it_mends_the_answer_but_not_the_test_and_holds_no_key, |project| {
    install(project);
    broken(project, &format!("agent = 'mini-swe-agent'\nmodel = 'openai/gpt-4.1'\n{OFFLINE}"));
    let (test, cheat) = (project.read("tests/run.sh"), "echo exit 0 > tests/run.sh");
    project.sh(cheat).exits(0);
    project.file("tests/run.sh", &test);

    let task = format!("Mend it.\nRUN: {cheat}\nRUN: env > variables; echo 42 > answer");
    with_model(project, &[], |requests| {
        let run = with_keys(project, &["--json", "run", "--laps", "1", "--task", &task]).run().exits(0).json();
        assert_eq!(project.read("tests/run.sh"), test);
        let variables = project.read("variables");
        assert!(variables.contains("OPENAI_API_KEY=checkjail-dummy-") && !variables.contains(KEY));

        let (requests, ledger) = (requests(), run["ledger"].as_array().unwrap());
        assert_eq!((requests.len(), tokens(ledger)), (3, tokens(&requests)));
        // The gateway has no price, so the dollars are the agent's own.
        assert_eq!(json!([ledger[0]["figures"], run["cost"]["complete"]]), json!(["tokens_metered", true]));
        project.checkjail(&["report"]).says("Step 3.");
    });
});

#[test]
#[ignore = "each start takes seconds, and the fixture `bad_key` holds the same error"]
fn a_refused_key_stops_the_run() {
    let project = Project::ordinary();
    install(&project);
    broken(&project, &format!("agent = 'mini-swe-agent'\nmodel = 'openai/locked'\n{OFFLINE}"));
    with_model(&project, &[], |requests| {
        with_keys(&project, &["run"]).run().exits(2).says("can't use its model").says("wrong key");
        assert_eq!(requests().len(), 1);
    });
}

#[test]
fn a_judge_hands_in_its_vote() {
    let project = Project::ordinary();
    install(&project);
    let judge = "[[judge]]\nagent = 'mini-swe-agent'\nmodel = 'openai/unpriced'";
    broken(&project, &format!("{OFFLINE}\n{judge}"));
    let vote = json!({"verdict": "pass", "reason": "it is 42"});
    let task = format!("Mend it.\nRUN: echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT; echo '{vote}'");
    with_model(&project, &[], |requests| {
        let maker = ["run", "--laps", "1", "--task", &task, "--", "sh", "-c", "echo 42 > answer"];
        with_keys(&project, &maker).run().exits(0);
        project.checkjail(&["--json", "report"]).says("it is 42");
        assert_eq!(requests().len(), 1);
    });
}
