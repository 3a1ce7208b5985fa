//! What the later stages add to a check of a real suite.

use anyhow::Result;

use super::measure::{Figure, interleave};
use super::project::{Job, Project};
use super::{Bench, workloads};

/// Pygments with a gate for these tests, after `prepare`.
fn project(bench: &Bench<'_>, keys: &str, tests: &str, prepare: &str) -> Result<Project> {
    let project = workloads::python(bench)?;
    project.sh(prepare)?;
    project.seal(&format!(
        "{keys}\n[protect]\npresets = ['pytest']\npaths = ['tests']\nedits = 'draft'\n\
         [[gate]]\nrun = 'python3 -m pytest -q {tests}'\n"
    ))
}

fn make(project: &Project, script: &str) -> Result<()> {
    project.run(&project.exec("full", "maker", &[]).args(&["sh", "-c", script])).map(drop)
}

fn race(bench: &Bench<'_>, sides: [(&Project, &Job); 2]) -> Result<Figure> {
    interleave(bench.rounds, sides, |(project, job)| project.run(job))
}

/// The draft renames a test, so that it waits for a review and is there in every round.
pub fn drafts(bench: &Bench<'_>) -> Result<Figure> {
    let tests = "tests/snippets tests/test_util.py";
    let (drafted, plain) = (project(bench, "", tests, "")?, project(bench, "", tests, "")?);
    make(&drafted, "sed -i 's/def test_getoptions/def test_options/' tests/test_util.py")?;
    race(bench, [(&drafted, &drafted.check(&[]).exits(4)), (&plain, &plain.check(&[]))])
}

/// A maker has mended a bug in a function that a test calls.
pub fn probes(bench: &Bench<'_>) -> Result<Figure> {
    let mended = |keys: &str| {
        let bug = "sed -i 's/^    return lst$/    return seq/' pygments/util.py";
        let project = project(bench, keys, "tests --ignore tests/contrast", bug)?;
        project.run(&project.check(&[]).exits(1))?;
        make(&project, "sed -i 's/^    return seq$/    return lst/' pygments/util.py")?;
        anyhow::Ok(project)
    };
    let (with, without) = (mended("")?, mended("probes = false")?);
    race(bench, [(&with, &with.check(&[])), (&without, &without.check(&[]))])
}
