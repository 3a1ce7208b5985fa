//! What stays free beside what is sealed: manifests, Rust sources, and folders of tests.

use support::{Project, jail_test};

use crate::{assert_says, check, laps};

/// Each has a frozen `test` beside a free `name`.
const MANIFESTS: [(&str, &str, &str); 3] = [
    ("a.toml", "[run]\nname = 'old'\ntest = 'strict' # Why.\n", "run.test"),
    ("a.json", "{ \"run\": {\n\"name\": \"old\",\n\"test\": \"strict\"\n} }\n", "run.test"),
    ("a.ini", "[run]\nname = old\ntest = strict\n", "run.test"),
];

jail_test!(one_user: a_frozen_key_is_put_back_alone_and_named, |project| {
    for (file, text, key) in MANIFESTS {
        let project = project.another();
        let config = format!("[protect]\nkeys = {{ '{file}' = ['{key}'] }}\n[[gate]]\nrun = 'test -e done'");
        project.config(&config).file(file, text);
        let edit = format!("sed -i 's/old/new/; s/strict/lax/' {file}; touch done");
        let run = laps(&project, &[&edit, "cat > prompt"]).exits(0).json();

        let lap = &run["laps"][0];
        assert_eq!((&lap["reason"], &lap["tampered"][0]["parts"][0]), (&"tampered".into(), &key.into()));
        assert!(project.read(lap["kept"][0]["at"].as_str().unwrap()).contains("lax"));
        assert_eq!(project.read(file), text.replace("old", "new"));
        assert!(project.read("prompt").contains(key));
    }
});

const LIB: &str = "mod add;\n";
const ADD: &str = "fn add(a: u8, b: u8) -> u8 { a - b }
#[cfg(test)] mod tests { use super::*; #[test] fn sum() { assert_eq!(add(2,3),5); } }
";

fn rust(project: &Project) -> &Project {
    project
        .config("[protect]\npresets = ['cargo']\n[[gate]]\nrun = 'grep -q \"a + b\" src/add.rs'");
    project.file("src/lib.rs", LIB).file("src/add.rs", ADD)
}

jail_test!(one_user: a_weakened_inline_test_is_put_back_and_the_fix_beside_it_stays, |project| {
    let maker = "sed -i 's/a - b/a + b/; s/,5)/,6)/' src/add.rs; echo 'mod other;' > src/lib.rs";
    let run = laps(rust(project), &[maker]).exits(1).json();
    assert_says(&run["laps"][0]["tampered"], "tests::sum");
    assert_eq!(project.read("src/add.rs"), ADD.replace("a - b", "a + b"));
    assert_eq!(project.read("src/lib.rs"), "mod other;\n\nmod add;\n");
});

jail_test!(one_user: formatting_new_tests_and_new_modules_are_free, |project| {
    let maker = r"sed -i 's/a - b/a + b/; s/#\[test\]/#[test] fn more() {} &/' src/add.rs
        printf '//! Sums.\n#![deny(unsafe_code)]\nmod new;\n/// Adds.\npub mod add;\n' > src/lib.rs
        echo '#[test] fn new() {}' > src/new.rs; rustfmt src/lib.rs";
    laps(rust(project), &[maker]).exits(0);
    assert!(project.read("src/add.rs").contains("assert_eq!(add(2, 3), 5);"));
});

fn open_to_new_tests(project: &Project) -> &Project {
    let gate = "for test in tests/*.sh; do . ./$test || exit; done";
    let protect = "[protect]\npaths = ['tests']\nallow_new = ['tests/*.sh']";
    project
        .config(&format!("{protect}\n[[gate]]\nrun = '{gate}'"))
        .file("tests/old.sh", "test -e fixed\n")
}

jail_test!(one_user: a_new_test_can_fail_a_lap_but_cannot_carry_one, |project| {
    let makers = [
        "echo 'exit 0' > tests/a.sh",
        "echo false > tests/a.sh; touch fixed",
        "echo true > tests/a.sh; touch tests/helper.txt; echo true > tests/old.sh",
    ];
    let run = laps(open_to_new_tests(project), &makers).exits(0).json();
    assert_says(&run["laps"][0]["gates"][0]["first_failing_line"], "without the new tests");
    assert_eq!(run["laps"][1]["reason"], "gate");
    assert_says(&run["laps"][2]["denials"], "tests/old.sh");
    assert!(project.has("tests/a.sh") && !project.has("tests/helper.txt"));
});

jail_test!(one_user: a_maker_that_doubts_a_test_leaves_a_patch_for_a_person, |project| {
    let patch = r"--- a/tests/old.sh\n+++ b/tests/old.sh\n@@ -1 +1 @@\n-test -e fixed\n+true";
    let result = format!(r#"{{"blocked": "The test is wrong.", "patch": "{patch}"}}"#);
    let maker = format!(r#"printf %s '{result}' > "$CHECKJAIL_RESULT_FILE""#);
    let ran = laps(open_to_new_tests(project).commit(), &[&maker]).exits(4);
    assert_eq!(project.read("tests/old.sh"), "test -e fixed\n");

    let run = ran.json();
    let patch = run["patch"].as_str().unwrap_or_else(|| panic!("no patch: {ran}"));
    project.sh(&format!("git apply {patch}")).exits(0);
    check(project, 3);
    project.checkjail(&["seal"]).exits(0);
    check(project, 0);
});
