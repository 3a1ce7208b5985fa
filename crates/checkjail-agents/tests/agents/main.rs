//! Presets, transcripts and hooks, through the crate's public names.

#![allow(clippy::unwrap_used)]

mod formats;
mod hooks;
mod presets;
mod transcripts;

use std::path::Path;

use checkjail_agents::{Account, Agent, load};
use proptest::test_runner::{Config, RngSeed};

fn agent(name: &str) -> Agent {
    load(name, tempfile::tempdir().unwrap().path()).unwrap()
}

fn own(preset: &str) -> Result<Agent, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("mine.toml"), preset).unwrap();
    load("mine", folder.path()).map_err(|error| error.to_string())
}

fn fixture(name: &str, turn: &str) -> String {
    std::fs::read_to_string(Path::new("fixtures").join(name).join(turn)).unwrap()
}

fn read(name: &str, stdout: &str) -> (Vec<String>, Account) {
    let mut transcript = agent(name).transcript();
    (transcript.feed(stdout.as_bytes()), transcript.finish(Some(0)))
}

fn seeded() -> Config {
    Config {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}
