//! The checker's own cache, which predates the maker.

use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use checkjail_model::{RelPath, Role, Tier};
use checkjail_sandbox::{Cache, OpenJail, Request, TempFolder, Workspace};
use checkjail_tree::{SealedTree, Snapshot, files};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::services::Services;
use crate::state::Stored;

const LABEL: Stored = Stored { name: "cache/label.json", version: 0, remedy: "delete it" };
const TREE: &str = "cache/tree";
const FILES: &str = "cache/files";

/// Written last, so that a cache with a label is whole.
#[derive(Serialize, Deserialize)]
struct Label {
    seal: String,
    /// A build knows the path that it was made at, and that differs between tiers.
    tier: Tier,
    paths: Vec<RelPath>,
}

/// A checker's jail that starts from the cache.
pub(crate) struct CheckerJail {
    pub(crate) jail: OpenJail,
    had_cache: bool,
}

/// Opens a checker's jail on `tree`. `complete` says what else it may reach.
pub(crate) async fn open_checker<'a>(
    services: &Services<'_>,
    tree: &'a SealedTree,
    complete: impl FnOnce(Request<'a>) -> Request<'a>,
) -> Result<CheckerJail> {
    let cache: Option<Cache> = load(services, tree, services.sandbox.tier().await?);
    let request = complete(Request::new(Role::Checker, Workspace::Throwaway(tree, None)));
    let request = Request { workspace: Workspace::Throwaway(tree, cache.as_ref()), ..request };
    Ok(CheckerJail { jail: services.sandbox.open(&request).await?, had_cache: cache.is_some() })
}

/// The cache of this seal. An earlier seal's serves too if it was built from this very tree.
fn load(
    Services { policy, state, .. }: &Services<'_>,
    tree: &SealedTree,
    tier: Tier,
) -> Option<Cache> {
    let state: &Path = state.shared();
    let label: Label = LABEL.read(state).ok().flatten().filter(|_| !policy.caches.is_empty())?;
    // If the clock has gone back, no changed file can be made to look newer than the build.
    let saved: SystemTime = state.join(TREE).metadata().and_then(|found| found.modified()).ok()?;
    let changes = Snapshot::load(&state.join(TREE))?.changes(&tree.snapshot);
    let is_file =
        |path: &RelPath| tree.snapshot.get(path).is_some_and(|it| it.node.hash().is_some());
    let is_current =
        changes.is_empty() || (label.seal == tree.seal.id && saved <= SystemTime::now());
    (is_current && label.tier == tier && label.paths == policy.caches).then(|| Cache {
        folder: state.join(FILES),
        changed: changes.into_iter().map(|(path, _)| path).filter(is_file).collect(),
    })
}

/// What a first check has built. It becomes the cache only once the tree has been verified again.
pub(crate) struct Build {
    /// `None` if it started from a cache, which then stays.
    files: Option<TempFolder>,
}

impl Build {
    /// Takes the cached folders out of a checker whose gates have ended.
    pub(crate) fn take(services: &Services<'_>, checker: &CheckerJail) -> io::Result<Option<Self>> {
        let folders: &[RelPath] = &services.policy.caches;
        if folders.is_empty() || checker.had_cache {
            return Ok((!folders.is_empty()).then_some(Self { files: None }));
        }
        let files: TempFolder = services.sandbox.temp_folder()?;
        checker.jail.salvage(folders, &files).map(|()| Some(Self { files: Some(files) }))
    }

    pub(crate) async fn save(self, services: &Services<'_>, tree: &SealedTree) -> Result<()> {
        let Services { policy, state, sandbox, .. } = services;
        if let Some(files) = self.files {
            let folder: PathBuf = state.join("cache");
            LABEL.remove(state)?;
            files::remove_all(&folder)?;
            files::make_private_folder(&folder)?;
            fs_err::rename(&*files, state.join(FILES))?;
            tree.snapshot.save(&state.join(TREE))?;
        }
        let (seal, tier, paths) =
            (tree.seal.id.clone(), sandbox.tier().await?, policy.caches.clone());
        Ok(LABEL.write(state, &Label { seal, tier, paths })?)
    }
}
