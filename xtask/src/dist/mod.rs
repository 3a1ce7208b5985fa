//! `cargo xtask dist`: the release archive and the `.deb`, around one static binary.
//!
//! It needs `dpkg-deb`, and builds for the machine that it runs on. The `.deb`'s maintainer and
//! every file's date are those of the last commit.

mod contents;
mod deb;
mod installs;
mod notices;
mod static_lookups;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::build;
pub use installs::prove;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// What goes into every package.
struct Release<'a> {
    sh: &'a Shell,
    binary: PathBuf,
    /// Of the commit, in seconds. Every file gets it, so that a second build gives the same bytes.
    time: String,
    /// The licences of what is linked in.
    notices: String,
}

struct Packages {
    archive: PathBuf,
    deb: PathBuf,
}

pub fn run(sh: &Shell, args: &[String]) -> Result<()> {
    let (profile, rest) = profile(args);
    ensure!(rest.is_empty(), crate::USAGE);
    let Packages { archive, deb } = build(sh, profile)?;
    println!("{}\n{}", archive.display(), deb.display());
    Ok(())
}

/// Cargo's profile, and the other arguments.
fn profile(args: &[String]) -> (&'static str, Vec<&str>) {
    let (debug, rest): (Vec<&str>, Vec<&str>) =
        args.iter().map(String::as_str).partition(|arg| *arg == "--debug");
    (if debug.is_empty() { "release" } else { "dev" }, rest)
}

fn build(sh: &Shell, profile: &str) -> Result<Packages> {
    let release = Release {
        sh,
        binary: build::static_binary(sh, profile)?,
        time: cmd!(sh, "git log -1 --format=%ct").read()?,
        notices: notices::gather(sh)?,
    };
    // Packages give their files the modes that these have.
    rustix::process::umask(0o022.into());
    let out = sh.current_dir().canonicalize()?.join("target/dist");
    sh.remove_path(&out)?;
    sh.create_dir(&out)?;
    let packages = Packages { archive: archive(&release, &out)?, deb: deb::build(&release, &out)? };

    let _inside = sh.push_dir(&out);
    let names = [&packages.archive, &packages.deb].map(|path| path.file_name().unwrap_or_default());
    sh.write_file("SHA256SUMS", cmd!(sh, "sha256sum {names...}").quiet().output()?.stdout)?;
    Ok(packages)
}

fn archive(release: &Release<'_>, out: &Path) -> Result<PathBuf> {
    let Release { sh, time, .. } = release;
    let name = format!("checkjail-{VERSION}-{}", build::host(sh)?);
    let (stage, archive) = (sh.create_temp_dir()?, out.join(format!("{name}.tar.gz")));
    contents::lay_out(release, &stage.path().join(&name))?;

    // No entries for folders: unpacked over /usr/local, they would reset the modes of those there.
    let _inside = sh.push_dir(stage.path());
    let files = contents::files(sh, &name)?;
    cmd!(sh, "tar --create --file {archive} --use-compress-program 'gzip -9n' --format=gnu")
        .args(["--owner=0", "--group=0", "--numeric-owner", &format!("--mtime=@{time}")])
        .args(files)
        .quiet()
        .run()?;
    Ok(archive)
}
