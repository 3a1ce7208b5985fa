//! What a jail and its audit add to real work.

use anyhow::Result;

use super::measure::{Figure, race, race_after};
use super::project::Job;
use super::{Bench, workloads};

/// Leaves no build output, byte code or cache.
const CLEAN: &str = "git clean -xdfq && rm -rf ~/.cache";

pub fn cargo(bench: &Bench<'_>, tier: &str) -> Result<Figure> {
    let project = workloads::rust(bench)?;
    let bare = Job::new(&["cargo", "build", "--frozen", "--package", "globset"]);
    let own = project.exec(tier, "maker", &[]).around(&bare);
    race_after(&project, bench.rounds, CLEAN, [&own, &bare])
}

/// Each side has built and tested the crate before, and then finds one line of it changed.
pub fn check_edited(bench: &Bench<'_>) -> Result<Figure> {
    let project = workloads::rust(bench)?;
    let (test, source) =
        ("cargo test --frozen --package checkjail-model", "crates/checkjail-model/src/lib.rs");
    project.sh(&format!("echo 'const _: u64 = 0;' >> {source}"))?;
    let jobs = [&project.check(&["--gate", test]), &Job::new(&["sh", "-c", test])];
    for job in jobs {
        project.run(job)?;
    }
    let edit = format!(r#"sed -i "s/^const _: u64 = .*/const _: u64 = $(date +%s%N);/" {source}"#);
    race_after(&project, bench.rounds, &edit, jobs)
}

pub fn pytest(bench: &Bench<'_>, tier: &str) -> Result<Figure> {
    let project = workloads::python(bench)?;
    let bare = Job::new(&["python3", "-m", "pytest", "-q", "tests/snippets"]);
    let own = project.exec(tier, "checker", &[]).around(&bare);
    race_after(&project, bench.rounds, CLEAN, [&own, &bare])
}

pub fn go(bench: &Bench<'_>) -> Result<Figure> {
    let project = workloads::go(bench)?;
    let bare = Job::new(&["go", "test", "./..."]);
    let own = project.exec("landlock", "maker", &[]).around(&bare);
    race_after(&project, bench.rounds, CLEAN, [&own, &bare])
}

pub fn grep(bench: &Bench<'_>) -> Result<Figure> {
    let project = workloads::files(bench, 20_000, 1)?;
    let grep = Job::new(&["grep", "-r", "f12345(", "src"]);
    let own = project.exec("full", "maker", &["--audit-reads"]).around(&grep);
    // Only the calls that the audit records too: `%file` would also stop grep at each `stat`.
    let peer = Job::new(&["strace", "-f", "--seccomp-bpf", "--trace=/^(open|exec)", "-o"])
        .args(&[project.aside("trace")])
        .around(&grep);
    race(&project, bench.rounds, &own, &peer)
}
