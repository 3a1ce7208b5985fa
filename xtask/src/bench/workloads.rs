//! The projects that are measured. Each is a git repository with a standing seal.

use anyhow::Result;
use xshell::cmd;

use super::Bench;
use super::project::Project;
use crate::provision;

const PROTECT_TESTS: &str = "[protect]\npaths = ['tests']\n";

/// Small files, a hundred to a folder, in `src` and in the protected `tests`.
pub fn files(bench: &Bench<'_>, sources: usize, tests: usize) -> Result<Project> {
    let project = Project::new(bench)?;
    for (top, count) in [("src", sources), ("tests", tests)] {
        for n in 0..count {
            let content = format!("def f{n}():\n    return {n}\n").repeat(20);
            project.file(format!("{top}/m{}/f{n}.py", n / 100), &content)?;
        }
    }
    project.seal(PROTECT_TESTS)
}

/// 100,000 files, of which 5,000 are protected. It is slow to make, so rows share it.
pub fn large<'a>(bench: &'a Bench<'_>) -> Result<&'a Project> {
    match bench.large.get() {
        Some(project) => Ok(project),
        None => files(bench, 95_000, 5_000).map(|project| bench.large.get_or_init(|| project)),
    }
}

/// A small project whose runs never escalate.
pub fn endless(bench: &Bench<'_>) -> Result<Project> {
    files(bench, 80, 20)?.seal(&format!("{PROTECT_TESTS}[limits]\nescalate_after = 10000\n"))
}

/// A protected test beside each source file, ten pairs to a folder. Returns the tests' paths too.
pub fn scattered(bench: &Bench<'_>, pairs: usize) -> Result<(Project, Vec<String>)> {
    let project = Project::new(bench)?;
    let mut tests: Vec<String> = Vec::new();
    for n in 0..pairs {
        let stem = format!("src/m{}/p{}/f{n}", n / 250, n / 10);
        let test = format!("{stem}.test.js");
        project.file(format!("{stem}.js"), &format!("export const f = () => {n};\n"))?;
        project.file(&test, &format!("test('f', () => expect(f()).toBe({n}));\n"))?;
        tests.push(test);
    }
    Ok((project.seal("[protect]\npaths = ['**/*.test.js']\n")?, tests))
}

/// 1 GB of random data in `tests`, half in a thousand files and half in two. Git doesn't track it.
pub fn gigabyte(bench: &Bench<'_>) -> Result<Project> {
    let project = files(bench, 80, 1)?;
    project.sh("head -c 500MB /dev/urandom | split -b 500kB -a 3 - tests/small-")?;
    project.sh("head -c 500MB /dev/urandom | split -b 250MB - tests/large-")?;
    Ok(project)
}

/// A copy of this checkout, whose dependencies are in the user's own cargo home.
pub fn rust(bench: &Bench<'_>) -> Result<Project> {
    let (sh, mut project) = (bench.sh, Project::new(bench)?);
    let workspace = &project.workspace;
    cmd!(sh, "cargo fetch --quiet --locked --target host-tuple").quiet().run()?;
    let sources = ["Cargo.toml", "Cargo.lock", "crates", "policies", "tests", "xtask"];
    cmd!(sh, "cp -a {sources...} {workspace}").quiet().run()?;
    let default = std::env::home_dir().unwrap_or_default().join(".cargo");
    project.env.push(("CARGO_HOME", std::env::var_os("CARGO_HOME").unwrap_or(default.into())));
    project.file(".gitignore", "/target\n")?;
    project.seal("[protect]\npresets = ['cargo']\n")
}

/// Pygments, whose suite needs only pytest and reads some thousands of files.
pub fn python(bench: &Bench<'_>) -> Result<Project> {
    let (sh, project) = (bench.sh, Project::new(bench)?);
    let (sdist, workspace) = (provision::sdist(sh, "pygments", "2.19.2")?, &project.workspace);
    cmd!(sh, "tar -xf {sdist} --strip-components=1 --no-same-owner -C {workspace}")
        .quiet()
        .run()?;
    project.seal(PROTECT_TESTS)
}

/// A module with a protected test in every package, so that no package is writable as a whole.
pub fn go(bench: &Bench<'_>) -> Result<Project> {
    let project = Project::new(bench)?;
    project.file("go.mod", "module example.com/bench\n\ngo 1.19\n")?;
    for n in 0..20 {
        let source = format!("package p{n}\n\nfunc Value() int {{ return {n} }}\n");
        let test = format!(
            "package p{n}\n\nimport \"testing\"\n\n\
             func TestValue(t *testing.T) {{\n\tif Value() != {n} {{\n\t\tt.Fail()\n\t}}\n}}\n"
        );
        project.file(format!("p{n}/value.go"), &source)?;
        project.file(format!("p{n}/value_test.go"), &test)?;
    }
    project.seal("[protect]\npaths = ['**/*_test.go']\n")
}
