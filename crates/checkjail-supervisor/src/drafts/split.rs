//! Taking the drafts out of a tree that differs from its seal.

use std::io;

use checkjail_model::{ChangeKind, Class, Tamper};
use checkjail_tree::{Entry, Node, SealedTree};

use super::set::Drafts;
use crate::authorship::Authorship;

/// A tree's differences from its seal, divided into drafts and the rest.
pub(crate) struct Split {
    pub(crate) drafts: Drafts,
    /// The differences that can't be drafts.
    pub(crate) rest: Vec<Tamper>,
}

impl Split {
    /// For a tree that anything may have written. Keeps a copy of each draft, and changes nothing.
    pub(crate) fn of(tree: &SealedTree) -> io::Result<Self> {
        Self::among(tree, |_| true)
    }

    /// Likewise for a jailed maker. A file that it can't write has changed from outside.
    pub(super) fn of_jailed(tree: &SealedTree, makers: &Authorship) -> io::Result<Self> {
        Self::among(tree, |tamper| makers.includes(tree, tamper))
    }

    fn among(tree: &SealedTree, is_makers: impl Fn(&Tamper) -> bool) -> io::Result<Self> {
        let added = |path| Tamper { path, change: ChangeKind::Added, parts: Vec::new() };
        let differences = tree.verify()?.into_iter().chain(tree.additions().into_iter().map(added));
        let (drafted, rest): (Vec<Tamper>, Vec<Tamper>) =
            differences.partition(|tamper| is_makers(tamper) && is_draftable(tree, tamper));
        let mut drafts = Drafts { reversal: tree.reversal(&drafted)?, ..Drafts::default() };
        for tamper in &drafted {
            let entries: Vec<&Entry> = entries_of(tree, tamper).filter(|it| it.counts()).collect();
            tree.objects.keep(&tree.files, entries.iter().copied())?;
            // A deleted folder stands for all that it held.
            let gone =
                tree.seal.paths_in(&tamper.path).filter(|it| tree.snapshot.get(it).is_none());
            drafts.paths.extend(gone.chain([&tamper.path]).map(|path| (path.clone(), None)));
            drafts.paths.extend(entries.iter().map(|it| (it.path.clone(), Some(it.node.clone()))));
        }
        Ok(Self { drafts, rest })
    }
}

/// A new folder stands for all that it holds.
fn entries_of<'a>(tree: &'a SealedTree, tamper: &Tamper) -> impl Iterator<Item = &'a Entry> {
    let most: usize = if tamper.change == ChangeKind::Added { usize::MAX } else { 1 };
    tree.snapshot.subtree(&tamper.path).iter().take(most)
}

fn is_draftable(tree: &SealedTree, tamper: &Tamper) -> bool {
    let SealedTree { seal, classifier, snapshot, .. } = tree;
    let now: Option<&Entry> = snapshot.get(&tamper.path);
    let marks = now.map_or_else(|| classifier.marks(&tamper.path, || true), |now| now.marks);
    let has_sealed_parts = marks.class() == Class::Ordinary
        && (seal.covers(&tamper.path)
            || now.is_some_and(|now| seal.parts_of(now, classifier).is_some()));
    let can_be_kept = |entry: &Entry| match entry.class() {
        Class::Scratch => true,
        _ if matches!(entry.node, Node::Special { .. } | Node::Unreadable { .. }) => false,
        Class::Ordinary => true,
        _ => entry.marks.is_draftable(),
    };
    (has_sealed_parts || (marks.class() == Class::Protected && marks.is_draftable()))
        && entries_of(tree, tamper).all(can_be_kept)
}
