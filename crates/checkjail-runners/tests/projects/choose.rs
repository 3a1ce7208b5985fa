//! Narrowing a gate to some of its tests.

use checkjail_runners::{Catalog, Chosen, Reach};

use crate::project;

#[test]
fn arguments_go_to_the_one_call_of_a_runner() {
    let manifest = r#"{"scripts": {"test": "tsc && vitest run", "both": "vitest && jest"}}"#;
    let root = project(&[("web/package.json", manifest), ("tests/a", "")]);
    let chosen = Chosen { files: &["web/a b.js"], names: &["TestA", "b.c"] };
    for (command, narrowed) in [
        ("pytest -q >log", Some("pytest -q './web/a b.js' >log")),
        ("cd web && npm test", Some("cd web && npm test -- './a b.js'")),
        ("go test ./... | tee", Some(r#"go test ./... -run '^(TestA|b'"\\.c)"'$' | tee"#)),
        ("cargo test --workspace", Some("cargo test --workspace -- TestA b.c")),
        ("pytest tests", None),
        ("cd web && npm run both", None),
        ("cd tests && pytest", None),
        ("make test", None),
    ] {
        let reach = Reach::of(root.path(), &[command]).unwrap();
        let words = |text: Option<&str>| text.and_then(shlex::split);
        let found = Catalog::built_in().choosing(command, &reach, chosen);
        assert_eq!(words(found.as_deref()), words(narrowed), "{command}");
    }
}
