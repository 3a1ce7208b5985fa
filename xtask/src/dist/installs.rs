//! `cargo xtask installs`: each way to install ends in a demo that passes for an ordinary user.
//!
//! It needs root. The demo runs in a mount namespace where the checkout is empty.
//!
//! | way | installs | also checks |
//! |---|---|---|
//! | `archive` | with `tar` | the checksums; that the static binary finds users and hosts |
//! | `deb` | with `dpkg`, on this machine, and then purges it | `lintian` |
//! | `crates` | from the files that `cargo package` makes | that each crate builds alone, and has its README and licences |
//! | `git` | with `cargo install --git` from a clone of `HEAD`, which is then deleted | |

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use support::{ORDINARY_USER, User};
use xshell::{Cmd, Shell, TempDir, cmd};

use super::{Packages, VERSION, static_lookups};
use crate::provision;

const WAYS: [&str; 4] = ["archive", "deb", "crates", "git"];

/// In a mount namespace: empties the checkout and cargo's copies of it, and lays the trial's own
/// files over those in `/etc`.
const APART: &str = r#"
mount -t tmpfs none "$0"
mount -t tmpfs none "${CARGO_HOME:-$HOME/.cargo}"
for file in "$1"/*; do [ ! -e "$file" ] || mount --bind "$file" "/etc/${file##*/}"; done
shift
exec "$@""#;

/// One way's temporary folder.
pub(super) struct Trial<'a> {
    pub sh: &'a Shell,
    profile: &'a str,
    folder: TempDir,
}

pub fn prove(sh: &Shell, args: &[String]) -> Result<()> {
    let (profile, ways) = super::profile(args);
    let ways = if ways.is_empty() { WAYS.into() } else { ways };
    ensure!(ways.iter().all(|way| WAYS.contains(way)), "the ways are: {}", WAYS.join(" "));
    ensure!(provision::is_root(), "this needs root, for dpkg and to hide the checkout");
    let needs_packages = ways.contains(&"archive") || ways.contains(&"deb");
    let packages = needs_packages.then(|| super::build(sh, profile)).transpose()?;
    for way in ways {
        let trial = Trial { sh, profile, folder: sh.create_temp_dir()? };
        match (way, &packages) {
            ("archive", Some(Packages { archive, .. })) => trial.archive(archive)?,
            ("deb", Some(Packages { deb, .. })) => trial.deb(deb)?,
            ("crates", _) => trial.crates()?,
            _ => trial.git()?,
        }
        println!("{way}: the demo passes");
    }
    Ok(())
}

impl Trial<'_> {
    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn archive(&self, archive: &Path) -> Result<()> {
        let (sh, prefix) = (self.sh, self.path("prefix"));
        {
            let _beside = sh.push_dir(archive.with_file_name(""));
            cmd!(sh, "sha256sum --check --quiet SHA256SUMS").run()?;
        }
        sh.create_dir(&prefix)?;
        cmd!(sh, "tar -xzf {archive} --strip-components=1 -C {prefix}").run()?;
        self.demo(&prefix)?;
        static_lookups::check(self, &prefix.join("bin/checkjail"))
    }

    fn deb(&self, deb: &Path) -> Result<()> {
        let sh = self.sh;
        let is_installed = cmd!(sh, "dpkg --status checkjail").ignore_stderr().read().is_ok();
        ensure!(!is_installed, "the package checkjail is installed, and this would purge it");
        provision::system_packages(sh, &[("lintian", "lintian")])?;
        cmd!(sh, "lintian --allow-root --fail-on error,warning {deb}").run()?;
        let result = cmd!(sh, "dpkg --install {deb}").run().map_err(Into::into);
        let result = result.and_then(|()| self.demo(Path::new("/usr")));
        cmd!(sh, "dpkg --purge checkjail").run()?;
        result
    }

    /// As from a registry: the crates are packaged, each built alone, and then built from those files.
    fn crates(&self) -> Result<()> {
        let (sh, unpacked) = (self.sh, self.path("crates"));
        cmd!(sh, "cargo package --quiet --locked --workspace --exclude xtask --exclude support")
            .run()?;
        sh.create_dir(&unpacked)?;
        let mut patches = String::from("[patch.crates-io]\n");
        for name in
            cmd!(sh, "find crates -mindepth 1 -maxdepth 1 -type d -printf %f\n").read()?.lines()
        {
            // With `-m`, since their dates are fixed, and cargo would keep an earlier build.
            cmd!(sh, "tar -xmzf target/package/{name}-{VERSION}.crate -C {unpacked}")
                .quiet()
                .run()?;
            let folder = unpacked.join(format!("{name}-{VERSION}"));
            for file in ["README.md", "LICENSE-MIT", "LICENSE-APACHE"] {
                ensure!(folder.join(file).is_file(), "the package {name} has no {file}");
            }
            if name != "checkjail" {
                patches += &format!("{name}.path = {folder:?}\n");
            }
        }
        let (config, main) =
            (unpacked.join("patches.toml"), unpacked.join(format!("checkjail-{VERSION}")));
        sh.write_file(&config, patches)?;
        // Points the lock file at the patches, and leaves its other versions as they are.
        cmd!(
            sh,
            "cargo update --quiet --workspace --config {config} --manifest-path {main}/Cargo.toml"
        )
        .run()?;
        self.install(cmd!(sh, "cargo install --config {config} --path {main}"), &unpacked)
    }

    fn git(&self) -> Result<()> {
        let (sh, clone) = (self.sh, self.path("clone"));
        cmd!(sh, "git clone --quiet . {clone}").run()?;
        self.install(cmd!(sh, "cargo install --git file://{clone} checkjail"), &clone)
    }

    /// Finishes a `cargo install`, removes what it was built from, and runs the demo.
    fn install(&self, cargo: Cmd<'_>, source: &Path) -> Result<()> {
        let (prefix, target) = (self.path("prefix"), self.sh.current_dir().join("target"));
        cargo
            .args(["--quiet", "--locked", "--profile", self.profile, "--root"])
            .arg(&prefix)
            .env("CARGO_TARGET_DIR", target)
            .run()?;
        self.sh.remove_path(source)?;
        self.demo(&prefix)
    }

    fn demo(&self, prefix: &Path) -> Result<()> {
        let demo = self.apart(User::Ordinary, &prefix.join("bin/checkjail"))?;
        let printed = demo.args(["--quiet", "demo"]).read()?;
        ensure!(printed.starts_with("passed after 3 laps"), "the demo printed: {printed}");
        Ok(())
    }

    /// `program` in this trial's `home`, which is the ordinary user's, with none of our variables.
    pub(super) fn apart(&self, user: User, program: &Path) -> Result<Cmd<'_>> {
        let (sh, home, etc) = (self.sh, self.path("home"), self.path("etc"));
        sh.create_dir(home.join("tmp"))?;
        let owner = ORDINARY_USER.to_string();
        cmd!(sh, "chown --recursive {owner}:{owner} {home}").quiet().run()?;
        let id = if user == User::Root { "0" } else { &owner };
        let checkout = sh.current_dir().canonicalize()?;
        let command = cmd!(
            sh,
            "unshare --mount sh -ec {APART} {checkout} {etc}
             setpriv --reuid {id} --regid {id} --clear-groups
             env -i --chdir {home} HOME={home} TMPDIR={home}/tmp PATH=/usr/bin:/bin {program}"
        );
        Ok(command.quiet())
    }
}
