//! Input that a maker can make as awkward as it likes: shuffled files, and deep folders.

use anyhow::Result;

use super::measure::{Figure, interleave, peak_memory};
use super::project::{Job, Project};
use super::{Bench, workloads};

/// A run whose maker shuffles a file of so many lines, in each of its laps.
fn shuffling(project: &Project, lines: usize, laps: &str) -> Result<Job> {
    project.sh(&format!("seq -f 'l %g' {lines} > lines"))?;
    let run = project.checkjail(&["--tier", "full", "run", "--gate", "false", "--laps", laps]);
    Ok(run.args(&["--", "shuf", "-o", "lines", "lines"]).exits(1))
}

pub fn diff(bench: &Bench<'_>) -> Result<Figure> {
    let project = workloads::endless(bench)?;
    interleave(bench.rounds, [100_000, 10_000], |lines| {
        project.run(&shuffling(&project, lines, "1")?)
    })
}

pub fn memory_of_report(bench: &Bench<'_>) -> Result<Figure> {
    let project = workloads::endless(bench)?;
    project.run(&shuffling(&project, 100_000, "10")?)?;
    peak_memory(&project, &[project.checkjail(&["report"])]).map(Figure::Megabytes)
}

/// Half of the writes go through a link and a `..`, which the listener has to follow.
const WRITES: &str = r#"
import os, sys
folder = "deep/" + "d/" * int(sys.argv[1])
for _ in range(2000):
    for path in folder + "f", folder + "here/../d/f":
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT))
"#;

pub fn depth(bench: &Bench<'_>) -> Result<Figure> {
    let project = workloads::files(bench, 80, 20)?;
    let project =
        project.seal("scratch = ['deep']\n[protect]\npaths = ['tests', '**/test_*.py']\n")?;
    for depth in [150, 1_500] {
        let folder: String = format!("deep/{}", "d/".repeat(depth));
        project.sh(&format!("mkdir -p {folder}; ln -s . {folder}here"))?;
    }
    let writes = project.aside("writes.py");
    std::fs::write(&writes, WRITES)?;
    let job = |depth| {
        project.exec("full", "maker", &[]).args(&["python3"]).args(&[&writes]).args(&[depth])
    };
    let figure = interleave(bench.rounds, ["1500", "150"], |depth| project.run(&job(depth)));
    project.sh("rm -rf deep").and(figure)
}

const DIG: &str = "python3 -c 'import os\nfor _ in range(5000): os.mkdir(\"d\"); os.chdir(\"d\")'";

/// A check whose gate makes 5,000 nested folders.
pub fn nested(bench: &Bench<'_>) -> Result<Figure> {
    let project = workloads::files(bench, 80, 20)?;
    let check = project.check(&["--gate", DIG]).exits(2);
    (0..bench.rounds).map(|_| project.run(&check)).collect::<Result<_>>().map(Figure::Alone)
}
