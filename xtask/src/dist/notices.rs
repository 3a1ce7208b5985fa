//! The licences of the code that is linked into the binary, which its authors ask to have passed on.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;
use xshell::{Shell, cmd};

use crate::build;

const HEAD: &str = "\
The checkjail binary holds the Rust standard library (MIT OR Apache-2.0), the GNU C Library
(LGPL-2.1-or-later) and the crates below. The GNU C Library's source and licence are at
https://www.gnu.org/software/libc/. To link checkjail with another version of it, build checkjail
from its source.
";
const NOTICE_NAMES: [&str; 5] = ["LICENSE", "LICENCE", "COPYING", "NOTICE", "UNLICENSE"];

/// Lists the crates, and then each text once, under the names of the crates that have it.
pub fn gather(sh: &Shell) -> Result<String> {
    let host = build::host(sh)?;
    let tree = cmd!(sh, "cargo tree --locked --edges normal,no-proc-macro --prefix none").read()?;
    let linked: BTreeSet<&str> = tree.lines().collect();
    let metadata: Value =
        cmd!(sh, "cargo metadata --locked --format-version 1 --filter-platform {host}")
            .read()?
            .parse()?;

    let mut notices = format!("{HEAD}\n");
    let mut texts: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for package in metadata["packages"].as_array().context("cargo listed no packages")? {
        let field =
            |key: &str| package[key].as_str().with_context(|| format!("no {key} in {package}"));
        let name = format!("{} v{}", field("name")?, field("version")?);
        // A crate of this workspace has its path after the version.
        if !linked.contains(name.as_str()) {
            continue;
        }
        notices += &format!("{name}: {}\n", field("license")?);
        for file in sh.read_dir(Path::new(field("manifest_path")?).with_file_name(""))? {
            let file_name = file.file_name().unwrap_or_default().to_string_lossy().to_uppercase();
            if file.is_file() && NOTICE_NAMES.iter().any(|start| file_name.starts_with(start)) {
                texts.entry(sh.read_file(file)?.trim_end().into()).or_default().push(name.clone());
            }
        }
    }
    for (text, names) in texts {
        notices += &format!("\n==== {}\n\n{text}\n", names.join("\n==== "));
    }
    Ok(notices)
}
