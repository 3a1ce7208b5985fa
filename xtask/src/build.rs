//! Building with cargo, and finding what it built.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use xshell::{Cmd, Shell, cmd};

/// The binary that is shipped and measured: optimised, and linked statically.
pub fn release(sh: &Shell) -> Result<PathBuf> {
    static_binary(sh, "release")
}

/// checkjail with the C library linked in, built with this profile of cargo's.
pub fn static_binary(sh: &Shell, profile: &str) -> Result<PathBuf> {
    // With a target named, the flag spares build scripts and macros, which can't be static.
    let cargo = cmd!(sh, "cargo build --locked --profile {profile} --target").arg(host(sh)?);
    executable(cargo.env("RUSTFLAGS", "-C target-feature=+crt-static"), "checkjail")
}

/// Such as `x86_64-unknown-linux-gnu`.
pub fn host(sh: &Shell) -> Result<String> {
    Ok(cmd!(sh, "rustc --print host-tuple").read()?)
}

/// Runs a cargo command, and returns the executable of the target with this name.
pub fn executable(cargo: Cmd<'_>, name: &str) -> Result<PathBuf> {
    let mut cargo = Command::from(cargo.arg("--message-format=json-render-diagnostics"));
    let output = cargo.stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "can't build {name}");
    serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter::<Value>()
        .map_while(Result::ok)
        .filter(|message| message["target"]["name"] == name)
        .find_map(|message| message["executable"].as_str().map(PathBuf::from))
        .with_context(|| format!("cargo built no {name}"))
}
