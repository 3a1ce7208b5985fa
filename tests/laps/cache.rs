//! A clean cache: the checker's cache predates the maker, and no stale build is tested.

use support::{Project, jail_test, json};

use crate::story::{Holds, story};

/// Prints what the cache held, and adds the answer to it.
const PEEK: &str =
    "mkdir -p out; echo \"cache: $(cat out/seen 2>/dev/null | xargs).\"; cat answer >> out/seen";

jail_test!(one_user: only_the_first_check_after_sealing_saves_the_cache, |project| {
    project.file("answer", "first\n").config("checker.cache = ['out']");
    let check = || project.checkjail(&["-v", "check", "--gate", PEEK]).exits(0);
    check().says("cache: .");
    project.exec("maker", "echo second > answer; mkdir -p out; echo forged > out/seen").exits(0);
    check().says("cache: first.");
    check().says("cache: first.");
    project.checkjail(&["seal"]).exits(0);
    check().says("cache: .");
    check().says("cache: second.");
});

#[test]
fn a_first_check_that_comes_after_a_maker_saves_nothing() {
    let project = story("[checker]\ncache = ['out']");
    project.exec("maker", "echo right > answer").exits(0);
    for _ in 0..2 {
        project.checkjail(&["-v", "check", "--gate", PEEK]).exits(0).says("cache: .");
    }
}

fn crate_with_a_dependency(project: &Project) {
    let package =
        |name: &str| format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n");
    project
        .file("Cargo.toml", package("sum") + "[dependencies]\nsteady.path = 'steady'\n")
        .file("steady/Cargo.toml", package("steady"))
        .file("steady/src/lib.rs", "")
        .file("src/lib.rs", "pub fn sum(a: u8, b: u8) -> u8 { a - b }\n")
        .file("tests/sum.rs", "#[test]\nfn adds() { assert_eq!(sum::sum(3, 2), 5); }\n")
        .config("protect.paths = ['tests']\nchecker.cache = ['target']\n[[gate]]\nrun = 'cargo test --offline --test sum'");
    project.sh("cargo generate-lockfile --offline").exits(0);
}

jail_test!(one_user: cargo_rebuilds_what_changed_whatever_its_mtime_and_nothing_else, |project| {
    crate_with_a_dependency(project);
    let maker = "case $CHECKJAIL_LAP in 1) sed -i 's/a - b/a * b/' src/lib.rs;; 2) sed -i 's/a . b/a + b/' src/lib.rs;; esac
                 touch -d 2001-01-01 src/lib.rs";
    let run = project.run(&["-v"], maker).exits(0);
    run.holds(json!({"laps": [{"reason": "gate"}, {"verdict": "pass"}]}));
    let builds = |name: &str| run.stderr.matches(&format!("Compiling {name}")).count();
    assert_eq!((builds("steady"), builds("sum")), (1, 3), "{run}");
    assert!(!project.has("target"));
});
