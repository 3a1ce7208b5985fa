//! Taking a figure.

use std::time::Duration;

use anyhow::Result;

use super::project::{Job, Project};

pub enum Figure {
    /// The median times.
    Race { own: Duration, peer: Duration },
    /// The peak resident memory.
    Megabytes(f64),
}

/// Times two jobs that find the project as the last round left it.
pub fn race(project: &Project, rounds: usize, own: &Job, peer: &Job) -> Result<Figure> {
    project.run(own)?;
    project.run(peer)?;
    interleave(rounds, [own, peer], |job| project.run(job))
}

/// Times two jobs that each start with no build output, byte code or cache.
pub fn race_from_clean(project: &Project, rounds: usize, own: &Job, peer: &Job) -> Result<Figure> {
    interleave(rounds, [own, peer], |job| {
        project.sh(r#"git clean -xdfq && rm -rf "$HOME/.cache" && sync -f ."#)?;
        project.run(job)
    })
}

/// The two take turns to go first, so that a drift in the machine's speed falls on both.
fn interleave(
    rounds: usize,
    jobs: [&Job; 2],
    time: impl Fn(&Job) -> Result<Duration>,
) -> Result<Figure> {
    let mut times = [Vec::new(), Vec::new()];
    for round in 0..rounds {
        for side in [round % 2, 1 - round % 2] {
            times[side].push(time(jobs[side])?);
        }
    }
    let [own, peer] = times.map(median);
    Ok(Figure::Race { own, peer })
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    (times[(times.len() - 1) / 2] + times[times.len() / 2]) / 2
}

/// The highest resident memory of any one process of these jobs, in any round.
pub fn peak_memory(project: &Project, rounds: usize, jobs: &[Job]) -> Result<Figure> {
    let report = project.aside("peak");
    let mut kibibytes: u32 = 0;
    for job in jobs.iter().cycle().take(rounds * jobs.len()) {
        project.run(&Job::new(&["time", "-q", "-f", "%M", "-o"]).args(&[&report]).around(job))?;
        kibibytes = kibibytes.max(std::fs::read_to_string(&report)?.trim().parse()?);
    }
    Ok(Figure::Megabytes(f64::from(kibibytes) * 1024.0 / 1e6))
}
