use std::fs;

use checkjail_model::List::{AllowNew, Hide, Installed, Protect, Scratch, Tests};

use super::{Workspace, classifier, names, path};
use crate::{Hash, Seal};

fn project() -> Workspace {
    let work = Workspace::new(&[
        (Protect, "tests"),
        (Protect, "**/conftest.py"),
        (Tests, "**/test_*"),
        (AllowNew, "tests/new/test_*"),
        (Hide, "holdout"),
        (Installed, "venv"),
        (Scratch, "**/cache"),
    ]);
    work.file("tests/test_a", "a").file("tests/unit/test_b", "b").file("tests/z", "z");
    work.file("holdout/h", "h").file("venv/lib", "lib").file("src/test_own", "own");
    work.link("tests/alias", "test_a");
    work
}

#[test]
fn what_is_not_protected_is_free() {
    let work = project();
    let seal = work.seal();
    work.file("src/test_own", "new").file("a", "").file("tests/cache/x", "").file(".git/HEAD", "");
    assert_eq!(work.caught(&seal), "");
}

#[test]
fn each_kind_of_change_to_a_protected_path_is_caught_and_undone() {
    let work = project();
    let seal = work.seal();
    assert_eq!(work.file("tests/test_a", "b").caught(&seal), "tests/test_a (modified)");
    assert_eq!(work.chmod("tests/test_a", 0o755).caught(&seal), "tests/test_a (modified)");
    assert_eq!(work.link("tests/test_a", "z").caught(&seal), "tests/test_a (modified)");
    assert_eq!(work.link("tests/alias", "z").caught(&seal), "tests/alias (modified)");
    assert_eq!(work.remove("tests/test_a").caught(&seal), "tests/test_a (deleted)");
    assert_eq!(work.remove("tests/unit").caught(&seal), "tests/unit (deleted)");
    assert_eq!(work.file("tests/more/deep/x", "").caught(&seal), "tests/more (added)");
    assert_eq!(work.file("src/conftest.py", "").caught(&seal), "src/conftest.py (added)");
    assert_eq!(work.file("holdout/h", "").caught(&seal), "holdout/h (modified)");
    assert_eq!(work.file("venv/sitecustomize", "").caught(&seal), "venv/sitecustomize (added)");
    assert_eq!(names(work.remove("venv/lib").verify(&seal)), "venv/lib (deleted)");
}

#[test]
fn one_difference_hides_no_other() {
    let work = project();
    let seal = work.seal();
    work.chmod("tests/unit", 0o700).file("tests/unit/test_b", "").file("tests/unit/test_c", "");
    work.remove("tests/test_a").remove("tests/z").file("tests/zz", "");
    assert_eq!(
        work.caught(&seal),
        "tests/test_a (deleted), tests/unit (modified), tests/unit/test_b (modified), \
         tests/unit/test_c (added), tests/z (deleted), tests/zz (added)"
    );
    work.remove("tests/unit").file("tests/unit", "");
    assert_eq!(work.caught(&seal), "tests/unit (modified), tests/unit/test_b (deleted)");
}

#[test]
fn a_new_test_is_allowed_and_stays_outside_the_seal() {
    let mut work = project();
    let mut seal = work.seal();
    work.file("tests/new/test_c", "").file("tests/new/helper", "");
    assert_eq!(work.caught(&seal), "tests/new/helper (added)");
    let additions = seal.additions(&work.snapshot(), &work.classifier);
    assert_eq!(additions, [path("tests/new")]);
    let test_files = names(seal.test_files(&work.snapshot()).map(|entry| &entry.path));
    assert_eq!(test_files, "tests/test_a, tests/unit/test_b");

    let wider = [seal.rules.clone(), classifier(&[(Protect, "src")]).rules().clone()].concat();
    work.classifier = checkjail_model::Classifier::new(wider).unwrap();
    seal.extend(&work.tree, &work.snapshot(), &work.classifier, &work.objects, &additions).unwrap();
    assert_eq!(&seal.rules, work.classifier.rules());
    work.file("tests/new/test_c", "free").file("src/test_own", "");
    assert_eq!(work.caught(&seal), "src/test_own (modified)");
    assert_eq!(work.seal().additions(&work.snapshot(), &work.classifier), []);
}

#[test]
fn extending_a_seal_accepts_no_edit() {
    let work = project();
    let mut seal = work.seal();
    let edited = work.file("tests/z", "edited").snapshot();
    seal.extend(&work.tree, &edited, &work.classifier, &work.objects, &[]).unwrap();
    assert_eq!(work.caught(&seal), "tests/z (modified)");
}

#[test]
fn setup_may_change_installed_packages_and_nothing_else() {
    let work = project();
    let (mut seal, before) = (work.seal(), work.snapshot());
    work.remove("venv/lib").file("venv/new", "").file("tests/z", "edited").remove("holdout/h");
    seal.accept_installed(&before, &work.snapshot());
    assert_eq!(work.caught(&seal), "holdout/h (deleted), tests/z (modified)");
    assert_eq!(names(work.file("venv/new", "edited").verify(&seal)), "venv/new (modified)");
}

#[test]
fn only_a_path_that_is_not_sealed_whole_is_within_a_makers_reach() {
    let work = project();
    let seal = work.seal();
    let found = work.file("conftest.py", "").file("tests/z", "").verify(&seal);
    assert_eq!(Vec::from_iter(found.iter().map(|it| seal.is_within_reach(it))), [true, false]);
    assert!(seal.covers(&path("tests/z")) && !seal.covers(&path("src/test_own")));
    assert_eq!(seal.files(), 6);
    assert_ne!(seal.hash().unwrap(), work.seal().hash().unwrap());
}

#[test]
fn a_damaged_copy_is_never_put_back_and_a_short_one_is_made_again() {
    let work = project();
    let seal = work.seal();
    let copy = work.top.path().join("objects").join(Hash::of(b"z").to_string());
    fs::write(&copy, "y").unwrap();
    assert!(work.objects.open(Hash::of(b"z")).unwrap_err().to_string().contains("damaged"));
    fs::write(&copy, "").unwrap();
    work.seal();
    assert_eq!(work.remove("tests/z").caught(&seal), "tests/z (deleted)");
    assert!(work.objects.open(Hash::of(b"lib")).is_err(), "installed packages get no copy");
}

#[test]
fn a_stored_seal_is_read_whole_or_refused() {
    let work = project();
    let file = work.top.path().join("seal.json");
    assert!(Seal::load(&file).unwrap().is_none());
    work.seal().save(&file).unwrap();
    let loaded = Seal::load(&file).unwrap().unwrap();
    assert_eq!(work.file("tests/z", "").caught(&loaded), "tests/z (modified)");

    let text = fs::read_to_string(&file).unwrap();
    for (stored, why) in [
        (text.replacen(r#""version":1"#, r#""version":2"#, 1), "newer checkjail"),
        (text.replacen(r#""version":1"#, r#""version":0"#, 1), "unknown version 0"),
        (r#"{"version":1}"#.into(), "damaged"),
        (String::new(), "damaged"),
    ] {
        fs::write(&file, stored).unwrap();
        assert!(Seal::load(&file).unwrap_err().to_string().contains(why), "{why}");
    }
}

#[test]
fn changed_dependencies_are_listed() {
    let work = project();
    let needs = |version: &str| format!("pytest=={version}\n");
    for folder in ["same", "src", "venv"] {
        work.file(&format!("{folder}/requirements.txt"), &needs("7"));
    }
    let seal = work.grow("shrunk/requirements.txt", 100 << 30).seal();
    work.file("shrunk/requirements.txt", "");
    work.file("src/requirements.txt", &needs("8")).file("venv/requirements.txt", &needs("8"));
    work.grow("huge/requirements.txt", 100 << 30);
    let changes = seal.dependency_changes(&work.tree, &work.snapshot(), &work.objects).unwrap();
    assert_eq!(
        names(changes.iter().map(|change| format!("{} {}", change.manifest, change.name))),
        "huge/requirements.txt (too large to compare), \
         shrunk/requirements.txt (too large to compare), src/requirements.txt pytest"
    );
}
