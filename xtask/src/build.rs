//! Building with cargo, and finding what it built.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use xshell::Cmd;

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
