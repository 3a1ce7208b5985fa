//! The seal and what it rests on, against real folders. `cargo mutants` runs these, so they start
//! no process.

mod layout;
mod links;
mod parts;
mod seal;
mod snapshot;
mod walk;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use checkjail_model::{Classifier, List, Pattern, RelPath, Tamper};
use tempfile::TempDir;

use crate::{GitFacts, Keeper, Objects, Seal, Snapshot, Tree, files};

fn path(text: &str) -> RelPath {
    RelPath::new(text).unwrap()
}

/// A pattern of [`List::Keys`] freezes `scripts.test`.
fn classifier(rules: &[(List, &str)]) -> Classifier {
    let pattern = |(list, text): &(List, &str)| Pattern {
        keys: Vec::from_iter((*list == List::Keys).then(|| "scripts.test".into())),
        ..Pattern::new(*list, *text, "test")
    };
    Classifier::new(rules.iter().map(pattern).collect()).unwrap()
}

fn names<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<String>>().join(", ")
}

struct Workspace {
    tree: Tree,
    classifier: Classifier,
    objects: Objects,
    top: TempDir,
}

impl Workspace {
    fn new(rules: &[(List, &str)]) -> Self {
        Self::within(&std::env::temp_dir(), rules)
    }

    fn within(folder: &Path, rules: &[(List, &str)]) -> Self {
        let top = tempfile::tempdir_in(folder).unwrap();
        fs::create_dir(top.path().join("work")).unwrap();
        Self {
            tree: Tree::open(&top.path().join("work")).unwrap(),
            classifier: classifier(rules),
            objects: Objects::at(top.path().join("objects")),
            top,
        }
    }

    /// Makes the folders above it, too.
    fn at(&self, path: &str) -> PathBuf {
        let path = self.tree.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn file(&self, path: &str, text: &str) -> &Self {
        fs::write(self.at(path), text).unwrap();
        self
    }

    fn folder(&self, path: &str) -> &Self {
        fs::create_dir(self.at(path)).unwrap();
        self
    }

    fn link(&self, path: &str, target: impl AsRef<Path>) -> &Self {
        std::os::unix::fs::symlink(target, self.remove(path).at(path)).unwrap();
        self
    }

    /// Makes the file this long, with zeros.
    fn grow(&self, path: &str, size: u64) -> &Self {
        let file = fs::File::options().append(true).create(true).open(self.at(path));
        file.unwrap().set_len(size).unwrap();
        self
    }

    fn chmod(&self, path: &str, mode: u32) -> &Self {
        fs::set_permissions(self.at(path), Permissions::from_mode(mode)).unwrap();
        self
    }

    fn remove(&self, path: &str) -> &Self {
        files::remove_all(&self.at(path)).unwrap();
        self
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.at(path)).unwrap()
    }

    fn snapshot(&self) -> Rc<Snapshot> {
        self.tree.snapshot(&self.classifier).unwrap()
    }

    fn try_seal(&self) -> std::io::Result<Seal> {
        let Self { tree, classifier, objects, .. } = self;
        Seal::new("id".into(), GitFacts::default(), tree, &self.snapshot(), classifier, objects)
    }

    fn seal(&self) -> Seal {
        self.try_seal().unwrap()
    }

    fn verify(&self, seal: &Seal) -> Vec<Tamper> {
        seal.verify(&self.tree, &self.snapshot(), &self.classifier, &self.objects).unwrap()
    }

    /// The differences from `seal`, which are then undone.
    #[track_caller]
    fn caught(&self, seal: &Seal) -> String {
        let (found, snapshot) = (self.verify(seal), self.snapshot());
        let mut keeper = Keeper::new(&self.tree, self.top.path().join("kept"));
        let edits = seal.reversal(&found, &self.tree, &snapshot, &self.classifier, &self.objects);
        keeper.apply(&edits.unwrap()).unwrap();
        assert_eq!(names(self.verify(seal)), "", "after undoing {}", names(&found));
        names(found)
    }
}
