//! `cargo xtask`: the project's automation.

mod bench;
mod build;
mod cross;
mod dist;
mod git;
mod kernels;
mod probes;
mod provision;
mod replay;
mod runners;

use std::path::Path;

use anyhow::{Result, bail};
use xshell::{Shell, cmd};

const USAGE: &str = "\
usage: cargo xtask test [FILTER…]                     install what the tests need, and run them
       cargo xtask tools                              only install that
       cargo xtask runners [FILTER…]                  install the large test runners, and try cheats on them
       cargo xtask bench [--rounds N] [FILTER…]       measure checkjail beside its peers
       cargo xtask probes [--list] KIND FOLDER…       measure the probes on public data
       cargo xtask replay [--real] GIT_DIR…           replay real commits with a scripted maker
       cargo xtask kernels [VERSION [TARGET FILTER]]  run tests on older kernels, under QEMU
       cargo xtask dist [--debug]                     build the archive and the .deb, in target/dist
       cargo xtask installs [--debug] [WAY…]          install in each way, and run the demo
       cargo xtask cross [CARGO_FLAG…]                check the builds for other systems";

fn main() -> Result<()> {
    let sh = Shell::new()?;
    sh.change_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."));
    let args: Vec<String> = std::env::args().skip(1).collect();
    match args.split_first().map(|(task, rest)| (task.as_str(), rest)) {
        Some(("test", filters)) => test(&sh, filters),
        Some(("tools", [])) => provision::test_tools(&sh),
        Some(("runners", filters)) => runners::run(&sh, filters),
        Some(("bench", args)) => bench::run(&sh, args),
        Some(("kernels", args)) => kernels::run(&sh, args),
        Some(("dist", args)) => dist::run(&sh, args),
        Some(("installs", args)) => dist::prove(&sh, args),
        Some(("cross", flags)) => cross::run(&sh, flags),
        Some(("probes", args)) => probes::run(args),
        Some(("replay", args)) => replay::run(&sh, args),
        _ => bail!(USAGE),
    }
}

fn test(sh: &Shell, filters: &[String]) -> Result<()> {
    provision::test_tools(sh)?;
    let skip: &[&str] = if provision::is_root() { &[] } else { &["--skip", "as_root"] };
    cmd!(sh, "cargo test --workspace --locked --no-fail-fast -- {skip...} {filters...}").run()?;
    if !skip.is_empty() {
        println!(
            "Skipped: the tests named `as_root`, which are counted above as filtered out. Run as root for those."
        );
    }
    Ok(())
}
