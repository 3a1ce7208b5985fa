//! Agents, hosts, terminals, hooks and git, through the built binary. Only mini-swe-agent runs for
//! real here: each other agent is a script that prints its format.

#![allow(clippy::unwrap_used)]

mod aider;
mod commits;
mod cost;
mod gateway_as_root;
mod hooks;
mod llama_as_root;
mod logins;
mod mini_as_root;
mod network;
mod opencode;
mod presets;
mod pull_requests;
mod scripted_model;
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

/// Puts a script on `PATH` in place of an agent's program. In it `say ok`, `say busy` and
/// `say bad_key` print what that agent would.
fn stand_in(project: &Project, agent: &str, body: &str) {
    let streams = project.top.join("bin/streams");
    let fixtures = format!("{}/../checkjail-agents/fixtures/{agent}", env!("CARGO_MANIFEST_DIR"));
    for fixture in std::fs::read_dir(fixtures).unwrap().map(Result::unwrap) {
        project.file(streams.join(fixture.file_name()), std::fs::read(fixture.path()).unwrap());
    }
    let program: &str = match agent {
        "cursor" => "cursor-agent",
        "mini-swe-agent" => "mini",
        same => same,
    };
    let say = format!(
        "say() {{ cat {0}/$1; [ ! -e {0}/$1.stderr ] || cat {0}/$1.stderr >&2; }}",
        streams.display()
    );
    project.script(project.top.join("bin").join(program), &format!("{say}\n{body}"));
}
