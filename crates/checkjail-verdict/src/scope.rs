//! Which test files a gate can be expected to run.
//!
//! To demand a test from a file that the gate never runs would make a pass impossible, so where
//! the command picks tests in a way that can't be followed, nothing is demanded.

use std::collections::BTreeSet;
use std::path::Path;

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

pub(crate) struct Scope<'a> {
    picks: bool,
    /// The arguments that may be paths.
    named: Vec<&'a str>,
    extensions: BTreeSet<&'a str>,
    top_folders: BTreeSet<&'a str>,
}

impl<'a> Scope<'a> {
    /// From the gate's command, and the sealed files in which its report has tests.
    pub(crate) fn of(command: &'a str, heard: impl Iterator<Item = &'a str>) -> Self {
        let words: Vec<&str> =
            command.split_whitespace().map(|word| word.trim_matches(['\'', '"'])).collect();
        let runner = words.iter().position(|word| {
            ["pytest", "unittest", "test", "--test", "jest", "vitest", "nextest"]
                .iter()
                .any(|name| Path::new(word).ends_with(name))
        });
        let arguments = runner.map_or(&[][..], |runner| &words[runner + 1..]);
        let is_picking = |word: &&str| {
            PICKING.contains(&word.split('=').next().unwrap_or(word)) || ["-m", "-p"].contains(word)
        };
        let is_plain = |word: &&str| {
            !word.starts_with(['-', '$']) && !["run", "discover", ".", "./..."].contains(word)
        };
        let named = arguments
            .iter()
            .copied()
            .filter(is_plain)
            .map(|word| word.trim_start_matches("./").trim_end_matches("/..."));
        let heard: Vec<&str> = heard.collect();
        Self {
            picks: runner.is_none() || words.contains(&"cd") || arguments.iter().any(is_picking),
            named: named.collect(),
            extensions: heard.iter().map(|file| extension(file)).collect(),
            top_folders: heard
                .iter()
                .map(|file| top_folder(file))
                .chain(["", "src", "test", "tests"])
                .collect(),
        }
    }

    pub(crate) fn includes(&self, file: &str) -> bool {
        let is_named = match &self.named[..] {
            [] => self.top_folders.contains(top_folder(file)),
            named => named.iter().any(|path| Path::new(file).starts_with(path)),
        };
        let is_fixture = Path::new(file)
            .iter()
            .any(|part| part == "fixtures" || part == "testdata" || part == "ui");
        !self.picks && is_named && !is_fixture && self.extensions.contains(extension(file))
    }
}

/// Whether a source file plainly declares a test that runs on every machine.
pub fn declares_tests(path: &str, text: &str) -> bool {
    let (declarations, conditions): (&[&str], &[&str]) = match extension(path) {
        "rs" => (&["#[test]", "#[tokio::test"], &["#[cfg(", "#![cfg(", "#[cfg_attr("]),
        "go" => (&["func Test"], &["//go:build", "// +build"]),
        "py" => (&["def test", "async def test"], &["__test__"]),
        _ => (&["test(", "it(", "test.each", "it.each", "@Test"], &[]),
    };
    let has = |starts: &[&str]| {
        let mut lines =
            text.lines().map(str::trim).filter(|line| !line.starts_with("#[cfg(test)]"));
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
            ("sh run.sh", "tests/test_b.py", false),
        ] {
            assert_eq!(
                Scope::of(command, ["tests/test_a.py"].into_iter()).includes(file),
                expected,
                "{command}: {file}"
            );
        }
    }
}
