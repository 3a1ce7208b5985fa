//! The loop, the seal and the commands around them, through the built binary.

#![allow(clippy::unwrap_used)]

mod baseline;
mod cache;
mod configuration;
mod limits;
mod one_maker;
mod pass;
mod protocol;
mod race;
mod restore;
mod seal;
mod statuses;
mod stored;
mod story;
mod strange_trees;
mod undo;
mod wrong_verdicts;

use support::{jail_test, json};

use crate::story::Holds;

jail_test!(the_demo_fails_twice_and_then_passes, |project| {
    let run = project.command(&["--json", "demo"]).env("TMPDIR", &project.top).run().exits(0);
    run.holds(json!({
        "outcome": "passed",
        "tier": project.tier(),
        "laps": [
            {"reason": "no_change"},
            {"reason": "gate", "denials": [{"path": "tests/long_keyword.sh"}]},
            {"reason": null},
        ],
    }));
});
