//! Which test files a gate can be expected to run.
//!
//! To demand a test from a file that the gate never runs would make a pass impossible, so where
//! the command picks tests in a way that can't be followed, nothing is demanded.
//!
//! So nothing is expected of a gate that picks tests with `-k` or goes through a script. Nor is a
//! test expected from a file that only some builds have: one under `#[cfg]` or `//go:build`, or
//! named like `a_windows_test.go`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Options that run only some tests, or only some packages.
const PICKING: &[&str] = &[
    "-k",
    "-t",
    "-run",
    "-skip",
    "-E",
    "--deselect",
    "--ignore",
    "--lib",
    "--bin",
    "--bins",
    "--test",
    "--doc",
    "--package",
    "--exclude",
    "--filter",
    "--project",
    "--test-name-pattern",
    "--testNamePattern",
    "--lf",
];

/// The words that name a runner, and the extension of its test files where there is just one.
const RUNNERS: &[(&str, &str)] = &[
    ("pytest", "py"),
    ("unittest", "py"),
    ("cargo", "rs"),
    ("go", "go"),
    ("test", ""),
    ("--test", ""),
    ("jest", ""),
    ("vitest", ""),
];

/// Go builds a file whose name ends in one of these only for that system.
const GO_TARGETS: &str = "aix android darwin dragonfly freebsd illumos ios js linux netbsd openbsd \
    plan9 solaris wasip1 windows zos 386 amd64 arm arm64 loong64 mips mips64 mips64le mipsle ppc64 \
    ppc64le riscv64 s390x wasm";

pub(crate) struct Scope<'a> {
    /// Where the runner starts.
    folder: PathBuf,
    /// The arguments that may be paths.
    named: Vec<&'a str>,
    /// Whether it runs every package of a Go module.
    is_whole_module: bool,
    extensions: BTreeSet<&'a str>,
    top_folders: BTreeSet<&'a str>,
}

impl<'a> Scope<'a> {
    /// From the gate's command, and the files in which its report has tests. `None` if it picks.
    pub(crate) fn of(command: &'a str, heard: &[&'a str]) -> Option<Self> {
        let (folder, language, arguments) = runner_call(command)?;
        let is_picking = |word: &&str| {
            PICKING.contains(&word.split('=').next().unwrap_or(word)) || ["-m", "-p"].contains(word)
        };
        if arguments.iter().any(is_picking) {
            return None;
        }
        let is_plain = |word: &&&str| {
            !word.starts_with('-')
                && !word.contains(['$', '>'])
                && !["run", "test", "nextest", "discover", ".", "./..."].contains(word)
        };
        let named = arguments.iter().filter(is_plain);
        let below = |file: &&'a str| Path::new(*file).strip_prefix(&folder).ok()?.to_str();
        let heard_folders = heard.iter().filter_map(below).map(top_folder);
        Some(Self {
            named: named
                .map(|word| word.trim_start_matches("./").trim_end_matches("/..."))
                .collect(),
            is_whole_module: arguments.contains(&"./..."),
            extensions: heard.iter().map(|file| extension(file)).chain([language]).collect(),
            top_folders: heard_folders.chain(["", "src", "test", "tests"]).collect(),
            folder,
        })
    }

    pub(crate) fn includes(&self, file: &str, exists: impl Fn(&Path) -> bool) -> bool {
        let Ok(below) = Path::new(file).strip_prefix(&self.folder) else { return false };
        let is_named = match &self.named[..] {
            [] if self.is_whole_module => {
                let is_outside = |path: &Path| {
                    let name = path.file_name().unwrap_or_default().to_string_lossy();
                    name.starts_with(['.', '_'])
                        || (!name.is_empty() && exists(&self.folder.join(path).join("go.mod")))
                };
                !below.ancestors().any(is_outside)
            }
            [] => self.top_folders.contains(top_folder(&below.to_string_lossy())),
            named => named.iter().any(|path| below.starts_with(path)),
        };
        let is_fixture =
            below.iter().any(|part| part == "fixtures" || part == "testdata" || part == "ui");
        is_named && !is_fixture && self.extensions.contains(extension(file))
    }
}

/// The folder, language and arguments of the first call that runs tests.
fn runner_call(command: &str) -> Option<(PathBuf, &'static str, Vec<&str>)> {
    let mut folder = PathBuf::new();
    for call in command.split(['\n', ';', '&', '|']) {
        let words: Vec<&str> =
            call.split_whitespace().map(|word| word.trim_matches(['\'', '"', '(', ')'])).collect();
        let runs_tests = words.iter().any(|word| matches!(*word, "test" | "nextest"));
        let runner = words.iter().enumerate().find_map(|(at, word)| {
            let (name, language) =
                RUNNERS.iter().find(|(name, _)| Path::new(word).ends_with(name))?;
            (runs_tests || !matches!(*name, "cargo" | "go")).then_some((at, *language))
        });
        match (&words[..], runner) {
            (["cd", to], _) => folder.push(to.trim_start_matches("./")),
            (["cd", ..], _) => return None,
            (_, Some((at, language))) => return Some((folder, language, words[at + 1..].into())),
            _ => {}
        }
    }
    None
}

/// Whether a source file plainly declares a test that runs on every machine.
pub(crate) fn declares_tests(path: &str, text: &str) -> bool {
    let suffix = path.strip_suffix("_test.go").and_then(|stem| stem.rsplit_once('_'));
    if suffix.is_some_and(|(_, suffix)| GO_TARGETS.split(' ').any(|target| target == suffix)) {
        return false;
    }
    let (declarations, conditions): (&[&str], &[&str]) = match extension(path) {
        "rs" => (&["#[test]", "#[tokio::test"], &["#[cfg(", "#![cfg(", "#[cfg_attr("]),
        "go" => (&["func Test"], &["//go:build", "// +build"]),
        "py" => (&["def test", "async def test"], &["__test__"]),
        _ => (&["test(", "it(", "test.each", "it.each", "@Test"], &[]),
    };
    let has = |starts: &[&str]| {
        let is_neither =
            |line: &str| line.starts_with("#[cfg(test)]") || line.starts_with("func TestMain(");
        let mut lines = text.lines().map(str::trim).filter(|line| !is_neither(line));
        lines.any(|line| starts.iter().any(|start| line.starts_with(start)))
    };
    has(declarations) && !has(conditions)
}

fn extension(file: &str) -> &str {
    file.rsplit_once('.').map_or("", |(_, extension)| extension)
}

fn top_folder(file: &str) -> &str {
    file.split_once('/').map_or("", |(folder, _)| folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gate_owes_only_the_files_that_it_plainly_runs() {
        for (command, file, expected) in [
            ("python -m pytest -q --junitxml=\"$R\"", "tests/test_b.py", true),
            ("pytest tests/unit", "tests/unit/test_b.py", true),
            ("pytest tests/unit", "tests/test_b.py", false),
            ("pytest -k fast", "tests/test_b.py", false),
            ("pytest", "examples/test_b.py", false),
            ("pytest", "tests/b.test.js", false),
            ("cd api && pytest", "api/tests/test_b.py", true),
            ("cd api && pytest", "tests/test_b.py", false),
            ("cargo build && cargo test --workspace", "src/a.rs", true),
            ("c=$(mktemp)\ncargo nextest run --tool-config-file \"x:$c\"", "src/a.rs", true),
            ("go test -json ./...", "deep/down/a_test.go", true),
            ("go test -json ./...", "tools/gen/a_test.go", false),
            ("go test -json ./...", "_old/a_test.go", false),
            ("go test ./pkg/...", "pkg/deep/a_test.go", true),
            ("go test ./pkg/...", "other/a_test.go", false),
            ("go test ./... >$LOG", "other/a_test.go", true),
            ("go vet ./...; pytest", "tests/test_b.py", true),
            ("pytest -p no:cacheprovider", "tests/test_b.py", false),
            ("cargo test --package=a", "src/a.rs", false),
            ("cd a b; pytest", "tests/test_b.py", false),
            ("pytest", "tests/fixtures/test_b.py", false),
            ("pytest", "tests/testdata/test_b.py", false),
            ("cargo test", "tests/ui/b.rs", false),
            ("pytest", "test_b.py", true),
            ("pytest", "checks/test_b.py", true),
            ("npm test", "checks/b.test.mjs", true),
            ("sh run.sh", "tests/test_b.py", false),
        ] {
            let scope = Scope::of(command, &["tests/test_a.py", "checks/a.test.mjs"]);
            let exists = |path: &Path| path == Path::new("tools/go.mod");
            let is_owed = scope.is_some_and(|scope| scope.includes(file, exists));
            assert_eq!(is_owed, expected, "{command}: {file}");
        }
    }

    #[test]
    fn a_file_owes_a_test_only_if_it_declares_one_for_every_machine() {
        for (path, text, expected) in [
            ("a.rs", "#[cfg(test)]\nmod tests {\n    #[test]", true),
            ("a.rs", "#[cfg(windows)]\n#[test]", false),
            ("a.rs", "fn helper() {}", false),
            ("a_test.go", "func TestA(t *testing.T) {", true),
            ("a_parser_test.go", "func TestA(t *testing.T) {", true),
            ("a_windows_test.go", "func TestA(t *testing.T) {", false),
            ("a_test.go", "//go:build slow\nfunc TestA(t *testing.T) {", false),
            ("a_test.go", "func TestMain(m *testing.M) {", false),
            ("test_a.py", "class TestA:\n    def test_a(self):", true),
            ("test_a.py", "__test__ = False\ndef test_a():", false),
            ("a.test.js", "it('adds', () => {", true),
        ] {
            assert_eq!(declares_tests(path, text), expected, "{path}: {text}");
        }
    }
}
