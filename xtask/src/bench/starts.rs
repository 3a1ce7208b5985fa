//! What it costs to start a jail.

use anyhow::Result;

use super::measure::{Figure, race};
use super::{Bench, bubblewrap, workloads};

const TRUE: &[&str] = &["true"];

pub fn maker(bench: &Bench<'_>) -> Result<Figure> {
    let project = workloads::files(bench, 80, 20)?;
    let peer = bubblewrap::maker(bench.sh, &project, &["tests"])?.args(TRUE);
    race(&project, bench.rounds, &project.exec("full", "maker", &[]).args(TRUE), &peer)
}

pub fn checker(bench: &Bench<'_>) -> Result<Figure> {
    let project = workloads::files(bench, 80, 20)?;
    let peer = bubblewrap::checker(bench.sh, &project, &["tests"])?.args(TRUE);
    race(&project, bench.rounds, &project.exec("full", "checker", &[]).args(TRUE), &peer)
}

pub fn landlock(bench: &Bench<'_>) -> Result<Figure> {
    let project = workloads::files(bench, 80, 20)?;
    let [own, peer] = ["landlock", "full"].map(|tier| project.exec(tier, "maker", &[]).args(TRUE));
    race(&project, bench.rounds, &own, &peer)
}

/// bubblewrap binds only half of the files, as it takes no more than 9,000 arguments.
pub fn scattered(bench: &Bench<'_>) -> Result<Figure> {
    let (project, tests) = workloads::scattered(bench, 5_000)?;
    let half: Vec<&str> = tests.iter().step_by(2).map(String::as_str).collect();
    let peer = bubblewrap::maker(bench.sh, &project, &half)?.args(TRUE);
    race(&project, bench.rounds, &project.exec("full", "maker", &[]).args(TRUE), &peer)
}
