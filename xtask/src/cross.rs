//! `cargo xtask cross`: checkjail compiles for aarch64, and says in a sentence why not elsewhere.

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::provision;

const SUPPORTED: &str = "aarch64-unknown-linux-gnu";
const REFUSED: [&str; 2] = ["aarch64-apple-darwin", "x86_64-pc-windows-msvc"];
const SENTENCE: &str = "checkjail needs a Linux kernel";

/// `flags` go to `cargo check`.
pub fn run(sh: &Shell, flags: &[String]) -> Result<()> {
    for target in REFUSED.into_iter().chain([SUPPORTED]) {
        let library = cmd!(sh, "rustc --print target-libdir --target {target}").read()?;
        ensure!(sh.path_exists(library), "first run `rustup target add {target}`");
    }
    let check =
        |target: &str| cmd!(sh, "cargo check --quiet --locked --target {target} {flags...}");

    // blake3 compiles some C, even for a check.
    provision::system_packages(sh, &[("aarch64-linux-gnu-gcc", "crossbuild-essential-arm64")])?;
    check(SUPPORTED).run()?;
    println!("{SUPPORTED}: compiles");

    for target in REFUSED {
        let printed = check(target).arg("--color=never").ignore_status().read_stderr()?;
        let first = printed.lines().find(|line| line.starts_with("error")).unwrap_or("no error");
        ensure!(first.contains(SENTENCE), "{target} must fail with {SENTENCE:?}, but got: {first}");
        println!("{target}: {first}");
    }
    Ok(())
}
