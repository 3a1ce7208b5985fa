//! `cargo xtask bench`: checkjail beside its peers, against the goals.

mod bubblewrap;
mod builds;
mod extremes;
mod gateway;
mod growth;
mod measure;
mod project;
mod races;
mod rows;
mod stages;
mod starts;
mod table;
mod trees;
mod workloads;

use std::cell::OnceCell;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use xshell::Shell;

use crate::{build, provision};
use project::Project;
use rows::{ROWS, Row};

/// What every row is given.
struct Bench<'a> {
    sh: &'a Shell,
    binary: PathBuf,
    rounds: usize,
    /// See [`workloads::large`].
    large: OnceCell<Project>,
}

pub fn run(sh: &Shell, args: &[String]) -> Result<()> {
    let (rounds, filters) = parse(args)?;
    let rows = choose(&filters)?;

    provision::test_tools(sh)?;
    provision::system_packages(sh, &[("time", "time"), ("b3sum", "b3sum")])?;
    let binary = match std::env::var_os("CHECKJAIL_BIN") {
        Some(given) => std::fs::canonicalize(given).context("CHECKJAIL_BIN")?,
        None => build::release(sh)?,
    };

    table::head(&binary)?;
    let mut broken: Vec<&str> = Vec::new();
    let mut bench = Bench { sh, binary, rounds: 0, large: OnceCell::new() };
    for row in rows {
        bench.rounds = rounds.unwrap_or(row.rounds);
        match (row.measure)(&bench) {
            Ok(figure) => table::line(row, &figure),
            Err(error) => {
                eprintln!("{}: {error:#}", row.name);
                broken.push(row.name);
            }
        }
    }
    ensure!(broken.is_empty(), "these rows couldn't be measured: {}", broken.join(" "));
    Ok(())
}

fn parse(args: &[String]) -> Result<(Option<usize>, Vec<&str>)> {
    let (mut rounds, mut filters) = (None, Vec::new());
    let mut args = args.iter().map(String::as_str);
    while let Some(arg) = args.next() {
        if arg == "--rounds" {
            let count = args.next().and_then(|count| count.parse().ok());
            rounds = Some(count.filter(|count| *count > 0).context("--rounds takes 1 or more")?);
        } else {
            filters.push(arg);
        }
    }
    Ok((rounds, filters))
}

/// A filter is one or more whole words of a row's name.
fn choose(filters: &[&str]) -> Result<Vec<&'static Row>> {
    let matches =
        |row: &Row, filter: &str| format!("-{}-", row.name).contains(&format!("-{filter}-"));
    for filter in filters {
        ensure!(
            ROWS.iter().any(|row| matches(row, filter)),
            "no row is named `{filter}`; there are: {}",
            ROWS.iter().map(|row| row.name).collect::<Vec<_>>().join(" ")
        );
    }
    let is_chosen = |row: &&Row| filters.is_empty() || filters.iter().any(|it| matches(row, it));
    Ok(ROWS.iter().filter(is_chosen).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filter_matches_whole_words() {
        let names = |filter| Vec::from_iter(choose(&[filter]).unwrap().iter().map(|row| row.name));
        assert_eq!(names("go"), ["go-landlock"]);
        assert_eq!(
            names("landlock"),
            ["start-landlock", "cargo-landlock", "pytest-landlock", "go-landlock"]
        );
        assert!(choose(&["start", "go-l"]).is_err());
    }
}
