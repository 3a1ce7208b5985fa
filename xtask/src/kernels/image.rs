//! The guest's kernel and disk, from Debian's packages. They are kept in `target/kernels`.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use super::{Kernel, Suite};
use crate::build;

/// What `init.sh`, the tests and the demo run.
const PACKAGES: [&str; 7] = ["busybox", "dash", "coreutils", "grep", "sed", "libgcc-s1", "python3"];

/// A folder that holds `vmlinuz` and `overlay.ko`.
pub fn linux(sh: &Shell, Kernel { version, package, .. }: &Kernel) -> Result<PathBuf> {
    cached(sh, version, |folder| {
        let needs = cmd!(sh, "apt-cache depends {package}").read().unwrap_or_default();
        let newest = needs
            .split_whitespace()
            .find(|name| name.starts_with(&format!("linux-image-{version}.")))
            .with_context(|| format!("apt knows no Linux {version}; Debian 12 has {package}"))?;
        cmd!(sh, "apt-get download -qq -o APT::Sandbox::User=root {newest}").run()?;
        let unpack = r#"
            dpkg-deb --fsys-tarfile *.deb | tar -x --wildcards '*/vmlinuz-*' '*/overlay.ko*'
            find . -name 'overlay.ko.xz' -exec unxz {} +
            mv boot/vmlinuz-* "$0/vmlinuz"
            mv "$(find . -name overlay.ko)" "$0"
        "#;
        Ok(cmd!(sh, "sh -ec {unpack} {folder}").quiet().run()?)
    })
}

/// A root file system of unpacked packages. None of their scripts is run.
fn system(sh: &Shell) -> Result<PathBuf> {
    cached(sh, &PACKAGES.join("+"), |root| {
        // With nothing recorded as installed, apt fetches all that the packages depend on.
        let archives = sh.current_dir();
        cmd!(
            sh,
            "apt-get install -qq --download-only --no-install-recommends -o Debug::NoLocking=1
                -o APT::Sandbox::User=root -o Dir::State::status=/dev/null -o Dir::Cache::pkgcache=
                -o Dir::Cache::archives={archives} {PACKAGES...}"
        )
        .run()?;
        for folder in ["bin", "sbin", "lib", "lib64"] {
            sh.create_dir(root.join("usr").join(folder))?;
            symlink(Path::new("usr").join(folder), root.join(folder))?;
        }
        let unpack = r#"
            for package in *.deb; do
                dpkg-deb --fsys-tarfile "$package" |
                    tar -x --keep-directory-symlink --exclude=./usr/share -C "$0"
            done"#;
        cmd!(sh, "sh -ec {unpack} {root}").quiet().run()?;
        // Or each start of Python would compile what it imports, under emulation.
        Ok(cmd!(sh, "/usr/bin/python3 -m compileall -q {root}/usr/lib").quiet().run()?)
    })
}

/// Fills a folder once, in a temporary working folder. A folder that is there is whole.
fn cached(sh: &Shell, name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let kept = sh.create_dir("target/kernels")?.canonicalize()?;
    let folder = kept.join(name);
    if !folder.exists() {
        let work = tempfile::tempdir_in(kept)?;
        let _inside = sh.push_dir(work.path());
        let filled = sh.create_dir("filled")?;
        fill(&filled)?;
        fs::rename(filled, &folder)?;
    }
    Ok(folder)
}

/// One ext4 file system, `/tmp` included, with the system, checkjail and its tests.
pub fn make_disk(sh: &Shell, linux: &Path, suites: &[Suite<'_>], disk: &Path) -> Result<()> {
    let (system, root) = (system(sh)?, disk.with_extension("d"));
    cmd!(sh, "cp -a {system} {root}").quiet().run()?;
    for (folder, mode) in [("tmp", 0o1777), ("var/tmp", 0o1777), ("root", 0o700)] {
        fs::set_permissions(sh.create_dir(root.join(folder))?, Permissions::from_mode(mode))?;
    }
    for folder in ["dev", "proc", "sys", "run", "checkjail/deps"] {
        sh.create_dir(root.join(folder))?;
    }
    sh.copy_file(linux.join("overlay.ko"), &root)?;
    sh.write_file(root.join("init"), include_str!("init.sh"))?;
    fs::set_permissions(root.join("init"), Permissions::from_mode(0o755))?;

    // Laid out as in cargo's folder, since that is how the tests find the binary.
    let mut list = String::new();
    for Suite { target, filter } in suites {
        let cargo = cmd!(sh, "cargo test --quiet --locked --no-run --test {target}");
        let tests = build::executable(cargo, target)?;
        sh.copy_file(&tests, root.join("checkjail/deps").join(target))?;
        sh.copy_file(tests.with_file_name("../checkjail"), root.join("checkjail/checkjail"))?;
        list += &format!("{target} {filter}\n");
    }
    sh.write_file(root.join("checkjail/suites"), list)?;

    let path = support::tools::path();
    cmd!(sh, "env mke2fs -q -t ext4 -d {root} {disk} 2G").env("PATH", path).read()?;
    Ok(())
}
