//! What it costs to race several makers.

use anyhow::Result;

use super::measure::{Figure, race_after};
use super::project::{Job, Project};
use super::{Bench, workloads};

fn run(project: &Project, flags: &[&str], maker: &str) -> Job {
    let job =
        project.checkjail(&["--tier", "full", "run", "--laps", "1", "--gate", "test -e done"]);
    job.args(flags).args(&["--", "sh", "-c", maker])
}

/// Four makers that each wait three seconds and then pass, beside one.
pub fn waiting(bench: &Bench<'_>) -> Result<Figure> {
    let (project, maker) = (workloads::files(bench, 80, 20)?, "sleep 3; touch done");
    let jobs = [&run(&project, &["--race", "4", "--race-all"], maker), &run(&project, &[], maker)];
    race_after(&project, bench.rounds, "rm -f done", jobs)
}

/// How much longer a race of two idle makers takes on 100,000 files than a race of one.
pub fn extra_attempt(bench: &Bench<'_>) -> Result<Figure> {
    let project = workloads::large(bench)?;
    let time = |attempts: &str| {
        project.sh("rm -rf ~/.local/state/checkjail/workspaces/*/attempts; sync -f .")?;
        project.run(&run(project, &["--race", attempts], "true").exits(1))
    };
    time("1")?;
    let round = |_| {
        let extra = time("2")?.saturating_sub(time("1")?);
        Ok([extra, project.run(&Job::new(&["git", "status"]))?])
    };
    let rounds = (0..bench.rounds).map(round).collect::<Result<_>>().map(Figure::Race);
    project.sh("rm -rf ~/.local").and(rounds)
}
