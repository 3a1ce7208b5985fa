//! What is measured, beside what, and the goal.

use std::fs::File;
use std::io::{BufRead, BufReader};

use anyhow::{Result, ensure};

use super::measure::{Figure, peak_memory, race, race_from_clean};
use super::project::Job;
use super::{Bench, bubblewrap, workloads};

pub struct Row {
    pub name: &'static str,
    pub peer: &'static str,
    /// The highest ratio to the peer's time or, with no peer, the most megabytes.
    pub goal: Option<f64>,
    pub rounds: usize,
    pub measure: fn(&Bench<'_>) -> Result<Figure>,
}

#[rustfmt::skip]
pub const ROWS: &[Row] = &[
    Row { name: "start-maker",     peer: "bubblewrap", goal: Some(1.5),  rounds: 200, measure: start_maker },
    Row { name: "start-checker",   peer: "bubblewrap", goal: Some(1.5),  rounds: 200, measure: start_checker },
    Row { name: "start-landlock",  peer: "tier full",  goal: Some(1.5),  rounds: 200, measure: start_landlock },
    Row { name: "cargo-full",      peer: "bare",       goal: Some(1.05), rounds: 3,   measure: |bench| cargo(bench, "full") },
    Row { name: "cargo-landlock",  peer: "bare",       goal: Some(1.1),  rounds: 3,   measure: |bench| cargo(bench, "landlock") },
    Row { name: "pytest-full",     peer: "bare",       goal: Some(1.05), rounds: 3,   measure: pytest },
    Row { name: "go-landlock",     peer: "bare",       goal: None,       rounds: 3,   measure: go },
    Row { name: "grep-reads",      peer: "strace",     goal: Some(0.8),  rounds: 9,   measure: grep },
    Row { name: "check-unchanged", peer: "git status", goal: Some(2.5),  rounds: 9,   measure: check_unchanged },
    Row { name: "memory-output",   peer: "",           goal: Some(30.0), rounds: 1,   measure: memory_output },
    Row { name: "memory-audit",    peer: "",           goal: Some(50.0), rounds: 1,   measure: memory_audit },
];

const TRUE: &[&str] = &["true"];
const GREP: &[&str] = &["grep", "-r", "f12345(", "src"];

fn start_maker(bench: &Bench<'_>) -> Result<Figure> {
    let project = workloads::files(bench, 80, 20)?;
    let peer = bubblewrap::maker(bench.sh, &project)?.args(TRUE);
    race(&project, bench.rounds, &project.exec("full", "maker", &[]).args(TRUE), &peer)
}

fn start_checker(bench: &Bench<'_>) -> Result<Figure> {
    let project = workloads::files(bench, 80, 20)?;
    let peer = bubblewrap::checker(bench.sh, &project)?.args(TRUE);
    race(&project, bench.rounds, &project.exec("full", "checker", &[]).args(TRUE), &peer)
}

fn start_landlock(bench: &Bench<'_>) -> Result<Figure> {
    let project = workloads::files(bench, 80, 20)?;
    let [own, peer] = ["landlock", "full"].map(|tier| project.exec(tier, "maker", &[]).args(TRUE));
    race(&project, bench.rounds, &own, &peer)
}

fn cargo(bench: &Bench<'_>, tier: &str) -> Result<Figure> {
    let project = workloads::rust(bench)?;
    let bare = Job::new(&["cargo", "build", "--frozen", "--package", "checkjail-verdict"]);
    race_from_clean(&project, bench.rounds, &project.exec(tier, "maker", &[]).around(&bare), &bare)
}

fn pytest(bench: &Bench<'_>) -> Result<Figure> {
    let project = workloads::python(bench)?;
    // The tests of contrast need a further package.
    let bare = Job::new(&["python3", "-m", "pytest", "-q", "--ignore=tests/contrast"]);
    let own = project.exec("full", "checker", &[]).around(&bare);
    race_from_clean(&project, bench.rounds, &own, &bare)
}

fn go(bench: &Bench<'_>) -> Result<Figure> {
    let project = workloads::go(bench)?;
    let bare = Job::new(&["go", "test", "./..."]);
    let own = project.exec("landlock", "maker", &[]).around(&bare);
    race_from_clean(&project, bench.rounds, &own, &bare)
}

fn grep(bench: &Bench<'_>) -> Result<Figure> {
    let project = workloads::files(bench, 20_000, 1)?;
    let own = project.exec("full", "maker", &["--audit-reads"]).args(GREP);
    // Only the calls that the audit records too: `%file` would also stop grep at each `stat`.
    let peer = Job::new(&["strace", "-f", "--seccomp-bpf", "--trace=/^(open|exec)", "-o"])
        .args(&[project.aside("trace")])
        .args(GREP);
    race(&project, bench.rounds, &own, &peer)
}

fn check_unchanged(bench: &Bench<'_>) -> Result<Figure> {
    let project = workloads::files(bench, 95_000, 5_000)?;
    let own = project.checkjail(&["--tier", "full", "check", "--gate", "true"]);
    race(&project, bench.rounds, &own, &Job::new(&["git", "status"]))
}

fn memory_output(bench: &Bench<'_>) -> Result<Figure> {
    let project = workloads::files(bench, 80, 20)?;
    let maker = "yes 'a line of what an agent prints as it works' | head -c 1GB && touch printed";
    let run = project
        .checkjail(&["run", "--laps", "1", "--task", "Print.", "--gate", "test -e printed"])
        .args(&["--", "sh", "-c", maker]);
    peak_memory(&project, bench.rounds, &[run])
}

fn memory_audit(bench: &Bench<'_>) -> Result<Figure> {
    let project = workloads::files(bench, 20_000, 1)?;
    let repeat = ["sh", "-ec", r#"for _ in $(seq 50); do "$@"; done"#, "sh"];
    project.run(&project.exec("full", "maker", &["--audit-reads"]).args(&repeat).args(GREP))?;
    let views: [&[&str]; 3] = [&[], &["--tree"], &["--json"]];
    let views = views.map(|view| project.checkjail(&["audit"]).args(view));
    let peak = peak_memory(&project, bench.rounds, &views)?;
    let events = BufReader::new(File::open(project.log())?).lines().count();
    ensure!(events >= 1_000_000, "the audit holds only {events} events");
    Ok(peak)
}
