//! A scripted model in a network that has only loopback. Making one takes root.

use support::{Invocation, Project, Value, wait_until, with_only_loopback};

pub(crate) const KEY: &str = "sk-real-0123456789";
pub(crate) const MODEL: &str = "http://127.0.0.1:8000";

/// Runs `test` beside the model. It can ask for the requests so far.
pub(crate) fn with_model(
    project: &Project,
    tls: &[&str],
    test: impl FnOnce(&dyn Fn() -> Vec<Value>) + Send,
) {
    with_only_loopback(|| {
        let (script, log) = (include_str!("scripts/model_server.py"), "../requests");
        let _model = project.unjailed("python3").args(["-IS", "-c", script, log]).args(tls).start();
        wait_until("the model listens", || project.has(log));
        test(&|| project.read(log).lines().map(|line| line.parse().unwrap()).collect());
    });
}

/// checkjail, for a user with both keys and both base URLs.
pub(crate) fn with_keys(project: &Project, args: &[&str]) -> Invocation {
    let command = project.command(args).env("OPENAI_API_KEY", KEY).env("ANTHROPIC_API_KEY", KEY);
    command.env("OPENAI_BASE_URL", format!("{MODEL}/v1")).env("ANTHROPIC_BASE_URL", MODEL)
}

/// The sums of the tokens in and out.
pub(crate) fn tokens(rows: &[Value]) -> [u64; 2] {
    ["input_tokens", "output_tokens"]
        .map(|key| rows.iter().filter_map(|row| row[key].as_u64()).sum())
}
