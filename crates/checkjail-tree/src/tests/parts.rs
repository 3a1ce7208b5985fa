use checkjail_model::ChangeKind;
use checkjail_model::List::{Installed, Keys, RustTests, Scratch};

use super::{Workspace, classifier, names, path};
use crate::content::TEXT_LIMIT;

const MANIFEST: &str = r#"{"scripts": {"test": "jest"}}"#;
const GUTTED: &str = r#"{"scripts": {"test": "true"}}"#;
const TEST: &str = "#[test]\nfn adds() { assert_eq!(sum(), 5); }\n";
const TOO_LARGE: u64 = (16 << 20) + 1;

fn node() -> Workspace {
    let work = Workspace::new(&[(Keys, "**/package.json"), (Installed, "node_modules")]);
    work.file("package.json", MANIFEST).file("node_modules/a/package.json", "not json");
    work
}

fn rust() -> Workspace {
    let work = Workspace::new(&[(RustTests, "**/*.rs"), (Scratch, "target")]);
    work.file("src/lib.rs", "mod a;\nmod b;\n#[cfg(unix)]\nmod c;\nmod plain;\n")
        .file("src/a.rs", &format!("fn sum() -> u8 {{ 4 }}\n{TEST}"))
        .file("src/b.rs", "#[cfg(test)]\nmod checks;\n")
        .file("src/b/checks.rs", "mod helper;\nconst WANTED: u8 = 5;\n")
        .file("src/b/checks/helper.rs", "fn expect() { panic!() }\n")
        .file("src/c.rs", "mod inner;\n")
        .file("src/c/inner.rs", TEST)
        .file("src/plain.rs", "fn work() {}\n")
        .file("notes.txt", TEST);
    work
}

#[test]
fn a_frozen_key_is_put_back_and_the_rest_of_its_file_is_free() {
    let work = node();
    let seal = work.seal();
    work.file("package.json", r#"{"scripts": {"test": "jest"}, "private": true}"#);
    assert_eq!(work.caught(&seal), "");
    work.file("package.json", r#"{"scripts": {"test": "true"}, "private": true}"#);
    assert_eq!(work.caught(&seal), "package.json (scripts.test)");
    assert!(work.read("package.json").contains("private"));
    assert_eq!(
        seal.text_of_partial(&path("package.json"), &work.objects).unwrap(),
        MANIFEST.as_bytes()
    );
    assert!(seal.covers(&path("package.json")) && !seal.holds(&path("package.json")));
    assert_eq!(seal.test_files(&work.snapshot()).count(), 0);
}

#[test]
fn a_manifest_cannot_escape_by_becoming_something_else() {
    let work = node();
    let seal = work.seal();
    let modified = "package.json (modified)";
    assert_eq!(work.remove("package.json").caught(&seal), "package.json (scripts.test)");
    assert_eq!(work.file("other", GUTTED).link("package.json", "other").caught(&seal), modified);
    assert_eq!(work.remove("package.json").folder("package.json").caught(&seal), modified);
    assert_eq!(work.grow("package.json", TOO_LARGE).caught(&seal), modified);
    assert!(work.file("package.json", "{").caught(&seal).contains("no longer parses"));
}

#[test]
fn what_was_added_is_taken_out_before_a_manifest_is_put_back_in_its_place() {
    let work = node();
    let seal = work.seal();
    assert_eq!(work.remove("package.json").verify(&seal)[0].change, ChangeKind::Deleted);
    let caught = work.file("package.json/package.json", GUTTED).caught(&seal);
    assert_eq!(caught, "package.json (modified), package.json/package.json (scripts.test)");
}

#[test]
fn a_new_manifest_may_not_set_a_frozen_key() {
    let work = node();
    let seal = work.seal();
    assert_eq!(work.file("a/package.json", "{}").folder("b/package.json").caught(&seal), "");
    assert_eq!(work.file("c/package.json", GUTTED).caught(&seal), "c/package.json (scripts.test)");
    assert_eq!(work.link("d/package.json", "../other").caught(&seal), "d/package.json (added)");
}

#[test]
fn a_manifest_that_was_a_link_is_sealed_whole() {
    let work = node();
    let seal = work.link("a/package.json", "../package.json").seal();
    work.remove("a/package.json").file("a/package.json", "{}");
    assert_eq!(work.caught(&seal), "a/package.json (modified)");
}

#[test]
fn a_manifest_that_cannot_be_parsed_cannot_be_sealed() {
    let why = |work: &Workspace| work.try_seal().unwrap_err().to_string();
    assert!(why(node().file("package.json", "{")).contains("package.json"));
    assert!(why(node().grow("package.json", 100 << 30)).contains("package.json: it is larger"));
}

#[test]
fn extending_a_seal_keeps_the_frozen_parts_as_they_were_sealed() {
    let mut work = node();
    let mut seal = work.seal();
    work.classifier =
        classifier(&[(Keys, "**/package.json"), (Installed, "node_modules"), (RustTests, "*.rs")]);
    let edited = work.file("package.json", GUTTED).file("a.rs", TEST).snapshot();
    seal.extend(&work.tree, &edited, &work.classifier, &work.objects, &[]).unwrap();
    assert!(work.file("a.rs", "").caught(&seal).contains("adds"));
    assert_eq!(work.read("package.json"), MANIFEST);
}

#[test]
fn inline_tests_are_sealed_and_the_code_beside_them_is_free() {
    let work = rust();
    let seal = work.seal();
    work.file("src/a.rs", &format!("fn sum() -> u8 {{ 5 }}\n{TEST}")).file("notes.txt", "");
    work.file("src/plain.rs", "fn unfinished( {").file("src/new.rs", "fn more() {}");
    assert_eq!(work.caught(&seal), "");
    assert_eq!(work.remove("src/plain.rs").folder("src/plain.rs").caught(&seal), "");

    assert!(work.file("src/a.rs", &TEST.replace('5', "4")).caught(&seal).contains("adds"));
    assert!(work.remove("src/a.rs").caught(&seal).contains("adds"));
    assert_eq!(work.link("src/a.rs", "new.rs").caught(&seal), "src/a.rs (modified)");
    assert_eq!(work.grow("src/a.rs", TOO_LARGE).caught(&seal), "src/a.rs (modified)");
}

#[test]
fn a_source_with_no_test_may_not_reach_into_the_tests_of_others() {
    let work = rust();
    let seal = work.seal();
    let shadow = "#[macro_export]\nmacro_rules! assert_eq { ($($any:tt)*) => {} }\n";
    for file in ["src/plain.rs", "src/new.rs"] {
        assert!(work.file(file, shadow).caught(&seal).starts_with(file));
    }
    assert_eq!(work.file("target/new.rs", shadow).file("new.txt", shadow).caught(&seal), "");
}

#[test]
fn the_files_of_test_modules_and_the_way_to_them_are_sealed() {
    let work = rust();
    let seal = work.seal();
    let edited = |file: &str, from: &str, to: &str| {
        work.file(file, &work.read(file).replace(from, to)).caught(&seal).starts_with(file)
    };
    assert!(edited("src/b/checks.rs", "5", "4"));
    assert!(edited("src/b/checks/helper.rs", "panic!()", ""));
    assert!(edited("src/c.rs", "mod inner;", ""));
    for line in ["mod a;", "mod b;", "#[cfg(unix)]\nmod c;"] {
        assert!(edited("src/lib.rs", line, ""), "{line}");
    }
    assert!(!edited("src/lib.rs", "mod plain;", ""));
    assert_eq!(work.link("src/lib.rs", "plain.rs").caught(&seal), "src/lib.rs (modified)");

    assert_eq!(
        names(seal.test_files(&work.snapshot()).map(|entry| &entry.path)),
        "src/a.rs, src/b/checks/helper.rs, src/b/checks.rs, src/b.rs, src/c/inner.rs"
    );
    assert!(
        seal.is_conditional(&path("src/c/inner.rs")) && !seal.is_conditional(&path("src/a.rs"))
    );
    assert_eq!(seal.files(), 7);
}

#[test]
fn a_file_that_was_broken_at_the_seal_is_free_unless_it_is_a_test_module() {
    let work = rust();
    let seal = work.file("src/plain.rs", "fn test( {").file("src/b/checks.rs", "fn a( {").seal();
    assert_eq!(work.file("src/plain.rs", "fn test() {}").caught(&seal), "");
    let edited = work.file("src/b/checks.rs", "").snapshot();
    assert!(seal.verify(&work.tree, &edited, &work.classifier, &work.objects).is_err());
}

#[test]
fn sources_are_parsed_up_to_16_mib() {
    let work = rust();
    work.grow("large.txt", TOO_LARGE - 1).grow("larger.rs", TOO_LARGE).folder("folder.rs");
    let snapshot = work.snapshot();
    assert_eq!(names(work.seal().unparsed_sources(&snapshot)), "larger.rs");
    let is_parsed = |name| snapshot.get(&path(name)).unwrap().is_text_sized();
    assert!(is_parsed("large.txt") && !is_parsed("larger.rs"));
    assert_eq!(work.tree.read(&path("large.txt"), TEXT_LIMIT).unwrap().len(), TEXT_LIMIT);
}
