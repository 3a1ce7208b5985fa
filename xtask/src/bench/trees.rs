//! What it costs to read a workspace, and to seal it.

use anyhow::Result;

use super::measure::{Figure, race, race_after};
use super::project::Job;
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
