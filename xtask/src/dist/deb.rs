//! The Debian package: the same files, where Debian's policy wants them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use super::contents::{self, DOCS, ZSH};
use super::{Release, VERSION};

const POSTINST: &str = include_str!("debian/postinst");
const PRERM: &str = include_str!("debian/prerm");

pub fn build(release: &Release<'_>, out: &Path) -> Result<PathBuf> {
    let sh = release.sh;
    let architecture = cmd!(sh, "dpkg --print-architecture").read()?;
    let maintainer = cmd!(sh, "git log -1 '--format=%an <%ae>'").read()?;
    let date = cmd!(sh, "git log -1 --format=%cD").read()?;
    let stage = sh.create_temp_dir()?;
    contents::lay_out(release, &stage.path().join("usr"))?;
    let _inside = sh.push_dir(stage.path());

    cmd!(sh, "mv usr/{ZSH} usr/share/zsh/vendor-completions").quiet().run()?;
    let docs = Path::new("usr").join(DOCS);
    let copyright = include_str!("debian/copyright");
    let mit = sh.read_file(docs.join("LICENSE-MIT"))?;
    sh.write_file(docs.join("copyright"), format!("{copyright}\n{mit}"))?;
    sh.write_file(
        docs.join("changelog"),
        format!("checkjail ({VERSION}) unstable; urgency=medium\n\n  * Release {VERSION}.\n\n -- {maintainer}  {date}\n"),
    )?;
    cmd!(sh, "gzip -9n --recursive usr/share/man {docs}/changelog").quiet().run()?;
    sh.write_file(
        "usr/share/lintian/overrides/checkjail",
        include_str!("debian/lintian-overrides"),
    )?;

    let size = cmd!(sh, "du --summarize --apparent-size --block-size=1K usr").read()?;
    let size = size.split_whitespace().next().context("du printed no size")?;
    let control = format!(
        "Package: checkjail\nVersion: {VERSION}\nArchitecture: {architecture}\nMaintainer: {maintainer}\nInstalled-Size: {size}\n{}",
        include_str!("debian/control")
    );
    sh.write_file("DEBIAN/control", control)?;
    let files = contents::files(sh, "usr")?;
    sh.write_file("DEBIAN/md5sums", cmd!(sh, "md5sum {files...}").quiet().output()?.stdout)?;
    write_scripts(sh, &stage.path().join("DEBIAN"))?;

    let deb = out.join(format!("checkjail_{VERSION}_{architecture}.deb"));
    cmd!(sh, "dpkg-deb --root-owner-group -Zxz --build . {deb}")
        .env("SOURCE_DATE_EPOCH", &release.time)
        .read()?;
    Ok(deb)
}

fn write_scripts(sh: &Shell, folder: &Path) -> Result<()> {
    contents::executable(sh, &folder.join("postinst"), POSTINST.as_bytes())?;
    contents::executable(sh, &folder.join("prerm"), PRERM.as_bytes())
}

/// The maintainer scripts, on a temporary root and with scripts that stand in for AppArmor's tools.
#[cfg(test)]
mod tests {
    use std::path::PathBuf;

    use xshell::{Shell, TempDir, cmd};

    use super::{POSTINST, PRERM};

    const PROFILE: &str = "etc/apparmor.d/checkjail";

    struct Machine {
        sh: Shell,
        root: TempDir,
    }

    impl Machine {
        fn without_apparmor() -> Self {
            let sh = Shell::new().unwrap();
            let root = sh.create_temp_dir().unwrap();
            sh.change_dir(root.path());
            sh.create_dir("bin").unwrap();
            cmd!(sh, "ln -s /bin/ln /bin/rm /bin/readlink bin").quiet().run().unwrap();
            sh.write_file("usr/share/checkjail/apparmor", "ours").unwrap();
            sh.write_file("calls", "").unwrap();
            Self { sh, root }
        }

        /// `parser` is the rest of a script that has noted its first argument.
        fn with_parser(parser: &str) -> Self {
            let machine = Self::without_apparmor();
            let sh = &machine.sh;
            sh.create_dir("etc/apparmor.d").unwrap();
            for (name, body) in [
                ("apparmor_parser", format!("echo $1 >> calls; {parser}")),
                ("aa-enabled", String::new()),
            ] {
                // Written by another process, so that no thread's child holds it open when it runs.
                let write = r#"printf '#!/bin/sh\n%s\n' "$1" > "$0" && chmod +x "$0""#;
                cmd!(sh, "sh -c {write} bin/{name} {body}").quiet().run().unwrap();
            }
            machine
        }

        /// Runs a script, which must succeed.
        fn run(&self, script: &str, action: &str) {
            cmd!(self.sh, "/bin/sh -c {script} script {action}")
                .env("DPKG_ROOT", self.root.path())
                .env("PATH", self.root.path().join("bin"))
                .quiet()
                .ignore_stderr()
                .run()
                .unwrap();
        }

        fn link(&self) -> Option<PathBuf> {
            self.root.path().join(PROFILE).read_link().ok()
        }

        fn calls(&self) -> String {
            self.sh.read_file("calls").unwrap()
        }
    }

    #[test]
    fn the_profile_is_loaded_kept_through_an_upgrade_and_unloaded() {
        let machine = Machine::with_parser("");
        machine.run(POSTINST, "configure");
        assert_eq!(machine.calls(), "--skip-kernel-load\n--replace\n");
        machine.run(PRERM, "upgrade");
        machine.run(POSTINST, "configure");
        assert_eq!(machine.link().unwrap(), PathBuf::from("/usr/share/checkjail/apparmor"));
        machine.run(PRERM, "remove");
        assert!(machine.calls().ends_with("--replace\n--remove\n"));
        assert_eq!(machine.link(), None);
    }

    #[test]
    fn an_absent_or_old_apparmor_gets_no_profile() {
        for machine in [Machine::without_apparmor(), Machine::with_parser("exit 1")] {
            machine.run(POSTINST, "configure");
            assert_eq!(machine.link(), None);
            machine.run(PRERM, "remove");
        }
    }

    #[test]
    fn a_kernel_that_refuses_the_profile_fails_neither_script() {
        let machine = Machine::with_parser("[ $1 = --skip-kernel-load ]");
        machine.run(POSTINST, "configure");
        machine.run(PRERM, "remove");
        assert_eq!(machine.calls(), "--skip-kernel-load\n--replace\n--remove\n");
        assert_eq!(machine.link(), None);
    }

    #[test]
    fn an_administrators_own_profile_is_left_alone() {
        let machine = Machine::with_parser("");
        machine.sh.write_file(PROFILE, "theirs").unwrap();
        machine.run(POSTINST, "configure");
        machine.run(PRERM, "remove");
        assert_eq!(machine.sh.read_file(PROFILE).unwrap(), "theirs");
        assert_eq!(machine.calls(), "");
    }
}
