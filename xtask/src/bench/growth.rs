//! How time and memory grow with files, laps, events, rows and output.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::time::Duration;

use anyhow::{Result, ensure};

use super::measure::{Figure, interleave, peak_memory};
use super::project::{Job, Project};
use super::{Bench, workloads};

const TRUE_GATE: &[&str] = &["--gate", "true"];

pub fn files(bench: &Bench<'_>) -> Result<Figure> {
    let projects = [workloads::large(bench)?, &workloads::files(bench, 9_500, 500)?];
    let check = |project: &Project| project.run(&project.check(TRUE_GATE));
    for project in projects {
        check(project)?;
    }
    interleave(bench.rounds, projects, check)
}

pub fn laps(bench: &Bench<'_>) -> Result<Figure> {
    let project = workloads::endless(bench)?;
    interleave(bench.rounds, [200, 20], |laps| project.run(&run_of(&project, laps)))
}

/// Recording the events, and then listing them.
pub fn events(bench: &Bench<'_>) -> Result<Figure> {
    let project = workloads::files(bench, 1_000, 1)?;
    interleave(bench.rounds, [100, 10], |times| {
        Ok(project.run(&reading(&project, times))? + project.run(&project.checkjail(&["audit"]))?)
    })
}

/// The last hundred laps of a thousand, each beside one of the first hundred.
pub fn last_laps(bench: &Bench<'_>) -> Result<Figure> {
    let project = workloads::endless(bench)?;
    project.run(&run_of(&project, 1_001))?;
    let starts = fs::read_to_string(project.workspace.join("starts"))?;
    let starts: Vec<u64> = starts.lines().map(str::parse).collect::<Result<_, _>>()?;
    ensure!(starts.len() == 1_001, "the run had {} laps", starts.len());
    let time = |lap: usize| Duration::from_nanos(starts[lap + 1] - starts[lap]);
    Ok(Figure::Race((0..100).map(|lap| [time(900 + lap), time(lap)]).collect()))
}

/// `compare --from` on 100,000 rows: four arms, 2,500 tasks and ten runs.
pub fn compare(bench: &Bench<'_>) -> Result<Figure> {
    let project = Project::new(bench)?;
    let row = |n: usize| {
        let (arm, task, run) = (["a", "b", "c", "d"][n % 4], n / 40, n / 4 % 10 + 1);
        format!("{arm},t{task},{run},0.{:02},1.{:02}\n", n * 37 % 97, n * 53 % 89)
    };
    let rows: String = (0..100_000).map(row).collect();
    project.file("rows.csv", &format!("arm,task,run,score,cost_usd\n{rows}"))?;
    project.file("plan.toml", "runs = 10\n[arm.a]\n[arm.b]\n[arm.c]\n[arm.d]\n")?;
    let job = project.checkjail(&["--json", "compare", "plan.toml", "--from", "rows.csv"]);
    let times = (0..bench.rounds).map(|_| project.run(&job)).collect::<Result<_>>()?;
    let result: serde_json::Value = fs::read_to_string(project.log())?.parse()?;
    ensure!(result["arms"][0]["runs"] == 25_000, "not every row was read");
    Ok(Figure::Alone(times))
}

pub fn memory_of_laps(bench: &Bench<'_>) -> Result<Figure> {
    let project = workloads::endless(bench)?;
    let peak = |laps| peak_memory(&project, &[run_of(&project, laps)]);
    Ok(Figure::MegabytesBeside([peak(1_000)?, peak(100)?]))
}

/// A first check, which seals; a second; and a run.
pub fn memory_of_files(bench: &Bench<'_>) -> Result<Figure> {
    let project = workloads::large(bench)?;
    project.sh("rm -rf ~/.local")?;
    let jobs = [project.check(TRUE_GATE), project.check(TRUE_GATE), one_lap(project, "true")];
    let peak = peak_memory(project, &jobs)?;
    project.sh("rm done")?;
    Ok(Figure::Megabytes(peak))
}

pub fn memory_of_output(bench: &Bench<'_>) -> Result<Figure> {
    let project = workloads::files(bench, 80, 20)?;
    let run = one_lap(&project, "yes 'a line of what an agent prints as it works' | head -c 1GB");
    peak_memory(&project, &[run]).map(Figure::Megabytes)
}

pub fn memory_of_audit(bench: &Bench<'_>) -> Result<Figure> {
    let project = workloads::files(bench, 20_000, 1)?;
    project.run(&reading(&project, 50))?;
    let views: [&[&str]; 3] = [&[], &["--tree"], &["--json"]];
    let peak = peak_memory(&project, &views.map(|view| project.checkjail(&["audit"]).args(view)))?;
    let events = BufReader::new(File::open(project.log())?).lines().count();
    ensure!(events >= 1_000_000, "the audit holds only {events} events");
    Ok(Figure::Megabytes(peak))
}

pub fn state_of_audit(bench: &Bench<'_>) -> Result<Figure> {
    let project = workloads::files(bench, 20_000, 1)?;
    project.run(&reading(&project, 1))?;
    let before: f64 = project.megabytes(&project.state())?;
    project.run(&reading(&project, 50))?;
    Ok(Figure::Megabytes(project.megabytes(&project.state())? - before))
}

/// `runs` after a million audited reads, and after a fiftieth of them.
pub fn listing(bench: &Bench<'_>) -> Result<Figure> {
    let after = |times: usize| {
        let project = workloads::files(bench, 20_000, 1)?;
        project.run(&reading(&project, times)).map(|_| project)
    };
    interleave(bench.rounds, [&after(50)?, &after(1)?], |it| it.run(&it.checkjail(&["runs"])))
}

/// A run that passes once its maker has done `work`.
fn one_lap(project: &Project, work: &str) -> Job {
    project
        .checkjail(&["--tier", "full", "run", "--task", "Work.", "--gate", "test -e done"])
        .args(&["--", "sh", "-c", &format!("{work} && touch done")])
}

/// A run whose every lap changes the tree and fails its gate.
fn run_of(project: &Project, laps: usize) -> Job {
    project
        .checkjail(&["--tier", "full", "run", "--task", "Work.", "--gate", "false", "--laps"])
        .args(&[&laps.to_string(), "--", "sh", "-c", "date +%s%N >> starts"])
        .exits(1)
}

/// A maker that reads every source file so many times, with reads audited.
fn reading(project: &Project, times: usize) -> Job {
    let script = format!("for _ in $(seq {times}); do grep -r 'f123(' src; done");
    project.exec("full", "maker", &["--audit-reads"]).args(&["sh", "-ec", &script])
}
