//! A tree together with its seal.

use std::cell::RefCell;
use std::io;
use std::path::Path;
use std::rc::{Rc, Weak};

use checkjail_model::{Classifier, Layout, RelPath, Tamper};

use crate::content::TEXT_LIMIT;
use crate::{Edits, Entry, Holdouts, Objects, Seal, Snapshot, Tree};

/// A seal, and the tree as it last stood under that seal's rules. It may also be a *view*: the
/// tree as it would be after some edits, which a checker can be given without their being made.
#[derive(Clone)]
pub struct SealedTree {
    /// The files.
    pub files: Rc<Tree>,
    /// The copies that the seal is restored from.
    pub objects: Objects,
    /// The seal.
    pub seal: Rc<Seal>,
    /// Its rules.
    pub classifier: Rc<Classifier>,
    /// What the tree held when it was last read.
    pub snapshot: Rc<Snapshot>,
    /// The `ctime` of the workspace's own folder at that time.
    top_changed: i64,
    /// For a view, what is really on disk.
    on_disk: Option<Rc<Snapshot>>,
    /// The pair that last verified, which needn't be compared again. Neither can change while it
    /// is held here: `Rc::make_mut` moves a value away from its weak pointers.
    verified: RefCell<(Weak<Seal>, Weak<Snapshot>)>,
}

impl SealedTree {
    /// `snapshot` must have been taken with `classifier`.
    pub fn new(
        files: Rc<Tree>,
        objects: Objects,
        seal: Seal,
        classifier: Classifier,
        snapshot: Rc<Snapshot>,
    ) -> io::Result<Self> {
        let (seal, classifier, top_changed) = (seal.into(), classifier.into(), files.ctime()?);
        let (on_disk, verified) = Default::default();
        Ok(Self { files, objects, seal, classifier, snapshot, top_changed, on_disk, verified })
    }

    /// The workspace.
    pub fn path(&self) -> &Path {
        self.files.path()
    }

    /// The hash that the journal knows the tree by.
    pub fn hash(&self) -> String {
        self.snapshot.hash().to_string()
    }

    /// A file that is small enough to parse.
    pub fn read(&self, path: &RelPath) -> io::Result<Vec<u8>> {
        self.files.read(path, TEXT_LIMIT)
    }

    /// Reads the tree again.
    pub fn refresh(&mut self) -> io::Result<()> {
        debug_assert!(self.on_disk.is_none(), "a view has no files of its own to read");
        self.snapshot = self.files.snapshot(&self.classifier)?;
        self.top_changed = self.files.ctime()?;
        Ok(())
    }

    /// The paths that were written since `before` was read, even if they were put back as they were.
    pub fn touched_since(&self, before: &Self) -> Vec<RelPath> {
        let changed = before.snapshot.changes(&self.snapshot);
        if !changed.is_empty() {
            return changed.into_iter().map(|(path, _)| path).collect();
        }
        let top = (self.top_changed != before.top_changed).then(RelPath::default);
        before.snapshot.touched(&self.snapshot, top.into_iter().collect())
    }

    /// Every difference from the seal.
    pub fn verify(&self) -> io::Result<Vec<Tamper>> {
        let pair = (Rc::downgrade(&self.seal), Rc::downgrade(&self.snapshot));
        let mut verified = self.verified.borrow_mut();
        if verified.0.ptr_eq(&pair.0) && verified.1.ptr_eq(&pair.1) {
            return Ok(Vec::new());
        }
        let tampered =
            self.seal.verify(&self.files, &self.snapshot, &self.classifier, &self.objects)?;
        if tampered.is_empty() {
            *verified = pair;
        }
        Ok(tampered)
    }

    /// The edits that undo differences which [`Self::verify`] found.
    pub fn reversal<'a>(
        &self,
        tampered: impl IntoIterator<Item = &'a Tamper>,
    ) -> io::Result<Edits> {
        self.seal.reversal(tampered, &self.files, &self.snapshot, &self.classifier, &self.objects)
    }

    /// The outermost paths that a maker has added under `allow_new`.
    pub fn additions(&self) -> Vec<RelPath> {
        self.seal.additions(&self.snapshot, &self.classifier)
    }

    /// The paths that a jail must guard, of the entries that pass `is_guarded`.
    pub fn layout(&self, holdouts: Holdouts, is_guarded: impl Fn(&Entry) -> bool) -> Layout {
        self.seal.layout(&self.snapshot, &self.classifier, holdouts, is_guarded)
    }

    /// A view of this tree after `edits`, under the same seal.
    pub fn with(&self, edits: &Edits) -> io::Result<Self> {
        if edits.is_empty() {
            return Ok(self.clone());
        }
        Ok(Self {
            files: self.files.with(edits)?.into(),
            snapshot: edits.applied_to(&self.snapshot, &self.classifier).into(),
            on_disk: Some(Rc::clone(self.on_disk())),
            ..self.clone()
        })
    }

    /// A view in which the protected paths, as they now are, count as sealed.
    pub fn as_if_sealed(self) -> io::Result<Self> {
        let seal = self.seal.retaken(&self.files, &self.snapshot, &self.classifier)?;
        Ok(Self { seal: seal.into(), ..self })
    }

    /// What the workspace really holds. Unless this is a view, that is [`Self::snapshot`].
    pub fn on_disk(&self) -> &Rc<Snapshot> {
        self.on_disk.as_ref().unwrap_or(&self.snapshot)
    }
}
