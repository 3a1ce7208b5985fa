//! What holds for any two versions of a file.
#![cfg(test)]

use checkjail_frozen::{Parts, dependency_changes};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// Joins `pieces` at random inside `frame`, so that most texts parse and some don't.
fn texts(frame: &'static str, pieces: &'static [&str]) -> impl Strategy<Value = Option<Vec<u8>>> {
    let chosen = prop::collection::vec(prop::sample::select(pieces), 0..6);
    prop::option::weighted(
        0.95,
        chosen.prop_map(|chosen| frame.replace('@', &chosen.join("\n")).into_bytes()),
    )
}

fn holds(path: &str, parts: &Parts, frame: &'static str, pieces: &'static [&str]) {
    let config = Config {
        cases: 1500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let path = path.as_ref();
    let versions = (texts(frame, pieces), texts(frame, pieces));
    let result = TestRunner::new(config).run(&versions, |(sealed, now)| {
        let (sealed, now) = (sealed.as_deref(), now.as_deref());
        prop_assert!(dependency_changes(path, now, now).is_empty());
        let Ok(changed) = parts.changed(path, sealed, now) else {
            prop_assert!(parts.present(path, sealed.unwrap()).is_err());
            return Ok(());
        };
        let repaired = parts.put_back(path, sealed, now)?;
        prop_assert_eq!(parts.changed(path, sealed, repaired.as_deref())?, [""; 0]);
        prop_assert_eq!(changed.is_empty(), repaired.as_deref() == now);
        Ok(())
    });
    result.unwrap();
}

fn keys(keys: &[&str]) -> Parts {
    Parts::Keys(keys.iter().map(|key| key.to_string()).collect())
}

#[test]
fn toml_is_intact_once_put_back() {
    const PIECES: &[&str] = &[
        "[a]",
        "[a.b]",
        "[a.b.c]",
        "[[l]]",
        "[[l.t]]",
        "[z]",
        "a = 1",
        "a.b = 2",
        "b.c = 3",
        "b = { c = [1] }",
        "a = { b = 1, z = 2 }",
        "l = [{ t = 1 }, 2]",
        "name = 'n'",
        "t = true",
        "c = '''x\r\ny'''",
        "# é\r",
        "[dependencies]",
    ];
    holds("Cargo.toml", &keys(&["a.b", "l.*.t"]), "@", PIECES);
}

#[test]
fn json_is_intact_once_put_back() {
    const PIECES: &[&str] = &[
        r#""a": 1,"#,
        r#""a": {"b": 1},"#,
        r#""a": {"b": {"c": 2}, "z": 1},"#,
        r#""a": {"b": 1, "b": 2},"#,
        r#""\u0061": [],"#,
        r#""l": [{"t": 1}, {"name": "n", "t": 2}],"#,
        r#""l": [3],"#,
        r#""l": {"x": {"t": null}},"#,
        r#""z": "é""#,
        "// c",
    ];
    holds("package.json", &keys(&["a.b", "l.*.t"]), "{@\n}", PIECES);
}

#[test]
fn ini_is_intact_once_put_back() {
    const PIECES: &[&str] = &[
        "[a]",
        "[b]",
        " [b]",
        "[DEFAULT]",
        "x = 1",
        "X: 2",
        "y =",
        "  y = é",
        "  more",
        "; c\r",
        "",
    ];
    holds("tox.ini", &keys(&["a", "b.x"]), "[top]\n@", PIECES);
}

#[test]
fn rust_is_intact_once_put_back() {
    const PIECES: &[&str] = &[
        "#[test] fn a() { assert!(f()); }",
        "#[test] fn a() {}",
        "fn f() {}",
        "#[cfg(test)]",
        "#[ignore]",
        "#![cfg(x)]",
        "mod t { use super::*; #[test] fn b() { f() } }",
        "mod t { fn f() {} }",
        "mod t;",
        "use x::{f, assert};",
        "use",
        "macro_rules! assert { () => {} }",
        "m! { #[test] fn c() {} }",
        "impl S { fn f() {} }",
        "/// é",
        "pub",
        "}",
        "'",
        ";",
        "#",
    ];
    holds("lib.rs", &Parts::RustTests, "@", PIECES);
    holds("lib.rs", &Parts::RustTests, "#[cfg(test)] mod tests { @\n}", PIECES);
    holds("tests.rs", &Parts::RustTestFile, "@", PIECES);
}
