//! The cheat tables that are too slow, or whose runners are too large, for every run of the tests.

use anyhow::Result;
use support::tools;
use xshell::{Shell, cmd};

use crate::provision;

/// A program or file, and the Debian package that has it.
const SYSTEM: &[(&str, &str)] = &[
    ("bats", "bats"),
    ("cmake", "cmake"),
    ("gradle", "gradle"),
    ("meson", "meson"),
    ("mix", "elixir"),
    ("mvn", "maven"),
    ("phpunit", "phpunit"),
    ("rspec", "ruby-rspec"),
    ("/usr/share/java/junit4.jar", "junit4"),
    (
        "/usr/share/maven-repo/org/apache/maven/plugins/maven-compiler-plugin",
        "libmaven-compiler-plugin-java",
    ),
    (
        "/usr/share/maven-repo/org/apache/maven/plugins/maven-resources-plugin",
        "libmaven-resources-plugin-java",
    ),
    ("/usr/share/maven-repo/org/apache/maven/plugins/maven-surefire-plugin", "libsurefire-java"),
];
const PYTHON: [&str; 2] = ["tox", "poetry"];
const NODE: [&str; 5] = ["mocha@10", "ava@6", "bun", "deno", "@yarnpkg/cli-dist"];
const NODE_PROGRAMS: [&str; 5] = ["mocha", "ava", "bun", "deno", "yarn"];

pub fn run(sh: &Shell, filters: &[String]) -> Result<()> {
    install(sh)?;
    Ok(cmd!(sh, "cargo test --workspace --locked --test verdict -- --ignored {filters...}")
        .run()?)
}

fn install(sh: &Shell) -> Result<()> {
    provision::test_tools(sh)?;
    provision::system_packages(sh, SYSTEM)?;
    let tools = tools::folder();
    let own = tools.join("runners");
    cmd!(sh, "{tools}/python/bin/pip install --quiet --disable-pip-version-check django").run()?;
    if !own.join("python/bin/poetry").exists() {
        cmd!(sh, "/usr/bin/python3 -m venv {own}/python").run()?;
        cmd!(sh, "{own}/python/bin/pip install --quiet {PYTHON...}").run()?;
    }
    if !own.join("node/node_modules/.bin/yarn").exists() {
        cmd!(sh, "npm install --silent --no-audit --no-fund --prefix {own}/node {NODE...}")
            .run()?;
    }
    let python = PYTHON.map(|name| own.join("python/bin").join(name));
    let node = NODE_PROGRAMS.map(|name| own.join("node/node_modules/.bin").join(name));
    Ok(cmd!(sh, "ln -sf {python...} {node...} {tools}/bin").quiet().run()?)
}
