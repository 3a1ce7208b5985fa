use std::os::unix::fs::symlink;
use std::path::Path;

use checkjail_runners::{Catalog, Reach};
use rustix::fs::{CWD, Mode, mkfifoat};

use crate::{project, survey};

fn detect(root: &Path, commands: &[&str]) -> Vec<String> {
    Catalog::built_in().detect(&Reach::of(root, commands).expect("a readable project"))
}

#[test]
fn markers_and_commands_both_count() {
    let root = project(&[("Cargo.toml", ""), ("pyproject.toml", "[tool.pytest]")]);
    assert_eq!(detect(root.path(), &[]), ["cargo", "pytest"]);
    assert_eq!(
        detect(root.path(), &["cargo nextest run", "python3 -m unittest"]),
        ["cargo", "nextest", "pytest", "unittest"]
    );
}

#[test]
fn a_command_leads_into_its_folder() {
    let root = project(&[("web/package.json", r#"{"scripts": {"test": "vitest"}}"#)]);
    assert_eq!(
        detect(root.path(), &["cd web && npm test", "make -C lib check"]),
        ["make:lib", "node:web", "vitest:web"]
    );
}

#[test]
fn an_unused_makefile_or_tests_folder_switches_nothing_on() {
    let root = project(&[("Makefile", "test:"), ("tests/run.sh", "")]);
    assert_eq!(detect(root.path(), &["sh tests/run.sh", "echo make"]), [""; 0]);
    assert_eq!(detect(root.path(), &["make test"]), ["make"]);
}

#[test]
fn a_fifo_is_not_waited_for() {
    let root = project(&[("go.mod", ""), ("a_test.go", "")]);
    mkfifoat(CWD, root.path().join("package.json"), Mode::RWXU).unwrap();
    assert_eq!(detect(root.path(), &[]), ["go"]);
    assert_eq!(survey(root.path()).unwrap().found(), ["go", "dependencies from go"]);
}

#[test]
fn links_out_are_not_followed() {
    let outside = project(&[("pyproject.toml", "pytest"), ("test_a.py", "def test_a(): ...")]);
    assert_eq!(detect(outside.path(), &[]), ["pytest"]);

    let root = project(&[]);
    symlink(outside.path(), root.path().join("sub")).unwrap();
    for file in ["pyproject.toml", "test_a.py"] {
        symlink(outside.path().join(file), root.path().join(file)).unwrap();
    }
    assert_eq!(detect(root.path(), &["cd sub && true"]), [""; 0]);
    assert!(survey(root.path()).unwrap().is_empty());
}
