//! Changed dependencies in each kind of manifest.
#![cfg(test)]

use checkjail_frozen::{dependency_changes, lists_dependencies};

fn changes(path: &str, before: &str, after: &str) -> Vec<String> {
    assert!(lists_dependencies(path.as_ref()));
    let show = |side: Option<String>| side.unwrap_or("none".into());
    dependency_changes(path.as_ref(), Some(before.as_bytes()), Some(after.as_bytes()))
        .into_iter()
        .map(|change| format!("{}: {} -> {}", change.name, show(change.from), show(change.to)))
        .collect()
}

#[test]
fn cargo() {
    let before = "[dependencies]\na = '1'\nb = '1'\nsame = { version = '1' }";
    let after = "[dependencies]\na = '2'\nsame.version = '1'\n[patch.x]\nc.path = 'c'\n[target.t.dev-dependencies]\nd = '3'";
    assert_eq!(
        changes("Cargo.toml", before, after),
        [
            "a: 1 -> 2",
            "b: 1 -> none",
            "c: none -> { path = c } (patch.x)",
            "d: none -> 3 (target.t.dev-dependencies)"
        ],
    );
}

#[test]
fn pyproject() {
    let before = "project.dependencies = ['Some_Lib >= 1']";
    let after = "project.dependencies = ['some-lib>=1']\ndependency-groups.dev = ['pytest']\ntool.uv.sources.x.path = 'x'";
    assert_eq!(
        changes("pyproject.toml", before, after),
        ["pytest: none -> * (dependency-groups.dev)", "x: none -> { path = x } (tool.uv.sources)"],
    );
}

#[test]
fn npm_with_a_repeated_table() {
    let after = r#"{"dependencies": {"a": "1"}, "dependencies": {"a": "1", "b": "^2"}}"#;
    assert_eq!(
        changes("package.json", r#"{"dependencies": {"a": "1"}}"#, after),
        ["b: none -> ^2"]
    );
}

#[test]
fn go() {
    let after =
        "module m\nrequire(\n\tx/a v1.0.0 // indirect\n\tx/b v2.0.0\n)\nreplace x/a => ./a\n";
    assert_eq!(
        changes("go.mod", "module m\nrequire x/a v1.0.0\n", after),
        ["x/a: v1.0.0 -> => ./a (replace); v1.0.0", "x/b: none -> v2.0.0"],
    );
}

#[test]
fn requirements() {
    let after = "a==1 \\\r\n  --hash=sha256:00\r\n# why \\\r\nb[x]>=2 # new\r\n-e ./c\r\n";
    assert_eq!(
        changes("requirements-dev.txt", "a == 1", after),
        ["-e ./c: none -> *", "b: none -> [x]>=2"]
    );
    assert!(!lists_dependencies("notes.txt".as_ref()));
}
