//! Telling a maker's changes from those that a person made during its turn.

use std::collections::HashSet;

use checkjail_model::{Access, Op, RelPath, Tamper};
use checkjail_tree::SealedTree;

const MOST_PATHS: usize = 200_000;

/// The paths that a maker was seen to change. Without a whole audit, any may be its own.
#[derive(Clone, Default)]
pub(crate) struct Authorship(Option<HashSet<RelPath>>);

impl Authorship {
    /// For a turn that is audited, and starts with these paths in the maker's hands.
    pub(crate) fn of(paths: impl IntoIterator<Item = RelPath>) -> Self {
        Self(Some(paths.into_iter().collect()))
    }

    pub(crate) fn note(&mut self, access: &Access) {
        let Some(paths) = &mut self.0 else { return };
        if !matches!(access.op, Op::Read | Op::Exec | Op::Connect) {
            let named = [Some(&access.path), access.to.as_ref()].into_iter().flatten();
            paths.extend(named.filter(|it| it.is_relative()).filter_map(|it| RelPath::new(&**it)));
        }
        self.0.take_if(|paths| paths.len() > MOST_PATHS);
    }

    /// Stops relying on the audit, because it has a gap.
    pub(crate) fn give_up(&mut self) {
        self.0 = None;
    }

    /// Whether the maker could write this path, and named it or a folder above it.
    pub(crate) fn includes(&self, tree: &SealedTree, tamper: &Tamper) -> bool {
        let named = |paths: &HashSet<RelPath>| {
            let mut above = tamper.path.folders().filter(|folder| !folder.is_root());
            paths.contains(&tamper.path) || above.any(|folder| paths.contains(&folder))
        };
        tree.seal.is_within_reach(tamper) && self.0.as_ref().is_none_or(named)
    }
}
