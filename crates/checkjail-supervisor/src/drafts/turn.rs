//! Giving a maker its drafts for a turn, and taking them back.

use std::io;
use std::path::PathBuf;

use checkjail_model::{Class, Classifier, List, RelPath, Rules};
use checkjail_sandbox::Overrides;
use checkjail_tree::{Edits, Entry, Keeper, Node, SealedTree, Tree};

use super::set::Drafts;
use super::split::Split;
use super::store::Store;
use crate::authorship::Authorship;
use crate::error::Result;
use crate::services::Services;
use crate::state::State;

/// It exists just as long as the drafts are a maker's, and the store is out of date.
fn folder(state: &State) -> PathBuf {
    state.join("overrides")
}

/// Whether a maker has the drafts, or had them when it was killed.
pub(crate) fn has_open_turn(state: &State) -> bool {
    folder(state).exists()
}

/// The drafts as they are now, wherever they are.
pub(crate) fn current(services: &Services<'_>, tree: &SealedTree) -> Result<Drafts> {
    if has_open_turn(&services.state) {
        return Ok(Written::read(&services.state, tree, &Authorship::default())?.drafts);
    }
    Store::load(services, tree)
}

/// Returns the overrides for the maker's jail.
pub(crate) fn hand_out(services: &Services<'_>, tree: &SealedTree) -> Result<Overrides> {
    let drafts: Drafts = Store::load(services, tree)?;
    let (bin, unfinished) = (services.sandbox.temp_folder()?, services.sandbox.temp_folder()?);
    let overrides = Overrides::create(unfinished.join("overrides"))?;
    let (mut served, mut in_place) = (Edits::default(), Edits::default());
    for (path, node) in &drafts.paths {
        let is_folder = || node.as_ref().map_or(tree.path().join(path).is_dir(), Node::is_folder);
        let is_partial =
            tree.classifier.marks(path, is_folder).class() == Class::Ordinary && !is_folder();
        match node {
            Some(node) if is_partial => in_place.put(path, node, &tree.objects)?,
            None if is_partial => in_place.remove(path),
            Some(node) => served.put(path, node, &tree.objects)?,
            None => overrides.mark_deleted(path)?,
        }
        // A file that takes a folder's place, or the other way round, deletes it first.
        let old: Option<&Entry> = tree.snapshot.get(path).filter(|_| !is_partial);
        if old.zip(node.as_ref()).is_some_and(|(old, new)| old.node.is_folder() != new.is_folder())
        {
            overrides.mark_deleted(path)?;
        }
    }
    Keeper::new(&Tree::open(&overrides.files())?, bin.to_path_buf()).apply(&served)?;
    Keeper::new(&services.files, bin.to_path_buf()).apply(&in_place)?;
    fs_err::rename(overrides.folder(), folder(&services.state))?;
    Ok(Overrides::open(folder(&services.state)))
}

/// Once the maker has ended: reads the tree, moves the drafts into the store, and throws away what
/// the maker installed.
pub(crate) fn take_back(
    services: &Services<'_>,
    tree: &mut SealedTree,
    makers: &Authorship,
) -> Result<()> {
    let Services { state, files, sandbox, .. } = services;
    tree.refresh()?;
    if !has_open_turn(state) {
        return Ok(());
    }
    let Written { drafts, ignored, ordinary } = Written::read(state, tree, makers)?;
    if !ignored.is_empty() {
        ignored.keep(services, "are new files that git ignores")?;
    }
    Keeper::new(files, state.kept()).apply(&ordinary)?;
    Store::of(&drafts, &tree.with(&drafts.reversal)?)?.write(state)?;
    let bin = sandbox.temp_folder()?;
    fs_err::rename(folder(state), bin.join("overrides"))?;
    // The store has a copy of all that this replaces.
    Keeper::new(files, bin.join("replaced")).apply(&drafts.reversal)?;
    if drafts.reversal.is_empty() && ordinary.is_empty() { Ok(()) } else { Ok(tree.refresh()?) }
}

/// What a maker has written, apart from its code.
struct Written {
    drafts: Drafts,
    /// What its tools left among the tests. No commit would hold it, so no suite may need it.
    ignored: Store,
    /// Code that it moved or made inside a drafted folder, and that belongs in the workspace.
    ordinary: Edits,
}

impl Written {
    fn read(state: &State, tree: &SealedTree, makers: &Authorship) -> Result<Self> {
        let Split { mut drafts, rest } = Split::of_jailed(tree, makers)?;
        let class = |path: &RelPath| tree.snapshot.get(path).map(Entry::class);
        let new_packages = rest
            .iter()
            .filter(|it| class(&it.path) == Some(Class::Installed) && !tree.seal.holds(&it.path));
        new_packages.for_each(|it| drafts.reversal.remove(&it.path));

        let overrides = Overrides::open(folder(state));
        for path in overrides.deleted()? {
            let is_deleted = |it: &&Entry| match it.class() {
                Class::Protected => it.marks.is_draftable() && tree.seal.holds(&it.path),
                class => class == Class::Ordinary && it.node.is_folder(),
            };
            drafts.paths.extend(
                tree.snapshot
                    .subtree(&path)
                    .iter()
                    .filter(is_deleted)
                    .map(|it| (it.path.clone(), None)),
            );
        }
        let files = Tree::open(&overrides.files())?;
        let written = files.snapshot(&without_packages(&tree.classifier)?)?;
        let is_wanted = |it: &&Entry| {
            matches!(it.node, Node::File { .. } | Node::Folder { .. } | Node::Link { .. })
                && (it.class() == Class::Ordinary || it.marks.is_draftable())
        };
        tree.objects.keep(&files, written.entries().iter().filter(is_wanted))?;
        let mut ordinary = Edits::default();
        for entry @ Entry { path, node, .. } in written.entries().iter().filter(is_wanted) {
            match entry.class() {
                Class::Ordinary if node.is_folder() => drop(drafts.paths.remove(path)),
                Class::Ordinary => ordinary.put(path, node, &tree.objects)?,
                _ => drop(drafts.paths.insert(path.clone(), Some(node.clone()))),
            }
        }

        let sealed: SealedTree = tree.with(&drafts.reversal)?;
        drafts.trim(&sealed.snapshot);
        let git_ignores = tree.seal.git.ignored();
        let is_ignored = |path: &RelPath, _: &mut Option<Node>| {
            sealed.snapshot.get(path).is_none() && git_ignores.file(path)
        };
        let ignored = Store::of_new(drafts.paths.extract_if(.., is_ignored));
        drop_empty_folders(&mut drafts);
        Ok(Self { drafts, ignored, ordinary })
    }
}

/// Git has no empty folders, and tools make many.
fn drop_empty_folders(drafts: &mut Drafts) {
    let files: Vec<RelPath> = drafts.files();
    let holds_a_file = |folder: &RelPath| {
        files
            .get(files.partition_point(|file| file < folder))
            .is_some_and(|file| folder.covers(file))
    };
    drafts
        .paths
        .retain(|path, node| !node.as_ref().is_some_and(Node::is_folder) || holds_a_file(path));
}

/// Installed packages count as scratch, so that no snapshot reads them.
fn without_packages(classifier: &Classifier) -> io::Result<Classifier> {
    let mut rules: Rules = classifier.rules().clone();
    rules.iter_mut().filter(|it| it.list == List::Installed).for_each(|it| it.list = List::Scratch);
    Classifier::new(rules).map_err(io::Error::other)
}
