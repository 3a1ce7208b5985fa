use std::fs;

use checkjail_model::List::{AllowNew, Hide, Protect, Scratch};

use super::{Workspace, names};
use crate::{Holdouts, hard_links_in};

#[test]
fn a_layout_guards_each_sealed_path_its_other_names_and_the_folders_above() {
    let work = Workspace::new(&[
        (Protect, "a/b/tests"),
        (Protect, "open"),
        (AllowNew, "open/test_*"),
        (Hide, "c/holdout"),
        (Scratch, "**/cache"),
    ]);
    work.file("a/b/tests/t", "").folder("a/b/tests/cache").file("open/test_old", "");
    work.file("c/holdout/h", "").folder(".git").file("src/main", "");
    for (file, name) in [("a/b/tests/t", "alias"), ("a/b/tests/t", "cache/t"), ("src/main", "own")]
    {
        fs::hard_link(work.at(file), work.at(name)).unwrap();
    }
    let seal = work.seal();
    let snapshot = work.file("open/test_new", "").snapshot();

    let layout = seal.layout(&snapshot, &work.classifier, Holdouts::Hidden, |_| true);
    assert_eq!(names(layout.read_only), ".git, a/b/tests, alias, open/test_old");
    assert_eq!(names(layout.pinned), "a, a/b, c, open");
    assert_eq!(names(layout.private), "a/b/tests/cache");
    assert_eq!(names(layout.hidden), "c/holdout");
    let layout = seal.layout(&snapshot, &work.classifier, Holdouts::Readable, |_| true);
    assert!(layout.hidden.is_empty() && names(layout.read_only).contains("c/holdout"));
    assert_eq!(hard_links_in(&snapshot, [&*work.at("cache")].into_iter()), [work.at("cache/t")]);
}
