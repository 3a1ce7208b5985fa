//! What is measured, beside what, and the goal.

use anyhow::Result;

use super::measure::Figure;
use super::{Bench, builds, extremes, gateway, growth, races, stages, starts, trees};

pub struct Row {
    pub name: &'static str,
    pub peer: &'static str,
    /// The highest ratio to the peer or, with no peer, the most seconds or megabytes.
    /// A second figure is the aim.
    pub goal: &'static [f64],
    pub rounds: usize,
    pub measure: fn(&Bench<'_>) -> Result<Figure>,
}

#[rustfmt::skip]
pub const ROWS: &[Row] = &[
    Row { name: "start-maker",     peer: "bubblewrap",   goal: &[0.9],       rounds: 301, measure: starts::maker },
    Row { name: "start-checker",   peer: "bubblewrap",   goal: &[0.9],       rounds: 301, measure: starts::checker },
    Row { name: "start-landlock",  peer: "tier full",    goal: &[1.5],       rounds: 201, measure: starts::landlock },
    Row { name: "start-scattered", peer: "bubblewrap",   goal: &[0.1],       rounds: 3,   measure: starts::scattered },
    Row { name: "check-unchanged", peer: "git status",   goal: &[1.3],       rounds: 21,  measure: trees::check_unchanged },
    Row { name: "check-edited",    peer: "cargo test",   goal: &[1.2],       rounds: 9,   measure: builds::check_edited },
    Row { name: "check-drafts",    peer: "no drafts",    goal: &[2.3],       rounds: 5,   measure: stages::drafts },
    Row { name: "check-probes",    peer: "no probes",    goal: &[1.3],       rounds: 3,   measure: stages::probes },
    Row { name: "first-run",       peer: "first check",  goal: &[2.0],       rounds: 5,   measure: trees::first_run },
    Row { name: "first-state",     peer: "workspace",    goal: &[0.1],       rounds: 1,   measure: trees::state_of_first_run },
    Row { name: "state-check",     peer: "",             goal: &[0.2],       rounds: 1,   measure: trees::state_of_check },
    Row { name: "state-audit",     peer: "",             goal: &[50.0],      rounds: 1,   measure: growth::state_of_audit },
    Row { name: "runs-audit",      peer: "20,000 reads", goal: &[1.5],       rounds: 51,  measure: growth::listing },
    Row { name: "race-waiting",    peer: "one maker",    goal: &[1.3],       rounds: 3,   measure: races::waiting },
    Row { name: "race-extra",      peer: "git status",   goal: &[2.0],       rounds: 3,   measure: races::extra_attempt },
    Row { name: "seal-gigabyte",   peer: "b3sum and cp", goal: &[1.2],       rounds: 9,   measure: trees::seal_gigabyte },
    Row { name: "cargo-full",      peer: "bare",         goal: &[1.05],      rounds: 7,   measure: |bench| builds::cargo(bench, "full") },
    Row { name: "cargo-landlock",  peer: "bare",         goal: &[1.15],      rounds: 3,   measure: |bench| builds::cargo(bench, "landlock") },
    Row { name: "pytest-full",     peer: "bare",         goal: &[1.05],      rounds: 7,   measure: |bench| builds::pytest(bench, "full") },
    Row { name: "pytest-landlock", peer: "bare",         goal: &[1.15],      rounds: 5,   measure: |bench| builds::pytest(bench, "landlock") },
    Row { name: "go-landlock",     peer: "bare",         goal: &[1.15],      rounds: 3,   measure: builds::go },
    Row { name: "grep-reads",      peer: "strace",       goal: &[0.8, 0.6],  rounds: 9,   measure: builds::grep },
    Row { name: "gateway-delay",   peer: "",             goal: &[0.002],     rounds: 301, measure: gateway::delay },
    Row { name: "tenfold-files",   peer: "10,000 files", goal: &[11.0],      rounds: 15,  measure: growth::files },
    Row { name: "tenfold-laps",    peer: "20 laps",      goal: &[11.0],      rounds: 5,   measure: growth::laps },
    Row { name: "tenfold-events",  peer: "10,000 reads", goal: &[11.0],      rounds: 5,   measure: growth::events },
    Row { name: "tenfold-diff",    peer: "10,000 lines", goal: &[15.0],      rounds: 5,   measure: extremes::diff },
    Row { name: "tenfold-depth",   peer: "150 folders",  goal: &[11.0],      rounds: 3,   measure: extremes::depth },
    Row { name: "refuse-nested",   peer: "",             goal: &[1.0],       rounds: 3,   measure: extremes::nested },
    Row { name: "flat-laps",       peer: "laps 1-100",   goal: &[1.1],       rounds: 1,   measure: growth::last_laps },
    Row { name: "compare-rows",    peer: "",             goal: &[2.0],       rounds: 5,   measure: growth::compare },
    Row { name: "memory-laps",     peer: "100 laps",     goal: &[1.1],       rounds: 1,   measure: growth::memory_of_laps },
    Row { name: "memory-files",    peer: "",             goal: &[100.0],     rounds: 1,   measure: growth::memory_of_files },
    Row { name: "memory-output",   peer: "",             goal: &[30.0],      rounds: 1,   measure: growth::memory_of_output },
    Row { name: "memory-report",   peer: "",             goal: &[50.0],      rounds: 1,   measure: extremes::memory_of_report },
    Row { name: "memory-gateway",  peer: "10 MB calls",  goal: &[1.1],       rounds: 1,   measure: gateway::memory },
    Row { name: "memory-audit",    peer: "",             goal: &[50.0],      rounds: 1,   measure: growth::memory_of_audit },
];
