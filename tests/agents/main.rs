//! Agents, hosts, terminals, hooks and git, through the built binary. No real agent runs here: each
//! is a script that prints its format.

#![allow(clippy::unwrap_used)]

mod commits;
mod cost;
mod gateway_as_root;
mod hooks;
mod logins;
mod network;
mod presets;
mod pull_requests;
mod terminal;

use support::Project;

/// A project whose one gate passes once `answer` holds 42. `maker` is its `[maker]` table and on.
fn broken(project: &Project, maker: &str) {
    project.file("answer", "41\n").script(
        "tests/run.sh",
        r#"[ "$(cat answer)" = 42 ] || { echo "FAIL: the answer is $(cat answer)"; exit 1; }"#,
    );
    project.config(&format!(
        "task = 'Mend the answer.'\n[protect]\npaths = ['tests']\n[[gate]]\nname = 'answer'\nrun = 'sh tests/run.sh'\n[maker]\n{maker}"
    ));
}

/// Puts a script called `agent` on `PATH`, in which `say ok`, `say busy` and `say bad_key` print
/// what that agent would.
fn stand_in(project: &Project, agent: &str, body: &str) {
    let streams = project.top.join("bin/streams");
    for name in ["ok", "busy", "bad_key"] {
        let fixture =
            format!("{}/../checkjail-agents/fixtures/{agent}/{name}", env!("CARGO_MANIFEST_DIR"));
        project.file(streams.join(name), std::fs::read(fixture).unwrap());
    }
    project.script(
        project.top.join("bin").join(agent),
        &format!("say() {{ cat {}/$1; }}\n{body}", streams.display()),
    );
}
