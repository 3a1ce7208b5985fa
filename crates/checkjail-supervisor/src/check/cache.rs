//! Rule 9: the checker's own cache, which predates the maker.

use std::path::PathBuf;

use checkjail_model::{RelPath, Tier};
use checkjail_tree::{Snapshot, files};
use serde::{Deserialize, Serialize};

use super::checker::Checker;
use crate::Result;
use crate::sealing::Standing;
use crate::session::Session;

/// Written last, so that a cache with a label is whole.
#[derive(PartialEq, Serialize, Deserialize)]
struct Label {
    seal: String,
    tier: Tier,
    paths: Vec<RelPath>,
}

const LABEL: &str = "cache/label.json";
const TREE: &str = "cache/tree";

pub(super) struct Cache {
    /// Holds each cached folder at its path in the workspace.
    pub(super) folder: PathBuf,
    /// The files that differ from those that the cache was built from.
    pub(super) changed: Vec<RelPath>,
}

impl Session<'_> {
    /// The cache of this seal. An earlier seal's serves too if it was built from this very tree.
    pub(super) fn cache(
        &self,
        Standing { seal, snapshot, .. }: &Standing,
        tier: Tier,
    ) -> Option<Cache> {
        let label: Label =
            self.state.read(LABEL).ok().flatten().filter(|_| !self.policy.caches.is_empty())?;
        let built_from = Snapshot::load(&self.state.path(TREE))?;
        let is_file =
            |path: &RelPath| snapshot.get(path).is_some_and(|entry| entry.node.hash().is_some());
        let changes = built_from.changes(snapshot);
        let is_current = label.seal == seal.id || changes.is_empty();
        (is_current && label.tier == tier && label.paths == self.policy.caches).then(|| Cache {
            folder: self.state.path("cache/files"),
            changed: changes.into_iter().map(|(path, _)| path).filter(is_file).collect(),
        })
    }

    /// Takes the cached folders out of a checker whose gates have ended.
    pub(super) fn save_cache(&self, checker: &Checker, standing: &Standing) -> Result<()> {
        if self.policy.caches.is_empty() {
            return Ok(());
        }
        if !checker.has_cache {
            files::remove_all(&self.state.path(LABEL))?;
            files::remove_all(&self.state.path("cache"))?;
            let written = checker.written()?;
            for path in &self.policy.caches {
                let to = self.state.path("cache/files").join(path);
                files::make_private_folder(to.parent().unwrap_or(&to))?;
                written.salvage(path, &to)?;
                // These folders are laid over the workspace's own, and lend them their modes.
                for folder in path.folders() {
                    if let Ok(original) = self.tree.path().join(&folder).symlink_metadata() {
                        fs_err::set_permissions(
                            self.state.path("cache/files").join(folder),
                            original.permissions(),
                        )?;
                    }
                }
            }
            standing.snapshot.save(&self.state.path(TREE))?;
        }
        Ok(self.state.write(
            LABEL,
            &Label {
                seal: standing.seal.id.clone(),
                tier: checker.tier,
                paths: self.policy.caches.clone(),
            },
        )?)
    }
}
