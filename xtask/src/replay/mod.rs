//! `cargo xtask replay`: how much of a real project's everyday work gets through, with no person.

mod checkout;
mod commits;
mod outcome;

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;
use xshell::{Shell, cmd};

use crate::build;
use crate::git::Repository;
use checkout::Checkout;
use commits::Commit;
use outcome::{Outcome, Tally};

const COMMITS: usize = 30;

#[derive(Clone, Copy, PartialEq)]
enum Gates {
    /// The gates that `init` wrote, made to pass at once, and no setup.
    StandIn,
    Real,
}

/// The task's arguments: `[--real] [--commits N] GIT_DIR…`.
pub fn run(sh: &Shell, mut args: &[String]) -> Result<()> {
    let (mut gates, mut count) = (Gates::StandIn, COMMITS);
    loop {
        args = match args {
            [flag, rest @ ..] if flag == "--real" => {
                gates = Gates::Real;
                rest
            }
            [flag, number, rest @ ..] if flag == "--commits" => {
                count = number.parse().context("--commits takes a number")?;
                rest
            }
            [flag, ..] if flag.starts_with('-') => {
                bail!("the flags are --real and --commits N")
            }
            _ => break,
        }
    }
    ensure!(!args.is_empty(), "name the git repositories to replay");
    let mut histories = Vec::new();
    for name in args {
        let folder =
            Path::new(name).canonicalize().with_context(|| format!("can't find {name}"))?;
        let commits = commits::latest(&Repository::open(&folder)?, count)?;
        histories.push((folder, commits));
    }

    // A copy, which a build that starts meanwhile doesn't replace.
    let programs = TempDir::with_prefix("checkjail-replay")?;
    let binary = programs.path().join("checkjail");
    let build = cmd!(sh, "cargo build --quiet --locked --workspace --bin checkjail");
    let given = std::env::var_os("CHECKJAIL_BIN").map(std::path::absolute).transpose()?;
    sh.copy_file(given.map_or_else(|| build::executable(build, "checkjail"), Ok)?, &binary)?;

    println!(
        "{}",
        match gates {
            Gates::StandIn =>
                "The gates are stand-ins that always pass, so no test runs; --real runs them.",
            Gates::Real => "The gates are the project's own, and the task is the commit's message.",
        }
    );
    let mut total = Tally::default();
    for (folder, commits) in &histories {
        println!("\n{}", folder.display());
        let mut tally = Tally::default();
        for commit in commits {
            let outcome = replay(&binary, folder, commit, gates)?;
            println!("  {} {outcome}", &commit.id[..8]);
            tally.add(&outcome);
            total.add(&outcome);
        }
        println!("  {tally}");
    }
    println!("\nin all: {total}");
    Ok(())
}

fn replay(binary: &Path, repository: &Path, commit: &Commit, gates: Gates) -> Result<Outcome> {
    let attempt = |flags: &[&str]| Checkout::new(binary, repository, commit)?.replay(gates, flags);
    // As a person would: a change that no test can prove is run as a refactor.
    if gates == Gates::Real && commit.touches_tests {
        let outcome = attempt(&[])?;
        if !matches!(outcome, Outcome::Unproven) {
            return Ok(outcome);
        }
    }
    attempt(&["--allow-green"])
}
