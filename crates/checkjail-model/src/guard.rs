//! What a plan allows, as a question about one path. The audit and `explain` both ask it.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{Class, Classifier, Decision, Grant, List, Marks, OsText, Plan, RelPath, Rules, View};

/// The paths that a jail keeps from writes inside a writable workspace.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Guard {
    /// Where the jail sees the workspace.
    pub root: OsText,
    /// For paths that don't exist yet.
    pub rules: Rules,
    /// For those that do.
    pub layout: Layout,
    /// The folder that takes the changes to draftable paths. Without one they are refused.
    pub drafts: Option<OsText>,
}

/// The existing paths that need more than the workspace's own rights. Each list is sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    /// Read-only, with all that they hold. None covers another.
    pub read_only: Vec<RelPath>,
    /// Folders that can't be moved, since that would move a protected path.
    pub pinned: Vec<RelPath>,
    /// Scratch folders inside read-only ones: writable, and private to the jail.
    pub private: Vec<RelPath>,
    /// Covered, so that they can't be read.
    pub hidden: Vec<RelPath>,
}

impl Layout {
    /// Adds read-only files, and pins the folders above them.
    pub fn add_read_only(&mut self, files: impl Iterator<Item = RelPath>) {
        for file in files {
            self.pinned.extend(file.folders());
            self.read_only.push(file);
        }
        for list in [&mut self.read_only, &mut self.pinned] {
            list.sort();
            list.dedup();
        }
    }

    /// Whether `path` is in or below [`Self::read_only`].
    pub fn is_read_only(&self, path: &RelPath) -> bool {
        is_covered(&self.read_only, path)
    }

    /// Whether `path` is one of [`Self::pinned`].
    pub fn is_pinned(&self, path: &RelPath) -> bool {
        self.pinned.binary_search(path).is_ok()
    }
}

fn is_covered(sorted: &[RelPath], path: &RelPath) -> bool {
    let after = sorted.partition_point(|candidate| candidate <= path);
    sorted[..after].last().is_some_and(|candidate| candidate.covers(path))
}

/// Answers for one plan. Paths are absolute and hold no link.
pub struct Rights<'a> {
    plan: &'a Plan,
    /// Compiled at the first question that needs it; many commands never ask one.
    classifier: OnceCell<Option<Classifier>>,
    /// The marks of folders that were asked about, so that a deep path isn't matched level by level.
    folders: RefCell<HashMap<OsString, Marks>>,
}

/// How many of those are remembered.
const MOST_FOLDERS: usize = 4096;

impl<'a> Rights<'a> {
    /// The rights that `plan` gives.
    pub fn new(plan: &'a Plan) -> Self {
        Self { plan, classifier: OnceCell::new(), folders: RefCell::default() }
    }

    /// The guard and the path as it knows it, if the path is in the guarded workspace.
    pub fn guarded(&self, path: &Path) -> Option<(&'a Guard, RelPath)> {
        let guard = self.plan.guard.as_ref().filter(|_| self.is_guarded(path))?;
        Some((guard, RelPath::below(&guard.root, path)?))
    }

    /// Whether `path` is in the guarded workspace.
    pub fn is_guarded(&self, path: &Path) -> bool {
        let Some(guard) = &self.plan.guard else { return false };
        // Another folder may be mounted in there, as the maker's own git folder is.
        let is_replaced =
            |grant: &Grant| grant.path != guard.root && matches!(grant.view, View::Replaced(_));
        path.starts_with(&guard.root) && !self.plan.grant_for(path).is_some_and(is_replaced)
    }

    /// Whether a change to `path`, if it is allowed, goes to the drafts and not to the host's file.
    pub fn is_drafted(&self, path: &Path, is_folder: bool) -> bool {
        let has_drafts = self.plan.guard.as_ref().is_some_and(|guard| guard.drafts.is_some());
        let Some((guard, path)) = has_drafts.then(|| self.guarded(path)).flatten() else {
            return false;
        };
        let is_pinned = is_folder && guard.layout.is_pinned(&path);
        let is_held = |rules: &Classifier| {
            let marks = self.marks(rules, &path, || true);
            // Packages are thrown away even where the host has none.
            marks.has(List::Installed) || (is_pinned && marks.class().is_sealed())
        };
        guard.layout.is_read_only(&path) || self.classifier(guard).map_or(is_pinned, is_held)
    }

    /// Whether the host's file at `path` can be read.
    pub fn read(&self, path: &Path) -> Decision {
        let view = self.plan.grant_for(path).map(|grant| &grant.view);
        let holdout =
            self.guarded(path).is_some_and(|(guard, path)| is_covered(&guard.layout.hidden, &path));
        Decision::allow_if(view != Some(&View::Hidden) && !holdout)
    }

    /// Whether `path` can be made or changed.
    pub fn write(&self, path: &Path, is_folder: impl Fn() -> bool) -> Decision {
        let is_writable = |grant: &Grant| grant.view.is_writable() || self.is_under_layer(grant);
        if !self.plan.grant_for(path).is_some_and(is_writable) {
            return Decision::Deny;
        }
        let Some((guard, path)) = self.guarded(path) else {
            return Decision::Allow;
        };
        let Some(classifier) = self.classifier(guard) else {
            return Decision::Deny;
        };
        let marks = self.marks(classifier, &path, &is_folder);
        let layout = &guard.layout;
        Decision::allow_if(match marks.class() {
            _ if is_covered(&layout.hidden, &path) => false,
            _ if guard.drafts.is_some() && marks.is_draftable() => true,
            Class::Scratch => layout.read_only.binary_search(&path).is_err(),
            _ if layout.is_read_only(&path) => false,
            Class::Ordinary => true,
            _ => !layout.is_pinned(&path) && classifier.may_add(&path, marks, is_folder),
        })
    }

    /// Whether `path` can be deleted, moved away or replaced.
    pub fn remove(&self, path: &Path, is_folder: impl Fn() -> bool) -> Decision {
        let holds_a_grant = self.plan.grants_in(path).any(|grant| !self.is_under_layer(grant));
        // With drafts, it is only recorded as gone, once nothing that the jail can see is in it.
        let is_pinned = self.guarded(path).is_some_and(|(guard, path)| {
            let hides = || guard.layout.hidden.iter().any(|hidden| path.covers(hidden));
            guard.layout.is_pinned(&path) && (guard.drafts.is_none() || hides())
        });
        if holds_a_grant || is_pinned { Decision::Deny } else { self.write(path, is_folder) }
    }

    /// Whether what serves a writable grant holds something that must not be written. Landlock
    /// can't express that, since a right on a folder holds for all that is below it.
    pub fn has_exceptions(&self, grant: &Grant) -> bool {
        let is_exception = |inner: &Grant| match inner.view {
            View::Writable => self.is_guarded(&inner.path),
            View::Device | View::Terminals | View::Socket | View::Link(_) => false,
            _ => true,
        };
        match grant.view {
            View::Writable => self.plan.grants_in(&grant.path).any(is_exception),
            View::Replaced(_) => self.is_guarded(&grant.path),
            _ => false,
        }
    }

    /// Whether a writable folder of the host's holds something that can't be read.
    pub fn hides_within(&self, grant: &Grant) -> bool {
        grant.view == View::Writable && self.leads_to_closed(&grant.path)
    }

    /// The hidden paths inside a grant.
    pub fn hidden_in(&self, grant: &'a Grant) -> impl Iterator<Item = &'a Path> + use<'a> {
        let inner = self.plan.grants_in(&grant.path).skip(1);
        inner.filter(|it| it.view == View::Hidden).map(|it| &*it.path)
    }

    /// Whether a grant at or below `path` is closed.
    pub fn leads_to_closed(&self, path: &Path) -> bool {
        self.plan.grants_in(path).any(|grant| self.is_closed(grant))
    }

    /// Whether what the host has at a grant's path must not be read.
    pub fn is_closed(&self, grant: &Grant) -> bool {
        match grant.view {
            View::Hidden | View::Private | View::Blank(_) => true,
            View::Replaced(_) => self.is_guarded(&grant.path),
            _ => false,
        }
    }

    fn is_under_layer(&self, grant: &Grant) -> bool {
        let around = || self.plan.grant_for(grant.path.parent()?);
        grant.view.is_lent() && around().is_some_and(|it| matches!(it.view, View::Blank(_)))
    }

    /// As [`Classifier::marks`].
    fn marks(&self, rules: &Classifier, path: &RelPath, is_folder: impl Fn() -> bool) -> Marks {
        if path.is_root() {
            return Marks::default();
        }
        let mut known = self.folders.borrow_mut();
        let mut unknown: Vec<&Path> = Vec::new();
        let mut folders = path.ancestors().skip(1).filter(|it| !it.as_os_str().is_empty());
        let found = folders.find_map(|folder| {
            let marks: Option<Marks> = known.get(folder.as_os_str()).copied();
            unknown.extend(marks.is_none().then_some(folder));
            marks
        });
        let step = |marks: Marks, folder: &&Path| rules.step(marks, folder, || true);
        let above: Marks = unknown.iter().rev().fold(found.unwrap_or_default(), step);
        if let Some(folder) = unknown.first() {
            if known.len() >= MOST_FOLDERS {
                known.clear();
            }
            known.insert(folder.into(), above);
        }
        rules.step(above, path, is_folder)
    }

    fn classifier(&self, guard: &Guard) -> Option<&Classifier> {
        self.classifier.get_or_init(|| Classifier::new(guard.rules.clone()).ok()).as_ref()
    }
}
