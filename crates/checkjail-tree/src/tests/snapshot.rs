use std::collections::HashSet;
use std::fs;
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;

use checkjail_model::List::{Protect, Scratch};
use checkjail_model::{Class, Classifier};
use rustix::fs::{CWD, FileType, Mode, mknodat};

use super::{Workspace, names, path};
use crate::{Hash, Snapshot, portable_hash, writes_in_upper};

/// What the first release made of the tree in the test that names this.
const RELEASED: &str = "660ce79a51d1c038ab0a8c10558dc279f72381ccd672958a6cd08f947e6d93d4";

fn project() -> Workspace {
    let work = Workspace::new(&[(Scratch, "out"), (Protect, "tests"), (Protect, "z")]);
    work.file("a", "a").file("src/b", "b").file("tests/c", "c").link("link", "a").file("z", "");
    work
}

fn write_at(work: &Workspace, file: &str, offset: u64, bytes: &[u8]) {
    let file = fs::File::options().write(true).open(work.at(file)).unwrap();
    file.write_all_at(bytes, offset).unwrap();
}

fn changes(before: &Snapshot, after: &Snapshot) -> String {
    names(before.changes(after).iter().map(|(path, change)| format!("{path} {change}")))
}

#[test]
fn every_change_is_named_and_gives_the_tree_a_new_hash() {
    let work = project();
    let mut before = work.snapshot();
    let mut hashes = HashSet::from([before.hash()]);
    let mut shows = |work: &Workspace, expected: &str| {
        let after = work.snapshot();
        assert_eq!(changes(&before, &after), expected);
        assert_eq!(hashes.insert(after.hash()), !expected.is_empty(), "{expected}");
        before = after;
    };
    shows(work.file("a", "a").file("out/x", "").file(".git/HEAD", ""), "");
    shows(work.file("a", "b"), "a modified");
    shows(work.chmod("a", 0o600), "a modified");
    shows(work.chmod("a", 0o4600), "a modified");
    shows(work.chmod("src", 0o700), "src modified");
    shows(work.link("link", "z"), "link modified");
    shows(work.file("new/deep/d", "").folder("empty"), "empty added, new/deep/d added");
    shows(work.remove("src").remove("empty"), "empty deleted, src/b deleted");
    shows(work.remove("z").file("y", ""), "y added, z deleted");
    mknodat(CWD, work.remove("y").at("y"), FileType::Fifo, Mode::RUSR, 0).unwrap();
    shows(&work, "y modified");
}

#[test]
fn the_hashes_of_trees_and_large_files_never_change() {
    let work = project();
    work.grow("large", 70 << 20).file("small", "").grow("small", 3);
    write_at(&work, "large", (65 << 20) - 1, &[1; 2]);
    let snapshot = work.chmod("a", 0o744).snapshot();
    assert_eq!(snapshot.get(&path("small")).unwrap().node.hash(), Some(Hash::of(&[0; 3])));
    assert_eq!(portable_hash(snapshot.entries()).to_string(), RELEASED);
    let hash = Hash::of(b"a");
    assert_eq!(hash.short(), format!("{hash:.32}").as_bytes());
}

#[test]
fn the_last_byte_of_the_largest_plainly_hashed_file_counts() {
    let work = Workspace::new(&[]);
    let before = work.grow("file", 64 << 20).snapshot();
    write_at(&work, "file", (64 << 20) - 1, &[1]);
    assert_eq!(changes(&before, &work.snapshot()), "file modified");
}

#[test]
fn a_portable_hash_covers_what_git_would() {
    let work = project();
    let hash = |work: &Workspace| portable_hash(work.snapshot().entries());
    let first = hash(&work);
    assert_eq!(hash(work.chmod("a", 0o600).folder("empty").file("out", "")), first);
    assert_ne!(hash(work.chmod("a", 0o700)), first);
}

#[test]
fn roots_are_the_outermost_paths_of_a_class() {
    let snapshot = project().snapshot();
    assert_eq!(names(snapshot.roots(Class::Protected).map(|entry| &entry.path)), "tests, z");
}

#[test]
fn a_saved_snapshot_is_read_whole_or_not_at_all() {
    let work = project();
    let (snapshot, file) = (work.snapshot(), work.top.path().join("index"));
    snapshot.save(&file).unwrap();
    let loaded = Snapshot::load(&file).unwrap();
    assert_eq!((&loaded.entries, loaded.marked_by), (&snapshot.entries, snapshot.marked_by));
    let mut bytes = fs::read(&file).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(&file, bytes).unwrap();
    assert!(Snapshot::load(&file).is_none());
}

#[test]
fn a_snapshot_that_the_first_release_saved_still_opens() {
    let work = project();
    let file = work.top.path().join("index");
    fs::write(&file, include_bytes!("../../../../tests/fixtures/v1/index")).unwrap();
    let old = Snapshot::load(&file).unwrap();
    assert_eq!(old.get(&path("answer")).unwrap().node.hash(), Some(Hash::of(b"wrong\n")));
    assert_eq!(names(old.roots(Class::Protected).map(|it| &it.path)), "checkjail.toml, tests");
    assert_eq!(old.marked_by, None);
}

#[test]
fn a_layer_shows_each_file_that_a_gate_changed_left_or_covered() {
    let (work, upper) = (project(), Workspace::new(&[]));
    upper.file("a", "a").file("z", "changed").file("new/left", "").file("out/built", "");
    upper.file("src", "in the place of a folder").folder("tests");
    let writes = |classifier: &Classifier| {
        let upper = fs::File::open(upper.tree.path()).unwrap();
        let writes = writes_in_upper(upper.as_fd(), &work.snapshot(), classifier).unwrap();
        names(writes.iter().map(|(path, node)| format!("{path} {}", node.is_some())))
    };
    assert_eq!(writes(&work.classifier), "new/left true, src/b false, src true, z true");
}
