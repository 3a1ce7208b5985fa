//! `cargo xtask bench`: checkjail beside its peers, against the goals.

mod bubblewrap;
mod measure;
mod project;
mod rows;
mod table;
mod workloads;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use xshell::Shell;

use crate::{build, provision};
use rows::{ROWS, Row};

/// What every row is given.
struct Bench<'a> {
    sh: &'a Shell,
    binary: PathBuf,
    rounds: usize,
}

pub fn run(sh: &Shell, args: &[String]) -> Result<()> {
    let (rounds, filters) = parse(args)?;
    let is_chosen =
        |row: &&Row| filters.is_empty() || filters.iter().any(|filter| row.name.contains(filter));
    let rows: Vec<&Row> = ROWS.iter().filter(is_chosen).collect();
    let names: Vec<&str> = ROWS.iter().map(|row| row.name).collect();
    ensure!(!rows.is_empty(), "no such row; there are: {}", names.join(" "));

    provision::test_tools(sh)?;
    provision::system_packages(sh, &[("time", "time")])?;
    let binary = match std::env::var_os("CHECKJAIL_BIN") {
        Some(given) => std::fs::canonicalize(given).context("CHECKJAIL_BIN")?,
        None => build::release(sh)?,
    };

    table::head(&binary)?;
    let mut broken: Vec<&str> = Vec::new();
    for row in rows {
        let bench = Bench { sh, binary: binary.clone(), rounds: rounds.unwrap_or(row.rounds) };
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
