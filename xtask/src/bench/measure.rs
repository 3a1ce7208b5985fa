//! Taking a figure.

use std::time::Duration;

use anyhow::Result;

use super::project::{Job, Project};

pub enum Figure {
    /// The two times of each round, checkjail's first.
    Race(Vec<[Duration; 2]>),
    /// The time of each round, for a job that has no peer.
    Alone(Vec<Duration>),
    /// The peak resident memory.
    Megabytes(f64),
    /// That of two jobs.
    MegabytesBeside([f64; 2]),
}

/// Times two jobs that find the project as the last round left it.
pub fn race(project: &Project, rounds: usize, own: &Job, peer: &Job) -> Result<Figure> {
    project.run(own)?;
    project.run(peer)?;
    interleave(rounds, [own, peer], |job| project.run(job))
}

/// Times two jobs, with the untimed `script` before each.
pub fn race_after(
    project: &Project,
    rounds: usize,
    script: &str,
    jobs: [&Job; 2],
) -> Result<Figure> {
    interleave(rounds, jobs, |job| {
        project.sh(&format!("{script} && sync -f ."))?;
        project.run(job)
    })
}

/// The two take turns to go first, so that a drift in the machine's speed falls on both.
pub fn interleave<T: Copy>(
    rounds: usize,
    sides: [T; 2],
    time: impl Fn(T) -> Result<Duration>,
) -> Result<Figure> {
    let mut times = vec![[Duration::ZERO; 2]; rounds];
    for (round, pair) in times.iter_mut().enumerate() {
        for side in [round % 2, 1 - round % 2] {
            pair[side] = time(sides[side])?;
        }
    }
    Ok(Figure::Race(times))
}

/// The highest resident memory of any one process of these jobs, in megabytes.
pub fn peak_memory(project: &Project, jobs: &[Job]) -> Result<f64> {
    let report = project.aside("peak");
    let mut kibibytes: u32 = 0;
    for job in jobs {
        project.run(&Job::new(&["time", "-q", "-f", "%M", "-o"]).args(&[&report]).around(job))?;
        kibibytes = kibibytes.max(std::fs::read_to_string(&report)?.trim().parse()?);
    }
    Ok(f64::from(kibibytes) * 1024.0 / 1e6)
}
