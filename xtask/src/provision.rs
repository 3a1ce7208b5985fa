//! Installing the real tools that tests run. Each step is skipped once it is done.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use support::tools;
use xshell::{Shell, cmd};

/// A program, and the Debian package that has it.
const SYSTEM: &[(&str, &str)] = &[
    ("git", "git"),
    ("python3", "python3"),
    ("gcc", "gcc"),
    ("make", "make"),
    ("curl", "curl"),
    ("openssl", "openssl"),
    ("strace", "strace"),
    ("ip", "iproute2"),
    ("tmux", "tmux"),
    ("setfattr", "attr"),
    ("node", "nodejs"),
    ("npm", "npm"),
    ("go", "golang-go"),
    ("chromium", "chromium"),
    ("pg_ctlcluster", "postgresql"),
    ("man", "man-db"),
    ("zsh", "zsh"),
    ("fish", "fish"),
    ("javac", "default-jdk-headless"),
    ("/usr/share/java/junit-platform-console-standalone.jar", "junit5"),
];
const PYTHON: [&str; 4] = ["pytest==8.*", "uv", "scipy", "jsonschema"];
/// Kept apart, since pytest loads every plugin that it finds.
const PYTEST_PLUGINS: [&str; 3] = ["pytest-xdist", "execnet", "pytest-rerunfailures"];
const MODEL_CLIENTS: [&str; 2] = ["anthropic", "openai"];
const MINI_SWE_AGENT: &str = "mini-swe-agent==2.4.6";
/// Half of its size, for its benchmarks, its viewer and one provider.
const UNUSED_BY_MINI: &str = "datasets\ntextual\nboto3\n";
const NODE: [&str; 3] = ["jest@29", "vitest@3", "pnpm@9"];

pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

pub fn test_tools(sh: &Shell) -> Result<()> {
    let folder: PathBuf = tools::folder();
    sh.create_dir(folder.join("bin"))?;
    system_packages(sh, SYSTEM)?;
    // PostgreSQL needs a name for the ordinary test user. The loader complains if this is missing.
    if !cmd!(sh, "env LD_PRELOAD=libnss_wrapper.so true").read_stderr()?.is_empty() {
        apt_install(sh, &["libnss-wrapper"])?;
    }
    if !folder.join("python/bin/pip").exists() {
        if cmd!(sh, "/usr/bin/python3 -c 'import ensurepip'").quiet().ignore_stderr().run().is_err()
        {
            apt_install(sh, &["python3-venv"])?;
        }
        cmd!(sh, "/usr/bin/python3 -m venv {folder}/python").run()?;
    }
    // pip asks no index for what it has already.
    cmd!(sh, "{folder}/python/bin/pip install --quiet --disable-pip-version-check {PYTHON...}")
        .quiet()
        .run()?;
    if !folder.join("pytest-plugins").exists() {
        cmd!(sh, "{folder}/python/bin/pip install --quiet --disable-pip-version-check --no-deps --target {folder}/pytest-plugins {PYTEST_PLUGINS...}").run()?;
    }
    if !folder.join("model-clients").exists() {
        cmd!(sh, "{folder}/python/bin/pip install --quiet --disable-pip-version-check --target {folder}/model-clients {MODEL_CLIENTS...}").run()?;
    }
    mini_swe_agent(sh, &folder)?;
    if !folder.join("node/node_modules/.bin/vitest").exists() {
        cmd!(sh, "npm install --silent --no-audit --no-fund --prefix {folder}/node {NODE...}")
            .run()?;
    }
    rust(sh, &folder)
}

/// In an environment of its own, since it needs other versions of the model clients.
fn mini_swe_agent(sh: &Shell, folder: &Path) -> Result<()> {
    let (uv, own) = (folder.join("python/bin/uv"), folder.join("mini-swe-agent"));
    // It runs only in a network of its own, which takes root.
    if !is_root() || own.join("bin/mini").exists() {
        return Ok(());
    }
    cmd!(sh, "{uv} venv --quiet --allow-existing --python /usr/bin/python3 {own}").run()?;
    sh.write_file(own.join("unused"), UNUSED_BY_MINI)?;
    cmd!(sh, "{uv} pip install --quiet --no-cache --python {own} --excludes {own}/unused {MINI_SWE_AGENT}").run()?;
    // No jail can keep byte code there. This compiles what each run loads, and none of the rest.
    let load = "import litellm, openai.resources.chat, minisweagent.run.mini";
    let warm_up =
        cmd!(sh, "unshare --net {own}/bin/python -c {load}").env("MSWEA_GLOBAL_CONFIG_DIR", &own);
    let warm_up = warm_up.env_remove("PYTHONDONTWRITEBYTECODE");
    Ok(warm_up.env("LITELLM_LOCAL_MODEL_COST_MAP", "True").ignore_stdout().ignore_stderr().run()?)
}

/// Root's toolchain is in a home that the ordinary test user can't enter, so tests get a copy.
fn rust(sh: &Shell, folder: &Path) -> Result<()> {
    let sysroot = cmd!(sh, "rustc --print sysroot").read()?;
    // A distribution's toolchain is on the tests' path already, and its root holds the whole system.
    if sysroot != "/usr" && !folder.join("rust/bin/cargo").exists() {
        sh.create_dir(folder.join("rust"))?;
        cmd!(sh, "cp -a --reflink=auto {sysroot}/lib {sysroot}/bin {folder}/rust").run()?;
    }
    if !folder.join("bin/cargo-nextest").exists() {
        match find("cargo-nextest", &std::env::var_os("PATH").unwrap_or_default()) {
            Some(installed) => sh.copy_file(installed, folder.join("bin"))?,
            None => {
                cmd!(sh, "cargo install --quiet --locked --root {folder} cargo-nextest").run()?
            }
        }
    }
    Ok(())
}

/// A bubblewrap that has overlays, which came with 0.11.
pub fn bubblewrap(sh: &Shell) -> Result<PathBuf> {
    let prefix = tools::folder().join("bubblewrap");
    let own = prefix.join("bin/bwrap");
    let has_overlays = |bwrap: &PathBuf| {
        cmd!(sh, "{bwrap} --help").read().is_ok_and(|help| help.contains("--tmp-overlay"))
    };
    if let Some(found) = find("bwrap", &tools::path()).filter(has_overlays) {
        return Ok(found);
    }
    if !own.exists() {
        cmd!(sh, "micromamba create --yes --quiet -p {prefix} -c conda-forge bubblewrap>=0.11")
            .read()
            .context("install bubblewrap 0.11 or later, or micromamba to fetch it with")?;
    }
    Ok(own)
}

/// The source archive of a Python project.
pub fn sdist(sh: &Shell, name: &str, version: &str) -> Result<PathBuf> {
    let folder = tools::folder();
    let archive = folder.join(format!("sdists/{name}-{version}.tar.gz"));
    if !archive.exists() {
        cmd!(sh, "{folder}/python/bin/pip download --quiet --no-deps --no-binary {name} --dest {folder}/sdists {name}=={version}").quiet().run()?;
    }
    Ok(archive)
}

fn find(program: &str, path: &std::ffi::OsStr) -> Option<PathBuf> {
    std::env::split_paths(path).map(|folder| folder.join(program)).find(|file| file.exists())
}

/// Installs the packages of the programs that tests wouldn't find.
pub fn system_packages(sh: &Shell, wanted: &[(&str, &str)]) -> Result<()> {
    let mut missing: Vec<&str> = Vec::new();
    for (program, package) in
        wanted.iter().filter(|(program, _)| find(program, &tools::path()).is_none())
    {
        match find(program, &std::env::var_os("PATH").unwrap_or_default()).filter(|_| !is_root()) {
            Some(own) => {
                std::os::unix::fs::symlink(own, tools::folder().join("bin").join(program))?
            }
            None => missing.push(package),
        }
    }
    if missing.is_empty() { Ok(()) } else { apt_install(sh, &missing) }
}

fn apt_install(sh: &Shell, packages: &[&str]) -> Result<()> {
    ensure!(
        find("apt-get", &tools::path()).is_some(),
        "install these first: {}",
        packages.join(" ")
    );
    let as_root: &[&str] = if is_root() { &[] } else { &["sudo"] };
    cmd!(sh, "env {as_root...} apt-get update -qq").run()?;
    cmd!(sh, "env {as_root...} env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends {packages...}").run()?;
    Ok(())
}
