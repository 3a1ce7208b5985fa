//! The files of an installation.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::Result;
use xshell::{Shell, cmd};

use super::Release;

pub const DOCS: &str = "share/doc/checkjail";
pub const ZSH: &str = "share/zsh/site-functions";

/// Each file, and the arguments with which checkjail prints it.
const GENERATED: [(&str, &[&str]); 4] = [
    ("share/checkjail/checkjail.schema.json", &["schema"]),
    ("share/bash-completion/completions/checkjail", &["completions", "bash"]),
    ("share/zsh/site-functions/_checkjail", &["completions", "zsh"]),
    ("share/fish/vendor_completions.d/checkjail.fish", &["completions", "fish"]),
];

/// Fills `prefix`, which stands for a folder such as `/usr`.
pub fn lay_out(release: &Release<'_>, prefix: &Path) -> Result<()> {
    let Release { sh, binary, notices, .. } = release;
    executable(sh, &prefix.join("bin/checkjail"), &sh.read_binary_file(binary)?)?;
    cmd!(sh, "strip {prefix}/bin/checkjail").quiet().run()?;

    cmd!(sh, "{binary} generate man {prefix}/share/man/man1").read()?;
    for (file, args) in GENERATED {
        let printed = cmd!(sh, "{binary} generate {args...}").quiet().output()?.stdout;
        sh.write_file(prefix.join(file), printed)?;
    }
    sh.write_file(prefix.join("share/checkjail/apparmor"), sh.read_file("policies/apparmor")?)?;

    let docs = prefix.join(DOCS);
    for page in cmd!(sh, "git ls-files README.md docs LICENSE-*").read()?.lines() {
        sh.write_file(docs.join(page), sh.read_binary_file(page)?)?;
    }
    Ok(sh.write_file(docs.join("THIRD-PARTY"), notices)?)
}

pub fn executable(sh: &Shell, path: &Path, content: &[u8]) -> Result<()> {
    sh.write_file(path, content)?;
    Ok(fs::set_permissions(path, Permissions::from_mode(0o755))?)
}

/// The files below `folder`, in order.
pub fn files(sh: &Shell, folder: &str) -> Result<Vec<String>> {
    let mut files: Vec<String> =
        cmd!(sh, "find {folder} -type f").read()?.lines().map(Into::into).collect();
    files.sort();
    Ok(files)
}
