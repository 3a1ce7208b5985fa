use std::fs::{self, File};
use std::path::Path;
use std::rc::Rc;

use checkjail_model::List::{Protect, Scratch};
use rustix::thread::{CapabilitySet, CapabilitySets};

use super::{Workspace, classifier, path};
use crate::snapshot::{SECOND, Stamp};
use crate::{Entry, Hash, Node, Snapshot, Tree};

fn fill(work: Workspace) -> Workspace {
    work.file("a/b/c", "c").file("a/b.txt", "b").file("a-z", "z").file("out/x", "x");
    work.link("a/link", "b");
    work
}

impl Workspace {
    /// A snapshot that the next one can build on, since all in it is older than the clock's tick.
    fn settled(&self) -> Rc<Snapshot> {
        loop {
            let snapshot = self.snapshot();
            if snapshot.entries.iter().all(|entry| entry.stamp.is_settled_at(snapshot.taken)) {
                return snapshot;
            }
            std::thread::yield_now();
        }
    }

    #[track_caller]
    fn reads_as_if_for_the_first_time(&self) {
        let first = Tree::open(self.tree.path()).unwrap().snapshot(&self.classifier).unwrap();
        assert_eq!(self.snapshot().entries, first.entries);
    }

    /// Has the last snapshot be wrong about `a/b/c` and the names in `a`, as if they had changed
    /// without their `ctime` moving.
    fn misremember(&self, taken: impl Fn(&Snapshot) -> i64) -> &Self {
        let mut known = Snapshot::clone(&self.settled());
        known.entries.retain(|entry| entry.path != path("a/link"));
        known.entries[2].node = Node::File { mode: 0o644, hash: Hash::of(b"stale") };
        self.tree.rewind(&Rc::new(Snapshot { taken: taken(&known), ..known }));
        self
    }
}

#[test]
fn an_unchanged_tree_is_the_same_snapshot_whatever_happens_in_scratch() {
    let work = fill(Workspace::new(&[(Scratch, "out")]));
    let before = work.settled();
    assert!(Rc::ptr_eq(&before, &work.file("out/y", "").folder("out/z").snapshot()));
}

#[test]
fn no_change_hides_behind_a_forged_time() {
    let work = fill(Workspace::new(&[(Scratch, "out")]));
    let edits: [fn(&Workspace) -> &Workspace; 8] = [
        |work| work.file("a/b/c", "C"),
        |work| work.file("a/b/0", "first").file("a/b/new", "last"),
        |work| work.remove("a/b/c"),
        |work| work.remove("a/b/new").file("a/b/renamed", "last"),
        |work| work.link("a/link", "c"),
        |work| work.chmod("a/b", 0o700),
        |work| work.remove("a-z").file("a-z/inner", ""),
        |work| work.remove("out"),
    ];
    for edit in edits {
        let backdate = || {
            for file in ["a", "a/b", "a/b/c"].iter().flat_map(|name| File::open(work.at(name))) {
                file.set_modified(std::time::UNIX_EPOCH).unwrap();
            }
        };
        backdate();
        work.settled();
        edit(&work);
        backdate();
        work.reads_as_if_for_the_first_time();
    }
}

#[test]
fn new_rules_reach_paths_that_have_not_changed() {
    let mut work = fill(Workspace::new(&[(Scratch, "out")]));
    for rules in [&[(Protect, "a/b/c")][..], &[(Scratch, "a/b")], &[]] {
        work.settled();
        work.classifier = classifier(rules);
        work.reads_as_if_for_the_first_time();
    }
}

#[test]
fn nothing_is_taken_on_trust_from_the_tick_in_which_it_was_read() {
    let work = fill(Workspace::new(&[]));
    let oldest = |known: &Snapshot| known.entries.iter().map(|it| it.stamp.ctime).min().unwrap();
    work.misremember(oldest).reads_as_if_for_the_first_time();

    let stamp = |ctime| Stamp { ctime, ..work.snapshot().entries[0].stamp };
    assert!(!stamp(SECOND + 5).is_settled_at(SECOND + 5));
    assert!(stamp(SECOND + 5).is_settled_at(SECOND + 6));
    assert!(!stamp(5 * SECOND).is_settled_at(7 * SECOND));
    assert!(stamp(5 * SECOND).is_settled_at(7 * SECOND + 1));
}

#[test]
fn nothing_is_taken_on_trust_in_memory() {
    let work = fill(Workspace::within(Path::new("/dev/shm"), &[]));
    work.misremember(|known| known.taken).reads_as_if_for_the_first_time();
}

#[test]
fn a_folder_that_was_not_read_last_time_is_listed() {
    let work = fill(Workspace::new(&[]));
    let scratch = classifier(&[(Scratch, "a")]).marks(&path("a"), || true);
    let settled = work.settled();
    for unread in [
        Entry { marks: scratch, ..settled.entries[0].clone() },
        Entry { node: Node::Unreadable { mode: 0, ctime: 0 }, ..settled.entries[0].clone() },
    ] {
        work.tree.rewind(&Rc::new(Snapshot { entries: vec![unread], ..Snapshot::clone(&settled) }));
        work.reads_as_if_for_the_first_time();
    }
}

#[test]
fn what_is_closed_is_recorded_and_a_folder_that_hides_its_names_is_refused() {
    // Of this thread alone, so that modes bind root too.
    let sets = rustix::thread::capabilities(None).unwrap();
    let powerless = CapabilitySets { effective: CapabilitySet::empty(), ..sets };
    rustix::thread::set_capabilities(None, powerless).unwrap();

    let work = fill(Workspace::new(&[]));
    for (name, mode) in [("a-z", 0), ("out", 0), ("out", 0o400)] {
        let node = work.chmod(name, mode).snapshot().get(&path(name)).unwrap().node.clone();
        assert!(matches!(node, Node::Unreadable { .. }), "{name} {mode:o}: {node:?}");
    }
    let error = work.chmod("out", 0o100).tree.snapshot(&work.classifier).unwrap_err();
    assert!(error.to_string().contains("entered but not listed"), "{error}");
    work.remove("out");
    rustix::thread::set_capabilities(None, sets).unwrap();
}

#[test]
fn a_tree_of_many_paths_is_read_by_threads_up_to_the_limit() {
    let work = Workspace::within(Path::new("/dev/shm"), &[]);
    let (file, folder) = (work.file("a", "").at("a"), work.folder("b").at("b"));
    for n in 2..1200 {
        fs::hard_link(&file, folder.join(n.to_string())).unwrap();
    }
    let snapshot = work.snapshot();
    assert_eq!(snapshot.entries.len(), 1200);
    assert!(snapshot.entries.is_sorted_by(|a, b| a.path < b.path));
    let error = work.file("c", "").tree.snapshot(&work.classifier).unwrap_err();
    assert!(error.to_string().contains("more than 1200 paths"), "{error}");
}

#[test]
fn a_path_is_read_up_to_the_limits_of_depth_and_length() {
    let long = format!("{}/", "n".repeat(249)).repeat(11) + &"n".repeat(250);
    for (inside, more) in [("d/".repeat(199) + "d", "/d"), (long, "n")] {
        let work = Workspace::within(Path::new("/dev/shm"), &[]);
        work.folder(&inside).snapshot();
        let error = work.folder(&(inside + more)).tree.snapshot(&work.classifier).unwrap_err();
        assert!(error.to_string().contains("checkjail's limit"), "{error}");
    }
}
