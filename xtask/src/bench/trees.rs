//! What it costs to read a workspace, and to seal it.

use anyhow::Result;

use super::measure::{Figure, race, race_after};
use super::project::{Job, Project};
use super::{Bench, workloads};

pub fn check_unchanged(bench: &Bench<'_>) -> Result<Figure> {
    let project = workloads::large(bench)?;
    race(project, bench.rounds, &project.check(&["--gate", "true"]), &Job::new(&["git", "status"]))
}

pub fn seal_gigabyte(bench: &Bench<'_>) -> Result<Figure> {
    let project = workloads::gigabyte(bench)?;
    let peer = "find tests -type f -exec b3sum {} + && cp -a --reflink=auto tests ~/copy";
    let jobs = [&project.checkjail(&["seal"]), &Job::new(&["sh", "-c", peer])];
    race_after(&project, bench.rounds, "rm -rf ~/.local ~/copy", jobs)
}

/// Forgets every earlier command, and what its maker did.
const AFRESH: &str = "rm -rf ~/.local new";

fn one_lap(project: &Project) -> Job {
    let flags = ["--tier", "full", "run", "--allow-green", "--gate", "true"];
    project.checkjail(&flags).args(&["--", "touch", "new"])
}

pub fn first_run(bench: &Bench<'_>) -> Result<Figure> {
    let project = workloads::large(bench)?;
    race_after(
        project,
        bench.rounds,
        AFRESH,
        [&one_lap(project), &project.check(&["--gate", "true"])],
    )
}

pub fn state_of_first_run(bench: &Bench<'_>) -> Result<Figure> {
    let project = workloads::large(bench)?;
    project.sh(AFRESH)?;
    project.run(&one_lap(project))?;
    let size = |folder: &std::path::Path| -> Result<f64> {
        project.run(&Job::new(&["du", "-sB1", "--exclude=.git"]).args(&[folder]))?;
        let printed = std::fs::read_to_string(project.log())?;
        Ok(printed.split('\t').next().unwrap_or_default().parse::<f64>()? / 1e6)
    };
    Ok(Figure::MegabytesBeside([size(&project.state())?, size(&project.workspace)?]))
}
