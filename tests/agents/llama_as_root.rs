//! The gateway, against llama.cpp's server and a real model, in a network that has only loopback.

use std::process::Stdio;

use support::{Project, Tier, Value, json, wait_until, with_only_loopback};

use crate::broken;
use crate::scripted_model::{KEY, MODEL, tokens, with_keys};

fn path_in(variable: &str) -> String {
    std::env::var(variable).unwrap_or_else(|_| panic!("set {variable} to an absolute path"))
}

/// The tokens in and out of all calls so far, by the server's own counters.
fn counted_by_server(project: &Project) -> [u64; 2] {
    let metrics =
        project.sh(&format!("curl -sSf -H 'Authorization: Bearer {KEY}' {MODEL}/metrics"));
    ["llamacpp:prompt_tokens_total ", "llamacpp:tokens_predicted_total "].map(|name| {
        metrics.stdout.lines().find_map(|line| line.strip_prefix(name)).unwrap().parse().unwrap()
    })
}

#[test]
#[ignore = "needs llama.cpp's server in LLAMA_SERVER, and a GGUF model in LLAMA_MODEL"]
fn the_metered_tokens_are_the_servers() {
    let libraries = support::tools::folder().join("model-clients");
    let preset = format!(
        "program = 'python3'\nenv = ['ANTHROPIC_*', 'OPENAI_*']\nset_env = {{ PYTHONPATH = {libraries:?} }}
gateway = {{ anthropic = 'ANTHROPIC_BASE_URL', openai = 'OPENAI_BASE_URL' }}\nargs.make = ['clients.py']"
    );
    for tier in [Tier::Full, Tier::Landlock] {
        let project = Project::ordinary_in(tier);
        project.file(project.home.join(".config/checkjail/agents/both.toml"), &preset);
        project.file("clients.py", include_str!("scripts/llama_clients.py"));
        broken(&project, "agent = 'both'\n[limits]\nlaps = 1");
        with_only_loopback(|| {
            // Its counters leave out the tokens that it finds in its cache, so that is off.
            let options = "--host 127.0.0.1 --port 8000 --metrics --no-cache-prompt --threads 1 --ctx-size 512";
            let server = project.unjailed(path_in("LLAMA_SERVER")).args(options.split(' '));
            let mut server = server.args(["--api-key", KEY, "--model", &path_in("LLAMA_MODEL")]);
            server.command.stdout(Stdio::null()).stderr(Stdio::null());
            let _server = server.start();
            wait_until("the model is loaded", || {
                project.sh(&format!("curl -f {MODEL}/health")).status == 0
            });

            let run = with_keys(&project, &["--json", "run"]).run().exits(0).json();
            let ledger: &[Value] = run["ledger"].as_array().unwrap();
            assert_eq!(
                json!([ledger.len(), ledger[0]["requests"], ledger[0]["figures"]]),
                json!([1, 6, "metered"])
            );
            assert_eq!(tokens(ledger), counted_by_server(&project));
            println!(
                "{}: {:?} tokens\n{}",
                project.tier(),
                tokens(ledger),
                project.read("replies")
            );
        });
    }
}
