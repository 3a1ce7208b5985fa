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
    let sizes = [project.megabytes(&project.state())?, project.megabytes(&project.workspace)?];
    Ok(Figure::MegabytesBeside(sizes))
}

/// What a passing check adds to the state, once one file has changed.
pub fn state_of_check(bench: &Bench<'_>) -> Result<Figure> {
    let project = workloads::large(bench)?;
    let check = || {
        project.run(&project.check(&["--gate", "true"]))?;
        project.megabytes(&project.state())
    };
    let before: f64 = check()?;
    project.sh("echo >> src/m7/f777.py")?;
    let after: f64 = check()?;
    project.sh("git checkout -q src/m7/f777.py")?;
    Ok(Figure::Megabytes(after - before))
}
